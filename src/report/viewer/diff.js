// The entry point of the diff page. It lists the kernels that differ between two builds, from the data that
// diff/html.rs has put into the page. An open kernel shows its old and new resource usage and code side by side.

import { element, find, loadFromChunks, makeFilter, makeKeyGenerator, note } from "./common.js";
import { readUrlState, writeUrlState } from "./common.js";

/**
 * @typedef {object} Change What the list shows of a kernel that differs.
 * @property {string} verdict
 * @property {string} label The shortened name.
 * @property {string} name
 * @property {string} target
 * @property {string | null} place The kernel's `file:line`.
 * @property {string} summary
 */

/** @typedef {{name: string, values: (string | null)[], loss: number}} Metric `loss` is 1 if worse and -1 if better. */
/** @typedef {{name: string, old: string, new: string}} Listing The old and the new assembly text of a function. */
/** @typedef {{figures: Metric[], events: string[], code: Listing[]}} ChangeDetails */
/** @typedef {{change: Change, index: number, key: string, searchText: string}} ListItem `key` names it in the URL. */
/** @typedef {{old?: string, new?: string}} LinePair One line of a side-by-side listing. */

/** How many changes are drawn at first, and with each press of "More". */
const CHANGES_PER_PAGE = 200;
/** Longer listings are not aligned, since that takes time and memory by the product of their lengths. */
const MAX_ALIGNMENT_CELLS = 16e6;
/** @type {Record<string, string>} */
const CLASS_BY_VERDICT = { worse: "bad", better: "passed" };

/** @type {{headline: string, changes: Change[], chunks: string[], changesPerChunk: number}} */
const data = JSON.parse(find("#data").textContent ?? "");
const filterInput = /** @type {HTMLInputElement} */ (find("#filter"));
const uniqueKey = makeKeyGenerator();
/** @type {ListItem[]} */
const allItems = data.changes.map((change, index) => ({
  change,
  index,
  key: uniqueKey(`${change.name} on ${change.target}`),
  searchText: [change.verdict, change.name, change.target, change.place].join("\n").toLowerCase(),
}));

/**
 * The items that pass the filter.
 * @type {ListItem[]}
 */
let listedItems = [];
/**
 * The filter that `listedItems` was made with.
 * @type {string | undefined}
 */
let listedFilter;
/**
 * The elements of the first of `listedItems`, as far as they are drawn.
 * @type {HTMLDetailsElement[]}
 */
let itemElements = [];

/**
 * Returns the mnemonic of a line of AMDGPU assembly, or the whole line if it has none.
 * @param {string} line
 */
function mnemonic(line) {
  return line.match(/[a-z]\w*_\w+/)?.[0] ?? line;
}

/**
 * Returns a function that gives the length of the longest common subsequence of `a.slice(i)` and `b.slice(j)`.
 * @param {string[]} a
 * @param {string[]} b
 * @returns {(i: number, j: number) => number}
 */
function commonSubsequenceLengths(a, b) {
  const width = b.length + 1;
  const lengths = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i -= 1) {
    for (let j = b.length - 1; j >= 0; j -= 1) {
      const cell = i * width + j;
      if (a[i] === b[j]) lengths[cell] = lengths[cell + width + 1] + 1;
      else lengths[cell] = Math.max(lengths[cell + width], lengths[cell + 1]);
    }
  }
  return (i, j) => lengths[i * width + j];
}

/**
 * Pairs the lines of two listings along the longest common subsequence of their mnemonics. Other lines stand alone.
 * @param {string[]} oldLines
 * @param {string[]} newLines
 * @returns {LinePair[]}
 */
function alignLines(oldLines, newLines) {
  if (oldLines.length * newLines.length > MAX_ALIGNMENT_CELLS) {
    const length = Math.max(oldLines.length, newLines.length);
    return Array.from({ length }, (_, index) => ({ old: oldLines[index], new: newLines[index] }));
  }

  const a = oldLines.map(mnemonic);
  const b = newLines.map(mnemonic);
  const commonLength = commonSubsequenceLengths(a, b);
  const pairs = [];
  let i = 0;
  let j = 0;
  while (i < a.length || j < b.length) {
    if (i < a.length && a[i] === b[j]) {
      pairs.push({ old: oldLines[i++], new: newLines[j++] });
    } else if (j >= b.length || (i < a.length && commonLength(i + 1, j) >= commonLength(i, j + 1))) {
      pairs.push({ old: oldLines[i++] });
    } else {
      pairs.push({ new: newLines[j++] });
    }
  }
  return pairs;
}

/**
 * Creates the heading of a function, and its old and new code side by side. A line that only one side has is marked.
 * @param {Listing} listing
 */
function drawListing(listing) {
  const oldSide = element("pre");
  const newSide = element("pre");
  for (const pair of alignLines(listing.old.trimEnd().split("\n"), listing.new.trimEnd().split("\n"))) {
    oldSide.append(element("div", { class: pair.old && !pair.new ? "gone" : "" }, pair.old || " "));
    newSide.append(element("div", { class: pair.new && !pair.old ? "came" : "" }, pair.new || " "));
  }
  return [element("h3", {}, listing.name), element("div", { class: "sides", tabindex: 0 }, oldSide, newSide)];
}

/**
 * @param {"th" | "td"} cellTag
 * @param {(string | null)[]} cells
 * @param {string} rowClass
 */
function drawTableRow(cellTag, cells, rowClass) {
  return element("tr", { class: rowClass }, ...cells.map((cell) => element(cellTag, {}, cell ?? "–")));
}

/**
 * Creates the table of a kernel's old and new resource usage.
 * @param {Metric[]} metrics
 */
function drawMetrics(metrics) {
  const table = element("table", { class: "narrow" }, drawTableRow("th", ["", "old", "new"], ""));
  for (const { name, values, loss } of metrics) {
    let rowClass = "";
    if (loss > 0) rowClass = CLASS_BY_VERDICT.worse;
    if (loss < 0) rowClass = CLASS_BY_VERDICT.better;
    table.append(drawTableRow("td", [name, ...values], rowClass));
  }
  return table;
}

/**
 * Fills `pane` with the details of an item that has been opened.
 * @param {Element} pane
 * @param {ListItem} item
 */
async function drawDetails(pane, { change, index }) {
  /** @type {ChangeDetails} */
  const { figures, events, code } = await loadFromChunks(data.chunks, data.changesPerChunk, index);
  const eventList = element("ul", {}, ...events.map((event) => element("li", {}, event)));
  const content = element("div", {}, element("h3", {}, change.name), drawMetrics(figures), eventList);

  for (const listing of code) content.append(...drawListing(listing));
  if (code.length === 0) {
    content.append(note("There is no code of both sides. That takes two finished programs for AMD."));
  }
  pane.append(content);
}

/**
 * Creates the closed `<details>` of `item`. A click opens or closes it through the URL.
 * @param {ListItem} item
 */
function drawItem(item) {
  const click = (/** @type {Event} */ event) => {
    event.preventDefault();
    const isOpen = readUrlState().get("kernel") === item.key;
    writeUrlState({ kernel: isOpen ? "" : item.key });
    showCurrentState();
  };

  const { verdict, label, target, place, summary } = item.change;
  const verdictText = element("b", { class: CLASS_BY_VERDICT[verdict] ?? "" }, verdict);
  const targetAndSource = element("span", { class: "faint" }, ` ${[target, place].filter(Boolean).join(", ")} `);
  const title = element("summary", { click }, verdictText, ` ${label}`, targetAndSource, summary);
  return /** @type {HTMLDetailsElement} */ (element("details", { class: "finding" }, title));
}

/**
 * Draws more of the listed items, until `count` of them are drawn or none is left.
 * @param {number} count
 */
function drawItemsUpTo(count) {
  for (const item of listedItems.slice(itemElements.length, count)) {
    const itemElement = drawItem(item);
    find("#changes").append(itemElement);
    itemElements.push(itemElement);
  }
  find("#more").hidden = itemElements.length === listedItems.length;
}

/**
 * Lists the items that match `filter`, and removes all that were drawn.
 * @param {string} filter
 */
function applyFilter(filter) {
  if (filterInput.value !== filter) filterInput.value = filter;
  const matchesFilter = makeFilter(filter);
  listedItems = allItems.filter((item) => matchesFilter(item.searchText));
  listedFilter = filter;
  itemElements = [];
  find("#changes").replaceChildren();
  find("#shown").textContent = `${listedItems.length} of ${allItems.length}. Sizes are in bytes.`;
}

/** Brings the page up to date with the filter and the open kernel in the URL. */
async function showCurrentState() {
  const state = readUrlState();
  const filter = state.get("filter") ?? "";
  if (filter !== listedFilter) applyFilter(filter);

  const openIndex = listedItems.findIndex((item) => item.key === state.get("kernel"));
  drawItemsUpTo(Math.max(CHANGES_PER_PAGE, openIndex + 1));
  for (const [index, itemElement] of itemElements.entries()) itemElement.open = index === openIndex;

  // An item that has never been opened holds only its summary.
  const openElement = itemElements[openIndex];
  if (openElement?.childElementCount === 1) {
    const pane = element("div");
    openElement.append(pane);
    await drawDetails(pane, listedItems[openIndex]);
    openElement.scrollIntoView({ block: "nearest" });
  }
}

find("#totals").textContent = data.headline;
filterInput.addEventListener("input", () => {
  writeUrlState({ filter: filterInput.value });
  showCurrentState();
});
find("#more").addEventListener("click", () => {
  const firstNewIndex = itemElements.length;
  drawItemsUpTo(firstNewIndex + CHANGES_PER_PAGE);
  itemElements[firstNewIndex].querySelector("summary")?.focus();
});
addEventListener("popstate", showCurrentState);
showCurrentState();
