/**
 * Keeps the photo and its preview up to date. Each step compares what the layers show with what the settings want, and
 * fetches what is missing, so no order of clicks and replies can leave another picture standing.
 *
 * Strength and the photo's own colours need no request: the page cross-fades the photo, the painted picture, and that
 * picture in the photo's colours, with the weights that the server uses for a saved one.
 */

import { request } from "./api.js";
import { coalesced, element, image, showBlob } from "./dom.js";
import { isResting, retrying, whyFailed } from "./retry.js";
import { currentSource, maskRoute, onChange, paintedAddress, pictureAddress, settings, state } from "./state.js";

/** @typedef {"photo" | "painted" | "coloured"} Layer */

const frame = element("frame");
const IMAGES = { photo: ["before", "unpainted"], painted: ["after"], coloured: ["coloured"] };
/** The source on show, and the address of what each layer shows. */
const shown = { source: "", photo: "", painted: "", coloured: "" };

function wanted() {
  const source = currentSource();
  if (!source) return null;
  const preview = (/** @type {number} */ photo_colors) =>
    paintedAddress(source, "preview", { strength: null, photo_colors });
  return { source: source.id, photo: pictureAddress(source, "photo"), painted: preview(0), coloured: preview(1) };
}

/** The layers that the picture needs, and does not have. */
function missing() {
  const next = wanted();
  /** @type {Layer[]} */
  const needed = settings.photo_colors ? ["photo", "painted", "coloured"] : ["photo", "painted"];
  return needed.filter((layer) => next && next[layer] !== shown[layer]);
}

/** What to fetch now: a new photo appears at once, unpainted, and the colours come before they are asked for. */
function nextLayers() {
  const next = wanted();
  if (!next || isResting(next.painted)) return [];
  if (next.source !== shown.source) return /** @type {Layer[]} */ (["photo"]);
  return missing().length || next.coloured === shown.coloured ? missing() : /** @type {Layer[]} */ (["coloured"]);
}

const refresh = coalesced(async () => {
  const [next, layers] = [wanted(), nextLayers()];
  if (!next || !layers.length) return;
  await retrying(next.painted, async () => {
    const replies = [];
    for (const layer of layers) replies.push(await request(next[layer]));
    // While a slider is dragged, the pictures on the way are shown, unless the user has gone back or away.
    const now = wanted();
    if (now?.source !== next.source || (now.painted !== next.painted && !missing().length)) return;
    if (next.source !== shown.source) shown.painted = "";
    if (layers[0] !== "coloured") shown.coloured = "";
    for (const layer of layers) shown[layer] = "";
    await Promise.all(replies.flatMap(({ blob }, at) => IMAGES[layers[at]].map((id) => showBlob(image(id), blob))));
    for (const layer of layers) shown[layer] = next[layer];
    shown.source = next.source;
    if (layers[0] === "photo") state.fullSize = (replies[0].headers.get("X-Full-Size") ?? "").split("x").map(Number);
  });
});

/** Why the picture is not that of the settings, if it cannot be had. */
export const previewFailure = () => (missing().length ? whyFailed(wanted()?.painted ?? "") : "");

/** Whether the picture of the settings is on its way. */
export function isPreviewing() {
  const source = currentSource();
  if (!source || previewFailure()) return false;
  return missing().length > 0 || state.unsent.has(maskRoute(source, "detail-mask"));
}

/** Whether the photo on show is the chosen one. */
export const showsCurrentPhoto = () => shown.photo === wanted()?.photo;

onChange(() => {
  if (nextLayers().length) refresh();
  const failed = Boolean(previewFailure());
  if (failed || currentSource()?.id !== shown.source) frame.classList.remove("painted");
  else if (shown.painted) frame.classList.add("painted");
  frame.classList.toggle("blank", currentSource()?.id !== shown.source || (failed && !showsCurrentPhoto()));
  frame.style.setProperty("--strength", String(settings.strength));
  frame.style.setProperty("--colours", String(shown.coloured ? settings.photo_colors : 0));
});
