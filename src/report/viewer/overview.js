// Draws the top of the report page: the list of findings, which are the likely causes of slow kernels, and the plot of
// occupancy against registers.

import { definitionList, element, find, groupBy, note } from "./common.js";
import { data, makeSubsetTest, plotPointName, rowsByKey } from "./data.js";
import { changeView } from "./view.js";

/** @import { Finding, Kernel, Target } from "./data.js" */
/** @typedef {{name: string, kernels: Kernel[], x: number, y: number}} PlotPoint Kernels that coincide in the plot. */

/** How many findings are drawn at first, and with each press of "More". */
const FINDINGS_PER_PAGE = 50;
const TARGET_COLORS = ["#2a72e5", "#e07b00", "#1d9a57", "#b847c9", "#d13b3b", "#0a9ba8"];
/** The diameter of the largest point. Points of two targets that are closer are moved apart by this much. */
const POINT_SPACING = 12;

/**
 * Narrows the table to the kernels of one finding or of one point of the plot. If that is one kernel, also opens it.
 * @param {Target} target
 * @param {{finding?: Finding, point?: string}} subset
 */
function narrowTable(target, { finding, point = "" }) {
  const targetIndex = `${data.targets.indexOf(target)}`;
  /** @type {Record<string, string>} */
  const changes = { on: targetIndex, point, finding: finding ? `${target.findings.indexOf(finding)}` : "" };

  const rows = [...rowsByKey.values()].filter(makeSubsetTest(target, finding, point));
  if (rows.length === 1) {
    changes.kernel = rows[0].key;
    changes.target = targetIndex;
  }
  changeView(changes);
}

/**
 * Creates the element for `finding`.
 * @param {Finding} finding
 * @param {(Node | string)[]} afterTitle
 */
export function drawFinding(finding, ...afterTitle) {
  const texts = definitionList([
    ["Cost", finding.cost],
    ["From", finding.origin],
    ["Try", finding.advice],
  ]);
  return element("div", { class: "finding" }, element("b", {}, finding.title), ...afterTitle, texts);
}

/**
 * Creates a button that names the kernel of `finding` or counts its kernels, and that narrows the table to them.
 * @param {Target} target
 * @param {Finding} finding
 */
function drawKernelsButton(target, finding) {
  let label = `${finding.kernels.length} kernels`;
  if (finding.kernels.length === 1) {
    label = target.kernels.find((kernel) => kernel.symbol === finding.kernels[0])?.label ?? label;
  }
  return element("button", { class: "plain", click: () => narrowTable(target, { finding }) }, label);
}

/** Draws the findings of all targets, worst first, and says what the report could not see. */
export function drawFindings() {
  const undrawn = data.targets.flatMap((target) => target.findings.map((finding) => ({ target, finding })));
  undrawn.sort((a, b) => a.finding.rank - b.finding.rank);
  const moreButton = element("button", { click: () => drawNextPage()[0].focus() }, "More");

  /** Draws some more findings, and returns their buttons. */
  function drawNextPage() {
    const buttons = [];
    for (const { target, finding } of undrawn.splice(0, FINDINGS_PER_PAGE)) {
      const button = drawKernelsButton(target, finding);
      moreButton.before(drawFinding(finding, ` on ${target.name}: `, button));
      buttons.push(button);
    }
    moreButton.toggleAttribute("hidden", undrawn.length === 0);
    return buttons;
  }

  const list = find("#findings");
  const unknowns = new Set(data.targets.flatMap((target) => target.unknowns));
  if (undrawn.length === 0) list.append(note(unknowns.size > 0 ? "None in the figures that are known." : "None."));
  list.append(moreButton);
  drawNextPage();
  for (const unknown of unknowns) list.after(note(`Not known: ${unknown}.`));
}

/** @param {Kernel} kernel */
function registerCount(kernel) {
  return kernel.figures.registers ?? 0;
}

/**
 * Returns the number of registers at which the horizontal axis ends.
 * @param {Target[]} targets
 */
function registerAxisEnd(targets) {
  const kernels = targets.flatMap((target) => target.kernels);
  const mostRegisters = kernels.reduce((most, kernel) => Math.max(most, registerCount(kernel)), 0);
  return [64, 128, 256].find((end) => end >= mostRegisters) ?? 512;
}

/**
 * Returns the horizontal coordinate of a number of registers.
 * @param {number} registers
 * @param {number} axisEnd
 */
function plotX(registers, axisEnd) {
  return 44 + (registers / axisEnd) * 500;
}

/**
 * Returns the vertical coordinate of an occupancy.
 * @param {number} percent
 */
function plotY(percent) {
  return 215 - percent * 1.9;
}

/**
 * Creates the plot with only its grid and the labels of its axes.
 * @param {number} axisEnd
 */
function drawEmptyPlot(axisEnd) {
  const title = "Occupancy against registers";
  const plot = element("svg:svg", { viewBox: "0 0 560 255", role: "group", "aria-label": title });
  const left = plotX(0, axisEnd);
  const right = plotX(axisEnd, axisEnd);
  for (let percent = 0; percent <= 100; percent += 25) {
    const y = plotY(percent);
    plot.append(element("svg:line", { x1: left, x2: right, y1: y, y2: y }));
    plot.append(element("svg:text", { x: left - 6, y: y + 4, "text-anchor": "end" }, `${percent}%`));
  }
  for (let registers = 0; registers <= axisEnd; registers += axisEnd / 8) {
    plot.append(element("svg:text", { x: plotX(registers, axisEnd), y: 232, "text-anchor": "middle" }, `${registers}`));
  }
  plot.append(element("svg:text", { x: plotX(axisEnd / 2, axisEnd), y: 250, "text-anchor": "middle" }, "registers"));
  return plot;
}

/**
 * Creates the stepped line of the occupancy that `target` allows at each number of registers.
 * @param {Target} target
 * @param {number} axisEnd
 * @param {string} color
 */
function drawCurve(target, axisEnd, color) {
  const steps = target.curve.slice(0, axisEnd).map((percent, index) => {
    const y = plotY(percent);
    return `${plotX(index, axisEnd)},${y} ${plotX(index + 1, axisEnd)},${y}`;
  });
  return element("svg:polyline", { points: steps.join(" "), fill: "none", stroke: color });
}

/**
 * Returns the points of the kernels of `target`, from left to right.
 * @param {Target} target
 * @param {number} axisEnd
 * @returns {PlotPoint[]}
 */
function makePlotPoints(target, axisEnd) {
  const plotted = target.kernels.filter((kernel) => kernel.occupancy);
  plotted.sort((a, b) => registerCount(a) - registerCount(b));
  return [...groupBy(plotted, plotPointName)].map(([name, kernels]) => ({
    name,
    kernels,
    x: plotX(registerCount(kernels[0]), axisEnd),
    y: plotY(kernels[0].occupancy?.percent ?? 0),
  }));
}

/**
 * Creates the circle for `point`, which is larger for more kernels. A click, Enter or Space narrows the table to them.
 * @param {Target} target
 * @param {PlotPoint} point
 * @param {number} verticalOffset
 * @param {string} color
 */
function drawPlotPoint(target, { name, kernels, x, y }, verticalOffset, color) {
  const click = () => narrowTable(target, { point: name });
  const keydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    click();
  };

  const label = `${target.name}, ${name}: ${kernels.length > 1 ? `${kernels.length} kernels` : kernels[0].label}`;
  const radius = Math.min(POINT_SPACING / 2, 4 + Math.log2(kernels.length) / 3);
  const shape = { cx: x, cy: y + verticalOffset, r: radius, fill: color };
  const control = { tabindex: 0, role: "button", "aria-label": label, click, keydown };
  return element("svg:circle", { ...shape, ...control }, element("svg:title", {}, label));
}

/** Draws the plot of occupancy against registers, with a curve for each target and a point for each kernel. */
export function drawPlot() {
  const targets = data.targets.filter((target) => target.kernels.some((kernel) => kernel.occupancy));
  if (targets.length === 0) {
    find("#plot").append(note("No kernel has these figures."));
    return;
  }

  const axisEnd = registerAxisEnd(targets);
  const plot = drawEmptyPlot(axisEnd);
  const legend = element("div", { class: "bar faint" });
  const pointsByTarget = targets.map((target) => makePlotPoints(target, axisEnd));
  for (const [index, target] of targets.entries()) {
    const color = TARGET_COLORS[index % TARGET_COLORS.length];
    plot.append(drawCurve(target, axisEnd, color));

    // A point that would cover a point of another target is moved up or down, by an amount that is its target's own.
    const otherPoints = pointsByTarget.filter((_, otherIndex) => otherIndex !== index).flat();
    const offset = (index - (targets.length - 1) / 2) * POINT_SPACING;
    for (const point of pointsByTarget[index]) {
      const overlaps = otherPoints.some((other) => Math.hypot(other.x - point.x, other.y - point.y) < POINT_SPACING);
      plot.append(drawPlotPoint(target, point, overlaps ? offset : 0, color));
    }
    legend.append(element("span", { style: `color: ${color}` }, `● ${target.name}`));
  }

  legend.append("Lines: the usual launch bound, no shared memory.");
  if (targets.length > 1) legend.append(" Points of two GPUs that meet are moved apart.");
  find("#plot").append(plot, legend);
}
