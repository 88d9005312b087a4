// Draws the table of kernels.
//
// Only the rows near the visible part exist in the DOM, so the size of the program does not matter. Two empty spacer
// rows take the height of all the others.

import { UNKNOWN_LEGEND, element, find, makeFilter, shortenPath } from "./common.js";
import { NO_KERNEL, columns, isBadFigure, layOutColumns, sortValue } from "./columns.js";
import { data, rowsByKey } from "./data.js";
import { makeOneTabStop } from "./tab_stop.js";
import { changeView, currentView } from "./view.js";

/** @import { Column } from "./columns.js" */
/** @import { Row } from "./data.js" */
/** @import { View } from "./view.js" */

/** The height in pixels of a line of text, which must agree with style.css, and what a row adds to its lines. */
const LINE_HEIGHT = 15;
const ROW_PADDING = 9;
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
 * The row that Tab reaches, while it is drawn. The arrow keys reach the others.
 * @type {Row | undefined}
 */
let tabStopRow;
/** The widths of the columns in characters, and the height of a row in pixels. They depend on the window's width. */
let layout = layOutColumns(0);
let rowHeight = 0;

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
  const attributes = { class: "plain", tabindex: -1, title: column.key, click: () => sortByColumn(column) };
  return element("th", { class: cellClass(column) }, element("button", attributes, column.heading));
}

/**
 * Breaks a label that needs two lines at a space, if one lets it fit. Otherwise it wraps where the line is full.
 * @param {string} label
 */
function breakLabel(label) {
  const { labelWidth } = layout;
  const end = label.lastIndexOf(" ", labelWidth - 1) + 1;
  if (label.length <= labelWidth || label.length - end > labelWidth) return [label];
  return [label.slice(0, end), element("br"), label.slice(end)];
}

/**
 * Returns the end of `source` that fits one line. It takes more lines only if the file's name needs them.
 * @param {string} source
 */
function fitSource(source) {
  const nameLength = source.length - source.lastIndexOf("/") + 1;
  return shortenPath(source, Math.min(layout.sourceWidth * layout.lines, Math.max(layout.sourceWidth, nameLength)));
}

/**
 * Creates one cell. The first cell of a row holds a button, so that the keyboard can reach the row.
 * @param {Row} row
 * @param {Column} column
 */
function drawCell(row, column) {
  const text = column.text(row);
  if (column === columns[0]) {
    return element("td", { class: "text", title: text }, element("button", { class: "plain" }, ...breakLabel(text)));
  }
  if (!column.target) return element("td", { class: "text faint", title: text }, fitSource(text));

  const kernel = row.byTarget.get(column.target)?.kernel;
  const cell = element("td", { class: cellClass(column), "data-target": data.targets.indexOf(column.target) }, text);
  if (!kernel) cell.setAttribute("title", `${column.target.name} has no such kernel`);
  else if (isBadFigure(column.title, kernel)) cell.classList.add("bad");
  return cell;
}

/**
 * Creates the `<tr>` of `row`. The arrow keys move to other rows. A click opens its kernel, and a click on a figure
 * opens it on that figure's target.
 * @param {Row} row
 */
function drawRow(row) {
  const click = (/** @type {Event} */ event) => {
    const { target } = /** @type {HTMLElement} */ (event.target).dataset;
    changeView(target ? { kernel: row.key, target } : { kernel: row.key });
  };
  const focusin = () => {
    tabStopRow = row;
    updateTabStop();
  };
  const keydown = (/** @type {KeyboardEvent} */ event) => {
    if (!Object.hasOwn(ROW_STEP_BY_KEY, event.key)) return;
    event.preventDefault();
    const index = listedRows.indexOf(row) + ROW_STEP_BY_KEY[event.key];
    focusRow(listedRows[Math.min(listedRows.length - 1, Math.max(0, index))]);
  };
  const cells = columns.map((column) => drawCell(row, column));
  return element("tr", { class: "kernel", click, keydown, focusin }, ...cells);
}

/** Lets Tab reach one row: the one that last had the focus, or else the first in sight. */
function updateTabStop() {
  const firstInSight = listedRows[Math.ceil(scroller.scrollTop / rowHeight)];
  const stop = tabStopRow && rowElements.has(tabStopRow) ? tabStopRow : firstInSight;
  for (const [row, rowElement] of rowElements) {
    rowElement.querySelector("button")?.setAttribute("tabindex", row === stop ? "0" : "-1");
  }
}

/** Draws the rows around the scroll position, removes all others, and sizes the spacers. */
function drawVisibleRows() {
  const firstIndex = Math.max(0, Math.floor(scroller.scrollTop / rowHeight) - ROWS_DRAWN_ABOVE);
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

  spacerAbove.style.height = `${firstIndex * rowHeight}px`;
  spacerBelow.style.height = `${(listedRows.length - firstIndex - rowsInRange.length) * rowHeight}px`;
  updateTabStop();
}

/** Sizes the columns and the rows for the table's present width. */
function fitColumns() {
  const table = find("table");
  const ruler = element("div", { style: "width: 100ch; position: fixed" });
  table.append(ruler);
  const characterWidth = ruler.getBoundingClientRect().width / 100;
  ruler.remove();

  // One character is kept back for the borders and for rounding.
  layout = layOutColumns(scroller.clientWidth / characterWidth - 1);
  const pixels = layout.widths.map((width) => Math.ceil(width * characterWidth));
  find("colgroup").replaceChildren(...pixels.map((width) => element("col", { style: `width: ${width}px` })));
  rowHeight = layout.lines * LINE_HEIGHT + ROW_PADDING;
  table.style.setProperty("--row-height", `${rowHeight}px`);
  table.style.setProperty("--text-height", `${layout.lines * LINE_HEIGHT}px`);
  for (const [row, rowElement] of rowElements) {
    // The button stays, since it may have the focus.
    rowElement.querySelector("button")?.replaceChildren(...breakLabel(row.label));
    rowElement.children[1].replaceWith(drawCell(row, columns[1]));
  }
}

/**
 * Scrolls the table as little as it takes to show `row`, if that row is listed.
 * @param {Row | undefined} row
 */
function scrollToRow(row) {
  if (!row || !listedRows.includes(row)) return;
  const rowTop = listedRows.indexOf(row) * rowHeight;
  const heightAboveLastRow = scroller.clientHeight - find("thead").offsetHeight - rowHeight;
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

  rows.sort((a, b) => b.weight - a.weight);
  if (!sortedBy) return rows;

  const collator = new Intl.Collator("en", { numeric: true });
  return rows.sort((rowA, rowB) => {
    const a = sortValue(sortedBy, rowA);
    const b = sortValue(sortedBy, rowB);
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
  const order = JSON.stringify([view.sortedBy?.key, view.descending]);
  const hasSameRows = rows.length === listedRows.length && rows.every((row, index) => row === listedRows[index]);
  if (order !== listedOrder || !hasSameRows) scroller.scrollTop = 0;
  listedRows = rows;
  listedOrder = order;

  const direction = view.descending ? "descending" : "ascending";
  for (const [index, header] of columnHeaders.entries()) {
    header.setAttribute("aria-sort", columns[index] === view.sortedBy ? direction : "none");
  }
  find("#heaviest").setAttribute("aria-pressed", `${!view.sortedBy}`);

  const filterInput = /** @type {HTMLInputElement} */ (find("#filter"));
  if (filterInput.value !== view.filter) filterInput.value = view.filter;
  const subsetButton = find("#narrowed");
  subsetButton.hidden = !view.subset;
  subsetButton.textContent = `${view.subset?.label} ✕`;
  find("#shown").textContent = `${listedRows.length} of ${rowsByKey.size}`;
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
  makeOneTabStop(find("thead"), "button");
  const noKernel = data.targets.length > 1 ? ` ${NO_KERNEL} is a kernel that the target does not have.` : "";
  find("#legend").textContent = `Sizes are in bytes, with those of callees. ${UNKNOWN_LEGEND}${noKernel}`;

  const filterInput = /** @type {HTMLInputElement} */ (find("#filter"));
  scroller.addEventListener("scroll", drawVisibleRows);
  filterInput.addEventListener("input", () => changeView({ filter: filterInput.value }));
  find("#heaviest").addEventListener("click", () => changeView({ sort: "", order: "" }));
  find("#narrowed").addEventListener("click", () => {
    filterInput.focus();
    changeView({ on: "", finding: "", point: "" });
  });

  fitColumns();
  showTable(view);
  scrollToRow(view.selectedRow);
  new ResizeObserver(() => {
    fitColumns();
    drawVisibleRows();
  }).observe(find("#kernels .bar"));
}
