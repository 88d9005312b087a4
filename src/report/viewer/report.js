// The entry point of the report page. It draws the page, and redraws it whenever the view changes. The view is the
// filter, sort order, selected kernel and tab. view.js keeps it in the URL, and sends the event `viewchange`.

import { find } from "./common.js";
import { data } from "./data.js";
import { showDetail } from "./detail.js";
import { drawFindings, drawPlot } from "./overview.js";
import { focusRow, setUpTable, showTable } from "./table.js";
import { currentView } from "./view.js";

function showCurrentView() {
  showTable(currentView());
  showDetail(currentView());
}

const kernelCounts = data.targets.map((target) => `${target.name}: ${target.kernels.length} kernels`);
find("#totals").textContent = kernelCounts.join(" · ");
find("#detail").addEventListener("keydown", (event) => {
  if (event.key === "Escape") focusRow(currentView().selectedRow);
});
addEventListener("viewchange", showCurrentView);
addEventListener("popstate", showCurrentView);

drawFindings();
drawPlot();
setUpTable(currentView());
showDetail(currentView());
