// Loaded when the search dialog is first opened. docs/architecture.md has the format of the index.
const FIRST_PAGE_SIZE = 15;
const DEBOUNCE_MILLISECONDS = 100;
const MAX_PARALLEL_REQUESTS = 100;
const EXCERPT_LENGTH = 200;
const EXCERPT_LEAD_LENGTH = 40;
const BM25 = { k1: 1.2, b: 0.6 };
const WEIGHTS = { stem: 0.5, prefix: 0.4, title: 1 };
const MIN_STEM_LENGTH = 3;
// Latin, Greek and Cyrillic accents, and the optional vowels of Hebrew and Arabic.
const DIACRITICS = /[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670]/g;
const createElement = (name, properties) => Object.assign(document.createElement(name), properties);
const foldText = (text) => text.normalize("NFKD").toLowerCase().replace(DIACRITICS, "");
const splitCompound = (word) => word.split(/\p{P}/u);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const refreshByDialog = new WeakMap();

async function fetchFile(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(`${url}: status ${response.status}`);
  return response;
}

// A query needs no stemmer. A term gets the stem of the longest word or stem of the site that it starts with. One that
// may be an unfinished word loses only one letter. Stemmers may replace the last letter: "studi" for "study".
function findStems(term, entries) {
  const isPrefix = entries.some(({ word }) => word.startsWith(term));
  const maxSuffixLength = isPrefix ? 1 : Math.floor((term.length - 1) / 2);
  const minLength = Math.min(Math.max(term.length - maxSuffixLength, MIN_STEM_LENGTH), term.length);
  for (let length = term.length; length >= minLength; length -= 1) {
    const forms = [term.slice(0, length), term.slice(0, length).replace(/y$/, "i")];
    const found = entries.filter(({ word, stem }) => word === forms[0] || forms.includes(stem));
    if (found.length) return [...new Set(found.map(({ stem }) => stem).filter(Boolean))];
  }
  return [];
}

class SearchIndex {
  #shards = new Map();

  static async load(directory, language) {
    const response = await fetchFile(`${directory}${language}.json`, { cache: "no-cache" });
    return new SearchIndex(directory, await response.json());
  }

  constructor(directory, { wordPattern, unspacedRunPattern, segments }) {
    this.directory = directory;
    this.segments = segments;
    this.pages = segments.flatMap(({ pages }) => pages);
    this.meanWordCount = sum(this.pages.map(({ wordCount }) => wordCount)) / this.pages.length;
    this.wordPattern = new RegExp(wordPattern, "gu");
    this.unspacedRunPattern = new RegExp(unspacedRunPattern, "gu");
  }

  // Returns the parts of each word.
  splitWords(text) {
    return (text.normalize("NFKC").match(this.wordPattern) ?? []).map((word) => splitCompound(foldText(word)).filter(Boolean));
  }

  // The index has every pair of letters. A pair that spans two words of the query need not be in a page.
  splitLetterPairs(text) {
    const segmentRun = (run) => new Intl.Segmenter(undefined, { granularity: "word" }).segment(run);
    const runs = text.normalize("NFKC").match(this.unspacedRunPattern) ?? [];
    const words = runs.flatMap((run) => Array.from(segmentRun(run), ({ segment }) => segment));
    return words.flatMap((word) => Array.from(word.slice(1) || word, (_, index) => foldText(word.slice(index, index + 2))));
  }

  async loadShard(name, pages) {
    const rows = await (await fetchFile(this.directory + name)).json();
    return rows.map(([word, stem, postings]) => ({ word: foldText(word), stem: foldText(stem), postings, pages }));
  }

  // Returns at least the entries whose word or stem has the initial of one of `terms`.
  async loadEntries(terms) {
    const loading = this.segments.flatMap(({ shards, pages }) =>
      terms.map((term) => {
        const name = shards[term.codePointAt(0) % shards.length];
        if (!this.#shards.has(name)) this.#shards.set(name, this.loadShard(name, pages));
        return this.#shards.get(name);
      }),
    );
    return (await Promise.all(new Set(loading))).flat();
  }

  // A browser rejects thousands of requests at once.
  async loadContents(pages) {
    const loadContent = async (page) => ({ ...page, content: await (await fetchFile(this.directory + page.text)).json() });
    const loaded = [];
    while (loaded.length < pages.length) {
      loaded.push(...(await Promise.all(pages.slice(loaded.length, loaded.length + MAX_PARALLEL_REQUESTS).map(loadContent))));
    }
    return loaded;
  }

  // Returns the words that `term` matches, and its BM25 score in each page that has one.
  async scoreTerm(term) {
    const stems = findStems(term, await this.loadEntries([term]));
    const words = new Set();
    const matches = new Map();
    for (const { word, stem, postings, pages } of await this.loadEntries([term, ...stems])) {
      const prefixWeight = word.startsWith(term) ? (WEIGHTS.prefix * term.length) / word.length : 0;
      const weight = word === term ? 1 : stems.includes(stem) ? WEIGHTS.stem : prefixWeight;
      if (!weight) continue;
      words.add(word);
      for (let index = 0; index < postings.length; index += 2) {
        const page = pages[postings[index]];
        const { frequency = 0, isExact = false } = matches.get(page) ?? {};
        matches.set(page, { frequency: frequency + weight * postings[index + 1], isExact: isExact || word === term });
      }
    }
    const inverseFrequency = Math.log(1 + (this.pages.length - matches.size + 0.5) / (matches.size + 0.5));
    for (const [page, match] of matches) {
      const saturation = BM25.k1 * (1 - BM25.b + (BM25.b * page.wordCount) / this.meanWordCount);
      const titleBonus = this.splitWords(page.title).flat().some((word) => words.has(word)) ? WEIGHTS.title : 0;
      match.score = inverseFrequency * (match.frequency / (match.frequency + saturation) + titleBonus);
    }
    return { term, words, matches };
  }

  // Returns the first `limit` pages with every term of `query`, and the number of all. Those with the terms as typed
  // come first. Only the text of a page shows whether it has a quoted phrase.
  async search(query, limit) {
    const words = [...this.splitWords(query), ...this.splitLetterPairs(query).map((pair) => [pair])].filter((parts) => parts.length);
    const terms = new Set(words.flatMap((parts) => [parts.join(""), ...parts]));
    const scored = await Promise.all(Array.from(terms, (term) => this.scoreTerm(term)));
    const getMatch = (page, term) => scored.find((item) => item.term === term).matches.get(page);
    const hasWord = (page, parts) => getMatch(page, parts.join("")) || parts.every((part) => getMatch(page, part));
    const candidates = this.pages
      .filter((page) => words.length && words.every((parts) => hasWord(page, parts)))
      .map((page) => ({
        ...page,
        isExact: words.every((parts) => getMatch(page, parts.join(""))?.isExact),
        score: sum(scored.map(({ matches }) => matches.get(page)?.score ?? 0)),
      }))
      .sort((first, second) => second.isExact - first.isExact || second.score - first.score);
    const phrases = Array.from(query.matchAll(/["“„«]([^"“”»]+)["“”»]/g), (match) => foldText(match[1]).trim());
    const loaded = await this.loadContents(candidates.slice(0, phrases.length ? Infinity : limit));
    const hasPhrases = (page) => phrases.every((phrase) => foldText(`${page.title} ${page.content}`).includes(phrase));
    const pages = loaded.filter(hasPhrases);
    const termsByWord = new Map();
    return {
      pages: pages.slice(0, limit).map((page) => ({ ...page, excerpt: this.createExcerpt(page.content, scored, termsByWord) })),
      total: candidates.length - loaded.length + pages.length,
    };
  }

  // Returns the start, the end and the terms of each match in `text`, in order. `termsByWord` is a cache.
  findMatches(text, scored, termsByWord) {
    const matches = [];
    for (const { 0: word, index: start } of text.matchAll(this.wordPattern)) {
      if (!termsByWord.has(word)) {
        const parts = splitCompound(word);
        const forms = [parts.join(""), ...parts, ...(word.match(/(?<=[a-z])[A-Z][a-z]+/g) ?? [])].map(foldText);
        termsByWord.set(word, scored.filter(({ words }) => forms.some((form) => words.has(form))).map(({ term }) => term));
      }
      if (termsByWord.get(word).length) matches.push({ start, end: start + word.length, terms: termsByWord.get(word) });
    }
    const pairs = scored.map(({ term }) => term.normalize("NFC")).filter((term) => term.match(this.unspacedRunPattern));
    for (const pair of pairs) {
      for (const { index: start } of text.matchAll(pair)) matches.push({ start, end: start + pair.length, terms: [pair] });
    }
    return matches.sort((first, second) => first.start - second.start);
  }

  // Returns the nodes of the first passage of `text` with the most terms.
  createExcerpt(text, scored, termsByWord) {
    const matches = this.findMatches(text, scored, termsByWord);
    let best = { termCount: 0, matches: [] };
    for (let index = 0; index < matches.length && best.termCount < scored.length; index += 1) {
      const maxEnd = matches[index].start + EXCERPT_LENGTH - EXCERPT_LEAD_LENGTH;
      const nearby = matches.slice(index, index + EXCERPT_LENGTH).filter(({ end }) => end <= maxEnd);
      const termCount = new Set(nearby.flatMap(({ terms }) => terms)).size;
      if (termCount > best.termCount) best = { termCount, matches: nearby };
    }
    let position = Math.max(Math.min((best.matches[0]?.start ?? 0) - EXCERPT_LEAD_LENGTH, text.length - EXCERPT_LENGTH), 0);
    const excerptEnd = position + EXCERPT_LENGTH;
    const isCutAtStart = position > 0;
    const nodes = [];
    for (const { start, end } of best.matches) {
      nodes.push(text.slice(position, start), createElement("mark", { textContent: text.slice(Math.max(start, position), end) }));
      position = end;
    }
    nodes.push(text.slice(position, excerptEnd));
    // A cut can fall inside a word, or between the halves of a surrogate pair.
    if (isCutAtStart) nodes[0] = nodes[0].replace(/^\S{0,20}\s|^[\udc00-\udfff]?/, "… ");
    if (excerptEnd < text.length) nodes.push(nodes.pop().replace(/\s\S{0,20}$|[\ud800-\udbff]?$/, " …"));
    return nodes;
  }
}

function createResultItem({ url, title, language, excerpt }, siteRoot) {
  const item = createElement("li");
  item.append(createElement("a", { href: siteRoot + url, textContent: title, lang: language ?? "" }));
  if (language) {
    const name = new Intl.DisplayNames(document.documentElement.lang, { type: "language" }).of(language);
    item.append(" ", createElement("span", { className: "badge", textContent: name }));
  }
  item.appendChild(createElement("p")).append(...excerpt);
  return item;
}

// Returns a function that searches again, with the index as it is then.
function addListeners(dialog) {
  const { language = document.documentElement.lang, root, none, count = "{count}", all = "…", failed = "" } = dialog.dataset;
  const input = dialog.querySelector("input");
  const status = dialog.querySelector("[role=status]");
  const list = dialog.querySelector("ol");
  const showAllButton = createElement("button", { className: "show-all", textContent: all, hidden: true, onclick: () => showResults(Infinity) });
  let loadingIndex;
  let timer;
  list.after(showAllButton);

  async function showResults(limit = FIRST_PAGE_SIZE) {
    clearTimeout(timer);
    const query = input.value;
    try {
      loadingIndex ??= SearchIndex.load(`${root}assets/search/`, language);
      const { pages, total } = await (await loadingIndex).search(query, limit);
      if (query !== input.value) return false;
      list.replaceChildren(...pages.map((page) => createResultItem(page, root)));
      showAllButton.hidden = total === pages.length;
      status.textContent = total ? count.replace("{count}", total) : query.trim() && none;
      return true;
    } catch {
      loadingIndex = undefined;
      list.replaceChildren();
      showAllButton.hidden = true;
      status.textContent = failed;
      return false;
    }
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(showResults, DEBOUNCE_MILLISECONDS);
  });
  input.addEventListener("keydown", async (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (await showResults()) list.querySelector("a")?.click();
  });
  return () => {
    loadingIndex = undefined;
    showResults();
  };
}

// Called whenever the dialog is opened.
export function connectSearch(dialog) {
  if (!refreshByDialog.has(dialog)) refreshByDialog.set(dialog, addListeners(dialog));
  refreshByDialog.get(dialog)();
}
