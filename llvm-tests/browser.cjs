// Uses small.html and large.html as a reader would, in the Chromium that the argument names. report.rs writes them.
const assert = require("node:assert/strict");
const { resolve } = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

async function open(browser, file) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
  const address = pathToFileURL(resolve(file)).href;
  page.on("request", (request) => assert.equal(request.url(), address));
  page.on("pageerror", assert.fail);
  page.on("dialog", assert.fail);
  await page.goto(address);
  return page;
}

const names = (page) => page.locator("tr.kernel td:first-child").allTextContents();
const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();
const paneShows = (page, text) => page.locator("#pane").getByText(text).first().waitFor();

async function readSmall(page) {
  assert.deepEqual(await page.locator("th.first[colspan]").allTextContents(), ["sm_80", "gfx90a"]);
  await press(page, "Kernel");
  assert.deepEqual(await names(page), ["caller", "loner", "void generic<int>(int*)"]);
  await page.fill("#filter", "CALL <b>k.cu");
  assert.deepEqual(await names(page), ["caller"]);

  await press(page, "caller");
  await paneShows(page, "</script><img src=x onerror=alert(1)> <!--");
  assert.match(await page.locator(".source.own + .remark").first().textContent(), /not inlined into 'caller'/);
  assert.equal(await page.locator("img, td b, h3 b").count(), 0);
  await press(page, "Call tree");
  await paneShows(page, "far(int)");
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

(async () => {
  const browser = await chromium.launch({ executablePath: process.argv[2] });
  await readSmall(await open(browser, "small.html"));
  await readLarge(await open(browser, "large.html"));
  await browser.close();
})();
