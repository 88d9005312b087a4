// Prints the seconds that Chromium takes to open a page and draw its first kernel: time-page.cjs CHROMIUM PAGE
const { resolve } = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

(async () => {
  const browser = await chromium.launch({ executablePath: process.argv[2] });
  const page = await browser.newPage();
  const start = performance.now();
  await page.goto(pathToFileURL(resolve(process.argv[3])).href);
  await page.locator("tr.kernel, summary").first().waitFor();
  console.log((performance.now() - start) / 1000);
  await browser.close();
})();
