// Uses the pages that html_works_in_a_browser.sh writes as a reader would, in the Chromium that the argument names.
const assert = require("node:assert/strict");
const { resolve } = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

async function open(browser, file, state = "") {
  const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
  const address = pathToFileURL(resolve(file)).href;
  page.on("request", (request) => assert.equal(request.url().split("#")[0], address));
  page.on("pageerror", assert.fail);
  page.on("dialog", assert.fail);
  await page.goto(address + state);
  return page;
}

const names = (page) => page.locator("tr.kernel td:first-child").allTextContents();
const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();
const paneShows = (page, text) => page.locator("#pane").getByText(text).first().waitFor();

const focused = (page) => page.evaluate("document.activeElement.textContent");
const pressed = (page) => page.locator("[aria-pressed=true]").allTextContents();

async function readSmall(page) {
  assert.deepEqual(await page.locator("th.first[colspan]").allTextContents(), ["sm_80", "gfx90a"]);
  await press(page, "Kernel");
  assert.deepEqual(await names(page),
    ["caller", "launch_from_local_memory<…Add>(…", "launch_from_local_memory<…Scale>(…", "loner", "void generic<int>(int*)"]);
  await page.fill("#filter", "CALL <b>k.cu");
  assert.deepEqual(await names(page), ["caller"]);

  await press(page, "caller");
  await paneShows(page, "</script><img src=x onerror=alert(1)> <!--");
  assert.match(await page.locator(".source.own + .remark").first().textContent(), /not inlined into 'caller'/);
  assert.equal(await page.locator("img, td b, h3 b").count(), 0);
  await press(page, "Call tree");
  await paneShows(page, "far(int)");
  await paneShows(page, /registers \d+, spills 0, frame 0, code \d+/);
  await press(page, "Code");
  await paneShows(page, ".entry caller(");
  await press(page, "gfx90a");
  await paneShows(page, "s_swappc_b64");
}

async function readLarge(page) {
  assert.match(await page.textContent("#shown"), /^5000 of 5000/);
  assert.ok((await page.locator("*").count()) < 3000, "only what is in sight is drawn");
  await press(page, "Kernel");
  await page.locator("#scroller").evaluate((scroller) => scroller.scrollTo(0, scroller.scrollHeight));
  await press(page, "kernel4999");
  await press(page, "Figures");
  await paneShows(page, "kernel4999");
  await page.locator("#findings button").first().click();
  assert.deepEqual(await names(page), ["kernel0"]);
  await page.click("#narrowed");
  await page.locator("circle").last().click();
  assert.doesNotMatch(await page.textContent("#shown"), /^(0|5000) of/);
}

/** Goes on from where readSmall ends. */
async function comeBack(browser, page) {
  const assertSameView = async (other) => {
    await paneShows(other, "s_swappc_b64");
    assert.deepEqual([await other.inputValue("#filter"), await names(other)], ["CALL <b>k.cu", ["caller"]]);
    assert.deepEqual([await pressed(other), await other.textContent("[aria-sort=ascending]")], [["gfx90a", "Code"], "Kernel"]);
  };
  await assertSameView(await open(browser, "small.html", new URL(page.url()).hash));
  await page.reload();
  await assertSameView(page);
  await page.goBack();
  await paneShows(page, ".entry caller(");
  await page.goBack();
  await paneShows(page, "far(int)");

  const hostile = encodeURIComponent("<img src=x onerror=alert(1)>");
  const keys = ["filter", "kernel", "point", "sort", "target", "finding"].map((key) => `${key}=${hostile}`);
  const other = await open(browser, "small.html", `#${keys.join("&")}&on=0&tab=constructor&order=%`);
  assert.deepEqual([await other.locator("img").count(), await names(other)], [0, []]);
}

async function chooseEachPoint(page) {
  const points = await page.locator("circle").all();
  assert.ok(points.length >= 2);
  for (const gpu of ["sm_80", "gfx90a"]) {
    // A click fails if another element covers the point.
    await page.locator(`circle[aria-label^="${gpu}"]`).last().click();
    assert.match(await page.textContent("#narrowed"), new RegExp(gpu));
  }
  await points[0].focus();
  for (const point of points) {
    await page.keyboard.press("Enter");
    const [gpu, registers] = (await point.getAttribute("aria-label")).split(", ");
    assert.match(await page.textContent("#narrowed"), new RegExp(`^${registers}.* on ${gpu}`));
    await page.keyboard.press("Tab");
  }
}

async function useTheKeyboard(page) {
  await page.getByRole("button", { name: "Kernel", exact: true }).focus();
  await page.keyboard.press("Enter");
  assert.equal(await focused(page), "Kernel");
  await page.getByRole("button", { name: "kernel0", exact: true }).last().focus();
  for (let row = 1; row <= 60; row += 1) {
    await page.keyboard.press("Tab");
    assert.equal(await focused(page), `kernel${row}`);
  }
  for (const [key, row] of [["End", 4999], ["ArrowUp", 4998], ["PageUp", 4986], ["Enter", 4986]]) {
    await page.keyboard.press(key);
    assert.equal(await focused(page), `kernel${row}`);
  }
  assert.equal(await page.locator("#detail h2:focus").count(), 1);
  await page.getByRole("button", { name: "Figures" }).press("Enter");
  assert.equal(await focused(page), "Figures");
  await page.keyboard.press("Escape");
  assert.equal(await page.textContent("tr.picked button:focus"), "kernel4986");
}

async function readFinished(page) {
  assert.match(await page.textContent("#findings"), /Spills or arrays on the stack on sm_80: mix/);
  assert.match(await page.textContent("#overview"), /Not known: spills/);
}

async function readChanges(page) {
  await page.locator("summary").first().press("Enter");
  assert.match(await focused(page), /^worse first /);
  await page.reload();
  await page.locator(".sides .came").first().waitFor();
  assert.match(await page.textContent("details[open]"), /total-code\d+.*in crowded.*new finding: Spills or arrays/s);
  assert.equal(await page.locator("details[open] tr.bad", { hasText: "total-code" }).locator("td").count(), 3);
  await page.goBack();
  assert.equal(await page.locator("details[open]").count(), 0);
}

async function readManyChanges(page) {
  assert.ok((await page.locator("*").count()) < 3000, "only the first are drawn");
  await page.fill("#filter", "added kernel4999");
  assert.match(await page.locator("summary").first().textContent(), /^added kernel4999 /);
}

(async () => {
  const browser = await chromium.launch({ executablePath: process.argv[2] });
  const small = await open(browser, "small.html");
  await readSmall(small);
  await comeBack(browser, small);
  await chooseEachPoint(await open(browser, "small.html"));
  await useTheKeyboard(await open(browser, "large.html"));
  await readFinished(await open(browser, "finished.html"));
  await readChanges(await open(browser, "changes.html"));
  await readManyChanges(await open(browser, "many.html"));
  await readLarge(await open(browser, "large.html"));
  await browser.close();
})();
