// Draws the table of kernels.
//
// Only the rows near the visible part exist in the DOM, so the size of the program does not matter. Two empty spacer
// rows take the height of all the others.

import { element, find, makeFilter } from "./common.js";
import { columns, data, rowsByKey } from "./data.js";
import { changeView, currentView } from "./view.js";

/** @import { Column, Row } from "./data.js" */
/** @import { View } from "./view.js" */

/** The height of a row in pixels, which must agree with style.css. */
const ROW_HEIGHT = 26;
const ROWS_DRAWN = 40;
/** How many of the drawn rows lie above the visible part. */
const ROWS_DRAWN_ABOVE = 10;
/**
 * By how many rows each key moves the focus.
 * @type {Record<string, number>}
 */
const ROW_STEP_BY_KEY = { ArrowDown: 1, ArrowUp: -1, PageDown: 12, PageUp: -12, End: Infinity, Home: -Infinity };

const scroller = find("#scroller");
const spacerAbove = element("tr");
const spacerBelow = element("tr");
const columnHeaders = columns.map(drawColumnHeader);

/**
 * The rows that pass the filter, sorted.
 * @type {Row[]}
 */
let listedRows = [];
/** The column and the direction by which `listedRows` is sorted. */
let listedOrder = "";
/**
 * The `<tr>` of each row that is drawn. It is kept while the row stays in range, so that it keeps the focus.
 * @type {Map<Row, HTMLElement | SVGElement>}
 */
const rowElements = new Map();

/**
 * Returns the CSS class of a column's cells. The first column of each target has a border.
 * @param {Column} column
 */
function cellClass(column) {
  if (!column.target) return "text";
  const firstOfTarget = columns.find((other) => other.target === column.target);
  return column === firstOfTarget ? "first" : "";
}

/**
 * Sorts by `column`, or reverses the order if the table is already sorted by it. A target's columns start descending.
 * @param {Column} column
 */
function sortByColumn(column) {
  const view = currentView();
  const descending = view.sortedBy === column ? !view.descending : Boolean(column.target);
  changeView({ sort: column.key, order: descending ? "down" : "up" });
}

/** @param {Column} column */
function drawColumnHeader(column) {
  const button = element("button", { class: "plain", click: () => sortByColumn(column) }, column.title);
  return element("th", { class: cellClass(column) }, button);
}

/**
 * @param {Column} column
 * @param {number | string | undefined} value
 */
function formatCell(column, value) {
  if (value === undefined) return "–";
  if (value === Infinity) return "unbounded";
  return column.title === "Occupancy" ? `${value}%` : `${value}`;
}

/**
 * Returns whether a cell is marked as bad: for an unbounded stack, any spills, or OpenMP's generic mode.
 * @param {Column} column
 * @param {number | string | undefined} value
 */
function isBadValue(column, value) {
  if (value === Infinity) return true;
  if (column.title === "Spills") return Boolean(value);
  return column.title === "Mode" && value === "generic";
}

/**
 * Creates one cell. The first cell of a row holds a button, so that the keyboard can reach the row.
 * @param {Row} row
 * @param {Column} column
 */
function drawCell(row, column) {
  const value = column.value(row);
  const text = formatCell(column, value);
  const classes = `${cellClass(column)} ${isBadValue(column, value) ? "bad" : ""}`;
  if (column === columns[0]) {
    return element("td", { class: classes, title: row.name }, element("button", { class: "plain" }, text));
  }
  return element("td", { class: classes, title: text }, text);
}

/**
 * Creates the `<tr>` of `row`. A click opens its kernel, and the arrow keys move to other rows.
 * @param {Row} row
 */
function drawRow(row) {
  const click = () => {
    changeView({ kernel: row.key });
    find("#detail h2").focus({ preventScroll: true });
  };
  const keydown = (/** @type {KeyboardEvent} */ event) => {
    if (!Object.hasOwn(ROW_STEP_BY_KEY, event.key)) return;
    event.preventDefault();
    const index = listedRows.indexOf(row) + ROW_STEP_BY_KEY[event.key];
    focusRow(listedRows[Math.min(listedRows.length - 1, Math.max(0, index))]);
  };
  return element("tr", { class: "kernel", click, keydown }, ...columns.map((column) => drawCell(row, column)));
}

/** Draws the rows around the scroll position, removes all others, and sizes the spacers. */
function drawVisibleRows() {
  const firstIndex = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT) - ROWS_DRAWN_ABOVE);
  const rowsInRange = listedRows.slice(firstIndex, firstIndex + ROWS_DRAWN);

  for (const [row, rowElement] of rowElements) {
    if (rowsInRange.includes(row)) continue;
    if (rowElement.contains(document.activeElement)) scroller.focus({ preventScroll: true });
    rowElement.remove();
    rowElements.delete(row);
  }

  const { selectedRow } = currentView();
  let previous = spacerAbove;
  for (const row of rowsInRange) {
    const rowElement = rowElements.get(row) ?? drawRow(row);
    if (previous.nextElementSibling !== rowElement) previous.after(rowElement);
    rowElement.classList.toggle("picked", row === selectedRow);
    rowElements.set(row, rowElement);
    previous = rowElement;
  }

  spacerAbove.style.height = `${firstIndex * ROW_HEIGHT}px`;
  spacerBelow.style.height = `${(listedRows.length - firstIndex - rowsInRange.length) * ROW_HEIGHT}px`;
}

/**
 * Scrolls the table as little as it takes to show `row`, if that row is listed.
 * @param {Row | undefined} row
 */
function scrollToRow(row) {
  if (!row || !listedRows.includes(row)) return;
  const rowTop = listedRows.indexOf(row) * ROW_HEIGHT;
  const heightAboveLastRow = scroller.clientHeight - find("thead").offsetHeight - ROW_HEIGHT;
  scroller.scrollTop = Math.min(rowTop, Math.max(scroller.scrollTop, rowTop - heightAboveLastRow));
  drawVisibleRows();
}

/**
 * Moves the focus to `row`, or to the table itself if that row is not listed.
 * @param {Row | undefined} row
 */
export function focusRow(row) {
  scrollToRow(row);
  const button = row ? rowElements.get(row)?.querySelector("button") : undefined;
  (button ?? scroller).focus();
}

/**
 * Returns the rows that `view` lists, in its order. Rows that lack the value to sort by come last in either direction.
 * @param {View} view
 */
function filterAndSortRows({ filter, subset, sortedBy, descending }) {
  const matchesFilter = makeFilter(filter);
  let rows = [...rowsByKey.values()].filter((row) => matchesFilter(row.searchText));
  if (subset) rows = rows.filter(subset.includes);

  const collator = new Intl.Collator("en", { numeric: true });
  return rows.sort((rowA, rowB) => {
    const a = sortedBy.value(rowA);
    const b = sortedBy.value(rowB);
    if (a === b) return 0;
    if (a === undefined) return 1;
    if (b === undefined) return -1;
    const order = typeof a === "string" ? collator.compare(a, `${b}`) : a - Number(b);
    return descending ? -order : order;
  });
}

/**
 * Brings the table and its controls up to date with `view`. The table scrolls to the top if its rows have changed.
 * @param {View} view
 */
export function showTable(view) {
  const rows = filterAndSortRows(view);
  const order = JSON.stringify([view.sortedBy.key, view.descending]);
  const hasSameRows = rows.length === listedRows.length && rows.every((row, index) => row === listedRows[index]);
  if (order !== listedOrder || !hasSameRows) scroller.scrollTop = 0;
  listedRows = rows;
  listedOrder = order;

  const direction = view.descending ? "descending" : "ascending";
  for (const [index, header] of columnHeaders.entries()) {
    header.setAttribute("aria-sort", columns[index] === view.sortedBy ? direction : "none");
  }

  const filterInput = /** @type {HTMLInputElement} */ (find("#filter"));
  if (filterInput.value !== view.filter) filterInput.value = view.filter;
  const subsetButton = find("#narrowed");
  subsetButton.hidden = !view.subset;
  subsetButton.textContent = `${view.subset?.label} ✕`;
  find("#shown").textContent = `${listedRows.length} of ${rowsByKey.size}. Sizes are in bytes, with those of callees.`;
  drawVisibleRows();
}

/** Creates the header row that names each target above its columns. */
function drawTargetHeaders() {
  const headerRow = element("tr", {}, element("th", { colspan: 2 }));
  for (const target of data.targets) {
    const colspan = columns.filter((column) => column.target === target).length;
    if (colspan > 0) headerRow.append(element("th", { colspan, class: "first" }, target.name));
  }
  return headerRow;
}

/**
 * Creates the table's headers, listens to its controls, and shows `view`.
 * @param {View} view
 */
export function setUpTable(view) {
  find("thead").append(drawTargetHeaders(), element("tr", {}, ...columnHeaders));
  find("tbody").append(spacerAbove, spacerBelow);

  const filterInput = /** @type {HTMLInputElement} */ (find("#filter"));
  scroller.addEventListener("scroll", drawVisibleRows);
  filterInput.addEventListener("input", () => changeView({ filter: filterInput.value }));
  find("#narrowed").addEventListener("click", () => {
    filterInput.focus();
    changeView({ on: "", finding: "", point: "" });
  });

  showTable(view);
  scrollToRow(view.selectedRow);
}
