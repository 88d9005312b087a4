// Draws the kernel that is open, below the table. It has four tabs: the source with the findings, which are the likely
// causes of slowness, the call tree, the generated code, and the resource usage.

import { UNKNOWN_LEGEND, definitionList, element, find, loadFromChunks, note } from "./common.js";
import { drawCallTreeTab } from "./call_tree.js";
import { FIGURES, UNKNOWN, figureTitles, isBadFigure } from "./columns.js";
import { data, describeLocation } from "./data.js";
import { drawFindingOfKernel, drawSourceTab } from "./source.js";
import { changeView } from "./view.js";

/** @import { Finding, KernelDetails, Row, TargetKernel } from "./data.js" */
/** @import { View } from "./view.js" */

/** The figures that a kernel has on every GPU, and that are listed even if they are not known. */
const GPU_FIGURES = ["registers", "spill_bytes", "shared_bytes", "code_bytes"];
/**
 * The titles of the figures that could be taken to include the callees.
 * @type {Record<string, string>}
 */
const OWN_FIGURE_TITLES = { spill_bytes: "spills without callees", code_bytes: "code without callees" };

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
 * @param {KernelDetails} details
 */
function drawFiguresTab(targetKernel, { functions }) {
  const { kernel, target, findings } = targetKernel;
  const { occupancy, slice, totals } = kernel;
  /** @type {[string, string | undefined][]} */
  const terms = [];
  if (target.isGpu) {
    terms.push(["spills with callees", totals.spills], ["stack with callees", totals.stack]);
    terms.push(["code with callees", totals.code]);
  }

  const unknowns = Object.fromEntries(target.isGpu ? GPU_FIGURES.map((name) => [name, UNKNOWN]) : []);
  for (const [name, value] of Object.entries({ ...unknowns, ...kernel.figures })) {
    // For a GPU, `totals` has the same number, with the mark that it may need.
    if (name === "stack_bytes" && target.isGpu) continue;
    terms.push([OWN_FIGURE_TITLES[name] ?? name.replaceAll("_", " "), `${value}`]);
  }

  if (occupancy) {
    const limit = occupancy.limited_by === "none" ? "" : `, limited by ${occupancy.limited_by.replace("-", " ")}`;
    terms.push(["occupancy", `${occupancy.percent}% with blocks of ${occupancy.block_size}${limit}`]);
  } else if (target.isGpu) {
    terms.push(["occupancy", UNKNOWN]);
  }
  if (slice) {
    terms.push(["slice", `number ${slice.number}, ${slice.kernels} kernels, compiled in ${slice.seconds} s`]);
    terms.push(["tied by", slice.tied_by]);
  }
  const launcher = describeLocation(functions[0] ?? {});
  if (launcher && launcher !== describeLocation(kernel.place)) terms.push(["launched by", launcher]);
  terms.push(["name", kernel.name], ["symbol", kernel.symbol]);
  return [definitionList(terms), ...findings.map((finding) => drawFindingOfKernel(targetKernel, finding))];
}

/** @typedef {(kernel: TargetKernel, details: KernelDetails, chosen?: Finding) => Element[] | Promise<Element[]>} Tab */
/** @type {Record<string, Tab>} */
const TABS = { Source: drawSourceTab, "Call tree": drawCallTreeTab, Code: drawCodeTab, Figures: drawFiguresTab };
const DEFAULT_TAB = "Source";

/**
 * The row whose heading and buttons are drawn. They are not redrawn while it stays open, so they keep the focus.
 * @type {Row | undefined}
 */
let openRow;
/**
 * What the pane below the buttons shows.
 * @type {{targetKernel: TargetKernel, tab: string, finding?: Finding} | undefined}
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
 * Draws the kernel's label, and the buttons that choose among its targets and among the tabs.
 * @param {Row} row
 */
function drawHeadingAndButtons(row) {
  const targetButtons = [...row.byTarget.keys()].map((target) =>
    drawChoiceButton(target.name, "target", `${data.targets.indexOf(target)}`),
  );
  const tabButtons = Object.keys(TABS).map((tab) => drawChoiceButton(tab, "tab", tab));
  find("#detail h2").textContent = row.label;
  find("#place").textContent = row.source;
  find("#choices").replaceChildren(...targetButtons, "·", ...tabButtons);
}

/**
 * Draws the line with the full name, and the one with the figures on the chosen target, which every tab shows.
 * @param {TargetKernel} targetKernel
 */
function drawSummary({ kernel, target }) {
  find("#name").textContent = kernel.name;
  find("#name").hidden = kernel.name === kernel.label;

  const summary = find("#summary");
  summary.replaceChildren();
  for (const title of figureTitles(target)) {
    const figure = element("b", { class: isBadFigure(title, kernel) ? "bad" : "" }, FIGURES[title](kernel));
    summary.append(element("span", {}, `${title} `, figure));
  }
  if (summary.textContent?.includes(UNKNOWN)) summary.append(element("span", { class: "faint" }, UNKNOWN_LEGEND));
}

/**
 * Scrolls `pane` to the line of the chosen finding, or else to the kernel's line. A hint at the top stays in sight.
 * @param {HTMLElement} pane
 */
function scrollToSubject(pane) {
  const finding = pane.querySelector(".chosen");
  const subject = finding ? finding.previousElementSibling : pane.querySelector(":scope > :first-child > .own");
  if (!subject?.matches(".source")) return;
  const offset = subject.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  if (offset > pane.clientHeight / 2 || offset < 0) pane.scrollTop += offset - pane.clientHeight / 4;
}

/**
 * Draws one tab of a kernel, unless the pane already shows it.
 * @param {TargetKernel} targetKernel
 * @param {string} tab
 * @param {Finding | undefined} finding
 */
async function showPane(targetKernel, tab, finding) {
  if (paneContent?.targetKernel === targetKernel && paneContent.tab === tab && paneContent.finding === finding) return;
  paneContent = { targetKernel, tab, finding };
  drawSummary(targetKernel);

  // Each call fills a pane of its own, so one that is still decompressing cannot write into a later view.
  const pane = /** @type {HTMLElement} */ (element("div", { id: "pane", tabindex: 0 }));
  find("#pane").replaceWith(pane);
  const details = await loadFromChunks(targetKernel.target.chunks, data.kernelsPerChunk, targetKernel.index);
  for (const part of await TABS[tab](targetKernel, details, finding)) pane.append(part);
  scrollToSubject(pane);
}

/**
 * Shows the kernel that `view` selects, or hides the section if it selects none.
 * @param {View} view
 */
export function showDetail(view) {
  const row = view.selectedRow;
  const isOtherRow = row !== openRow;
  // The focused element is about to be removed or hidden.
  if (isOtherRow && find("#detail").contains(document.activeElement)) find(row ? "#detail h2" : "#scroller").focus();
  openRow = row;
  find("#detail").hidden = !row;
  if (!row) return;
  if (isOtherRow) {
    drawHeadingAndButtons(row);
    paneContent = undefined;
    find("#detail").scrollIntoView({ block: "nearest" });
  }

  const onChosenTarget = view.target ? row.byTarget.get(view.target) : undefined;
  const targetKernel = onChosenTarget ?? [...row.byTarget.values()][0];
  const tab = Object.hasOwn(TABS, view.tab) ? view.tab : DEFAULT_TAB;
  const choices = [tab, `${data.targets.indexOf(targetKernel.target)}`];
  for (const button of find("#choices").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", `${choices.includes(button.dataset.choice ?? "")}`);
  }
  showPane(targetKernel, tab, view.subset?.finding);
}

/**
 * Shows the kernel that the reader has just chosen, even if it was open already, and gives it the focus.
 * @param {View} view
 */
export function openDetail(view) {
  openRow = undefined;
  showDetail(view);
  find("#detail h2").focus({ preventScroll: true });
}
