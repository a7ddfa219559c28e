/** Each photo's two masks: turns them from canvases into files and back, and keeps the server's copies up to date. */

import { address, fetchBlob, request } from "./api.js";
import { coalesced, make, pen } from "./dom.js";
import { isResting, retrying, retryNow, whyFailed } from "./retry.js";
import { maskRoute, onChange, redraw, state } from "./state.js";

/**
 * @typedef {import("./state.js").Source} Source
 * @typedef {"mask" | "detail-mask"} Use
 */

/** @type {Use[]} */
export const USES = ["mask", "detail-mask"];
/** The masks that this page has drawn, by route. Null is an empty one. @type {Map<string, Promise<Blob | null>>} */
const drawn = new Map();

/**
 * A mask as the library takes it: what keeps the photo is black, and what gets finer strokes is white.
 * @param {HTMLCanvasElement} canvas opaque where it was brushed
 * @param {Use} use
 * @returns {Promise<Blob | null>}
 */
function toFile(canvas, use) {
  const flat = make("canvas", { width: String(canvas.width), height: String(canvas.height) });
  pen(flat).fillStyle = "#fff";
  pen(flat).fillRect(0, 0, flat.width, flat.height);
  pen(flat).drawImage(canvas, 0, 0);
  if (use === "detail-mask") {
    pen(flat).globalCompositeOperation = "difference";
    pen(flat).fillRect(0, 0, flat.width, flat.height);
  }
  return new Promise((resolve) => flat.toBlob(resolve));
}

/**
 * A new canvas with a photo's mask, and whether it has one.
 * @param {Source} source
 * @param {Use} use
 * @param {number[]} size
 */
export async function loadMask(source, use, [width, height]) {
  const route = maskRoute(source, use);
  const canvas = make("canvas", { width: String(width), height: String(height) });
  const isStored = use === "mask" ? source.masked : source.detailed;
  const file = await (drawn.get(route) ?? (isStored ? fetchBlob(address(route)) : null));
  if (!file) return { canvas, used: false };
  pen(canvas).drawImage(await createImageBitmap(file), 0, 0, width, height);
  const pixels = pen(canvas).getImageData(0, 0, width, height);
  for (let at = 0; at < pixels.data.length; at += 4) {
    pixels.data[at + 3] = use === "mask" ? 255 - pixels.data[at] : pixels.data[at];
    pixels.data[at] = pixels.data[at + 1] = pixels.data[at + 2] = 0;
  }
  pen(canvas).putImageData(pixels, 0, 0);
  return { canvas, used: true };
}

/**
 * @param {Source} source
 * @param {Use} use
 * @param {HTMLCanvasElement | null} canvas
 */
export function storeMask(source, use, canvas) {
  drawn.set(maskRoute(source, use), canvas ? toFile(canvas, use) : Promise.resolve(null));
  state.unsent.add(maskRoute(source, use));
  redraw();
}

/** A closed photo's masks wait for its Undo. */
const waiting = () =>
  state.sources.flatMap((source) => USES.map((use) => maskRoute(source, use))).filter((each) => state.unsent.has(each));

const send = coalesced(async () => {
  for (const route of waiting()) {
    await retrying(route, async () => {
      const file = drawn.get(route);
      await request(address(route), { method: "PUT", body: await file });
      if (drawn.get(route) === file) state.unsent.delete(route);
      state.maskVersions[route] = (state.maskVersions[route] ?? 0) + 1;
    });
  }
});

export const masksAreUnsent = () => waiting().length > 0;

/** Why the server lacks a mask, if it does. */
export function maskFailure() {
  const why = waiting().map(whyFailed).find(Boolean);
  return why ? `Your brushing is not stored yet. ${why}` : "";
}

/** Resolves once the server has every mask. */
export async function sendMasks() {
  if (maskFailure()) retryNow();
  await send();
  if (maskFailure()) throw new Error(maskFailure());
}

onChange(() => waiting().some((route) => !isResting(route)) && send());
