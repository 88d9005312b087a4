// Opens HTML reports in the Chromium that the script's argument names, and tells what a reader can see of them.
const assert = require("node:assert/strict");
const { resolve } = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** Starts the browser, with scroll bars that take room as they do on a desktop. */
function launch() {
  return chromium.launch({ executablePath: process.argv[2], ignoreDefaultArgs: ["--hide-scrollbars"] });
}

/** Opens `file` in a small laptop's window. A script error, a dialog or a request for another file fails the test. */
async function open(browser, file, state = "") {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const address = pathToFileURL(resolve(file)).href;
  page.on("request", (request) => assert.equal(request.url().split("#")[0], address));
  page.on("pageerror", assert.fail);
  page.on("dialog", assert.fail);
  await page.goto(address + state);
  return page;
}

/**
 * Returns the text and the center of each match of `selector` that is wholly on screen. The first and the last letter
 * of each of its lines must be what the mouse would hit there, so it is not clipped, covered or scrolled away.
 */
function onScreen(page, selector) {
  return page.locator(selector).evaluateAll((elements) => {
    const { document, NodeFilter } = globalThis;
    const isDrawn = (element) => {
      const boxes = [];
      const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
      while (texts.nextNode()) {
        const range = document.createRange();
        range.selectNode(texts.currentNode);
        boxes.push(...[...range.getClientRects()].filter((box) => box.width > 4));
      }
      const hits = (x, y) => element.contains(document.elementFromPoint(x, y));
      const isWhole = (box) => hits(box.left + 2, box.top + 3) && hits(box.right - 2, box.bottom - 3);
      return boxes.length > 0 && boxes.every(isWhole);
    };
    return elements.filter(isDrawn).map((element) => {
      const box = element.getClientRects()[0];
      return { text: element.textContent, x: box.x + box.width / 2, y: box.y + box.height / 2 };
    });
  });
}

async function textsOnScreen(page, selector) {
  return (await onScreen(page, selector)).map(({ text }) => text);
}

/** Waits until a match of `selector` whose text matches `pattern` is on screen, and returns it. Nothing is scrolled. */
async function see(page, selector, pattern = /./) {
  const deadline = Date.now() + 30_000;
  for (;;) {
    const drawn = await onScreen(page, selector);
    const match = drawn.find(({ text }) => pattern.test(text));
    if (match) return match;
    assert.ok(Date.now() < deadline, `no ${selector} on screen matches ${pattern}: ${JSON.stringify(drawn)}`);
    await page.waitForTimeout(20);
  }
}

/** Clicks with the mouse on something that is on screen. */
async function click(page, selector, pattern) {
  const { x, y } = await see(page, selector, pattern);
  await page.mouse.click(x, y);
}

module.exports = { launch, open, textsOnScreen, see, click };
