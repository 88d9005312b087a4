// Draws the kernel report. Text from the input only ever becomes text nodes.

/**
 * @typedef {{file?: string, line?: number, directory?: string}} Place
 * @typedef {Place & {kind: string, pass: string, function: string, message: string, count: number}} Remark
 * @typedef {Place & {caller: string, callee?: string, name?: string, count: number}} Call
 * @typedef {{calls: Call[] | null, remarks: Remark[] | null, code: [string, string][]}} Details
 * @typedef {{title: string, rank: number, kernels: string[], cost: string, origin: string, advice: string}} Finding
 * @typedef {object} Kernel
 * @property {string} symbol
 * @property {string} name
 * @property {Place} place
 * @property {Record<string, number | undefined> & {mode?: string, stack_unbounded?: boolean}} figures
 * @property {{percent: number, limited_by: string, block_size: number} | null} occupancy
 * @property {{number: number, kernels: number, seconds: number, tied_by?: string} | null} slice
 * @typedef {{name: string, kernels: Kernel[], findings: Finding[], curve: number[], chunks: string[]}} Target
 * @typedef {{kernel: Kernel, target: Target, at: number, findings: Finding[]}} Entry One kernel on one target.
 * @typedef {{name: string, place: string, words: string, entries: Map<Target, Entry>}} Row
 * @typedef {{title: string, target?: Target, value: (row: Row) => number | string | undefined}} Column
 */

const ROW_HEIGHT = 26;
const ROWS_DRAWN = 40;
const FINDINGS_DRAWN = 50;
const COLORS = ["#2a72e5", "#e07b00", "#1d9a57", "#b847c9", "#d13b3b", "#0a9ba8"];

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @type {{targets: Target[], kernelsPerChunk: number, sources: Record<string, string>}} */
const data = JSON.parse(find("#data").textContent ?? "");

/**
 * @param {string} tag With `svg:` before it for a drawing.
 * @param {Record<string, string | number | boolean | (() => unknown)>} attributes A function listens for that event.
 * @param {(Node | string)[]} children
 */
function element(tag, attributes = {}, ...children) {
  const made = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else made.setAttribute(name, String(value));
  }
  made.append(...children);
  return made;
}

/** @param {[string, string | number | undefined][]} pairs */
const definitions = (pairs) =>
  element("dl", {}, ...pairs.flatMap(([term, text]) => (text === undefined ? [] : [element("dt", {}, term), element("dd", {}, `${text}`)])));

/** @param {string} text */
const note = (text) => element("p", { class: "faint" }, text);

/** @param {Place} place */
const describe = (place) => [place.file, place.file && place.line].filter(Boolean).join(":");

/** @param {string} packed */
function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 */
function group(items, keyOf) {
  /** @type {Map<string, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** A row holds the same kernel of every target. */
function makeRows() {
  /** @type {Map<string, Row>} */
  const byKey = new Map();
  for (const target of data.targets) {
    const pairs = target.findings.flatMap((finding) => finding.kernels.map((symbol) => ({ symbol, finding })));
    const findingsOf = group(pairs, (pair) => pair.symbol);
    /** @type {Map<string, number>} */
    const namesakes = new Map();
    target.kernels.forEach((kernel, at) => {
      const place = describe(kernel.place);
      const name = `${kernel.name}\n${place}`;
      namesakes.set(name, (namesakes.get(name) ?? 0) + 1);
      const key = `${name}\n${namesakes.get(name)}`;
      const row = byKey.get(key) ?? { name: kernel.name, place, words: name.toLowerCase(), entries: new Map() };
      const findings = (findingsOf.get(kernel.symbol) ?? []).map((pair) => pair.finding);
      row.words += ["", kernel.symbol, kernel.figures.mode, ...findings.map((finding) => finding.title)].join("\n").toLowerCase();
      row.entries.set(target, { kernel, target, at, findings });
      byKey.set(key, row);
    });
  }
  return [...byKey.values()];
}

/** @type {[string, (kernel: Kernel) => number | string | undefined][]} */
const FIGURES = [
  ["Registers", (kernel) => kernel.figures.registers],
  ["Occupancy", (kernel) => kernel.occupancy?.percent],
  ["Spills", (kernel) => kernel.figures.spill_bytes],
  ["Stack", (kernel) => (kernel.figures.stack_unbounded ? Infinity : kernel.figures.stack_bytes)],
  ["Shared", (kernel) => kernel.figures.shared_bytes],
  ["Code size", (kernel) => kernel.figures.code_bytes],
  ["Mode", (kernel) => kernel.figures.mode],
];

const rows = makeRows();

/** @type {Column[]} */
const columns = [
  { title: "Kernel", value: (row) => row.name },
  { title: "Source", value: (row) => row.place },
  ...data.targets.flatMap((target) =>
    FIGURES.filter(([, of]) => target.kernels.some((kernel) => of(kernel) !== undefined)).map(([title, of]) => ({
      title,
      target,
      value: (/** @type {Row} */ row) => {
        const entry = row.entries.get(target);
        return entry && of(entry.kernel);
      },
    })),
  ),
];

const view = {
  sortedBy: columns[2] ?? columns[0],
  descending: columns.length > 2,
  /** @type {((row: Row) => boolean) | undefined} */
  only: undefined,
  shown: rows,
  /** @type {Row | undefined} */
  picked: undefined,
  tab: "Source",
};

/** @param {Column} column */
function cellClass(column) {
  if (!column.target) return "text";
  return columns.find((other) => other.target === column.target) === column ? "first" : "";
}

function drawHead() {
  const spans = data.targets.map((target) => ({ target, span: columns.filter((column) => column.target === target).length }));
  const targets = spans.filter(({ span }) => span).map(({ target, span }) => element("th", { colspan: span, class: "first" }, target.name));
  const titles = columns.map((column) => {
    const click = () => {
      view.descending = view.sortedBy === column ? !view.descending : Boolean(column.target);
      view.sortedBy = column;
      refresh();
    };
    const order = view.sortedBy !== column ? "none" : view.descending ? "descending" : "ascending";
    return element("th", { class: cellClass(column), "aria-sort": order }, element("button", { class: "plain", click }, column.title));
  });
  find("thead").replaceChildren(element("tr", {}, element("th", { colspan: 2 }), ...targets), element("tr", {}, ...titles));
}

/** Only the rows in sight exist, so the size of the program does not matter. */
function drawRows() {
  const first = Math.max(0, Math.floor(find("#scroller").scrollTop / ROW_HEIGHT) - 5);
  const drawn = view.shown.slice(first, first + ROWS_DRAWN).map((row) => {
    const cells = columns.map((column) => {
      const value = column.value(row);
      const text = value === Infinity ? "unbounded" : `${value ?? "–"}${value !== undefined && column.title === "Occupancy" ? "%" : ""}`;
      const isBad = value === Infinity || (column.title === "Spills" && value) || (column.title === "Mode" && value === "generic");
      const content = column === columns[0] ? element("button", { class: "plain" }, text) : text;
      return element("td", { class: `${cellClass(column)} ${isBad ? "bad" : ""}`, title: text }, content);
    });
    return element("tr", { class: row === view.picked ? "kernel picked" : "kernel", click: () => pick(row) }, ...cells);
  });
  /** @param {number} count */
  const gap = (count) => element("tr", { style: `height: ${Math.max(0, count) * ROW_HEIGHT}px` });
  find("tbody").replaceChildren(gap(first), ...drawn, gap(view.shown.length - first - ROWS_DRAWN));
}

function refresh() {
  const wanted = /** @type {HTMLInputElement} */ (find("#filter")).value.toLowerCase().split(/\s+/);
  const collator = new Intl.Collator("en", { numeric: true });
  const kept = rows.filter((row) => (view.only?.(row) ?? true) && wanted.every((word) => row.words.includes(word)));
  view.shown = kept.sort((rowA, rowB) => {
    const [a, b] = [view.sortedBy.value(rowA), view.sortedBy.value(rowB)];
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    const order = typeof a === "string" ? collator.compare(a, `${b}`) : Number(a > Number(b)) - Number(a < Number(b));
    return view.descending ? -order : order;
  });
  find("#shown").textContent = `${view.shown.length} of ${rows.length}. Sizes are in bytes.`;
  find("#scroller").scrollTop = 0;
  drawHead();
  drawRows();
}

/**
 * Shows only the kernels of `target` that pass `test`.
 * @param {string} label
 * @param {Target} target
 * @param {(entry: Entry) => boolean} test
 */
function narrow(label, target, test) {
  view.only = (row) => [row.entries.get(target)].some((entry) => entry && test(entry));
  Object.assign(find("#narrowed"), { hidden: false, textContent: `${label} ✕` });
  refresh();
  if (view.shown.length === 1) pick(view.shown[0], target);
}

/**
 * @param {Finding} finding
 * @param {(Node | string)[]} subject
 */
const drawFinding = (finding, ...subject) =>
  element("div", { class: "finding" }, element("b", {}, finding.title), ...subject,
    definitions([["Cost", finding.cost], ["From", finding.origin], ["Try", finding.advice]]));

function drawFindings() {
  const all = data.targets.flatMap((target) => target.findings.map((finding) => ({ target, finding })));
  const more = element("button", { click: () => drawMore() }, "More");
  const drawMore = () => {
    more.remove();
    for (const { target, finding } of all.splice(0, FINDINGS_DRAWN)) {
      const click = () => narrow(finding.title, target, (entry) => entry.findings.includes(finding));
      const only = finding.kernels.length === 1 && target.kernels.find((kernel) => kernel.symbol === finding.kernels[0]);
      const subject = only ? only.name : `${finding.kernels.length} kernels`;
      find("#findings").append(drawFinding(finding, ` on ${target.name}: `, element("button", { class: "plain", click }, subject)));
    }
    if (all.length) find("#findings").append(more);
  };
  all.sort((a, b) => a.finding.rank - b.finding.rank);
  if (all.length) drawMore();
  else find("#findings").append(note("None."));
}

function drawPlot() {
  const targets = data.targets.filter((target) => target.kernels.some((kernel) => kernel.occupancy));
  if (!targets.length) return find("#plot").append(note("No kernel has these figures."));
  const most = targets.flatMap((target) => target.kernels).reduce((most, kernel) => Math.max(most, kernel.figures.registers ?? 0), 0);
  const top = [64, 128, 256].find((top) => top >= most) ?? 512;
  const x = (/** @type {number} */ registers) => 44 + (registers / top) * 500;
  const y = (/** @type {number} */ percent) => 215 - percent * 2;
  const plot = element("svg:svg", { viewBox: "0 0 560 255", role: "img", "aria-label": "Occupancy against registers" });
  for (let percent = 0; percent <= 100; percent += 25) {
    plot.append(element("svg:line", { x1: x(0), x2: x(top), y1: y(percent), y2: y(percent) }));
    plot.append(element("svg:text", { x: x(0) - 6, y: y(percent) + 4, "text-anchor": "end" }, `${percent}%`));
  }
  for (let registers = 0; registers <= top; registers += top / 8) {
    plot.append(element("svg:text", { x: x(registers), y: 232, "text-anchor": "middle" }, `${registers}`));
  }
  plot.append(element("svg:text", { x: x(top / 2), y: 250, "text-anchor": "middle" }, "registers"));
  const legend = element("div", { class: "bar faint" });
  targets.forEach((target, at) => {
    const color = COLORS[at % COLORS.length];
    const steps = target.curve.slice(0, top).map((percent, below) => `${x(below)},${y(percent)} ${x(below + 1)},${y(percent)}`);
    plot.append(element("svg:polyline", { points: steps.join(" "), fill: "none", stroke: color }));
    const pointOf = (/** @type {Kernel} */ kernel) => `${kernel.figures.registers} registers, ${kernel.occupancy?.percent}%`;
    for (const [point, kernels] of group(target.kernels.filter((kernel) => kernel.occupancy), pointOf)) {
      const click = () => narrow(point, target, (entry) => pointOf(entry.kernel) === point);
      const [cx, cy] = [x(kernels[0].figures.registers ?? 0), y(kernels[0].occupancy?.percent ?? 0)];
      const title = element("svg:title", {}, `${point}: ${kernels.length > 1 ? `${kernels.length} kernels` : kernels[0].name}`);
      plot.append(element("svg:circle", { cx, cy, r: 4 + Math.log2(kernels.length) / 2, fill: color, click }, title));
    }
    legend.append(element("span", { style: `color: ${color}` }, `● ${target.name}`));
  });
  legend.append("Lines: the usual launch bound, no shared memory.");
  find("#plot").append(plot, legend);
}

/** @param {Remark} remark */
const drawRemark = (remark) =>
  element("div", { class: `remark ${remark.kind}` }, remark.message,
    element("span", { class: "faint" }, ` ${remark.pass}${remark.count > 1 ? `, ${remark.count} times` : ""}`));

/**
 * The lines around the kernel and around each remark, file by file.
 * @param {Entry} entry
 * @param {Details} details
 */
async function drawSource({ kernel }, details) {
  const remarks = details.remarks ?? [];
  const fileOf = (/** @type {Place} */ place) => `${place.directory ?? ""}\n${place.file}`;
  const drawn = [];
  const placed = new Set();
  for (const [file, places] of group([kernel.place, ...remarks].filter((place) => place.file), fileOf)) {
    if (!Object.hasOwn(data.sources, file)) continue;
    const lines = (await unpack(data.sources[file])).split(/\r\n?|\n/);
    const remarksAt = group(remarks.filter((remark) => fileOf(remark) === file), (remark) => `${remark.line}`);
    const wanted = new Set();
    for (const place of places) {
      const after = place !== kernel.place ? 4 : place.line ? 40 : 400;
      for (let offset = -4; offset <= after; offset += 1) wanted.add((place.line ?? 1) + offset);
    }
    drawn.push(element("h3", {}, places[0].file ?? ""));
    for (const line of [...wanted].filter((line) => line >= 1 && line <= lines.length).sort((a, b) => a - b)) {
      const isOwn = file === fileOf(kernel.place) && line === kernel.place.line;
      drawn.push(element("div", { class: isOwn ? "source own" : "source" }, element("span", {}, `${line}`), lines[line - 1]));
      for (const remark of remarksAt.get(`${line}`) ?? []) {
        drawn.push(drawRemark(remark));
        placed.add(remark);
      }
      if (!wanted.has(line + 1) && line < lines.length) drawn.push(element("div", { class: "source" }, element("span", {}, "⋯")));
    }
  }
  if (!drawn.length) drawn.push(note("The source was not found when this report was written."));
  for (const [where, others] of group(remarks.filter((remark) => !placed.has(remark)), (remark) => describe(remark) || remark.function)) {
    drawn.push(element("h3", {}, where), ...others.map(drawRemark));
  }
  if (remarks.length && remarks.every((remark) => !remark.line)) drawn.push(note("Compile with -gline-tables-only to give remarks their lines."));
  return drawn;
}

/**
 * @param {Entry} entry
 * @param {Details} details
 */
function drawCalls({ kernel }, { calls }) {
  if (!calls?.length) return [note(calls ? "Every call was inlined." : "Only the link knows the calls: use --offlink-report.")];
  const byCaller = group(calls, (call) => call.caller);
  const opened = new Set([kernel.symbol]);
  /** @type {(caller: string) => Element} */
  const branch = (caller) =>
    element("ul", {}, ...(byCaller.get(caller) ?? []).map((call) => {
      const callee = call.callee ?? "";
      const isRepeat = opened.has(callee) && byCaller.has(callee);
      const notes = [describe(call), call.count > 1 && `${call.count} calls`, isRepeat && "see above"].filter(Boolean).join(", ");
      const item = element("li", { class: callee ? "" : "bad" }, call.name ?? "a call through a pointer", element("span", { class: "faint" }, ` ${notes}`));
      if (!opened.has(callee) && opened.add(callee)) item.append(branch(callee));
      return item;
    }));
  return [element("h3", {}, kernel.name), branch(kernel.symbol)];
}

/**
 * @param {Entry} _entry
 * @param {Details} details
 */
function drawCode(_entry, { code }) {
  if (!code.length) return [note("The code is in a report that the link itself writes: --offlink-report=FILE.html.")];
  return code.flatMap(([name, text]) => [element("h3", {}, name), element("pre", {}, text)]);
}

/** @param {Entry} entry */
function drawFigures({ kernel, findings }) {
  const { occupancy, slice } = kernel;
  const limit = occupancy && occupancy.limited_by !== "none" ? `, limited by ${occupancy.limited_by.replace("-", " ")}` : "";
  const figures = definitions([
    ["symbol", kernel.symbol],
    ...Object.entries(kernel.figures).map(([name, value]) => /** @type {[string, string]} */ ([name.replaceAll("_", " "), `${value}`])),
    ["occupancy", occupancy ? `${occupancy.percent}% with blocks of ${occupancy.block_size}${limit}` : undefined],
    ["slice", slice ? `number ${slice.number}, ${slice.kernels} kernels, compiled in ${slice.seconds} s` : undefined],
    ["tied by", slice?.tied_by],
  ]);
  return [figures, ...findings.map((finding) => drawFinding(finding))];
}

/** @type {Record<string, (entry: Entry, details: Details) => Element[] | Promise<Element[]>>} */
const TABS = { Source: drawSource, "Call tree": drawCalls, Code: drawCode, Figures: drawFigures };

/**
 * @param {Row} row
 * @param {Target} [target]
 */
async function pick(row, target) {
  const entry = (target && row.entries.get(target)) ?? [...row.entries.values()][0];
  /** @type {(label: string, pressed: boolean, click: () => unknown) => Element} */
  const choice = (label, pressed, click) => element("button", { "aria-pressed": pressed, click }, label);
  const targets = [...row.entries.keys()].map((other) => choice(other.name, other === entry.target, () => pick(row, other)));
  const tabs = Object.keys(TABS).map((tab) => choice(tab, tab === view.tab, () => (view.tab = tab) && pick(row, entry.target)));
  const pane = element("div", { id: "pane" });
  const draw = TABS[view.tab];
  view.picked = row;
  drawRows();
  find("#detail").hidden = false;
  find("#detail").replaceChildren(element("h2", {}, row.name), element("div", { class: "bar" }, ...targets, "·", ...tabs), pane);
  /** @type {Details[]} */
  const chunk = JSON.parse(await unpack(entry.target.chunks[Math.floor(entry.at / data.kernelsPerChunk)]));
  for (const part of await draw(entry, chunk[entry.at % data.kernelsPerChunk])) pane.append(part);
  find("#detail").scrollIntoView({ block: "nearest" });
}

find("#totals").textContent = data.targets.map((target) => `${target.name}: ${target.kernels.length} kernels`).join(" · ");
find("#filter").addEventListener("input", refresh);
find("#scroller").addEventListener("scroll", drawRows);
find("#narrowed").addEventListener("click", () => {
  view.only = undefined;
  find("#narrowed").hidden = true;
  refresh();
});
drawFindings();
drawPlot();
refresh();
