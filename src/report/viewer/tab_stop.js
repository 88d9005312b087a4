// Makes a long list of controls one stop for the Tab key. The arrow keys, Home and End move within the list.

/** @type {Record<string, number>} */
const STEP_BY_KEY = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, End: Infinity, Home: -Infinity };

/**
 * Lets Tab reach only that control in `container` which last had the focus, or at first the first one.
 * @param {HTMLElement} container
 * @param {string} selector Matches the controls, which must be created with a `tabindex` of -1.
 */
export function makeOneTabStop(container, selector) {
  const controls = () => /** @type {HTMLElement[]} */ ([...container.querySelectorAll(selector)]);
  let stop = controls()[0];
  if (!stop) return;
  stop.tabIndex = 0;

  container.addEventListener("focusin", (event) => {
    const focused = /** @type {HTMLElement} */ (event.target);
    if (!focused.matches(selector)) return;
    stop.tabIndex = -1;
    stop = focused;
    stop.tabIndex = 0;
  });
  container.addEventListener("keydown", (event) => {
    // Alt with an arrow is the browser's Back or Forward.
    if (!Object.hasOwn(STEP_BY_KEY, event.key) || event.altKey) return;
    event.preventDefault();
    const all = controls();
    const index = all.indexOf(stop) + STEP_BY_KEY[event.key];
    all[Math.min(all.length - 1, Math.max(0, index))].focus();
  });
}
