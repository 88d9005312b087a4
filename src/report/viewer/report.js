// The entry point of the report page. It draws the page, and redraws it whenever the view changes. The view is the
// filter, sort order, selected kernel and tab. view.js keeps it in the URL, and sends an event when it changes.

import { counted, find } from "./common.js";
import { data } from "./data.js";
import { openDetail, showDetail } from "./detail.js";
import { drawFindings } from "./findings.js";
import { drawPlot } from "./plot.js";
import { focusRow, setUpTable, showTable } from "./table.js";
import { currentView } from "./view.js";

/**
 * The finding or the point of the plot by which the open kernel was chosen. Escape returns there.
 * @type {HTMLElement | null}
 */
let openedFrom = null;

function openChosenKernel() {
  openedFrom = document.querySelector("#overview :focus");
  showTable(currentView());
  openDetail(currentView());
}

function showCurrentView() {
  showTable(currentView());
  showDetail(currentView());
}

const kernelCounts = data.targets.map((target) => `${target.name}: ${counted(target.kernels.length, "kernel")}`);
find("#totals").textContent = kernelCounts.join(" · ");
find("#detail").addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  if (openedFrom) openedFrom.focus();
  else focusRow(currentView().selectedRow);
});
addEventListener("kernelopen", openChosenKernel);
addEventListener("viewchange", showCurrentView);
addEventListener("popstate", showCurrentView);

drawFindings();
drawPlot();
setUpTable(currentView());
showDetail(currentView());
