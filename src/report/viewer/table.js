// The table of kernels. Only the rows in sight exist, so the size of the program does not matter.

import { element, find } from "./common.js";
import { columns, data, rowsByKey } from "./data.js";
import { currentView, go } from "./view.js";

/** @import { Column, Row } from "./data.js" */
/** @import { View } from "./view.js" */

const ROW_HEIGHT = 26;
const ROWS_DRAWN = 40;
const ROWS_ABOVE = 10;
/** @type {Record<string, number>} */
const STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 12, PageUp: -12, End: Infinity, Home: -Infinity };

const scroller = find("#scroller");
const [gapAbove, gapBelow] = [element("tr"), element("tr")];
/** @type {Row[]} */
let shown = [];
/** What `shown` was made for. */
let shownFor = "";
/** A row is left alone while it is in sight, so it keeps the focus. @type {Map<Row, Element>} */
const drawn = new Map();

/** @param {Column} column */
function cellClass(column) {
  if (!column.target) return "text";
  return columns.find((other) => other.target === column.target) === column ? "first" : "";
}

const titles = columns.map((column) => {
  const click = () => {
    const { sortedBy, descending } = currentView();
    go({ sort: column.key, order: (sortedBy === column ? !descending : column.target) ? "down" : "up" });
  };
  return element("th", { class: cellClass(column) }, element("button", { class: "plain", click }, column.title));
});

/** @param {Row} row */
function drawRow(row) {
  const cells = columns.map((column) => {
    const value = column.value(row);
    const text = value === Infinity ? "unbounded" : `${value ?? "–"}${value !== undefined && column.title === "Occupancy" ? "%" : ""}`;
    const isBad = value === Infinity || (column.title === "Spills" && value) || (column.title === "Mode" && value === "generic");
    const [content, title] = column === columns[0] ? [element("button", { class: "plain" }, text), row.name] : [text, text];
    return element("td", { class: `${cellClass(column)} ${isBad ? "bad" : ""}`, title }, content);
  });
  const click = () => {
    go({ kernel: row.key });
    find("#detail h2").focus({ preventScroll: true });
  };
  const keydown = (/** @type {KeyboardEvent} */ event) => {
    if (!Object.hasOwn(STEPS, event.key)) return;
    event.preventDefault();
    focusRow(shown[Math.min(shown.length - 1, Math.max(0, shown.indexOf(row) + STEPS[event.key]))]);
  };
  return element("tr", { class: "kernel", click, keydown }, ...cells);
}

function drawRows() {
  const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT) - ROWS_ABOVE);
  const wanted = shown.slice(first, first + ROWS_DRAWN);
  for (const [row, line] of drawn) {
    if (wanted.includes(row)) continue;
    if (line.contains(document.activeElement)) scroller.focus({ preventScroll: true });
    line.remove();
    drawn.delete(row);
  }
  const { picked } = currentView();
  let previous = gapAbove;
  for (const row of wanted) {
    const line = drawn.get(row) ?? drawRow(row);
    if (previous.nextElementSibling !== line) previous.after(line);
    line.classList.toggle("picked", row === picked);
    drawn.set(row, line);
    previous = /** @type {HTMLElement} */ (line);
  }
  gapAbove.style.height = `${first * ROW_HEIGHT}px`;
  gapBelow.style.height = `${(shown.length - first - wanted.length) * ROW_HEIGHT}px`;
}

/** @param {Row | undefined} row */
function bringIntoSight(row) {
  if (!row || !shown.includes(row)) return;
  const top = shown.indexOf(row) * ROW_HEIGHT;
  const room = scroller.clientHeight - find("thead").offsetHeight - ROW_HEIGHT;
  scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top - room));
  drawRows();
}

/** Goes to the table itself if that row is not shown. @param {Row | undefined} row */
export function focusRow(row) {
  bringIntoSight(row);
  ((row && drawn.get(row)?.querySelector("button")) ?? scroller).focus();
}

/** @param {View} view */
function rowsOf({ filter, only, sortedBy, descending }) {
  const wanted = filter.toLowerCase().split(/\s+/);
  const collator = new Intl.Collator("en", { numeric: true });
  const kept = [...rowsByKey.values()].filter((row) => (only?.keeps(row) ?? true) && wanted.every((word) => row.words.includes(word)));
  return kept.sort((rowA, rowB) => {
    const [a, b] = [sortedBy.value(rowA), sortedBy.value(rowB)];
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    const order = typeof a === "string" ? collator.compare(a, `${b}`) : Number(a > Number(b)) - Number(a < Number(b));
    return descending ? -order : order;
  });
}

/** @param {View} view */
export function showTable(view) {
  const rows = rowsOf(view);
  const order = JSON.stringify([view.sortedBy.key, view.descending]);
  if (order !== shownFor || rows.length !== shown.length || rows.some((row, at) => row !== shown[at])) scroller.scrollTop = 0;
  [shown, shownFor] = [rows, order];
  const direction = view.descending ? "descending" : "ascending";
  titles.forEach((title, at) => title.setAttribute("aria-sort", columns[at] === view.sortedBy ? direction : "none"));
  const filter = /** @type {HTMLInputElement} */ (find("#filter"));
  if (filter.value !== view.filter) filter.value = view.filter;
  Object.assign(find("#narrowed"), { hidden: !view.only, textContent: `${view.only?.label} ✕` });
  find("#shown").textContent = `${shown.length} of ${rowsByKey.size}. Sizes are in bytes, with those of callees.`;
  drawRows();
}

/** @param {View} view */
export function setUpTable(view) {
  const spans = data.targets.map((target) => ({ target, span: columns.filter((column) => column.target === target).length }));
  const targets = spans.filter(({ span }) => span).map(({ target, span }) => element("th", { colspan: span, class: "first" }, target.name));
  find("thead").append(element("tr", {}, element("th", { colspan: 2 }), ...targets), element("tr", {}, ...titles));
  find("tbody").append(gapAbove, gapBelow);
  scroller.addEventListener("scroll", drawRows);
  find("#filter").addEventListener("input", (event) => go({ filter: /** @type {HTMLInputElement} */ (event.target).value }));
  find("#narrowed").addEventListener("click", () => {
    find("#filter").focus();
    go({ on: "", finding: "", point: "" });
  });
  showTable(view);
  bringIntoSight(view.picked);
}
