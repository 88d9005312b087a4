// The report's data, as rows and columns.

import { find, group, makeKeys } from "./common.js";

/**
 * @typedef {{file?: string, line?: number, directory?: string}} Place
 * @typedef {Place & {kind: string, pass: string, function: string, message: string, count: number}} Remark
 * @typedef {Place & {caller: string, callee?: string, name?: string, count: number}} Call
 * @typedef {object} Reached A kernel or one of its callees.
 * @property {string} symbol
 * @property {string} name
 * @property {string} [caller]
 * @property {boolean} [through_pointer]
 * @property {number} [registers]
 * @property {number} [spill_bytes]
 * @property {number} [frame_bytes]
 * @property {number} [code_bytes]
 * @typedef {object} Details
 * @property {Call[] | null} calls
 * @property {Reached[]} functions
 * @property {string | null} registersSetBy
 * @property {Remark[] | null} remarks
 * @property {[string, string][]} code
 * @typedef {{title: string, rank: number, kernels: string[], cost: string, origin: string, advice: string}} Finding
 * @typedef {object} Kernel
 * @property {string} symbol
 * @property {string} name
 * @property {string} label Short, and unlike that of any other name.
 * @property {Place} place
 * @property {Record<string, number | undefined> & {mode?: string, stack_unbounded?: boolean}} figures
 * @property {{percent: number, limited_by: string, block_size: number} | null} occupancy
 * @property {{number: number, kernels: number, seconds: number, tied_by?: string} | null} slice
 * @typedef {{name: string, kernels: Kernel[], findings: Finding[], unknowns: string[], curve: number[], chunks: string[]}} Target
 * @typedef {{kernel: Kernel, target: Target, at: number, findings: Finding[]}} Entry One kernel on one target.
 * @typedef {{key: string, name: string, label: string, place: string, words: string, entries: Map<Target, Entry>}} Row
 * @typedef {{key: string, title: string, target?: Target, value: (row: Row) => number | string | undefined}} Column
 */

/** @type {{targets: Target[], kernelsPerChunk: number, sources: Record<string, string>}} */
export const data = JSON.parse(find("#data").textContent ?? "");

/** @param {Place} place */
export const describe = (place) => [place.file, place.file && place.line].filter(Boolean).join(":");

/** Names a kernel's place in the plot. @param {Kernel} kernel */
export const pointOf = (kernel) => `${kernel.figures.registers} registers, ${kernel.occupancy?.percent}%`;

/**
 * Whether a row's kernel for `target` has that finding or, with none, lies at that point of the plot.
 * @param {Target} target
 * @param {Finding | undefined} finding
 * @param {string | null} point
 */
export const belongsTo = (target, finding, point) => (/** @type {Row} */ row) => {
  const entry = row.entries.get(target);
  return entry !== undefined && (finding ? entry.findings.includes(finding) : pointOf(entry.kernel) === point);
};

/** A row holds the same kernel of every target. */
function makeRows() {
  /** @type {Map<string, Row>} */
  const byKey = new Map();
  for (const target of data.targets) {
    const pairs = target.findings.flatMap((finding) => finding.kernels.map((symbol) => ({ symbol, finding })));
    const findingsOf = group(pairs, (pair) => pair.symbol);
    const keyOf = makeKeys();
    target.kernels.forEach((kernel, at) => {
      const { name, label } = kernel;
      const place = describe(kernel.place);
      const key = keyOf(place ? `${name} in ${place}` : name);
      const row = byKey.get(key) ?? { key, name, label, place, words: key.toLowerCase(), entries: new Map() };
      const findings = (findingsOf.get(kernel.symbol) ?? []).map((pair) => pair.finding);
      row.words += ["", kernel.symbol, kernel.figures.mode, ...findings.map((finding) => finding.title)].join("\n").toLowerCase();
      row.entries.set(target, { kernel, target, at, findings });
      byKey.set(key, row);
    });
  }
  return byKey;
}

export const rowsByKey = makeRows();

/** @type {[string, (kernel: Kernel) => number | string | undefined][]} */
const FIGURES = [
  ["Registers", (kernel) => kernel.figures.registers],
  ["Occupancy", (kernel) => kernel.occupancy?.percent],
  ["Spills", (kernel) => kernel.figures.total_spill_bytes ?? kernel.figures.spill_bytes],
  ["Stack", (kernel) => (kernel.figures.stack_unbounded ? Infinity : kernel.figures.stack_bytes)],
  ["Shared", (kernel) => kernel.figures.shared_bytes],
  ["Code size", (kernel) => kernel.figures.total_code_bytes ?? kernel.figures.code_bytes],
  ["Mode", (kernel) => kernel.figures.mode],
];

/** @type {Column[]} */
export const columns = [
  { key: "Kernel", title: "Kernel", value: (row) => row.label },
  { key: "Source", title: "Source", value: (row) => row.place },
  ...data.targets.flatMap((target) =>
    FIGURES.filter(([, of]) => target.kernels.some((kernel) => of(kernel) !== undefined)).map(([title, of]) => ({
      key: `${title} on ${target.name}`,
      title,
      target,
      value: (/** @type {Row} */ row) => {
        const entry = row.entries.get(target);
        return entry && of(entry.kernel);
      },
    })),
  ),
];
