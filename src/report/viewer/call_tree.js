// Draws the "Call tree" tab of the kernel that is open.

import { element, groupBy, note } from "./common.js";
import { UNKNOWN } from "./columns.js";
import { describeLocation } from "./data.js";

/** @import { Call, KernelDetails, ReachedFunction, TargetKernel } from "./data.js" */

/**
 * Returns the call by which the kernel reaches a function.
 * @param {ReachedFunction} reached
 * @returns {Call}
 */
function callTo({ caller = "", symbol, label }) {
  return { caller, callee: symbol, label, count: 1 };
}

/** Draws the calls of one kernel as nested lists. The callees of a function are listed only where it first occurs. */
class CallTree {
  /**
   * @param {TargetKernel} targetKernel
   * @param {KernelDetails} details
   */
  constructor({ kernel, target }, { calls, functions, registersSetBy }) {
    this.isGpu = target.isGpu;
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
   * Creates the text with the resource usage of one function, without that of its callees.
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
      if (value !== undefined || this.isGpu) phrases.push(`${name} ${value ?? UNKNOWN}`);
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

    const name = element("span", { class: callee ? "" : "bad" }, call.label ?? "a call through a pointer");
    const item = element("li", {}, name);
    if (callee) item.append(this.drawResourceUsage(callee));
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
export function drawCallTreeTab(targetKernel, details) {
  const { kernel } = targetKernel;
  const tree = new CallTree(targetKernel, details);
  const heading = element("h3", {}, kernel.label);
  // The oldest saved reports have no figures for single functions.
  if (details.functions.length > 0) heading.append(tree.drawResourceUsage(kernel.symbol));
  if (tree.callsByCaller.size === 0) {
    return [heading, note(details.calls ? "Every call was inlined." : "No direct call is known.")];
  }
  const legend = note(`Each function's figures are its own. ${UNKNOWN} is not known.`);
  return [heading, tree.drawCalls(tree.callsByCaller.get(kernel.symbol)), legend];
}
