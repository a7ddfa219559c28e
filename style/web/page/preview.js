/**
 * Keeps the photo and its preview up to date. One request runs at a time, and the next asks for the newest settings.
 *
 * Strength and the photo's own colours need no request: the page cross-fades the photo, the painted picture, and that
 * picture in the photo's colours, with the weights that the server uses for a saved one.
 */

import { fetchBlob, request } from "./api.js";
import { coalesced, element, image, setText, showBlob } from "./dom.js";
import { sentence } from "./notices.js";
import { currentSource, onChange, pictureAddress, pictureOptions, setState, settings, state } from "./state.js";

const frame = element("frame");
/** The source on show, and the address of what each layer shows. */
const shown = { source: "", photo: "", painted: "", coloured: "" };
let asked = ""; // the last `painted` that was shown or has failed

function wanted() {
  const source = currentSource();
  if (!source) return null;
  const preview = (/** @type {number} */ photo_colors) =>
    pictureAddress(source, "preview", { ...pictureOptions(), strength: null, photo_colors });
  return { source: source.id, photo: pictureAddress(source, "photo"), painted: preview(0), coloured: preview(1) };
}

const refresh = coalesced(async () => {
  const next = wanted();
  if (next && next.painted !== asked) {
    try {
      await load(next);
      setText("picture-error", "");
    } catch (error) {
      if (next.source !== shown.source) [state.fullSize, shown.source, shown.photo] = [[0, 0], "", ""];
      setText("picture-error", sentence(error));
    }
    asked = next.painted;
  }
  if ((wanted()?.painted ?? asked) !== asked) return;
  setState({ previewing: false });
  if (next?.painted === shown.painted && !shown.coloured) await loadColoured(next.coloured).catch(() => {});
});

/** @param {typeof shown} next */
async function load(next) {
  // A new photo appears at once, unpainted. While scrubbing, that would flicker.
  const showPhoto = next.photo === shown.photo ? null : await fetchPhoto(next);
  const isNew = next.source !== shown.source;
  const early = isNew && showPhoto?.();
  const [painted] = await Promise.all([fetchBlob(next.painted), early]);
  const coloured = settings.photo_colors ? await fetchBlob(next.coloured) : null;
  const layers = [showBlob(image("after"), painted), coloured && showBlob(image("coloured"), coloured)];
  Object.assign(shown, { painted: next.painted, coloured: coloured ? next.coloured : "" });
  await Promise.all([...layers, isNew || showPhoto?.()]);
  crossFade();
}

/**
 * Fetches the photo, and returns the function that shows it.
 * @param {typeof shown} next
 */
async function fetchPhoto(next) {
  const response = await request(next.photo);
  const photo = await response.blob();
  return async () => {
    if (next.source !== shown.source) shown.painted = "";
    await Promise.all([showBlob(image("before"), photo), showBlob(image("unpainted"), photo)]);
    Object.assign(shown, { source: next.source, photo: next.photo });
    setState({ fullSize: (response.headers.get("X-Full-Size") ?? "").split("x").map(Number) });
  };
}

/** @param {string} url */
async function loadColoured(url) {
  await showBlob(image("coloured"), await fetchBlob(url));
  shown.coloured = url;
  crossFade();
}

function crossFade() {
  frame.classList.toggle("painted", Boolean(shown.painted));
  frame.style.setProperty("--strength", String(settings.strength));
  frame.style.setProperty("--colours", String(shown.coloured ? settings.photo_colors : 0));
}

/** The id of the source whose picture is on show. */
export const shownSource = () => shown.source;

onChange(() => {
  const next = wanted();
  if (next && next.painted !== asked) {
    state.previewing = true;
    refresh();
  }
  crossFade();
  frame.setAttribute("aria-busy", String(state.previewing));
});
