/** Errors beside their cause, and short notices at the top of the page. */

import { element, makeButton, setText } from "./dom.js";

/**
 * An error's message with a capital, unless it begins with a file's name.
 * @param {unknown} error
 */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return /^[a-z]+:? /.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
}

/**
 * Runs `work`, and shows what goes wrong in the element `slot`.
 * @param {string} slot
 * @param {() => Promise<unknown>} work
 */
export async function attempt(slot, work) {
  try {
    setText(slot, "");
    await work();
  } catch (error) {
    setText(slot, sentence(error));
  }
}

let timer = 0;

/**
 * @param {string} text
 * @param {() => unknown} [undo]
 */
export function toast(text, undo) {
  const box = element("toast");
  const hide = () => box.replaceChildren();
  box.replaceChildren(text);
  if (undo) {
    const button = makeButton(undo, { class: "link" }, "Undo");
    button.addEventListener("click", hide);
    box.append(button);
  }
  clearTimeout(timer);
  timer = setTimeout(hide, undo ? 15_000 : 3000 + 50 * text.length);
}
