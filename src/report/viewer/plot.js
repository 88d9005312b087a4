// Draws the plot of occupancy against registers.

import { counted, element, find, note } from "./common.js";
import { rowOf } from "./data.js";
import { MAX_POINT_RADIUS, axisEnd, plotPoints, plotX, plotY, plottedTargets } from "./points.js";
import { makeOneTabStop } from "./tab_stop.js";
import { chooseSubset } from "./view.js";

/** @import { Target } from "./data.js" */
/** @import { PlotPoint } from "./points.js" */

const TARGET_COLORS = ["#2a72e5", "#e07b00", "#1d9a57", "#b847c9", "#d13b3b", "#0a9ba8"];

/** @param {Target} target */
function colorOf(target) {
  return TARGET_COLORS[plottedTargets.indexOf(target) % TARGET_COLORS.length];
}

/** Creates the plot with only its grid and the labels of its axes. */
function drawEmptyPlot() {
  const title = "Occupancy against registers";
  const plot = element("svg:svg", { viewBox: "0 0 440 300", role: "group", "aria-label": title });
  const left = plotX(0);
  const right = plotX(axisEnd);
  for (let percent = 0; percent <= 100; percent += 25) {
    const y = plotY(percent);
    plot.append(element("svg:line", { x1: left, x2: right, y1: y, y2: y }));
    plot.append(element("svg:text", { x: left - 6, y: y + 4, "text-anchor": "end" }, `${percent}%`));
  }
  for (let registers = 0; registers <= axisEnd; registers += axisEnd / 8) {
    plot.append(element("svg:text", { x: plotX(registers), y: 277, "text-anchor": "middle" }, `${registers}`));
  }
  plot.append(element("svg:text", { x: plotX(axisEnd / 2), y: 295, "text-anchor": "middle" }, "registers"));
  return plot;
}

/**
 * Creates the stepped line of the occupancy that `target` allows at each number of registers.
 * @param {Target} target
 */
function drawCurve(target) {
  const steps = target.curve.slice(0, axisEnd).map((percent, index) => {
    const y = plotY(percent);
    return `${plotX(index)},${y} ${plotX(index + 1)},${y}`;
  });
  return element("svg:polyline", { points: steps.join(" "), fill: "none", stroke: colorOf(target) });
}

/**
 * Narrows the table to the kernels of `point`. If that is one kernel, also opens it.
 * @param {PlotPoint} point
 */
function choosePoint({ target, name, kernels }) {
  chooseSubset(target, { point: name }, kernels.length === 1 ? rowOf(target, kernels[0].symbol) : undefined);
}

/**
 * Creates the circle for `point`, which is larger for more kernels. A click, Enter or Space chooses it.
 * @param {PlotPoint} point
 */
function drawPlotPoint(point) {
  const click = () => choosePoint(point);
  const keydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    click();
  };

  const { target, name, kernels } = point;
  const label = `${target.name}, ${name}: ${kernels.length > 1 ? counted(kernels.length, "kernel") : kernels[0].label}`;
  const radius = Math.min(MAX_POINT_RADIUS, 3.5 + Math.log2(kernels.length) / 3);
  const shape = { cx: point.x, cy: point.y, r: radius, fill: colorOf(target) };
  const control = { tabindex: -1, role: "button", "aria-label": label, click, keydown };
  return element("svg:circle", { ...shape, ...control }, element("svg:title", {}, label));
}

/** Draws the plot, with a curve and the points of each target. */
export function drawPlot() {
  if (plottedTargets.length === 0) {
    find("#plot").append(note("No kernel has these figures."));
    return;
  }

  const plot = drawEmptyPlot();
  plot.append(...plottedTargets.map(drawCurve), ...plotPoints.map(drawPlotPoint));
  const legend = element("div", { class: "bar faint small" });
  for (const target of plottedTargets) {
    legend.append(element("span", { style: `color: ${colorOf(target)}` }, `● ${target.name}`));
  }
  legend.append("Lines: the usual launch bound, no shared memory.");
  if (plottedTargets.length > 1) legend.append(" Points of two GPUs that meet are moved apart.");
  find("#plot").append(plot, legend);
  makeOneTabStop(find("#plot"), "circle");
}
