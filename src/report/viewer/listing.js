// Draws the old and the new code of one function side by side, for the diff page.

import { counted, element } from "./common.js";

/** @typedef {{label: string, text: string}} Side The short name and the assembly text of one build of a function. */
/** @typedef {{old: Side | null, new: Side | null}} Listing A side is null if that build has no such function. */
/** @typedef {{old?: string, new?: string}} LinePair One line of a side-by-side listing. */

/** Aligning takes time and memory by the product of two lengths, so it looks only this many lines ahead. */
const ALIGNMENT_WINDOW = 2000;
/** How many unchanged lines are shown on either side of a change. */
const UNCHANGED_CONTEXT = 4;

/**
 * Returns a line of AMDGPU assembly from its mnemonic on, without the offset that any earlier change would move.
 * @param {string} line
 */
function instruction(line) {
  return line.match(/[a-z]\w*_\w+.*/)?.[0] ?? line;
}

/** @param {string} line */
function mnemonic(line) {
  return instruction(line).split(/\s/, 1)[0];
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
 * Pairs the lines of two listings along a long common subsequence of their mnemonics. Other lines stand alone.
 * @param {string[]} oldLines
 * @param {string[]} newLines
 */
function alignLines(oldLines, newLines) {
  /** @type {LinePair[]} */
  const pairs = [];
  let oldStart = 0;
  let newStart = 0;
  while (oldStart < oldLines.length || newStart < newLines.length) {
    const a = oldLines.slice(oldStart, oldStart + ALIGNMENT_WINDOW).map(mnemonic);
    const b = newLines.slice(newStart, newStart + ALIGNMENT_WINDOW).map(mnemonic);
    const commonLength = commonSubsequenceLengths(a, b);

    // Only the first half of a window is used, since the rest may match better with what lies beyond it.
    let i = 0;
    let j = 0;
    while ((i < a.length || j < b.length) && Math.max(i, j) < ALIGNMENT_WINDOW / 2) {
      if (i < a.length && a[i] === b[j]) {
        pairs.push({ old: oldLines[oldStart + i++], new: newLines[newStart + j++] });
      } else if (j >= b.length || (i < a.length && commonLength(i + 1, j) >= commonLength(i, j + 1))) {
        pairs.push({ old: oldLines[oldStart + i++] });
      } else {
        pairs.push({ new: newLines[newStart + j++] });
      }
    }
    oldStart += i;
    newStart += j;
  }
  return pairs;
}

/**
 * Returns the CSS class that marks how a line has changed, or an empty string if it has not.
 * @param {LinePair} pair
 */
function changeOf(pair) {
  if (pair.old === undefined) return "came";
  if (pair.new === undefined) return "gone";
  return instruction(pair.old) === instruction(pair.new) ? "" : "altered";
}

/**
 * Creates the lines of one side. A run of lines that are far from any change becomes one line that counts them.
 * @param {"old" | "new"} side
 * @param {LinePair[]} pairs
 * @param {string[]} changes
 */
function drawSide(side, pairs, changes) {
  const lines = element("pre");
  const hasChanges = changes.some(Boolean);
  // Blank lines keep the sides level. A side that would be mostly blank is easier to read without them.
  const keepsLevel = pairs.filter((pair) => pair[side] !== undefined).length * 2 >= pairs.length;
  let skipped = 0;
  const endSkippedRun = () => {
    if (skipped > 0) lines.append(element("div", { class: "faint" }, `⋯ ${counted(skipped, "unchanged line")}`));
    skipped = 0;
  };

  for (const [index, pair] of pairs.entries()) {
    const nearby = changes.slice(Math.max(0, index - UNCHANGED_CONTEXT), index + UNCHANGED_CONTEXT + 1);
    if (hasChanges && !nearby.some(Boolean)) {
      skipped += 1;
      continue;
    }
    endSkippedRun();
    const line = pair[side];
    if (line !== undefined) lines.append(element("div", { class: changes[index] }, line || " "));
    else if (keepsLevel) lines.append(element("div", {}, " "));
  }
  endSkippedRun();
  return lines;
}

/**
 * Creates the old and the new code of a function under their headings. It is folded if no line has changed.
 * @param {Listing} listing
 */
export function drawListing(listing) {
  const linesOf = (/** @type {Side | null} */ side) => side?.text.trimEnd().split("\n") ?? [];
  const pairs = alignLines(linesOf(listing.old), linesOf(listing.new));
  const changes = pairs.map(changeOf);

  const sides = element("div", { class: "sides", tabindex: 0 });
  sides.append(element("h4", {}, `old: ${listing.old?.label ?? "not called"}`));
  sides.append(element("h4", {}, `new: ${listing.new?.label ?? "not called"}`));
  sides.append(drawSide("old", pairs, changes), drawSide("new", pairs, changes));

  const count = (/** @type {string} */ kind) => changes.filter((change) => change === kind).length;
  const summary = element("summary", {}, element("b", {}, `${(listing.new ?? listing.old)?.label}`), ": ");
  summary.append(element("span", { class: "came" }, `${counted(count("came"), "line")} added`), ", ");
  summary.append(element("span", { class: "gone" }, `${count("gone")} removed`), ", ");
  summary.append(element("span", { class: "altered" }, `${count("altered")} with other operands`));
  const drawn = element("details", { class: "listing" }, summary, sides);
  drawn.toggleAttribute("open", changes.some(Boolean));
  return drawn;
}
