// Conveniences only: every page is readable without this file.
const root = document.documentElement;
const selectAll = (selector) => [...document.querySelectorAll(selector)];
const createElement = (name, properties) => Object.assign(document.createElement(name), properties);
const wideScreen = matchMedia("(min-width: 1200px)");
let searchAttempt = 0;

function switchTheme() {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme || systemTheme) === "dark" ? "light" : "dark";
  root.dataset.theme = theme === systemTheme ? "" : theme;
  dispatchEvent(new Event("builder:theme"));
  try {
    localStorage.theme = root.dataset.theme;
  } catch {
    // Storage may be blocked; the choice then lasts for this page.
  }
}

async function openSearch() {
  const dialog = document.querySelector("dialog.search");
  dialog.showModal();
  try {
    // A browser remembers a failed import by its URL.
    const { connectSearch } = await import(new URL(`${dialog.dataset.script}#${searchAttempt}`, location));
    connectSearch?.(dialog);
  } catch {
    searchAttempt += 1;
    dialog.querySelector("[role=status]").textContent = dialog.dataset.failed ?? "";
  }
}

async function copyCode(button) {
  const { copy, copied, copyFailed } = document.body.dataset;
  const code = button.previousElementSibling.cloneNode(true);
  for (const marker of code.querySelectorAll(".annotation")) marker.remove();
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = copied;
  } catch {
    button.textContent = copyFailed ?? "✗";
    getSelection().selectAllChildren(button.previousElementSibling);
  }
  setTimeout(() => (button.textContent = copy), 1500);
}

function enlargePicture(picture) {
  const dialog = createElement("dialog", { className: "enlarged", onclick: () => dialog.close(), onclose: () => dialog.remove() });
  const copy = picture.cloneNode(true);
  for (const name of ["style", "srcset", "width", "height"]) copy.removeAttribute(name);
  dialog.append(createElement("button", { textContent: "×", ariaLabel: document.body.dataset.close }), copy);
  document.body.append(dialog);
  dialog.showModal();
}

const CLICK_HANDLERS = [
  [".switch-theme", switchTheme],
  [".open-search", openSearch],
  [".copyable > button", copyCode],
  [".prose :is(.plot, figure img, img.output, p > img:only-child):not(a *)", enlargePicture],
];
document.addEventListener("click", ({ target }) => {
  for (const [selector, handleClick] of CLICK_HANDLERS) if (target.closest(selector)) handleClick(target.closest(selector));
});

function markCurrentSection() {
  const links = selectAll(".contents a");
  const current = links.findLast((link) => document.getElementById(link.getAttribute("href").slice(1))?.getBoundingClientRect().top < innerHeight / 4);
  for (const link of links) link.ariaCurrent = link === current ? "location" : null;
}

function unfoldContents() {
  for (const contents of selectAll(".contents > details")) contents.open = wideScreen.matches;
}

// On a part that is not translated, the links to its neighbours lead back to the reader's language.
function restoreReaderLanguage() {
  const language = new URLSearchParams(location.search).get("lang");
  for (const link of language ? selectAll("a[data-translations]") : []) {
    const url = new Map(Object.entries(JSON.parse(link.dataset.translations))).get(language);
    if (url === undefined) link.search = new URLSearchParams({ lang: language });
    else link.href = link.dataset.root + url;
  }
}

// A formula that is wider than its box must be reachable by keyboard, to be scrolled.
const formulaObserver = new ResizeObserver((entries) => {
  for (const { target } of entries) if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
});

function enhancePage() {
  for (const code of selectAll(":not(.copyable) > pre.code")) {
    const box = createElement("div", { className: "copyable" });
    code.replaceWith(box);
    box.append(code, createElement("button", { textContent: document.body.dataset.copy, ariaLive: "polite" }));
  }
  unfoldContents();
  markCurrentSection();
  restoreReaderLanguage();
  document.fonts.ready.then(() => selectAll(".equation > .scroll").forEach((box) => formulaObserver.observe(box)));
}

addEventListener("scroll", markCurrentSection, { passive: true });
addEventListener("builder:update", enhancePage);
wideScreen.addEventListener("change", unfoldContents);
enhancePage();
