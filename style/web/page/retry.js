/** Remembers which background requests failed and why, and has the page ask again after a growing pause. */

import { sentence } from "./notices.js";
import { redraw } from "./state.js";

const FIRST_PAUSE_MILLISECONDS = 500;
const LONGEST_PAUSE_MILLISECONDS = 30_000;
/** @type {Map<string, {why: string, pause: number, due: boolean}>} */
const failures = new Map();

/**
 * Runs `work` unless it has just failed, and redraws the page after it. Redrawing is what asks again.
 * @param {string} key names the work
 * @param {() => Promise<unknown>} work
 */
export async function retrying(key, work) {
  if (isResting(key)) return;
  try {
    await work();
    failures.delete(key);
  } catch (error) {
    const pause = Math.min(2 * (failures.get(key)?.pause ?? 0) || FIRST_PAUSE_MILLISECONDS, LONGEST_PAUSE_MILLISECONDS);
    const failure = { why: sentence(error), pause, due: false };
    failures.set(key, failure);
    setTimeout(() => {
      failure.due = true;
      redraw();
    }, pause);
  }
  redraw();
}

/** @param {string} key */
export const isResting = (key) => failures.get(key)?.due === false;

/** @param {string} key */
export const whyFailed = (key) => failures.get(key)?.why ?? "";

export function retryNow() {
  failures.clear();
  redraw();
}
