// All that is known of the kernel that is open.

import { definitions, element, find, group, note, unpack } from "./common.js";
import { data, describe } from "./data.js";
import { drawFinding } from "./overview.js";
import { go } from "./view.js";

/** @import { Call, Details, Entry, Place, Reached, Remark, Row } from "./data.js" */
/** @import { View } from "./view.js" */

/** @param {Remark} remark */
const drawRemark = (remark) =>
  element("div", { class: `remark ${remark.kind}` }, remark.message,
    element("span", { class: "faint" }, ` ${remark.pass}${remark.count > 1 ? `, ${remark.count} times` : ""}`));

/**
 * The lines around the kernel and around each remark, file by file.
 * @param {Entry} entry
 * @param {Details} details
 */
async function drawSource({ kernel }, details) {
  const remarks = details.remarks ?? [];
  const fileOf = (/** @type {Place} */ place) => `${place.directory ?? ""}\n${place.file}`;
  const drawn = [];
  const placed = new Set();
  for (const [file, places] of group([kernel.place, ...remarks].filter((place) => place.file), fileOf)) {
    if (!Object.hasOwn(data.sources, file)) continue;
    const lines = (await unpack(data.sources[file])).split(/\r\n?|\n/);
    const remarksAt = group(remarks.filter((remark) => fileOf(remark) === file), (remark) => `${remark.line}`);
    const wanted = new Set();
    for (const place of places) {
      const after = place !== kernel.place ? 4 : place.line ? 40 : 400;
      for (let offset = -4; offset <= after; offset += 1) wanted.add((place.line ?? 1) + offset);
    }
    drawn.push(element("h3", {}, places[0].file ?? ""));
    for (const line of [...wanted].filter((line) => line >= 1 && line <= lines.length).sort((a, b) => a - b)) {
      const isOwn = file === fileOf(kernel.place) && line === kernel.place.line;
      drawn.push(element("div", { class: isOwn ? "source own" : "source" }, element("span", {}, `${line}`), lines[line - 1]));
      for (const remark of remarksAt.get(`${line}`) ?? []) {
        drawn.push(drawRemark(remark));
        placed.add(remark);
      }
      if (!wanted.has(line + 1) && line < lines.length) drawn.push(element("div", { class: "source" }, element("span", {}, "⋯")));
    }
  }
  if (!drawn.length) drawn.push(note("The source was not found when this report was written."));
  for (const [where, others] of group(remarks.filter((remark) => !placed.has(remark)), (remark) => describe(remark) || remark.function)) {
    drawn.push(element("h3", {}, where), ...others.map(drawRemark));
  }
  if (remarks.length && remarks.every((remark) => !remark.line)) drawn.push(note("Compile with -gline-tables-only to give remarks their lines."));
  return drawn;
}

/**
 * @param {Entry} entry
 * @param {Details} details
 */
function drawCalls({ kernel }, { calls, functions, registersSetBy }) {
  const bySymbol = new Map(functions.map((reached) => [reached.symbol, reached]));
  const figuresOf = (/** @type {string} */ symbol) => {
    const { registers, spill_bytes: spills, frame_bytes: frame, code_bytes: code } = bySymbol.get(symbol) ?? {};
    const known = Object.entries({ registers, spills, frame, code }).filter(([, figure]) => figure !== undefined);
    const words = [...known.map((pair) => pair.join(" ")), ...(symbol === registersSetBy ? ["sets the kernel's registers"] : [])];
    return element("span", { class: spills ? "figures bad" : "figures" }, ` ${words.join(", ")}`);
  };
  const asCall = (/** @type {Reached} */ { caller = "", symbol, name }) => ({ caller, callee: symbol, name, count: 1 });
  const behindPointers = group(functions.filter((reached) => reached.through_pointer), (reached) => reached.caller ?? "");
  /** @type {Call[]} */
  const direct = [...(calls ?? []), ...functions.filter((reached) => reached.caller && !reached.through_pointer).map(asCall)];
  if (!direct.length) return [figuresOf(kernel.symbol), note(calls ? "Every call was inlined." : "No direct call is known.")];
  const byCaller = group(direct, (call) => call.caller);
  const opened = new Set([kernel.symbol]);
  /** @type {(own: Call[]) => Element} */
  const branch = (own) =>
    element("ul", {}, ...[...group(own, (call) => call.callee ?? "")].map(([callee, [call]]) => {
      const isRepeat = opened.has(callee) && byCaller.has(callee);
      const notes = [describe(call), call.count > 1 && `${call.count} calls`, isRepeat && "see above"].filter(Boolean).join(", ");
      const item = element("li", {}, element("span", { class: callee ? "" : "bad" }, call.name ?? "a call through a pointer"));
      item.append(figuresOf(callee), element("span", { class: "faint" }, ` ${notes}`));
      if (!callee) item.append(branch((behindPointers.get(call.caller) ?? []).map(asCall)));
      else if (!opened.has(callee) && opened.add(callee)) item.append(branch(byCaller.get(callee) ?? []));
      return item;
    }));
  return [element("h3", {}, kernel.name, figuresOf(kernel.symbol)), branch(byCaller.get(kernel.symbol) ?? [])];
}

/**
 * @param {Entry} _entry
 * @param {Details} details
 */
function drawCode(_entry, { code }) {
  if (!code.length) return [note("The code is in a report that the link itself writes: --offlink-report=FILE.html.")];
  return code.flatMap(([name, text]) => [element("h3", {}, name), element("pre", {}, text)]);
}

/** @param {Entry} entry */
function drawFigures({ kernel, findings }) {
  const { occupancy, slice } = kernel;
  const limit = occupancy && occupancy.limited_by !== "none" ? `, limited by ${occupancy.limited_by.replace("-", " ")}` : "";
  const figures = definitions([
    ["symbol", kernel.symbol],
    ...Object.entries(kernel.figures).map(([name, value]) => /** @type {[string, string]} */ ([name.replaceAll("_", " "), `${value}`])),
    ["occupancy", occupancy ? `${occupancy.percent}% with blocks of ${occupancy.block_size}${limit}` : undefined],
    ["slice", slice ? `number ${slice.number}, ${slice.kernels} kernels, compiled in ${slice.seconds} s` : undefined],
    ["tied by", slice?.tied_by],
  ]);
  return [figures, ...findings.map((finding) => drawFinding(finding))];
}

/** @type {Record<string, (entry: Entry, details: Details) => Element[] | Promise<Element[]>>} */
const TABS = { Source: drawSource, "Call tree": drawCalls, Code: drawCode, Figures: drawFigures };

/** The row whose heading and buttons are drawn. They stay while it is open, and so keep the focus. @type {Row | undefined} */
let openRow;
/** What the pane shows. @type {[Entry, string] | []} */
let inPane = [];

/** @param {Row} row */
function drawFrame(row) {
  /** @type {(label: string, choice: Record<string, string>) => Element} */
  const button = (label, choice) => element("button", { click: () => go(choice), "data-choice": Object.values(choice)[0] }, label);
  const targets = [...row.entries.keys()].map((target) => button(target.name, { target: `${data.targets.indexOf(target)}` }));
  const tabs = Object.keys(TABS).map((tab) => button(tab, { tab }));
  find("#detail h2").textContent = row.name;
  find("#choices").replaceChildren(...targets, "·", ...tabs);
}

/** @param {View} view */
export async function showDetail({ picked, target, tab: wantedTab }) {
  const isNew = picked !== openRow;
  if (isNew && find("#detail").contains(document.activeElement)) find(picked ? "#detail h2" : "#scroller").focus();
  openRow = picked;
  find("#detail").hidden = !picked;
  if (!picked) return;
  if (isNew) drawFrame(picked);
  const entry = (target && picked.entries.get(target)) ?? [...picked.entries.values()][0];
  const tab = Object.hasOwn(TABS, wantedTab) ? wantedTab : Object.keys(TABS)[0];
  for (const button of find("#choices").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", `${[tab, `${data.targets.indexOf(entry.target)}`].includes(button.dataset.choice ?? "")}`);
  }
  if (inPane[0] === entry && inPane[1] === tab) return;
  inPane = [entry, tab];
  const pane = element("div", { id: "pane", tabindex: 0 });
  find("#pane").replaceWith(pane);
  /** @type {Details[]} */
  const chunk = JSON.parse(await unpack(entry.target.chunks[Math.floor(entry.at / data.kernelsPerChunk)]));
  for (const part of await TABS[tab](entry, chunk[entry.at % data.kernelsPerChunk])) pane.append(part);
  find("#detail").scrollIntoView({ block: "nearest" });
}
