// Uses the pages that html_works_in_a_browser.sh writes as a reader would, in the Chromium that the argument names.
const assert = require("node:assert/strict");
const { launch, open } = require("./pages.cjs");

const names = (page) => page.locator("tr.kernel td:first-child").allTextContents();
const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();
const paneShows = (page, text) => page.locator("#pane").getByText(text).first().waitFor();

const focused = (page) => page.evaluate("document.activeElement.textContent");
const pressed = (page) => page.locator("[aria-pressed=true]").allTextContents();

async function readSmall(page) {
  assert.deepEqual(await page.locator("th.first[colspan]").allTextContents(), ["sm_80", "gfx90a"]);
  await press(page, "Kernel");
  assert.match((await names(page)).join("\n"), /^caller\ngeneric<int>\n.*Add.*\n.*Scale.*\nloner$/);
  await page.fill("#filter", "CALL <b>k.cu");
  assert.deepEqual(await names(page), ["caller"]);

  await press(page, "caller");
  await paneShows(page, "</script><img src=x onerror=alert(1)> <!--");
  assert.match(await page.locator(".source.own + .remark").first().textContent(), /not inlined into 'caller'/);
  assert.equal(await page.locator("img, td b, h3 b").count(), 0);
  await press(page, "Call tree");
  await paneShows(page, /^far/);
  await paneShows(page, /registers \d+, spills 0, frame 0, code \d+/);
  await press(page.locator("#choices"), "Code");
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
    assert.deepEqual(await pressed(other), ["gfx90a", "Code"]);
    assert.equal(await other.textContent("[aria-sort=ascending]"), "Kernel");
  };
  await assertSameView(await open(browser, "small.html", new URL(page.url()).hash));
  await page.reload();
  await assertSameView(page);
  await page.goBack();
  await paneShows(page, ".entry caller(");
  await page.goBack();
  await paneShows(page, /^far/);

  const hostile = encodeURIComponent("<img src=x onerror=alert(1)>");
  const keys = ["filter", "kernel", "point", "sort", "target", "finding"].map((key) => `${key}=${hostile}`);
  const other = await open(browser, "small.html", `#${keys.join("&")}&on=0&tab=constructor&order=%`);
  assert.deepEqual([await other.locator("img").count(), await names(other)], [0, []]);
}

async function useTheKeyboard(page) {
  await page.getByRole("button", { name: "Kernel", exact: true }).focus();
  await page.keyboard.press("Enter");
  assert.equal(await focused(page), "Kernel");
  await page.getByRole("button", { name: "kernel0", exact: true }).last().focus();
  for (let row = 1; row <= 60; row += 1) {
    await page.keyboard.press("ArrowDown");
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

async function readManyChanges(page) {
  assert.ok((await page.locator("*").count()) < 3000, "only the first are drawn");
  await page.fill("#filter", "added kernel4999");
  assert.match(await page.locator("summary").first().textContent(), /^added kernel4999 /);
}

(async () => {
  const browser = await launch();
  const small = await open(browser, "small.html");
  await readSmall(small);
  await comeBack(browser, small);
  await useTheKeyboard(await open(browser, "large.html"));
  await readFinished(await open(browser, "finished.html"));
  await readManyChanges(await open(browser, "many.html"));
  await readLarge(await open(browser, "large.html"));
  await browser.close();
})();
