// The comment service is contacted only when the reader opens the comments.
const box = document.querySelector("details.comments");
const { provider, ...settings } = JSON.parse(box.dataset.settings);
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const { lang: language, dataset } = document.documentElement;
const getTheme = () => dataset.theme || (darkScheme.matches ? "dark" : "light");
const PROVIDERS = {
  giscus: {
    origin: "https://giscus.app",
    prefix: "data-",
    getDefaults: () => ({ mapping: "pathname", theme: getTheme(), lang: { zh: "zh-CN", "zh-Hans": "zh-CN", "zh-Hant": "zh-TW", "zh-TW": "zh-TW" }[language] ?? language.split("-")[0] }),
    createThemeMessage: () => ({ giscus: { setConfig: { theme: getTheme() } } }),
  },
  utterances: {
    origin: "https://utteranc.es",
    prefix: "",
    getDefaults: () => ({ "issue-term": "pathname", theme: `github-${getTheme()}` }),
    createThemeMessage: () => ({ type: "set-theme", theme: `github-${getTheme()}` }),
  },
};
const { origin, prefix, getDefaults, createThemeMessage } = PROVIDERS[provider];

function loadComments() {
  if (!box.open || box.querySelector("script, iframe")) return;
  box.querySelector(".note")?.remove();
  const script = Object.assign(document.createElement("script"), { src: `${origin}/client.js`, crossOrigin: "anonymous" });
  for (const [name, value] of Object.entries({ ...getDefaults(), ...settings })) script.setAttribute(prefix + name, value);
  script.onerror = () => script.replaceWith(Object.assign(document.createElement("p"), { className: "note", textContent: box.dataset.failed }));
  box.append(script);
}

function updateTheme() {
  if (!settings.theme) box.querySelector("iframe")?.contentWindow.postMessage(createThemeMessage(), origin);
}

box.addEventListener("toggle", loadComments);
addEventListener("builder:theme", updateTheme);
darkScheme.addEventListener("change", updateTheme);
loadComments();
