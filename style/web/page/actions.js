/** Makes every action run once: neither a double click, a held key nor impatience repeats it. */

import { button, element, find, setText } from "./dom.js";
import { attempt } from "./notices.js";

const DOUBLE_CLICK_MILLISECONDS = 500;
const DOUBLE_CLICK_PIXELS = 6;
/** Where a double click has a meaning of its own. */
const TAKES_DOUBLE_CLICKS = "#frame, input:is([type=text], [type=number], [type=range]), code, p, li, h2";
/** @type {Element | null} */
let firstTarget = null;
/** @type {PointerEvent | undefined} */
let lastPress;

/** @param {Event} event */
const controlOf = ({ target }) =>
  target instanceof Element ? (target.closest("button, #frame, code") ?? target) : null;

/**
 * Drops the later clicks of a double click. A button with `data-repeats` takes a third and more, as from a user who
 * taps it on purpose.
 * @param {MouseEvent} event
 */
function dropRepeatedClick(event) {
  const control = controlOf(event);
  if (event.detail <= 1) {
    if (event.type === "mousedown") firstTarget = control;
    return;
  }
  const meant = control?.matches(TAKES_DOUBLE_CLICKS) || (event.detail > 2 && control?.matches("[data-repeats]"));
  if (meant && control === firstTarget) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

/**
 * Keeps the second press of a double click off what the first uncovered. Pointer events do not count clicks.
 * @param {PointerEvent} event
 */
function dropRepeatedPress(event) {
  const before = lastPress;
  lastPress = event;
  if (!before || event.timeStamp - before.timeStamp > DOUBLE_CLICK_MILLISECONDS) return;
  const moved = Math.hypot(event.clientX - before.clientX, event.clientY - before.clientY);
  if (moved < DOUBLE_CLICK_PIXELS && controlOf(event) !== firstTarget) event.stopImmediatePropagation();
}

addEventListener("pointerdown", dropRepeatedPress, true);
for (const type of /** @type {const} */ (["mousedown", "click", "dblclick"])) {
  addEventListener(type, dropRepeatedClick, true);
}
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);

/**
 * Runs `work` unless `control` is still busy with its last, shows that it is, and puts what goes wrong in `slot`.
 * `work` reads the photo and the style that it is about before its first await.
 * @param {Element} control
 * @param {string} slot
 * @param {() => Promise<unknown>} work
 */
export async function act(control, slot, work) {
  if (control.getAttribute("aria-busy") === "true") return;
  control.setAttribute("aria-busy", "true"); // not `disabled`, which would take the keyboard's focus away
  await attempt(slot, work);
  control.removeAttribute("aria-busy");
}

/**
 * @param {string} id of a button
 * @param {string} slot
 * @param {() => Promise<unknown>} work
 */
export function onPress(id, slot, work) {
  button(id).onclick = () => act(button(id), slot, work);
}

/**
 * Asks before something is lost. The safe answer has the focus. Gives null if the question is only closed.
 * @param {string} question
 * @param {string} yes
 * @param {string} no
 * @returns {Promise<boolean | null>}
 */
export function ask(question, yes, no = "Cancel") {
  const dialog = find("question", HTMLDialogElement);
  setText("question-text", question);
  setText("question-yes", yes);
  setText("question-no", no);
  dialog.returnValue = "";
  element("question-yes").onclick = () => dialog.close("yes");
  element("question-no").onclick = () => dialog.close("no");
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? dialog.returnValue === "yes" : null);
  });
}
