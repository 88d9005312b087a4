// The view of the report page: the filter, order, kernel and tab that the reader has chosen. The URL holds all of it.

import { readUrlState, writeUrlState } from "./common.js";
import { columns, data, makeSubsetTest, rowsByKey } from "./data.js";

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
  return { label: `${finding?.title ?? point} on ${target.name}`, includes: makeSubsetTest(target, finding, point) };
}

/** Returns the view that the URL describes. Whatever it names that the report does not have is ignored. */
export function currentView() {
  const state = readUrlState();
  // The default order is by the first column of a target, with the largest values first.
  const sortedBy = columns.find((column) => column.key === state.get("sort")) ?? columns[2] ?? columns[0];
  return {
    filter: state.get("filter") ?? "",
    sortedBy,
    descending: state.has("order") ? state.get("order") === "down" : Boolean(sortedBy.target),
    subset: chosenSubset(state),
    selectedRow: rowsByKey.get(state.get("kernel") ?? ""),
    target: targetAt(state.get("target")),
    tab: state.get("tab") ?? "",
  };
}

/** @typedef {ReturnType<typeof currentView>} View */

/**
 * Applies `changes` to the state in the URL, and has the page redrawn.
 * @param {Record<string, string>} changes
 */
export function changeView(changes) {
  writeUrlState(changes);
  dispatchEvent(new Event("viewchange"));
}
