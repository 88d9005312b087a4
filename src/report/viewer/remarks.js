// Chooses the optimization remarks that matter, and draws remarks.

import { counted, element, groupBy } from "./common.js";
import { describeLocation } from "./data.js";

/** @import { Remark } from "./data.js" */

/** How many remarks are drawn under one line before the rest are folded. */
const REMARKS_PER_LINE = 3;

/**
 * Returns the spills and reloads that a remark of the register allocator counts.
 * @param {Remark} remark
 */
function spillCount(remark) {
  const matches = remark.message.matchAll(/(?:^| )(\d+) (?:folded )?(?:spills|reloads)/g);
  return [...matches].reduce((count, match) => count + Number(match[1]), 0);
}

/**
 * Splits `remarks` into those that matter and the routine ones.
 *
 * The register allocator makes a remark for each function and each loop, and most of them only count copies between
 * registers. Of its remarks on one line, only the one with the most spills matters.
 * @param {Remark[]} remarks
 */
export function splitRemarks(remarks) {
  const spilling = remarks.filter((remark) => remark.pass === "regalloc" && spillCount(remark) > 0);
  spilling.sort((a, b) => spillCount(b) - spillCount(a));
  const worstOnLine = new Set([...groupBy(spilling, remarkPlace).values()].map((group) => group[0]));
  const matters = (/** @type {Remark} */ remark) => remark.pass !== "regalloc" || worstOnLine.has(remark);
  return { important: remarks.filter(matters), routine: remarks.filter((remark) => !matters(remark)) };
}

/**
 * Returns the remark's `file:line`, or its function if it has no line.
 * @param {Remark} remark
 */
export function remarkPlace(remark) {
  return remark.line ? describeLocation(remark) : remark.function;
}

/** @param {Remark} remark */
function drawRemark(remark) {
  const times = remark.count > 1 ? `, ${remark.count} times` : "";
  const pass = element("span", { class: "faint" }, ` ${remark.pass}${times}`);
  // The register allocator follows each count with a cost that means something only to itself.
  const text = remark.pass === "regalloc" ? remark.message.replaceAll(/ \S+ total [a-z ]*?cost/g, ",") : remark.message;
  return element("div", { class: `remark ${remark.kind}` }, text, pass);
}

/**
 * Creates the remarks of one line, with the missed optimizations first. Those that say the same are drawn once.
 * @param {Remark[]} remarks
 */
export function drawRemarks(remarks) {
  const distinct = [];
  for (const group of groupBy(remarks, (remark) => remark.message).values()) {
    distinct.push({ ...group[0], count: group.reduce((sum, remark) => sum + remark.count, 0) });
  }
  distinct.sort((a, b) => Number(b.kind === "missed") - Number(a.kind === "missed"));

  const drawn = distinct.map(drawRemark);
  const rest = drawn.splice(REMARKS_PER_LINE);
  if (rest.length > 0) {
    const summary = element("summary", {}, counted(rest.length, "more remark"));
    drawn.push(element("details", { class: "more" }, summary, ...rest));
  }
  return drawn;
}

/**
 * Creates one line that counts the routine `remarks`, and that opens to list them.
 * @param {Remark[]} remarks
 */
export function drawRoutineRemarks(remarks) {
  const summary = `${counted(remarks.length, "more remark")} from the register allocator`;
  const fold = element("details", { class: "faint" }, element("summary", {}, summary));
  for (const [place, group] of groupBy(remarks, remarkPlace)) {
    fold.append(element("h3", {}, place), ...group.map(drawRemark));
  }
  return fold;
}
