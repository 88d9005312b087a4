// Judges the pages that html_shows_what_matters.sh writes by what is drawn on screen.
const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { launch, open, textsOnScreen, see, click } = require("./pages.cjs");

const { targets } = JSON.parse(readFileSync("two.json", "utf8"));
const LABELS = "tr.kernel td:first-child";

/** Returns the labels of the kernels of `someTargets`, heaviest first. */
function heaviest(someTargets) {
  const kernels = someTargets.flatMap((target) => target.kernels);
  kernels.sort((a, b) => b.weight / b.occupancy.percent - a.weight / a.occupancy.percent);
  return [...new Set(kernels.map((kernel) => kernel.label))];
}

/** Returns to the first screen, with nothing chosen. */
async function startOver(page) {
  await page.evaluate("location.hash = ''");
  await page.locator("#detail").waitFor({ state: "hidden" });
  await page.evaluate("scrollTo(0, 0)");
}

/** Scrolls the list of findings to the one that matches `pattern`, and returns its button. */
async function findFinding(page, pattern) {
  const button = page.locator("#findings .finding", { hasText: pattern }).first().locator("button");
  if (!(await button.isVisible())) await page.click("#minor summary");
  await button.scrollIntoViewIfNeeded();
  return button;
}

async function readFirstScreen(page, someTargets) {
  assert.ok((await textsOnScreen(page, "#findings .finding")).length >= 2);
  const expected = heaviest(someTargets);
  assert.deepEqual((await textsOnScreen(page, LABELS)).slice(0, 3), expected.slice(0, 3));
  const columns = 2 + 6 * someTargets.length;
  assert.equal((await textsOnScreen(page, "th button")).length, columns);
  assert.equal((await textsOnScreen(page, "tr.kernel:nth-child(-n + 4) td")).length, 3 * columns);
  await see(page, "tr.kernel td:nth-child(2)", /^….*\/solver\.cu:\d+$/);

  // Each label can be read to its end.
  const { x, y } = await see(page, LABELS);
  const read = await textsOnScreen(page, LABELS);
  await page.locator("#scroller").evaluate((scroller) => scroller.scrollTo(0, scroller.scrollHeight));
  read.push(...(await textsOnScreen(page, LABELS)));
  assert.deepEqual([...new Set(read)].sort(), [...expected].sort());
  assert.ok(expected.includes("CompressibleFlowSolver::update_boundaries, lambda 3"), expected.join("\n"));

  await click(page, "th button", /^Kernel$/);
  assert.notEqual((await see(page, LABELS)).text, expected[0]);
  await click(page, "button", /^Heaviest first$/);
  await page.mouse.click(x, y);
  assert.equal((await see(page, "#detail h2")).text, expected[0]);
  await see(page, ".source.own", /parallel_for\(box/);
}

async function chooseFindings(page) {
  for (const [pattern, gpu, line] of [
    [/on gfx90a.*`weights`/, "gfx90a", /^147 +int weights/],
    [/on sm_80.*`table`/, "sm_80", /^6 +int table/],
    [/on gfx90a.*`table`/, "gfx90a", /^6 +int table/],
  ]) {
    // A filter, a tab and a GPU that were chosen earlier must not hide the finding.
    await page.fill("#filter", "no such kernel");
    await (await findFinding(page, pattern)).click();
    await see(page, ".source.found:has(+ .chosen)", line);
    await see(page, ".chosen", /^Large array on the stack.*Cost.*From.*Try./);
    assert.deepEqual(await textsOnScreen(page, "#choices [aria-pressed=true]"), [gpu, "Source"]);
    assert.match(await page.textContent("#shown"), /^1 of/);
    assert.equal(await page.locator("#pane > p").count(), 0, "a build with line tables gets no hint");

    await click(page, "#choices button", /^Code$/);
    await page.locator("#pane pre", { hasText: gpu === "sm_80" ? ".entry" : "s_endpgm" }).waitFor();
  }

  await (await findFinding(page, /Register spills on gfx90a: [^:]*::reconstruct/)).click();
  await see(page, "#summary", /Spills [1-9]/);
  await see(page, ".chosen", /^Register spills/);
}

async function readRemarks(page) {
  const remarks = await page.locator("#pane .remark:visible").allTextContents();
  assert.ok(remarks.length > 0 && remarks.every((text) => /^\d+ (spills|reloads)/.test(text)), remarks.join("\n"));
  assert.equal(await page.locator("#pane .remark + .remark:visible").count(), 0);

  await startOver(page);
  await page.fill("#filter", "interpolate");
  await click(page, "tr.kernel td:last-child");
  await see(page, "#choices [aria-pressed=true]", /gfx90a/);
  await see(page, ".remark", /^'look_up[^']*' not inlined into 'CompressibleFlowSolver::interpolate/);
  assert.equal(await page.locator("#pane .remark:visible", { hasText: "regalloc" }).count(), 0);
  await page.locator("#pane summary", { hasText: "from the register allocator" }).click();
  await page.locator("#pane .remark:visible", { hasText: "copies" }).first().waitFor();
}

async function useTheKeyboard(page) {
  const stops = [];
  while (stops.at(-1) !== "kernels TD") {
    assert.ok(stops.length < 6, stops.join(", "));
    await page.keyboard.press("Tab");
    stops.push(await page.locator(":focus").evaluate((e) => `${e.closest("section").id} ${e.parentNode.tagName}`));
  }
  await page.keyboard.press("Tab");
  assert.equal(await page.locator("tr.kernel :focus").count(), 0, "the rows are one stop");

  await page.locator("#findings button").first().focus();
  await page.keyboard.press("ArrowDown");
  const finding = (await see(page, "#findings :focus")).text;
  // The second time, the kernel is open already.
  for (let time = 0; time < 2; time += 1) {
    await page.keyboard.press("Enter");
    assert.ok(finding.includes((await see(page, "#detail h2:focus")).text));
    await see(page, ".chosen");
    await page.keyboard.press("Escape");
    assert.equal((await see(page, "#findings :focus")).text, finding);
  }
}

async function chooseEachPoint(page) {
  const points = await page.locator("circle").evaluateAll((circles) =>
    circles.map((circle) => ({ label: circle.ariaLabel, box: circle.getBoundingClientRect().toJSON() })),
  );
  let plotted = 0;
  for (const { label, box } of points) {
    const [, gpu, name, kernels] = label.match(/^(\w+), (.*?%): (.*)$/);
    await page.evaluate("scrollTo(0, 0)");
    await page.mouse.click(box.x + box.width / 2, box.y + box.height / 2);
    assert.equal(await page.textContent("#narrowed"), `${name} on ${gpu} ✕`);
    plotted += parseInt(await page.textContent("#shown"));

    if (/^\d+ kernels$/.test(kernels)) await click(page, LABELS);
    await see(page, "#choices [aria-pressed=true]", new RegExp(gpu));
    if (!name.includes("–")) await see(page, "#summary", new RegExp(`^Registers ${parseInt(name)}Occ`));
  }
  assert.equal(plotted, targets.flatMap((target) => target.kernels).length);

  await page.locator("circle").last().focus();
  await page.keyboard.press("Home");
  await page.keyboard.press("Enter");
  assert.match(await page.textContent("#narrowed"), /on sm_80/);
}

async function readKernelOfOneGpu(page) {
  await page.fill("#filter", "only_on_amd");
  assert.match((await textsOnScreen(page, "tr.kernel td")).slice(2).join(" "), /^(– ){6}\d+ 100% 0 0 0 \d+$/);
}

async function readRanked(page) {
  const costs = await textsOnScreen(page, "#findings dd:first-of-type");
  assert.deepEqual(costs.slice(0, 2), ["the first", "the second"]);
  await click(page, "#findings summary", /^2 minor findings: /);
  await see(page, "#minor .finding");
}

async function readWithoutLines(page) {
  await click(page, LABELS, /^caller$/);
  await see(page, "#pane > :first-child", /^Compile plain.cu with -gline-tables-only/);
  assert.equal(await page.locator(".source").count(), 0);
}

async function readFinished(page) {
  await see(page, "#legend", /\? is not known/);
  await page.fill("#filter", "calls_same_name");
  assert.deepEqual(await textsOnScreen(page, "tr.kernel td:nth-child(5)"), ["?"]);
  await click(page, LABELS);
  await see(page, "#summary", /Spills \?.*\? is not known/);
  await see(page, "#pane .finding", /^Spills or arrays/);
  await click(page, "#choices button", /^Call tree$/);
  await see(page, "#pane li", /^same_name.* spills \?/);

  await click(page, "#choices button", /^Code$/);
  for (const [kernel, hasLoads] of [["calls_short_copy", false], ["calls_long_copy", true]]) {
    await page.fill("#filter", kernel);
    await page.click(LABELS);
    await see(page, "#pane h3", new RegExp(kernel));
    assert.equal(/_load_/.test(await page.textContent("#pane pre:last-child")), hasLoads, kernel);
  }
}

async function readChanges(page) {
  for (const [kernel, oldName, newName] of [
    [/calls_same_name/, /^old: same_name/, /^new: same_name/],
    [/calls_other_instance/, /^old: .*other_instance<8>/, /^new: .*other_instance<160>/],
    [/calls_added/, /^old: not called/, /^new: added/],
  ]) {
    await click(page, "#changes > * > summary", kernel);
    await see(page, "#changes > [open] h4", oldName);
    await see(page, "#changes > [open] h4", newName);
    await see(page, "#changes > [open] .sides .came", /_(load|store)_/);
    if (!kernel.test("calls_added")) {
      await see(page, "#changes > [open] .sides pre:first-of-type div", /_load_/);
      await see(page, "#changes > [open] .finding", /^New finding: Spills or arrays.*Cost.+From.+Try./);
      await see(page, "#changes > [open] tr", /^spills.*\?$/);
    }
    await click(page, "#changes > * > summary", kernel);
  }

  await page.locator("#changes > * > summary", { hasText: "calls_same_name" }).press("Enter");
  await page.reload();
  await see(page, "#changes > [open] tr.bad", /^total-code\d+/);
  await page.goBack();
  assert.equal(await page.locator("#changes > [open]").count(), 0);
}

/** Opens each tab of each kernel. */
async function readVersion1(page) {
  for (const row of await page.locator(LABELS).all()) {
    await row.dispatchEvent("click");
    for (const tab of await page.locator("#choices button").all()) {
      await tab.dispatchEvent("click");
      await page.locator("#pane > *").first().waitFor();
    }
    assert.doesNotMatch(await page.innerText("body"), /undefined|NaN|null/);
  }
}

(async () => {
  const browser = await launch();
  const two = await open(browser, "two.html");
  await useTheKeyboard(two);
  await startOver(two);
  await readFirstScreen(two, targets);
  await chooseFindings(two);
  await readRemarks(two);
  await startOver(two);
  await chooseEachPoint(two);
  await startOver(two);
  await readKernelOfOneGpu(two);

  await readFirstScreen(await open(browser, "one.html"), targets.slice(1));
  await readRanked(await open(browser, "ranked.html"));
  await readWithoutLines(await open(browser, "no-lines.html"));
  await readFinished(await open(browser, "finished.html"));
  await readChanges(await open(browser, "changes.html"));
  await readVersion1(await open(browser, "version-1.html"));
  await browser.close();
})();
