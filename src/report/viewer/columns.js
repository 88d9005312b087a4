// The columns of the table of kernels: what each shows, and how wide it is.

import { data, rowsByKey } from "./data.js";

/** @import { Kernel, Row, Target } from "./data.js" */

/**
 * @typedef {object} Column
 * @property {string} key What names the column in the URL.
 * @property {string} title
 * @property {string} heading The title, abbreviated if several targets share the table's width.
 * @property {Target} [target]
 * @property {(row: Row) => string} text
 */

export const UNKNOWN = "?";
/** What a target's cells show for a kernel that only other targets have. */
export const NO_KERNEL = "–";
/** The padding of a cell in characters, on both sides together. It must agree with style.css. */
const CELL_PADDING = 1.5;
/** A window that cannot give the labels and the sources this many characters scrolls sideways instead. */
const MIN_TEXT_WIDTH = 44;
/** The sources keep this share of the width for text, if they need it. */
const SOURCE_SHARE = 0.36;
const MAX_LINES_PER_ROW = 4;

/**
 * The figures of a kernel, by their titles.
 * @type {Record<string, (kernel: Kernel) => string>}
 */
export const FIGURES = {
  Registers: (kernel) => `${kernel.figures.registers ?? UNKNOWN}`,
  Occupancy: (kernel) => (kernel.occupancy ? `${kernel.occupancy.percent}%` : UNKNOWN),
  Spills: (kernel) => kernel.totals.spills,
  Stack: (kernel) => kernel.totals.stack,
  Shared: (kernel) => `${kernel.figures.shared_bytes ?? UNKNOWN}`,
  "Code size": (kernel) => kernel.totals.code,
  Mode: (kernel) => kernel.figures.mode ?? "n/a",
};
/** @type {Record<string, string>} */
const ABBREVIATIONS = { Registers: "Regs", Occupancy: "Occ.", "Code size": "Code" };

/**
 * Returns the titles of the figures that apply to `target`. A GPU has its figures whether they are known or not.
 * @param {Target} target
 */
export function figureTitles(target) {
  return Object.keys(FIGURES).filter((title) => {
    if (title === "Mode") return target.kernels.some((kernel) => kernel.figures.mode);
    if (target.isGpu) return target.kernels.length > 0;
    return target.kernels.some((kernel) => FIGURES[title](kernel) !== UNKNOWN);
  });
}

/**
 * Returns whether a figure is marked as bad: any spills, an unbounded stack, or OpenMP's generic mode.
 * @param {string} title
 * @param {Kernel} kernel
 */
export function isBadFigure(title, kernel) {
  if (title === "Spills") return parseFloat(kernel.totals.spills) > 0;
  if (title === "Stack") return kernel.figures.stack_unbounded === true;
  return title === "Mode" && kernel.figures.mode === "generic";
}

/**
 * Returns the value by which `column` sorts `row`, if there is one. A figure that is known in part counts as that part.
 * @param {Column} column
 * @param {Row} row
 */
export function sortValue(column, row) {
  const text = column.text(row);
  if (!column.target) return text;
  const kernel = row.byTarget.get(column.target)?.kernel;
  if (column.title === "Mode") return kernel?.figures.mode;
  if (column.title === "Stack" && kernel?.figures.stack_unbounded) return Infinity;
  return text === UNKNOWN || text === NO_KERNEL ? undefined : parseFloat(text);
}

/** Returns the table's columns: the label, the source, and then the figures of each target. */
function makeColumns() {
  /** @type {Column[]} */
  const result = [
    { key: "Kernel", title: "Kernel", heading: "Kernel", text: (row) => row.label },
    { key: "Source", title: "Source", heading: "Source", text: (row) => row.source },
  ];
  for (const target of data.targets) {
    for (const title of figureTitles(target)) {
      result.push({
        key: `${title} on ${target.name}`,
        title,
        heading: data.targets.length > 1 ? (ABBREVIATIONS[title] ?? title) : title,
        target,
        text: (row) => {
          const onTarget = row.byTarget.get(target);
          return onTarget ? FIGURES[title](onTarget.kernel) : NO_KERNEL;
        },
      });
    }
  }
  return result;
}

export const columns = makeColumns();

/** The length of each column's longest text. A heading needs one more character, for the arrow of the sort order. */
const longestTexts = columns.map((column) => {
  let longest = column.heading.length + 1;
  for (const row of rowsByKey.values()) longest = Math.max(longest, column.text(row).length);
  return longest;
});

/**
 * Shares a width of `available` characters among the columns, whose font has a fixed pitch.
 *
 * Figures are never cut. Labels often differ only at their ends, so rows get as many lines as the longest label needs.
 * Returns each column's width with its padding, the lines of a row, and the widths of a label and a source.
 * @param {number} available
 */
export function layOutColumns(available) {
  const [longestLabel, longestSource, ...figureWidths] = longestTexts;
  const taken = figureWidths.reduce((sum, width) => sum + width, columns.length * CELL_PADDING);
  const textWidth = Math.max(MIN_TEXT_WIDTH, Math.floor(available - taken));

  const sourceWidth = Math.min(longestSource, Math.max(textWidth - longestLabel, Math.floor(textWidth * SOURCE_SHARE)));
  const labelWidth = textWidth - sourceWidth;
  const lines = Math.min(MAX_LINES_PER_ROW, Math.ceil(longestLabel / labelWidth));
  const widths = [labelWidth, sourceWidth, ...figureWidths].map((width) => width + CELL_PADDING);
  return { widths, lines, labelWidth, sourceWidth };
}
