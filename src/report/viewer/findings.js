// Draws the list of findings, which are the likely causes of slow kernels.

import { counted, drawFinding, element, find, groupBy, note } from "./common.js";
import { data, rowOf } from "./data.js";
import { makeOneTabStop } from "./tab_stop.js";
import { chooseSubset } from "./view.js";

/** @import { Finding, Target } from "./data.js" */
/** @typedef {{target: Target, finding: Finding, index: number}} ListedFinding `index` is that in `target.findings`. */

/** How many findings are drawn at first, and with each press of "More". */
const FINDINGS_PER_PAGE = 50;

/**
 * Creates the element for a finding. A click narrows the table to its kernels, and opens the worst of them.
 * @param {ListedFinding} listed
 */
function drawListedFinding({ target, finding, index }) {
  const row = rowOf(target, finding.kernels[0]);
  const button = element("button", { class: "plain", tabindex: -1 }, element("b", {}, finding.title));
  button.append(` on ${target.name}: `, element("span", { class: "link" }, row?.label ?? "a kernel"));
  if (finding.kernels.length > 1) button.append(` and ${counted(finding.kernels.length - 1, "other kernel")}`);

  const drawn = drawFinding(finding, button);
  drawn.addEventListener("click", (event) => {
    // Selecting some advice, in order to copy it, ends with a click too.
    const isOnButton = button.contains(/** @type {Node} */ (event.target));
    if (!isOnButton && getSelection()?.type === "Range") return;
    button.focus({ preventScroll: true });
    chooseSubset(target, { finding: `${index}` }, row);
  });
  return drawn;
}

/**
 * Appends the first page of `findings` to `list`, and a button that draws the next page in its place.
 * @param {Element} list
 * @param {ListedFinding[]} findings
 */
function drawPageOfFindings(list, findings) {
  const drawn = findings.slice(0, FINDINGS_PER_PAGE).map(drawListedFinding);
  list.append(...drawn);
  if (findings.length > FINDINGS_PER_PAGE) {
    const moreButton = element("button", { tabindex: -1 }, "More");
    moreButton.addEventListener("click", () => {
      drawPageOfFindings(list, findings.slice(FINDINGS_PER_PAGE))[0].querySelector("button")?.focus();
      moreButton.remove();
    });
    list.append(moreButton);
  }
  return drawn;
}

/**
 * Creates one line that counts the minor `findings` by their titles, and that opens to list them.
 * @param {ListedFinding[]} findings
 */
function drawMinorFindings(findings) {
  const byTitle = groupBy(findings, ({ finding }) => finding.title);
  const counts = [...byTitle].map(([title, group]) => `${title} (${group.length})`);
  const text = `${counted(findings.length, "minor finding")}: ${counts.join(", ")}`;
  const fold = element("details", { id: "minor" }, element("summary", { tabindex: -1 }, text));
  drawPageOfFindings(fold, findings);
  // While it is closed, the line stays in sight at the bottom of the list, which may be far from its real place.
  fold.addEventListener("toggle", () => {
    if (fold.hasAttribute("open")) find("#findings").scrollTop = find("#minor").offsetTop;
  });
  return fold;
}

/** Draws the findings of all targets, worst first, and says what the report could not see. */
export function drawFindings() {
  const all = data.targets.flatMap((target) => target.findings.map((finding, index) => ({ target, finding, index })));
  // Without scores, each target's findings keep their order, and the targets take turns.
  all.sort((a, b) => (b.finding.score ?? 0) - (a.finding.score ?? 0) || a.index - b.index);
  const major = all.filter(({ finding }) => !finding.minor);
  const minor = all.filter(({ finding }) => finding.minor);

  const list = find("#findings");
  const unknowns = new Set(data.targets.flatMap((target) => target.unknowns));
  if (all.length === 0) list.append(note(unknowns.size > 0 ? "None in the figures that are known." : "None."));
  const majorList = element("div");
  drawPageOfFindings(majorList, major);
  list.append(majorList);
  if (minor.length > 0) list.append(drawMinorFindings(minor));
  if (unknowns.size > 0) list.after(note(`Not known: ${[...unknowns].join("; ")}.`));
  makeOneTabStop(list, ":is(div, [open]) > .finding > button, :is(div, [open]) > button:not(.plain), summary");
}
