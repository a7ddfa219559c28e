/** Fits the picture to its place, handles the wipe and the zoom, and says when the picture is not yet the right one. */

import { fetchBlob } from "./api.js";
import { loadingFailure, masksAreLoaded } from "./brush.js";
import { ARROWS, button, clamp, coalesced, element, image, setText, showBlob } from "./dom.js";
import { maskFailure, masksAreUnsent, USES } from "./masks.js";
import { isPreviewing, previewFailure, showsCurrentPhoto } from "./preview.js";
import { isResting, retrying, retryNow, whyFailed } from "./retry.js";
import {
  currentSource,
  maskRoute,
  onChange,
  paintedAddress,
  pictureAddress,
  pictureOptions,
  setState,
  state,
} from "./state.js";

const viewport = element("viewport");
const frame = element("frame");
const wipe = element("wipe");
const centre = [0.5, 0.5]; // of the view, as shares of the picture
let wipeShare = 0.5;
const NO_DETAIL = { options: "", picture: "", box: "" };
let shownDetail = NO_DETAIL;
let scrolling = 0;

/** In CSS pixels: the whole picture's size, the part of that in view, and where that part begins. */
function geometry() {
  const room = [viewport.clientWidth, viewport.clientHeight];
  const [width, height] = state.fullSize;
  const scale = state.zoomed ? 1 / devicePixelRatio : Math.min(room[0] / width, room[1] / height);
  const whole = state.fullSize.map((side) => side * scale || 0);
  const view = whole.map((side, axis) => Math.floor(Math.min(side + 0.01, room[axis])));
  const start = whole.map((side, axis) =>
    Math.round(clamp(centre[axis] * side - view[axis] / 2, 0, side - view[axis])),
  );
  return { whole, view, start: start.map((value) => Math.max(0, value)) };
}

/**
 * @param {HTMLElement} target
 * @param {number[]} rectangle left, top, width and height
 */
function place(target, rectangle) {
  const [left, top, width, height] = rectangle.map((value) => `${value}px`);
  Object.assign(target.style, { left, top, width, height });
}

function layOut() {
  const { whole, view, start } = geometry();
  place(frame, [0, 0, ...view]);
  for (const sheet of frame.querySelectorAll("div.sheet")) {
    place(/** @type {HTMLElement} */ (sheet), [-start[0], -start[1], ...whole]);
  }
  frame.style.setProperty("--wipe", `${100 * wipeShare}%`);
  wipe.setAttribute("aria-valuenow", String(Math.round(100 * wipeShare)));
}

/** What the full-size part in view depends on: the options, those with the files too, and where it lies. */
function wantedDetail() {
  const source = currentSource();
  if (!source || !state.zoomed || !showsCurrentPhoto()) return NO_DETAIL;
  const { view, start } = geometry();
  const corners = [...start, start[0] + view[0], start[1] + view[1]];
  const masks = USES.map((use) => maskRoute(source, use)).map(
    (route) => state.unsent.has(route) || state.maskVersions[route],
  );
  return {
    options: pictureAddress(source, "detail", pictureOptions()),
    picture: `${paintedAddress(source, "detail")} ${masks}`,
    box: corners.map((value) => Math.round(value * devicePixelRatio)).join(),
  };
}

function needsDetail() {
  const { picture, box } = wantedDetail();
  const blocked = isPreviewing() || previewFailure() || masksAreUnsent() || isResting(picture);
  return Boolean(picture) && !blocked && (picture !== shownDetail.picture || box !== shownDetail.box);
}

/** Lays the part in view, painted at full size, over the enlarged preview. */
const sharpen = coalesced(async () => {
  const [source, next, { view, start }] = [currentSource(), wantedDetail(), geometry()];
  if (!source || !needsDetail()) return;
  const urls = [{}, { strength: 0 }].map((more) => paintedAddress(source, "detail", { ...more, box: next.box }));
  await retrying(next.picture, async () => {
    const [after, before] = await Promise.all(urls.map(fetchBlob));
    if (next.picture !== wantedDetail().picture) return;
    for (const id of ["after-detail", "before-detail"]) place(image(id), [...start, ...view]);
    await Promise.all([showBlob(image("after-detail"), after), showBlob(image("before-detail"), before)]);
    shownDetail = next;
  });
});

function showStatus() {
  const { picture } = wantedDetail();
  const unsharp = Boolean(picture) && picture !== shownDetail.picture;
  const failure = previewFailure() || loadingFailure() || maskFailure() || (unsharp ? whyFailed(picture) : "");
  const painting = isPreviewing() || (Boolean(currentSource()) && !masksAreLoaded());
  const busy = failure ? "" : painting ? "Painting…" : unsharp ? "Painting at full size…" : "";
  setText("busy", state.opening || busy);
  setText("picture-error", failure);
  element("picture-failure").hidden = !failure;
  frame.setAttribute("aria-busy", String(Boolean(busy)));
  frame.classList.toggle("unsharp", unsharp);
}

/**
 * Moves the view by CSS pixels.
 * @param {number[]} by
 */
function pan(by) {
  const { whole, view } = geometry();
  for (const axis of [0, 1]) {
    const margin = view[axis] / 2 / whole[axis];
    centre[axis] = clamp(centre[axis] + by[axis] / whole[axis], margin, 1 - margin);
  }
  layOut();
}

/** @param {number} share */
function moveWipe(share) {
  wipeShare = clamp(share, 0, 1);
  layOut();
}

wipe.addEventListener("pointerdown", (event) => {
  event.stopPropagation();
  wipe.setPointerCapture(event.pointerId);
});
wipe.addEventListener("pointermove", (event) => {
  const { left, width } = frame.getBoundingClientRect();
  if (wipe.hasPointerCapture(event.pointerId)) moveWipe((event.clientX - left) / width);
});
wipe.addEventListener("keydown", (event) => {
  const arrow = ARROWS[event.key];
  const step = arrow ? 0.05 * (arrow[0] - arrow[1]) : { Home: -1, End: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  event.stopPropagation();
  moveWipe(wipeShare + step);
});

/** Where the pointer was, while it drags the view. With the brush in hand, that takes Shift. @type {number[] | null} */
let pointer = null;
frame.addEventListener("pointerdown", (event) => {
  pointer = state.brushing && !event.shiftKey && !event.button ? null : [event.clientX, event.clientY];
  frame.setPointerCapture(event.pointerId);
});
frame.addEventListener("pointermove", (event) => {
  if (!state.zoomed || !pointer || !frame.hasPointerCapture(event.pointerId)) return;
  pan([pointer[0] - event.clientX, pointer[1] - event.clientY]);
  pointer = [event.clientX, event.clientY];
});
frame.addEventListener("pointerup", sharpen);
frame.addEventListener("wheel", (event) => {
  if (!state.zoomed || event.ctrlKey) return;
  event.preventDefault();
  pan([event.deltaX, event.deltaY]);
  clearTimeout(scrolling);
  scrolling = setTimeout(sharpen, 150);
});
frame.addEventListener("keydown", (event) => {
  const arrow = ARROWS[event.key];
  if (!state.zoomed || !arrow || (state.brushing && !event.shiftKey)) return;
  event.preventDefault();
  pan(arrow.map((step) => 80 * step));
  sharpen();
});
frame.addEventListener("dblclick", (event) => {
  if (state.brushing) return;
  const { left, top, width, height } = frame.getBoundingClientRect();
  if (!state.zoomed) centre.splice(0, 2, (event.clientX - left) / width, (event.clientY - top) / height);
  setState({ zoomed: !state.zoomed });
});
button("compare").onclick = () => setState({ comparing: !state.comparing });
button("zoom").onclick = button("brush-zoom").onclick = () => setState({ zoomed: !state.zoomed });
button("picture-retry").onclick = retryNow;

function render() {
  button("compare").setAttribute("aria-pressed", String(state.comparing));
  for (const id of ["zoom", "brush-zoom"]) button(id).setAttribute("aria-pressed", String(state.zoomed));
  wipe.hidden = element("before-layer").hidden = !state.comparing;
  frame.classList.toggle("zoomed", state.zoomed);
  // When only a mask has changed, the sharp part stays until its successor comes.
  const { options } = wantedDetail();
  image("after-detail").hidden = image("before-detail").hidden = !options || options !== shownDetail.options;
  layOut();
  showStatus();
  if (needsDetail()) sharpen();
}

onChange(render);
new ResizeObserver(render).observe(viewport);
