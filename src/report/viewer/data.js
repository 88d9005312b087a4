// Reads the data that html.rs has put into the report page, and arranges it as the rows of a table.
//
// A "finding" is a likely cause of a slow kernel. A "slice" is a group of kernels that were compiled as one module.

import { find, groupBy, makeKeyGenerator } from "./common.js";

/** @import { FindingText } from "./common.js" */
/** @typedef {{file?: string, line?: number, directory?: string}} SourceLocation */
/** @typedef {SourceLocation & {caller: string, callee?: string, label?: string, count: number}} Call */

/**
 * @typedef {object} RemarkText
 * @property {string} kind
 * @property {string} pass
 * @property {string} function The short name of the function that the remark is about.
 * @property {string} message
 * @property {number} count
 */
/** @typedef {SourceLocation & RemarkText} Remark */

/**
 * @typedef {object} FindingScope
 * @property {string[]} kernels The symbols of the kernels that have the finding, worst first.
 * @property {string[]} [chain] The calls from the first kernel to the function that is the cause.
 * @property {number} [score] The likely cost. Old saved reports have none.
 * @property {boolean} [minor]
 */
/** @typedef {SourceLocation & FindingText & FindingScope} Finding */

/**
 * @typedef {object} ReachedFunction A kernel or one of its callees.
 * @property {string} symbol
 * @property {string} label
 * @property {string} [file]
 * @property {number} [line]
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
 * @property {Remark[]} remarks
 * @property {[string, string][]} code The label and the assembly text of each function.
 */

/**
 * @typedef {object} Kernel
 * @property {string} symbol
 * @property {string} name
 * @property {string} label A shortened name that differs from the label of any other name.
 * @property {SourceLocation} place
 * @property {number} weight The key of the table's default order.
 * @property {{spills: string, stack: string, code: string}} totals With callees, each as `12`, `12+?` or `?`.
 * @property {Record<string, number | undefined> & {mode?: string, stack_unbounded?: boolean}} figures Resource usage.
 * @property {{percent: number, limited_by: string, block_size: number} | null} occupancy
 * @property {{number: number, kernels: number, seconds: number, tied_by?: string} | null} slice
 */

/**
 * @typedef {object} Target
 * @property {string} name
 * @property {boolean} isGpu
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
 * @property {string} label
 * @property {number} weight The largest weight on any target.
 * @property {string} source The kernel's `file:line`.
 * @property {string} searchText The lowercase text that the filter searches.
 * @property {Map<Target, TargetKernel>} byTarget
 */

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

/** Returns the table's rows by their keys. Kernels of different targets share a row if their name and source agree. */
function makeRows() {
  /** @type {Map<string, Row>} */
  const rows = new Map();
  const uniqueCaption = makeKeyGenerator();
  for (const target of data.targets) {
    const mentions = target.findings.flatMap((finding) => finding.kernels.map((symbol) => ({ symbol, finding })));
    const mentionsBySymbol = groupBy(mentions, (mention) => mention.symbol);
    const uniqueKey = makeKeyGenerator();

    for (const [index, kernel] of target.kernels.entries()) {
      const source = describeLocation(kernel.place);
      const key = uniqueKey(source ? `${kernel.name} in ${source}` : kernel.name);
      let row = rows.get(key);
      if (!row) {
        // Rows that would read the same are numbered, such as those of a header's kernel that two files have compiled.
        const label = uniqueCaption(source + kernel.label).slice(source.length);
        row = { key, label, weight: 0, source, searchText: key.toLowerCase(), byTarget: new Map() };
        rows.set(key, row);
      }

      const findings = (mentionsBySymbol.get(kernel.symbol) ?? []).map((mention) => mention.finding);
      const searchTerms = [row.label, kernel.symbol, kernel.figures.mode, ...findings.map((finding) => finding.title)];
      row.searchText += `\n${searchTerms.join("\n").toLowerCase()}`;
      row.weight = Math.max(row.weight, kernel.weight);
      row.byTarget.set(target, { kernel, target, index, findings });
    }
  }
  return rows;
}

export const rowsByKey = makeRows();

/**
 * Returns the row of one of the kernels of `target`.
 * @param {Target} target
 * @param {string} symbol
 */
export function rowOf(target, symbol) {
  for (const row of rowsByKey.values()) {
    const onTarget = row.byTarget.get(target);
    if (onTarget && onTarget.kernel.symbol === symbol) return row;
  }
  return undefined;
}
