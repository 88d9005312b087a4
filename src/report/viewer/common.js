// What both pages draw with. Text from the input only ever becomes text nodes.

/** @param {string} selector */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * @param {string} tag With `svg:` before it for a drawing.
 * @param {Record<string, string | number | boolean | ((event: any) => unknown)>} attributes A function listens for that event.
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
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
export const definitions = (pairs) =>
  element("dl", {}, ...pairs.flatMap(([term, text]) => (text === undefined ? [] : [element("dt", {}, term), element("dd", {}, `${text}`)])));

/** @param {string} text */
export const note = (text) => element("p", { class: "faint" }, text);

/** @param {string} packed */
export function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 */
export function group(items, keyOf) {
  /** @type {Map<string, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** The page's state is the part of its address after `#`, so a reload, Back or a copied link gives the same view. */
export const readAddress = () => new URLSearchParams(location.hash.slice(1));

/**
 * An empty value removes its key. A run of changes to the filter is one step of the history.
 * @param {Record<string, string>} changes
 */
export function writeAddress(changes) {
  const state = readAddress();
  for (const [key, value] of Object.entries(changes)) {
    if (value) state.set(key, value);
    else state.delete(key);
  }
  if (`${state}` === `${readAddress()}`) return;
  const isTyping = "filter" in changes;
  history[isTyping && history.state?.isTyping ? "replaceState" : "pushState"]({ isTyping }, "", `#${state}`);
}

/**
 * Keys that stay the same if other items come or go. A repeated name gets its number.
 * @returns {(name: string) => string}
 */
export function makeKeys() {
  /** @type {Map<string, number>} */
  const counts = new Map();
  return (name) => {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return count > 1 ? `${name} (${count})` : name;
  };
}
