// Keeps a previewed page current without reloading it, and shows what the preview is doing.
const { path, version } = document.querySelector("script[data-version]").dataset;
const selectAll = (selector) => [...document.querySelectorAll(selector)];
const HIGHLIGHT_MILLISECONDS = 1600;
let shownVersion = version;
let latestVersion = version;
let isUpdating = false;
let getStatusText = () => "";
let events;

const indicator = document.createElement("p");
indicator.id = "builder-status";
indicator.role = "status";
const style = new CSSStyleSheet();
style.replaceSync(`
  #builder-status { position: fixed; inset: .6rem .6rem auto auto; z-index: 9; margin: 0; padding: .25rem .8rem;
    border-radius: 1rem; background: #1f2328; color: #fff; font: 13px/1.5 system-ui; box-shadow: 0 0 0 1px #fff5; }
  #builder-status:empty { display: none; }
  .outdated { opacity: .35; }
  ::highlight(changed) { background: #ffd54a; color: #1f2328; }
`);
document.adoptedStyleSheets.push(style);
document.documentElement.append(indicator);

function showStatus(getText = getStatusText) {
  getStatusText = getText;
  if (indicator.textContent !== getText()) indicator.textContent = getText();
}

function listTextNodes() {
  const walker = document.createTreeWalker(document.querySelector("main") ?? document.body, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) if (!walker.currentNode.parentElement.closest("pre.code, svg, annotation")) nodes.push(walker.currentNode);
  return nodes;
}

// Highlights each number whose surrounding text is the same as before, while the number is not.
function highlightChangedNumbers(oldTexts) {
  const NUMBER = /\d(?:[\d.,]*\d)?/g;
  const oldByShape = Map.groupBy(oldTexts, (text) => text.replace(NUMBER, "#"));
  const ranges = [];
  for (const node of listTextNodes()) {
    const oldNumbers = oldByShape.get(node.data.replace(NUMBER, "#"))?.shift()?.match(NUMBER);
    for (const [index, match] of [...node.data.matchAll(NUMBER)].entries()) {
      if (!oldNumbers || oldNumbers[index] === match[0]) continue;
      ranges.push(new StaticRange({ startContainer: node, startOffset: match.index, endContainer: node, endOffset: match.index + match[0].length }));
    }
  }
  if (!ranges.length || !CSS.highlights) return;
  const highlight = new Highlight(...ranges);
  CSS.highlights.set("changed", highlight);
  setTimeout(() => highlight.clear(), HIGHLIGHT_MILLISECONDS);
}

// Returns a function that gives the new page's folds, controls and tabs the state of the old one's.
function saveReaderState() {
  const readers = [
    ["main details", "open"],
    [".explorer input[type=range]", "value"],
    [".explorer input[type=checkbox]", "checked"],
    [".explorer select", "selectedIndex"],
    ["builder-tabs", "selectedIndex"],
  ];
  const saved = readers.map(([selector, property]) => selectAll(selector).map((element) => element[property]));
  const { scrollX, scrollY } = window;
  return () => {
    for (const [readerIndex, [selector, property]] of readers.entries()) {
      for (const [index, element] of selectAll(selector).entries()) element[property] = saved[readerIndex][index] ?? element[property];
    }
    scrollTo({ left: scrollX, top: scrollY, behavior: "instant" });
  };
}

function applyPage(page, status) {
  page.querySelector("script[data-version]").remove();
  document.getElementById("builder-errors")?.remove();
  if (status >= 500) return document.body.append(...page.querySelectorAll("#builder-errors"));
  // A script or a style sheet takes effect only in a newly loaded page.
  const listResources = (root) => [...root.head.querySelectorAll("script:not([data-library]), link[rel=stylesheet]")].map((element) => element.outerHTML).join();
  if (page.body.querySelector("script") || listResources(page) !== listResources(document)) return location.reload();

  const oldTexts = listTextNodes().map((node) => node.data);
  const restoreReaderState = saveReaderState();
  document.title = page.title;
  document.body.replaceChildren(...page.body.childNodes);
  restoreReaderState();
  dispatchEvent(new Event("builder:update"));
  highlightChangedNumbers(oldTexts);
}

async function updatePage() {
  if (isUpdating) return;
  isUpdating = true;
  try {
    while (shownVersion !== latestVersion) {
      const requestedVersion = latestVersion;
      const response = await fetch(location.href);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const servedVersion = page.querySelector("script[data-version]").dataset.version;
      if (!servedVersion) break; // The cache is being rebuilt, and an event will follow.
      applyPage(page, response.status);
      shownVersion = servedVersion;
      if (latestVersion === requestedVersion) break;
    }
  } catch {
    // The connection was lost. The event stream reports that, and resumes.
  } finally {
    isUpdating = false;
  }
}

// A browser has few connections for one host, so a hidden tab keeps none open.
function connect() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource(`/.preview/events?${new URLSearchParams({ path })}`);
  events.onmessage = ({ data }) => {
    const { version, running } = JSON.parse(data);
    const startTime = Date.now() - (running?.seconds ?? 0) * 1000;
    showStatus(() => (running ? `${running.description} · ${Math.floor((Date.now() - startTime) / 1000)} s` : ""));
    latestVersion = version;
    updatePage();
  };
  events.onerror = () => {
    showStatus(() => "Disconnected from the preview");
    if (events.readyState === EventSource.CLOSED) setTimeout(connect, 1000);
  };
}

document.addEventListener("visibilitychange", connect);
addEventListener("pagehide", () => events?.close());
addEventListener("pageshow", ({ persisted }) => persisted && connect());
setInterval(() => showStatus(), 500);
connect();
