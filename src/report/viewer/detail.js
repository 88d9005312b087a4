// Draws the kernel that is open, below the table. It has four tabs: the source with LLVM's remarks, the call tree, the
// generated code, and the resource usage with the findings, which are the likely causes of slowness.

import { decompress, definitionList, element, find, groupBy, loadFromChunks, note } from "./common.js";
import { data, describeLocation } from "./data.js";
import { drawFinding } from "./overview.js";
import { changeView } from "./view.js";

/** @import { Call, Kernel, KernelDetails, ReachedFunction, Remark } from "./data.js" */
/** @import { Row, SourceLocation, TargetKernel } from "./data.js" */
/** @import { View } from "./view.js" */

/** How many source lines are shown before the kernel, and on either side of a remark. */
const CONTEXT_LINES = 4;
/** How many source lines are shown after the kernel's first. */
const KERNEL_LINES = 40;
/** How many lines are shown after the first of the file, if the kernel's line is not known. */
const LINES_OF_UNLOCATED_KERNEL = 400;

/** @param {Remark} remark */
function drawRemark(remark) {
  const times = remark.count > 1 ? `, ${remark.count} times` : "";
  const pass = element("span", { class: "faint" }, ` ${remark.pass}${times}`);
  return element("div", { class: `remark ${remark.kind}` }, remark.message, pass);
}

/**
 * Returns the key of a location's file in `data.sources`.
 * @param {SourceLocation} location
 */
function sourceKey(location) {
  return `${location.directory ?? ""}\n${location.file}`;
}

/**
 * Returns the numbers of the lines around `locations`, which are in one file. Some may lie outside the file.
 * @param {SourceLocation[]} locations
 * @param {Kernel} kernel
 */
function linesAround(locations, kernel) {
  /** @type {Set<number>} */
  const lineNumbers = new Set();
  for (const location of locations) {
    let linesAfter = CONTEXT_LINES;
    if (location === kernel.place) linesAfter = location.line ? KERNEL_LINES : LINES_OF_UNLOCATED_KERNEL;
    for (let offset = -CONTEXT_LINES; offset <= linesAfter; offset += 1) lineNumbers.add((location.line ?? 1) + offset);
  }
  return lineNumbers;
}

/**
 * Creates the excerpt of one source file: the lines around `locations`, each followed by its remarks.
 * @param {string} key The file's key in `data.sources`.
 * @param {SourceLocation[]} locations
 * @param {Kernel} kernel
 * @param {Set<Remark>} undrawnRemarks The remarks that are drawn here are removed from this set.
 */
async function drawSourceFile(key, locations, kernel, undrawnRemarks) {
  const lines = (await decompress(data.sources[key])).split(/\r\n?|\n/);
  const remarks = [...undrawnRemarks].filter((remark) => sourceKey(remark) === key);
  const remarksByLine = groupBy(remarks, (remark) => `${remark.line}`);
  const wanted = linesAround(locations, kernel);
  const lineNumbers = [...wanted].filter((number) => number >= 1 && number <= lines.length).sort((a, b) => a - b);

  const parts = [element("h3", {}, locations[0].file ?? "")];
  for (const number of lineNumbers) {
    const isKernelLine = key === sourceKey(kernel.place) && number === kernel.place.line;
    const classes = isKernelLine ? "source own" : "source";
    parts.push(element("div", { class: classes }, element("span", {}, `${number}`), lines[number - 1]));

    for (const remark of remarksByLine.get(`${number}`) ?? []) {
      parts.push(drawRemark(remark));
      undrawnRemarks.delete(remark);
    }
    const isBeforeGap = !wanted.has(number + 1) && number < lines.length;
    if (isBeforeGap) parts.push(element("div", { class: "source" }, element("span", {}, "⋯")));
  }
  return parts;
}

/**
 * Creates the "Source" tab: the lines around the kernel and around each remark, file by file, and then the remarks that
 * have no line to go under.
 * @param {TargetKernel} targetKernel
 * @param {KernelDetails} details
 */
async function drawSourceTab({ kernel }, details) {
  const remarks = details.remarks ?? [];
  const undrawnRemarks = new Set(remarks);
  const locations = [kernel.place, ...remarks].filter((location) => location.file);

  const parts = [];
  for (const [key, locationsInFile] of groupBy(locations, sourceKey)) {
    if (!Object.hasOwn(data.sources, key)) continue;
    for (const part of await drawSourceFile(key, locationsInFile, kernel, undrawnRemarks)) parts.push(part);
  }
  if (parts.length === 0) parts.push(note("The source was not found when this report was written."));

  const remarksByHeading = groupBy([...undrawnRemarks], (remark) => describeLocation(remark) || remark.function);
  for (const [heading, group] of remarksByHeading) {
    parts.push(element("h3", {}, heading), ...group.map(drawRemark));
  }
  if (remarks.length > 0 && remarks.every((remark) => !remark.line)) {
    parts.push(note("Compile with -gline-tables-only to give remarks their lines."));
  }
  return parts;
}

/**
 * Returns the call by which the kernel reaches a function.
 * @param {ReachedFunction} reached
 * @returns {Call}
 */
function callTo({ caller = "", symbol, name }) {
  return { caller, callee: symbol, name, count: 1 };
}

/** Draws the calls of one kernel as nested lists. The callees of a function are listed only where it first occurs. */
class CallTree {
  /**
   * @param {Kernel} kernel
   * @param {KernelDetails} details
   */
  constructor(kernel, { calls, functions, registersSetBy }) {
    this.registersSetBy = registersSetBy;
    this.functionsBySymbol = new Map(functions.map((reached) => [reached.symbol, reached]));

    // `calls` has only the calls in the IR. A finished image has none, and the backend may add some.
    const directlyCalled = functions.filter((reached) => reached.caller && !reached.through_pointer);
    this.callsByCaller = groupBy([...(calls ?? []), ...directlyCalled.map(callTo)], (call) => call.caller);
    const indirectlyCalled = functions.filter((reached) => reached.through_pointer);
    this.possibleCallsByCaller = groupBy(indirectlyCalled.map(callTo), (call) => call.caller);

    /** The symbols of the functions whose callees have been listed. */
    this.expanded = new Set([kernel.symbol]);
  }

  /**
   * Creates the text with the resource usage of one function, as far as it is known.
   * @param {string} symbol
   */
  drawResourceUsage(symbol) {
    const reached = this.functionsBySymbol.get(symbol);
    const usage = {
      registers: reached?.registers,
      spills: reached?.spill_bytes,
      frame: reached?.frame_bytes,
      code: reached?.code_bytes,
    };
    const phrases = [];
    for (const [name, value] of Object.entries(usage)) {
      if (value !== undefined) phrases.push(`${name} ${value}`);
    }
    if (symbol === this.registersSetBy) phrases.push("sets the kernel's registers");
    return element("span", { class: usage.spills ? "figures bad" : "figures" }, ` ${phrases.join(", ")}`);
  }

  /**
   * Creates a list with the first of `calls` to each callee.
   * @param {Call[]} calls
   * @returns {Element}
   */
  drawCalls(calls = []) {
    const list = element("ul");
    const callsByCallee = groupBy(calls, (call) => call.callee ?? "");
    for (const [firstCall] of callsByCallee.values()) list.append(this.drawCall(firstCall));
    return list;
  }

  /**
   * Creates the item for `call`, with the callee's own calls. An indirect call lists the functions that it may reach.
   * @param {Call} call
   */
  drawCall(call) {
    const callee = call.callee ?? "";
    const notes = [];
    if (call.file) notes.push(describeLocation(call));
    if (call.count > 1) notes.push(`${call.count} calls`);
    if (this.expanded.has(callee) && this.callsByCaller.has(callee)) notes.push("see above");

    const name = element("span", { class: callee ? "" : "bad" }, call.name ?? "a call through a pointer");
    const item = element("li", {}, name, this.drawResourceUsage(callee));
    item.append(element("span", { class: "faint" }, ` ${notes.join(", ")}`));

    if (!callee) {
      item.append(this.drawCalls(this.possibleCallsByCaller.get(call.caller)));
    } else if (!this.expanded.has(callee)) {
      this.expanded.add(callee);
      item.append(this.drawCalls(this.callsByCaller.get(callee)));
    }
    return item;
  }
}

/**
 * Creates the "Call tree" tab.
 * @param {TargetKernel} targetKernel
 * @param {KernelDetails} details
 */
function drawCallTreeTab({ kernel }, details) {
  const tree = new CallTree(kernel, details);
  const usage = tree.drawResourceUsage(kernel.symbol);
  if (tree.callsByCaller.size === 0) {
    return [usage, note(details.calls ? "Every call was inlined." : "No direct call is known.")];
  }
  return [element("h3", {}, kernel.name, usage), tree.drawCalls(tree.callsByCaller.get(kernel.symbol))];
}

/**
 * Creates the "Code" tab: the assembly text of the kernel and its callees.
 * @param {TargetKernel} _targetKernel
 * @param {KernelDetails} details
 */
function drawCodeTab(_targetKernel, { code }) {
  if (code.length === 0) {
    return [note("The code is in a report that the link itself writes: --offlink-report=FILE.html.")];
  }
  return code.flatMap(([name, text]) => [element("h3", {}, name), element("pre", {}, text)]);
}

/**
 * Creates the "Figures" tab: the kernel's resource usage, occupancy and findings, and its slice, which is the group of
 * kernels that it was compiled with.
 * @param {TargetKernel} targetKernel
 */
function drawFiguresTab({ kernel, findings }) {
  const { occupancy, slice } = kernel;
  /** @type {[string, string | undefined][]} */
  const terms = [["symbol", kernel.symbol]];
  for (const [name, value] of Object.entries(kernel.figures)) terms.push([name.replaceAll("_", " "), `${value}`]);

  if (occupancy) {
    const limit = occupancy.limited_by === "none" ? "" : `, limited by ${occupancy.limited_by.replace("-", " ")}`;
    terms.push(["occupancy", `${occupancy.percent}% with blocks of ${occupancy.block_size}${limit}`]);
  }
  if (slice) {
    terms.push(["slice", `number ${slice.number}, ${slice.kernels} kernels, compiled in ${slice.seconds} s`]);
    terms.push(["tied by", slice.tied_by]);
  }
  return [definitionList(terms), ...findings.map((finding) => drawFinding(finding))];
}

/** @type {Record<string, (targetKernel: TargetKernel, details: KernelDetails) => Element[] | Promise<Element[]>>} */
const TABS = { Source: drawSourceTab, "Call tree": drawCallTreeTab, Code: drawCodeTab, Figures: drawFiguresTab };
const DEFAULT_TAB = "Source";

/**
 * The row whose heading and buttons are drawn. They are not redrawn while it stays open, so they keep the focus.
 * @type {Row | undefined}
 */
let openRow;
/**
 * What the pane below the buttons shows.
 * @type {{targetKernel: TargetKernel, tab: string} | undefined}
 */
let paneContent;

/**
 * Creates a button that sets `key` to `value` in the view.
 * @param {string} label
 * @param {string} key
 * @param {string} value
 */
function drawChoiceButton(label, key, value) {
  return element("button", { click: () => changeView({ [key]: value }), "data-choice": value }, label);
}

/**
 * Draws the kernel's name, and the buttons that choose among its targets and among the tabs.
 * @param {Row} row
 */
function drawHeadingAndButtons(row) {
  const targetButtons = [...row.byTarget.keys()].map((target) =>
    drawChoiceButton(target.name, "target", `${data.targets.indexOf(target)}`),
  );
  const tabButtons = Object.keys(TABS).map((tab) => drawChoiceButton(tab, "tab", tab));
  find("#detail h2").textContent = row.name;
  find("#choices").replaceChildren(...targetButtons, "·", ...tabButtons);
}

/**
 * Draws one tab of a kernel, unless the pane already shows it.
 * @param {TargetKernel} targetKernel
 * @param {string} tab
 */
async function showPane(targetKernel, tab) {
  if (paneContent?.targetKernel === targetKernel && paneContent.tab === tab) return;
  paneContent = { targetKernel, tab };

  // Each call fills a pane of its own, so one that is still decompressing cannot write into a later view.
  const pane = element("div", { id: "pane", tabindex: 0 });
  find("#pane").replaceWith(pane);
  const details = await loadFromChunks(targetKernel.target.chunks, data.kernelsPerChunk, targetKernel.index);
  for (const part of await TABS[tab](targetKernel, details)) pane.append(part);
  find("#detail").scrollIntoView({ block: "nearest" });
}

/**
 * Shows the kernel that `view` selects, or hides the section if it selects none.
 * @param {View} view
 */
export async function showDetail(view) {
  const row = view.selectedRow;
  const isOtherRow = row !== openRow;
  // The focused element is about to be removed or hidden.
  if (isOtherRow && find("#detail").contains(document.activeElement)) find(row ? "#detail h2" : "#scroller").focus();
  openRow = row;
  find("#detail").hidden = !row;
  if (!row) return;
  if (isOtherRow) drawHeadingAndButtons(row);

  const onChosenTarget = view.target ? row.byTarget.get(view.target) : undefined;
  const targetKernel = onChosenTarget ?? [...row.byTarget.values()][0];
  const tab = Object.hasOwn(TABS, view.tab) ? view.tab : DEFAULT_TAB;
  const choices = [tab, `${data.targets.indexOf(targetKernel.target)}`];
  for (const button of find("#choices").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", `${choices.includes(button.dataset.choice ?? "")}`);
  }
  await showPane(targetKernel, tab);
}
