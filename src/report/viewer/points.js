// Places the kernels in the plot of occupancy against registers. No point lies on the center of another, so that each
// can be clicked.

import { data } from "./data.js";

/** @import { Kernel, Target } from "./data.js" */
/** @typedef {{target: Target, name: string, kernels: Kernel[], x: number, y: number}} PlotPoint */

/** The least distance between the centers of two points. */
const POINT_SPACING = 8;
export const MAX_POINT_RADIUS = 5.5;

export const plottedTargets = data.targets.filter((target) => target.kernels.some((kernel) => kernel.occupancy));

/** @param {Kernel} kernel */
function registerCount(kernel) {
  return kernel.figures.registers ?? 0;
}

/** @param {Kernel} kernel */
function occupancyPercent(kernel) {
  return kernel.occupancy?.percent ?? 0;
}

function findAxisEnd() {
  const kernels = plottedTargets.flatMap((target) => target.kernels);
  const mostRegisters = kernels.reduce((most, kernel) => Math.max(most, registerCount(kernel)), 0);
  return [64, 128, 256].find((end) => end >= mostRegisters) ?? 512;
}

/** The number of registers at which the horizontal axis ends. */
export const axisEnd = findAxisEnd();

/**
 * Returns the horizontal coordinate of a number of registers.
 * @param {number} registers
 */
export function plotX(registers) {
  return 44 + (registers / axisEnd) * 380;
}

/**
 * Returns the vertical coordinate of an occupancy.
 * @param {number} percent
 */
export function plotY(percent) {
  return 260 - percent * 2.35;
}

/**
 * Returns `7` or `7–9`.
 * @param {number[]} values
 */
function describeRange(values) {
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  return least === most ? `${least}` : `${least}–${most}`;
}

/** @param {Kernel[]} kernels */
function pointName(kernels) {
  return `${describeRange(kernels.map(registerCount))} registers, ${describeRange(kernels.map(occupancyPercent))}%`;
}

/**
 * Returns one of `points` that is too close to the given position, if there is one.
 * @param {PlotPoint[]} points
 * @param {number} x
 * @param {number} y
 */
function pointNear(points, x, y) {
  return points.find((point) => Math.hypot(point.x - x, point.y - y) < POINT_SPACING);
}

/**
 * Returns the points of `target`, from left to right. Kernels that are too close to tell apart share a point.
 * @param {Target} target
 */
function gatherKernels(target) {
  const plotted = target.kernels.filter((kernel) => kernel.occupancy);
  plotted.sort((a, b) => registerCount(a) - registerCount(b));

  /** @type {PlotPoint[]} */
  const points = [];
  for (const kernel of plotted) {
    const x = plotX(registerCount(kernel));
    const y = plotY(occupancyPercent(kernel));
    const near = pointNear(points, x, y);
    if (near) near.kernels.push(kernel);
    else points.push({ target, name: "", kernels: [kernel], x, y });
  }
  for (const point of points) point.name = pointName(point.kernels);
  return points;
}

/** Returns the points of all targets. One that meets a point of another target moves to the nearest free height. */
function placePoints() {
  /** @type {PlotPoint[]} */
  const placed = [];
  for (const point of plottedTargets.flatMap(gatherKernels)) {
    const trueY = point.y;
    for (let distance = 1; pointNear(placed, point.x, point.y); distance += 1) {
      point.y = trueY - distance;
      if (point.y < MAX_POINT_RADIUS || pointNear(placed, point.x, point.y)) point.y = trueY + distance;
    }
    placed.push(point);
  }
  return placed;
}

export const plotPoints = placePoints();

/**
 * Returns the kernels of the point that a URL names. It may also name the figures of only some kernels of a point.
 * @param {Target} target
 * @param {string} name
 */
export function kernelsAtPoint(target, name) {
  const point = plotPoints.find((point) => point.target === target && point.name === name);
  return point?.kernels ?? target.kernels.filter((kernel) => pointName([kernel]) === name);
}
