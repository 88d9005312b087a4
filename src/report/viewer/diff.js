// The entry point of the diff page. It lists the kernels that differ between two builds, from the data that
// diff/html.rs has put into the page. An open kernel shows its old and new resource usage and code side by side.

import { UNKNOWN_LEGEND, drawFinding, element, find, loadFromChunks, makeFilter, note } from "./common.js";
import { makeKeyGenerator, readUrlState, shortenPath, writeUrlState } from "./common.js";
import { drawListing } from "./listing.js";

/** @import { FindingText } from "./common.js" */
/** @import { Listing } from "./listing.js" */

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

/**
 * @typedef {object} ChangeDetails
 * @property {Metric[]} figures
 * @property {string[]} events What became of callees and remarks.
 * @property {FindingText[]} newFindings
 * @property {FindingText[]} goneFindings
 * @property {Listing[]} code
 * @property {number} calleesWithoutCode How many changed callees are left out of `code` for its size.
 */

/** @typedef {{change: Change, index: number, key: string, searchText: string}} ListItem `key` names it in the URL. */

/** How many changes are drawn at first, and with each press of "More". */
const CHANGES_PER_PAGE = 200;
const MAX_PLACE_LENGTH = 48;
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
  searchText: [change.verdict, change.label, change.name, change.target, change.place].join("\n").toLowerCase(),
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
  const details = await loadFromChunks(data.chunks, data.changesPerChunk, index);
  const events = element("div");
  for (const finding of details.newFindings) {
    events.append(drawFinding(finding, element("b", { class: "bad" }, `New finding: ${finding.title}`)));
  }
  for (const { title, origin } of details.goneFindings) {
    events.append(element("div", {}, element("b", { class: "passed" }, `Gone finding: ${title}`), `, from ${origin}`));
  }
  events.append(element("ul", {}, ...details.events.map((event) => element("li", {}, event))));

  if (change.name !== change.label) pane.append(element("div", { class: "full-name faint small" }, change.name));
  pane.append(element("div", { class: "comparison" }, drawMetrics(details.figures), events));
  pane.append(...details.code.map(drawListing));
  if (details.calleesWithoutCode > 0) {
    pane.append(note(`Changed callees whose code is not shown: ${details.calleesWithoutCode}.`));
  }
  if (details.code.length === 0) {
    pane.append(note("There is no code to compare. That takes two finished programs for AMD."));
  }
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
  const where = place ? `${target}, ${shortenPath(place, MAX_PLACE_LENGTH)}` : target;
  const targetAndSource = element("span", { class: "faint" }, ` ${where} `);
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
  find("#shown").textContent = `${listedItems.length} of ${allItems.length}. Sizes are in bytes. ${UNKNOWN_LEGEND}`;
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
