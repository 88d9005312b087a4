// Reads the data that html.rs has put into the report page, and arranges it as the rows and columns of a table.
//
// A "finding" is a likely cause of a slow kernel. A "slice" is a group of kernels that were compiled as one module.

import { find, groupBy, makeKeyGenerator } from "./common.js";

/** @typedef {{file?: string, line?: number, directory?: string}} SourceLocation */
/** @typedef {SourceLocation & {kind: string, pass: string, function: string, message: string, count: number}} Remark */
/** @typedef {SourceLocation & {caller: string, callee?: string, name?: string, count: number}} Call */
/** @typedef {{title: string, rank: number, kernels: string[], cost: string, origin: string, advice: string}} Finding */

/**
 * @typedef {object} ReachedFunction A kernel or one of its callees.
 * @property {string} symbol
 * @property {string} name
 * @property {string} [caller] The caller on a shortest chain of calls from the kernel.
 * @property {boolean} [through_pointer] Whether `caller` may reach the function only by an indirect call.
 * @property {number} [registers]
 * @property {number} [spill_bytes]
 * @property {number} [frame_bytes]
 * @property {number} [code_bytes]
 */

/**
 * @typedef {object} KernelDetails The data of a kernel that stays compressed until the kernel is opened.
 * @property {Call[] | null} calls
 * @property {ReachedFunction[]} functions
 * @property {string | null} registersSetBy The symbol of the callee that needs the most registers.
 * @property {Remark[] | null} remarks
 * @property {[string, string][]} code The name and the assembly text of each function.
 */

/**
 * @typedef {object} Kernel
 * @property {string} symbol
 * @property {string} name
 * @property {string} label A shortened name that differs from the label of any other name.
 * @property {SourceLocation} place
 * @property {Record<string, number | undefined> & {mode?: string, stack_unbounded?: boolean}} figures Resource usage.
 * @property {{percent: number, limited_by: string, block_size: number} | null} occupancy
 * @property {{number: number, kernels: number, seconds: number, tied_by?: string} | null} slice
 */

/**
 * @typedef {object} Target
 * @property {string} name
 * @property {Kernel[]} kernels
 * @property {Finding[]} findings
 * @property {string[]} unknowns What the report could not see.
 * @property {number[]} curve The occupancy in percent with 1, 2, 3... registers.
 * @property {string[]} chunks The compressed `KernelDetails` of the kernels.
 */

/**
 * @typedef {object} TargetKernel One kernel on one target.
 * @property {Kernel} kernel
 * @property {Target} target
 * @property {number} index The kernel's index in `target.kernels`.
 * @property {Finding[]} findings
 */

/**
 * @typedef {object} Row One kernel of the source, on all targets.
 * @property {string} key What names the row in the URL.
 * @property {string} name
 * @property {string} label
 * @property {string} source The kernel's `file:line`.
 * @property {string} searchText The lowercase text that the filter searches.
 * @property {Map<Target, TargetKernel>} byTarget
 */

/** @typedef {{key: string, title: string, target?: Target, value: (row: Row) => number | string | undefined}} Column */

/** @type {{targets: Target[], kernelsPerChunk: number, sources: Record<string, string>}} */
export const data = JSON.parse(find("#data").textContent ?? "");

/**
 * Returns `file:line`, as far as they are known.
 * @param {SourceLocation} location
 */
export function describeLocation({ file, line }) {
  if (!file) return "";
  return line ? `${file}:${line}` : file;
}

/**
 * Returns the name of the point at which `kernel` lies in the plot of occupancy.
 * @param {Kernel} kernel
 */
export function plotPointName(kernel) {
  return `${kernel.figures.registers} registers, ${kernel.occupancy?.percent}%`;
}

/**
 * Returns a test of whether a row's kernel on `target` has `finding` or, with no finding, lies at `point` in the plot.
 * @param {Target} target
 * @param {Finding | undefined} finding
 * @param {string | null} point
 * @returns {(row: Row) => boolean}
 */
export function makeSubsetTest(target, finding, point) {
  return (row) => {
    const onTarget = row.byTarget.get(target);
    if (!onTarget) return false;
    return finding ? onTarget.findings.includes(finding) : plotPointName(onTarget.kernel) === point;
  };
}

/** Returns the table's rows by their keys. Kernels of different targets share a row if their name and source agree. */
function makeRows() {
  /** @type {Map<string, Row>} */
  const rows = new Map();
  for (const target of data.targets) {
    const mentions = target.findings.flatMap((finding) => finding.kernels.map((symbol) => ({ symbol, finding })));
    const mentionsBySymbol = groupBy(mentions, (mention) => mention.symbol);
    const uniqueKey = makeKeyGenerator();

    for (const [index, kernel] of target.kernels.entries()) {
      const { name, label } = kernel;
      const source = describeLocation(kernel.place);
      const key = uniqueKey(source ? `${name} in ${source}` : name);
      const row = rows.get(key) ?? { key, name, label, source, searchText: key.toLowerCase(), byTarget: new Map() };
      rows.set(key, row);

      const findings = (mentionsBySymbol.get(kernel.symbol) ?? []).map((mention) => mention.finding);
      const searchTerms = [kernel.symbol, kernel.figures.mode, ...findings.map((finding) => finding.title)];
      row.searchText += `\n${searchTerms.join("\n").toLowerCase()}`;
      row.byTarget.set(target, { kernel, target, index, findings });
    }
  }
  return rows;
}

export const rowsByKey = makeRows();

/**
 * The columns that each target may have, by their titles.
 * @type {Record<string, (kernel: Kernel) => number | string | undefined>}
 */
const TARGET_COLUMNS = {
  Registers: (kernel) => kernel.figures.registers,
  Occupancy: (kernel) => kernel.occupancy?.percent,
  Spills: (kernel) => kernel.figures.total_spill_bytes ?? kernel.figures.spill_bytes,
  Stack: (kernel) => (kernel.figures.stack_unbounded ? Infinity : kernel.figures.stack_bytes),
  Shared: (kernel) => kernel.figures.shared_bytes,
  "Code size": (kernel) => kernel.figures.total_code_bytes ?? kernel.figures.code_bytes,
  Mode: (kernel) => kernel.figures.mode,
};

/** Returns the table's columns: the name, the source, and then each value that some kernel of a target has. */
function makeColumns() {
  /** @type {Column[]} */
  const result = [
    { key: "Kernel", title: "Kernel", value: (row) => row.label },
    { key: "Source", title: "Source", value: (row) => row.source },
  ];
  for (const target of data.targets) {
    for (const [title, valueOf] of Object.entries(TARGET_COLUMNS)) {
      if (target.kernels.every((kernel) => valueOf(kernel) === undefined)) continue;
      result.push({
        key: `${title} on ${target.name}`,
        title,
        target,
        value: (row) => {
          const onTarget = row.byTarget.get(target);
          return onTarget ? valueOf(onTarget.kernel) : undefined;
        },
      });
    }
  }
  return result;
}

export const columns = makeColumns();
