/** Errors beside their cause, and short notices at the top of the page. */

import { element, makeButton, setText } from "./dom.js";

/**
 * A message with a capital. The studio puts a file's name in quotes, so that keeps its spelling.
 * @param {unknown} error
 */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Shows an error in the element `slot`, or at the top of the page if that is out of sight, as in a closed dialog.
 * @param {string} slot
 * @param {string} text
 */
export function showError(slot, text) {
  setText(element(slot).closest("dialog:not([open]), [hidden]") ? "page-error" : slot, text);
}

/**
 * Runs `work`, and shows what goes wrong.
 * @param {string} slot
 * @param {() => Promise<unknown>} work
 */
export async function attempt(slot, work) {
  try {
    setText(slot, "");
    await work();
  } catch (error) {
    showError(slot, sentence(error));
  }
}

let timer = 0;

/**
 * @param {string} text
 * @param {() => Promise<unknown>} [undo]
 */
export function toast(text, undo) {
  const box = element("toast");
  const hide = () => box.replaceChildren();
  box.replaceChildren(text);
  if (undo) {
    const button = makeButton(() => attempt("page-error", undo), { class: "link" }, "Undo");
    button.addEventListener("click", hide);
    box.append(button);
  }
  clearTimeout(timer);
  timer = setTimeout(hide, undo ? 15_000 : 3000 + 50 * text.length);
}

// An error goes once the user has moved on, and a dialog opens without its last one.
for (const type of ["click", "change"]) {
  const clear = (/** @type {Event} */ { target }) => {
    if (target instanceof Element && target.closest(".error, a")) return;
    for (const slot of ["page-error", "open-error", "styles-error"]) setText(slot, "");
  };
  document.addEventListener(type, (event) => event.isTrusted && clear(event), true);
}
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("close", () => dialog.open || dialog.querySelector(".error")?.replaceChildren());
}
