// The view of the report page: the filter, order, kernel and tab that the reader has chosen. The URL holds all of it.

import { readUrlState, writeUrlState } from "./common.js";
import { columns } from "./columns.js";
import { data, rowsByKey } from "./data.js";
import { kernelsAtPoint } from "./points.js";

/** @import { Row, Target } from "./data.js" */

/**
 * Returns the target that the URL names. It names one by index, since a program may hold several images for one GPU.
 * @param {string | null} index
 */
function targetAt(index) {
  return index ? data.targets[Number(index)] : undefined;
}

/**
 * Returns the kernels that the table is narrowed to, if any: those of one finding, or of one point of the plot.
 * @param {URLSearchParams} state
 */
function chosenSubset(state) {
  const target = targetAt(state.get("on"));
  if (!target) return undefined;

  const point = state.get("point");
  const finding = state.has("finding") ? target.findings[Number(state.get("finding"))] : undefined;
  if (!finding && !point) return undefined;
  const symbols = new Set(finding?.kernels ?? kernelsAtPoint(target, point ?? "").map((kernel) => kernel.symbol));
  const includes = (/** @type {Row} */ row) => {
    const onTarget = row.byTarget.get(target);
    return onTarget !== undefined && symbols.has(onTarget.kernel.symbol);
  };
  return { label: `${finding?.title ?? point} on ${target.name}`, target, finding, includes };
}

/** Returns the view that the URL describes. Whatever it names that the report does not have is ignored. */
export function currentView() {
  const state = readUrlState();
  // With no column to sort by, the heaviest kernels come first.
  const sortedBy = columns.find((column) => column.key === state.get("sort"));
  const subset = chosenSubset(state);
  return {
    filter: state.get("filter") ?? "",
    sortedBy,
    descending: state.has("order") ? state.get("order") === "down" : Boolean(sortedBy?.target),
    subset,
    selectedRow: rowsByKey.get(state.get("kernel") ?? ""),
    target: targetAt(state.get("target")) ?? subset?.target,
    tab: state.get("tab") ?? "",
  };
}

/** @typedef {ReturnType<typeof currentView>} View */

/**
 * Applies `changes` to the state in the URL, and has the page redrawn. If they name a kernel, it gets the focus.
 * @param {Record<string, string>} changes
 */
export function changeView(changes) {
  writeUrlState(changes);
  dispatchEvent(new Event(changes.kernel ? "kernelopen" : "viewchange"));
}

/**
 * Narrows the table to the kernels of one finding or one point of the plot, and opens `row` if it is given. Earlier
 * choices that would hide those kernels or show another target's are dropped.
 * @param {Target} target
 * @param {{finding?: string, point?: string}} subset
 * @param {Row | undefined} row
 */
export function chooseSubset(target, { finding = "", point = "" }, row) {
  const index = `${data.targets.indexOf(target)}`;
  changeView({ on: index, finding, point, filter: "", kernel: row?.key ?? "", target: index, tab: "" });
}
