// Starts the kernel report, and keeps it in step with its address.

import { find } from "./common.js";
import { data } from "./data.js";
import { showDetail } from "./detail.js";
import { drawFindings, drawPlot } from "./overview.js";
import { focusRow, setUpTable, showTable } from "./table.js";
import { currentView } from "./view.js";

function show() {
  showTable(currentView());
  showDetail(currentView());
}

find("#totals").textContent = data.targets.map((target) => `${target.name}: ${target.kernels.length} kernels`).join(" · ");
find("#detail").addEventListener("keydown", (event) => event.key === "Escape" && focusRow(currentView().picked));
addEventListener("viewchange", show);
addEventListener("popstate", show);
drawFindings();
drawPlot();
setUpTable(currentView());
showDetail(currentView());
