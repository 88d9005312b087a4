// What the reader has chosen, as the address says it.

import { readAddress, writeAddress } from "./common.js";
import { belongsTo, columns, data, rowsByKey } from "./data.js";

/** Targets go by their place, since a program may hold several images for one GPU. @param {string | null} place */
const targetAt = (place) => (place ? data.targets[Number(place)] : undefined);

/** The kernels of one finding, or of one point of the plot. @param {URLSearchParams} address */
function narrowing(address) {
  const [target, point] = [targetAt(address.get("on")), address.get("point")];
  const finding = address.has("finding") ? target?.findings[Number(address.get("finding"))] : undefined;
  if (!target || !(finding || point)) return undefined;
  return { label: `${finding?.title ?? point} on ${target.name}`, keeps: belongsTo(target, finding, point) };
}

/** What the address names and the report lacks is left out. */
export function currentView() {
  const address = readAddress();
  const sortedBy = columns.find((column) => column.key === address.get("sort")) ?? columns[2] ?? columns[0];
  return {
    filter: address.get("filter") ?? "",
    sortedBy,
    descending: address.has("order") ? address.get("order") === "down" : Boolean(sortedBy.target),
    only: narrowing(address),
    picked: rowsByKey.get(address.get("kernel") ?? ""),
    target: targetAt(address.get("target")),
    tab: address.get("tab") ?? "",
  };
}

/** @typedef {ReturnType<typeof currentView>} View */

/** @param {Record<string, string>} changes */
export function go(changes) {
  writeAddress(changes);
  dispatchEvent(new Event("viewchange"));
}
