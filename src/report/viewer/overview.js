// The findings, and the plot of occupancy.

import { definitions, element, find, group, note } from "./common.js";
import { belongsTo, data, pointOf, rowsByKey } from "./data.js";
import { go } from "./view.js";

/** @import { Finding, Kernel, Target } from "./data.js" */

const FINDINGS_DRAWN = 50;
const COLORS = ["#2a72e5", "#e07b00", "#1d9a57", "#b847c9", "#d13b3b", "#0a9ba8"];
const LANE = 12;

/**
 * Shows only the kernels of one finding or one point, and opens the kernel if there is just one.
 * @param {Target} target
 * @param {{finding?: Finding, point?: string}} chosen
 */
function narrow(target, { finding, point = "" }) {
  const [first, second] = [...rowsByKey.values()].filter(belongsTo(target, finding, point));
  const on = `${data.targets.indexOf(target)}`;
  go({ on, point, finding: finding ? `${target.findings.indexOf(finding)}` : "", ...(first && !second ? { kernel: first.key, target: on } : {}) });
}

/**
 * @param {Finding} finding
 * @param {(Node | string)[]} subject
 */
export const drawFinding = (finding, ...subject) =>
  element("div", { class: "finding" }, element("b", {}, finding.title), ...subject,
    definitions([["Cost", finding.cost], ["From", finding.origin], ["Try", finding.advice]]));

export function drawFindings() {
  const list = find("#findings");
  const all = data.targets.flatMap((target) => target.findings.map((finding) => ({ target, finding })));
  const more = element("button", { click: () => drawMore()[0].focus() }, "More");
  const drawMore = () => {
    const buttons = all.splice(0, FINDINGS_DRAWN).map(({ target, finding }) => {
      const only = finding.kernels.length === 1 && target.kernels.find((kernel) => kernel.symbol === finding.kernels[0]);
      const subject = only ? only.label : `${finding.kernels.length} kernels`;
      const button = element("button", { class: "plain", click: () => narrow(target, { finding }) }, subject);
      more.before(drawFinding(finding, ` on ${target.name}: `, button));
      return button;
    });
    more.toggleAttribute("hidden", !all.length);
    return buttons;
  };
  all.sort((a, b) => a.finding.rank - b.finding.rank);
  const unknowns = new Set(data.targets.flatMap((target) => target.unknowns));
  if (!all.length) list.append(note(unknowns.size ? "None in the figures that are known." : "None."));
  list.append(more);
  drawMore();
  for (const unknown of unknowns) list.after(note(`Not known: ${unknown}.`));
}

export function drawPlot() {
  const targets = data.targets.filter((target) => target.kernels.some((kernel) => kernel.occupancy));
  if (!targets.length) return find("#plot").append(note("No kernel has these figures."));
  const most = targets.flatMap((target) => target.kernels).reduce((most, kernel) => Math.max(most, kernel.figures.registers ?? 0), 0);
  const top = [64, 128, 256].find((top) => top >= most) ?? 512;
  const x = (/** @type {number} */ registers) => 44 + (registers / top) * 500;
  const y = (/** @type {number} */ percent) => 215 - percent * 1.9;
  const plot = element("svg:svg", { viewBox: "0 0 560 255", role: "group", "aria-label": "Occupancy against registers" });
  for (let percent = 0; percent <= 100; percent += 25) {
    plot.append(element("svg:line", { x1: x(0), x2: x(top), y1: y(percent), y2: y(percent) }));
    plot.append(element("svg:text", { x: x(0) - 6, y: y(percent) + 4, "text-anchor": "end" }, `${percent}%`));
  }
  for (let registers = 0; registers <= top; registers += top / 8) {
    plot.append(element("svg:text", { x: x(registers), y: 232, "text-anchor": "middle" }, `${registers}`));
  }
  plot.append(element("svg:text", { x: x(top / 2), y: 250, "text-anchor": "middle" }, "registers"));
  const legend = element("div", { class: "bar faint" });
  const placeOf = (/** @type {Kernel[]} */ [kernel]) => [x(kernel.figures.registers ?? 0), y(kernel.occupancy?.percent ?? 0)];
  const byRegisters = (/** @type {Kernel} */ a, /** @type {Kernel} */ b) => (a.figures.registers ?? 0) - (b.figures.registers ?? 0);
  const points = targets.map((target) => group(target.kernels.filter((kernel) => kernel.occupancy).sort(byRegisters), pointOf));
  targets.forEach((target, at) => {
    const color = COLORS[at % COLORS.length];
    const steps = target.curve.slice(0, top).map((percent, below) => `${x(below)},${y(percent)} ${x(below + 1)},${y(percent)}`);
    plot.append(element("svg:polyline", { points: steps.join(" "), fill: "none", stroke: color }));
    for (const [point, kernels] of points[at]) {
      const click = () => narrow(target, { point });
      const keydown = (/** @type {KeyboardEvent} */ event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), click());
      const [cx, height] = placeOf(kernels);
      // The points of each GPU that would cover another's get a lane of their own.
      const covers = (/** @type {Kernel[]} */ other) => Math.hypot(placeOf(other)[0] - cx, placeOf(other)[1] - height) < LANE;
      const isCrowded = points.some((others, of) => of !== at && [...others.values()].some(covers));
      const cy = height + (isCrowded ? (at - (targets.length - 1) / 2) * LANE : 0);
      const label = `${target.name}, ${point}: ${kernels.length > 1 ? `${kernels.length} kernels` : kernels[0].label}`;
      const r = Math.min(LANE / 2, 4 + Math.log2(kernels.length) / 3);
      const attributes = { cx, cy, r, fill: color, tabindex: 0, role: "button", "aria-label": label, click, keydown };
      plot.append(element("svg:circle", attributes, element("svg:title", {}, label)));
    }
    legend.append(element("span", { style: `color: ${color}` }, `● ${target.name}`));
  });
  legend.append("Lines: the usual launch bound, no shared memory.", targets.length > 1 ? " Points of two GPUs that meet are moved apart." : "");
  find("#plot").append(plot, legend);
}
