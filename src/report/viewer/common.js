// Helpers that the report page and the diff page share.
//
// Text from the input only ever becomes text nodes, so a name or a source line cannot inject markup. The modules of a
// page are joined into one script: each import must be one line, and top-level names must be unique among them.

/**
 * Returns the element that matches `selector`, which must exist.
 * @param {string} selector
 */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * Creates an element.
 * @param {string} tag The tag's name, after `svg:` for an SVG element.
 * @param {Record<string, string | number | boolean | ((event: any) => unknown)>} attributes A value that is a function
 *   becomes a listener for the event of that name.
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const created = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice("svg:".length))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") created.addEventListener(name, value);
    else created.setAttribute(name, String(value));
  }
  created.append(...children);
  return created;
}

/**
 * Creates a `<dl>` of terms and their texts. A term with no text is left out.
 * @param {[string, string | number | undefined][]} pairs
 */
export function definitionList(pairs) {
  const list = element("dl");
  for (const [term, text] of pairs) {
    if (text !== undefined) list.append(element("dt", {}, term), element("dd", {}, `${text}`));
  }
  return list;
}

/**
 * Creates a paragraph of faint text.
 * @param {string} text
 */
export function note(text) {
  return element("p", { class: "faint" }, text);
}

/** @typedef {{title: string, cost: string, origin: string, advice: string}} FindingText */

/**
 * Creates the element for `finding`, a likely cause of a slow kernel.
 * @param {FindingText} finding
 * @param {(Node | string)[]} heading
 */
export function drawFinding(finding, ...heading) {
  const texts = definitionList([
    ["Cost", finding.cost],
    ["From", finding.origin],
    ["Try", finding.advice],
  ]);
  return element("div", { class: "finding" }, ...heading, texts);
}

/** Explains how a figure is shown that the report knows only in part. See `Figure` in model.rs. */
export const UNKNOWN_LEGEND = "? is not known, 12+? is at least 12.";

/**
 * Returns `count` with `noun`, in the plural if need be.
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return count === 1 ? `1 ${noun}` : `${count} ${noun}s`;
}

/**
 * Returns `path` in at most `length` characters. It is cut at the start, since its end has the file and the line.
 * @param {string} path
 * @param {number} length
 */
export function shortenPath(path, length) {
  if (path.length <= length) return path;
  const end = path.slice(path.length - length + 1);
  return `…${end.slice(Math.max(0, end.indexOf("/")))}`;
}

/**
 * Returns the text that `compress_to_base64` in html.rs has encoded.
 * @param {string} base64
 */
export function decompress(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).text();
}

/**
 * Returns one item of a list that is stored as compressed JSON arrays of `chunkSize` items each.
 * @param {string[]} chunks
 * @param {number} chunkSize
 * @param {number} index
 */
export async function loadFromChunks(chunks, chunkSize, index) {
  const chunk = JSON.parse(await decompress(chunks[Math.floor(index / chunkSize)]));
  return chunk[index % chunkSize];
}

/**
 * Groups `items` by their keys, in the order in which the keys first occur.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<string, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/**
 * Returns a test of whether some lowercase text contains each word of `filter`, in any case.
 * @param {string} filter
 * @returns {(searchText: string) => boolean}
 */
export function makeFilter(filter) {
  const words = filter.toLowerCase().split(/\s+/);
  return (searchText) => words.every((word) => searchText.includes(word));
}

/** Returns the page's state, which is in the URL's fragment so that a reload, Back or a link gives the same view. */
export function readUrlState() {
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * Applies `changes` to the page's state, as a step in the browser's history. An empty value removes its key.
 * Consecutive changes to the filter are one step, so that Back does not undo them letter by letter.
 * @param {Record<string, string>} changes
 */
export function writeUrlState(changes) {
  const state = readUrlState();
  for (const [key, value] of Object.entries(changes)) {
    if (value) state.set(key, value);
    else state.delete(key);
  }
  if (state.toString() === readUrlState().toString()) return;

  const isTyping = Object.keys(changes).join() === "filter";
  if (isTyping && history.state?.isTyping) history.replaceState({ isTyping }, "", `#${state}`);
  else history.pushState({ isTyping }, "", `#${state}`);
}

/**
 * Returns a function that turns each name into a unique key, by numbering the repeats. Unlike an index, such a key
 * stays the same when items of other names come or go.
 * @returns {(name: string) => string}
 */
export function makeKeyGenerator() {
  /** @type {Map<string, number>} */
  const counts = new Map();
  return (name) => {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return count > 1 ? `${name} (${count})` : name;
  };
}
