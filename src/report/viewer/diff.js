// Draws the changes between two builds.

import { element, find, makeKeys, note, readAddress, unpack, writeAddress } from "./common.js";

/**
 * @typedef {{verdict: string, label: string, name: string, target: string, place: string | null, summary: string}} Change
 * @typedef {{name: string, values: (string | null)[], loss: number}} Figure
 * @typedef {{name: string, old: string, new: string}} Code
 * @typedef {{figures: Figure[], events: string[], code: Code[]}} Details
 */

const CHANGES_DRAWN = 200;
/** Longer listings are not aligned, since that takes time and memory by the product of their lengths. */
const LARGEST_ALIGNMENT = 16e6;

/** @type {{headline: string, changes: Change[], chunks: string[], changesPerChunk: number}} */
const data = JSON.parse(find("#data").textContent ?? "");
const keyOf = makeKeys();
const items = data.changes.map((change, at) => ({
  change,
  at,
  key: keyOf(`${change.name} on ${change.target}`),
  words: [change.verdict, change.name, change.target, change.place].join("\n").toLowerCase(),
}));

/**
 * Pairs the lines that have the same instruction, in their longest common order. A gap is `undefined`.
 * @param {string[]} before
 * @param {string[]} after
 */
function align(before, after) {
  const instruction = (/** @type {string} */ line) => line.match(/[a-z]\w*_\w+/)?.[0] ?? line;
  const [a, b] = [before.map(instruction), after.map(instruction)];
  const width = b.length + 1;
  const common = new Uint16Array(a.length * b.length <= LARGEST_ALIGNMENT ? (a.length + 1) * width : 0);
  for (let i = a.length - 1; common.length && i >= 0; i -= 1) {
    for (let j = b.length - 1; j >= 0; j -= 1) {
      const at = i * width + j;
      common[at] = a[i] === b[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  /** @type {(string | undefined)[][]} */
  const pairs = [];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (!common.length || (a[i] === b[j] && i < a.length)) pairs.push([before[i++], after[j++]]);
    else if (j >= b.length || (i < a.length && common[(i + 1) * width + j] >= common[i * width + j + 1])) pairs.push([before[i++], undefined]);
    else pairs.push([undefined, after[j++]]);
  }
  return pairs;
}

/** @param {Code} code */
function drawCode(code) {
  const pairs = align(code.old.trimEnd().split("\n"), code.new.trimEnd().split("\n"));
  const sides = ["gone", "came"].map((mark, side) => {
    const listing = element("pre");
    for (const pair of pairs) listing.append(element("div", { class: pair[side] && !pair[1 - side] ? mark : "" }, pair[side] || " "));
    return listing;
  });
  return [element("h3", {}, code.name), element("div", { class: "sides", tabindex: 0 }, ...sides)];
}

/** @param {typeof items[0]} item */
async function drawDetails({ change, at }) {
  /** @type {Details} */
  const { figures, events, code } = JSON.parse(await unpack(data.chunks[Math.floor(at / data.changesPerChunk)]))[at % data.changesPerChunk];
  /** @type {(tag: string, cells: (string | null)[], style?: string) => Element} */
  const line = (tag, cells, style = "") => element("tr", { class: style }, ...cells.map((cell) => element(tag, {}, cell ?? "–")));
  const lines = figures.map(({ name, values, loss }) => line("td", [name, ...values], ["passed", "", "bad"][loss + 1]));
  return element("div", {},
    element("h3", {}, change.name),
    element("table", { class: "narrow" }, line("th", ["", "old", "new"]), ...lines),
    element("ul", {}, ...events.map((event) => element("li", {}, event))),
    ...(code.length ? code.flatMap(drawCode) : [note("There is no code of both sides. That takes two finished programs for AMD.")]));
}

/** @type {typeof items} */
let shown = [];
/** Each of `shown`, as far as they are drawn. @type {HTMLDetailsElement[]} */
let drawn = [];

/** @param {typeof items[0]} item */
function drawChange(item) {
  const { verdict, label, target, place, summary } = item.change;
  const click = (/** @type {Event} */ event) => {
    event.preventDefault();
    writeAddress({ kernel: readAddress().get("kernel") === item.key ? "" : item.key });
    show();
  };
  const style = { worse: "bad", better: "passed" }[verdict] ?? "";
  const where = element("span", { class: "faint" }, ` ${[target, place].filter(Boolean).join(", ")} `);
  const title = element("summary", { click }, element("b", { class: style }, verdict), ` ${label}`, where, summary);
  return /** @type {HTMLDetailsElement} */ (element("details", { class: "finding" }, title));
}

/** @param {number} count */
function drawUpTo(count) {
  for (const item of shown.slice(drawn.length, count)) drawn.push(find("#changes").appendChild(drawChange(item)));
  find("#more").hidden = drawn.length === shown.length;
}

/** @type {string | undefined} */
let shownFor;

function show() {
  const address = readAddress();
  const [filter, input] = [address.get("filter") ?? "", /** @type {HTMLInputElement} */ (find("#filter"))];
  if (filter !== shownFor) {
    if (input.value !== filter) input.value = filter;
    const wanted = filter.toLowerCase().split(/\s+/);
    [shown, shownFor, drawn] = [items.filter((item) => wanted.every((word) => item.words.includes(word))), filter, []];
    find("#changes").replaceChildren();
    find("#shown").textContent = `${shown.length} of ${items.length}. Sizes are in bytes.`;
  }
  const opened = shown.findIndex((item) => item.key === address.get("kernel"));
  drawUpTo(Math.max(CHANGES_DRAWN, opened + 1));
  drawn.forEach((details, at) => (details.open = at === opened));
  const details = drawn[opened];
  if (details?.childElementCount === 1) {
    const pane = details.appendChild(element("div"));
    drawDetails(shown[opened]).then((content) => pane.appendChild(content) && details.scrollIntoView({ block: "nearest" }));
  }
}

find("#totals").textContent = data.headline;
find("#filter").addEventListener("input", (event) => {
  writeAddress({ filter: /** @type {HTMLInputElement} */ (event.target).value });
  show();
});
find("#more").addEventListener("click", () => {
  const first = drawn.length;
  drawUpTo(first + CHANGES_DRAWN);
  drawn[first].querySelector("summary")?.focus();
});
addEventListener("popstate", show);
show();
