// Draws the "Source" tab of the kernel that is open: the lines around the kernel, its findings and LLVM's remarks.

import { decompress, drawFinding, element, groupBy, note } from "./common.js";
import { data, rowOf } from "./data.js";
import { drawRemarks, drawRoutineRemarks, remarkPlace, splitRemarks } from "./remarks.js";

/** @import { Finding, KernelDetails, SourceLocation, TargetKernel } from "./data.js" */

/**
 * @typedef {object} Annotation A source line that is shown, with what is drawn under it.
 * @property {SourceLocation} location
 * @property {Element[]} parts
 * @property {string} [mark] The CSS class of the line.
 * @property {number} [linesAfter]
 */

/** How many source lines are shown on either side of an annotated one. */
const CONTEXT_LINES = 5;
/** How many source lines are shown after the kernel's first. */
const KERNEL_LINES = 40;

/**
 * Returns the key of a location's file in `data.sources`.
 * @param {SourceLocation} location
 */
function sourceKey(location) {
  return `${location.directory ?? ""}\n${location.file}`;
}

/**
 * Returns why the tab lacks the kernel's source or its lines, if it does.
 * @param {TargetKernel} targetKernel
 * @param {KernelDetails} details
 */
function sourceHint({ kernel }, { functions, calls, remarks }) {
  const { place } = kernel;
  if (!kernel.slice && !place.file) {
    return "A finished program does not say where its source is. Link with --offlink-report=FILE.html to see it.";
  }

  // An OpenMP kernel, which has a mode, gets its line from its symbol even without line tables. The oldest saved
  // reports have no `functions`, but their calls and remarks have lines.
  const evidence = functions.length > 0 ? [functions[0]] : [...(calls ?? []), ...remarks];
  const hasLineTables = (place.line && !kernel.figures.mode) || place.directory || evidence.some(({ file }) => file);
  if (!hasLineTables) {
    return `Compile ${place.file ?? "this kernel"} with -gline-tables-only to see findings and remarks at their lines.`;
  }
  if (!place.line) return "The compiler gave this kernel no source line.";
  if (!Object.hasOwn(data.sources, sourceKey(place))) {
    return `${place.file} was not found when this report was written.`;
  }
  return undefined;
}

/**
 * Creates the element for one of a kernel's findings. If its figures are those of a worse kernel, it says so.
 * @param {TargetKernel} targetKernel
 * @param {Finding} finding
 */
export function drawFindingOfKernel({ kernel, target }, finding) {
  const heading = [element("b", {}, finding.title)];
  if (finding.kernels[0] !== kernel.symbol) {
    const worst = rowOf(target, finding.kernels[0])?.label ?? "another kernel";
    heading.push(element("span", { class: "faint" }, ` with the figures of ${worst}`));
  }
  return drawFinding(finding, ...heading);
}

/**
 * Returns the line under which `finding` goes. Its location is that in its worst kernel. If that is just where the
 * worst kernel starts, each kernel shows the finding at its own start.
 * @param {TargetKernel} targetKernel
 * @param {Finding} finding
 */
function findingLocation({ kernel, target }, finding) {
  const worst = rowOf(target, finding.kernels[0])?.byTarget.get(target)?.kernel;
  const isAtStart = worst && sourceKey(worst.place) === sourceKey(finding) && worst.place.line === finding.line;
  return !finding.line || isAtStart ? kernel.place : finding;
}

/**
 * Creates the excerpt of one source file.
 * @param {string[]} lines
 * @param {Annotation[]} annotations
 */
function drawExcerpt(lines, annotations) {
  /** @type {Set<number>} */
  const wanted = new Set();
  for (const { location, linesAfter = CONTEXT_LINES } of annotations) {
    const line = location.line ?? 1;
    const last = Math.min(lines.length, line + linesAfter);
    for (let number = Math.max(1, line - CONTEXT_LINES); number <= last; number += 1) wanted.add(number);
  }

  const byLine = groupBy(annotations, ({ location }) => `${location.line}`);
  const excerpt = element("div", {}, element("h3", { class: "file" }, annotations[0].location.file ?? ""));
  for (const number of [...wanted].sort((a, b) => a - b)) {
    const line = element("div", { class: "source" }, element("span", {}, `${number}`), lines[number - 1]);
    excerpt.append(line);
    for (const { mark, parts } of byLine.get(`${number}`) ?? []) {
      if (mark) line.classList.add(mark);
      excerpt.append(...parts);
    }
    const isBeforeGap = !wanted.has(number + 1) && number < lines.length;
    if (isBeforeGap) excerpt.append(element("div", { class: "source" }, element("span", {}, "⋯")));
  }
  return excerpt;
}

/**
 * Creates the excerpts for `annotations`, file by file. Also returns the annotations whose line the page does not have.
 * @param {Annotation[]} annotations
 */
async function drawExcerpts(annotations) {
  const excerpts = [];
  const unplaced = new Set(annotations);
  for (const [key, inFile] of groupBy(annotations, ({ location }) => sourceKey(location))) {
    if (!Object.hasOwn(data.sources, key)) continue;
    const lines = (await decompress(data.sources[key])).split(/\r\n?|\n/);
    const placed = inFile.filter(({ location }) => location.line && location.line <= lines.length);
    if (placed.length > 0) excerpts.push(drawExcerpt(lines, placed));
    for (const annotation of placed) unplaced.delete(annotation);
  }
  return { excerpts, unplaced };
}

/**
 * Creates the tab: any hint, the findings that have no line to go under, the excerpts, and the remaining remarks.
 * @param {TargetKernel} targetKernel
 * @param {KernelDetails} details
 * @param {Finding | undefined} chosen The finding that the reader came by. It gets the class `chosen`.
 */
export async function drawSourceTab(targetKernel, details, chosen) {
  const ofKernel = { location: targetKernel.kernel.place, parts: [], mark: "own", linesAfter: KERNEL_LINES };

  const ofFindings = [];
  // The chosen finding comes first, so that it is directly under its line.
  for (const finding of [...targetKernel.findings].sort((a, b) => Number(b === chosen) - Number(a === chosen))) {
    const drawn = drawFindingOfKernel(targetKernel, finding);
    drawn.classList.toggle("chosen", finding === chosen);
    ofFindings.push({ location: findingLocation(targetKernel, finding), parts: [drawn], mark: "found" });
  }

  const { important, routine } = splitRemarks(details.remarks);
  const ofRemarks = [];
  for (const group of groupBy(important, remarkPlace).values()) {
    ofRemarks.push({ location: group[0], parts: drawRemarks(group) });
  }

  const { excerpts, unplaced } = await drawExcerpts([ofKernel, ...ofFindings, ...ofRemarks]);
  const parts = [];
  const hint = sourceHint(targetKernel, details);
  if (hint) parts.push(note(hint));
  for (const annotation of ofFindings) {
    if (unplaced.has(annotation)) parts.push(...annotation.parts);
  }
  parts.push(...excerpts);
  for (const annotation of ofRemarks) {
    if (unplaced.has(annotation)) parts.push(element("h3", {}, remarkPlace(annotation.location)), ...annotation.parts);
  }
  if (routine.length > 0) parts.push(drawRoutineRemarks(routine));
  return parts;
}
