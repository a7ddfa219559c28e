/** Fits the picture to its place, and handles the wipe and the zoom. */

import { fetchBlob } from "./api.js";
import { ARROWS, button, clamp, coalesced, element, image, setText, showBlob } from "./dom.js";
import { attempt } from "./notices.js";
import { currentSource, onChange, pictureAddress, pictureOptions, setState, state } from "./state.js";

const viewport = element("viewport");
const frame = element("frame");
const wipe = element("wipe");
const centre = [0.5, 0.5]; // of the view, as shares of the picture
let wipeShare = 0.5;
let sharpening = false;
let shownDetail = { picture: "", box: "" };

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

/** What the full-size parts depend on, apart from where they lie. */
function detailKey() {
  const source = currentSource();
  return source && state.zoomed ? `${pictureAddress(source, "detail", pictureOptions())} ${state.maskVersion}` : "";
}

/** Lays the part in view, painted at full size, over the enlarged preview. */
const sharpen = coalesced(async () => {
  const [source, picture] = [currentSource(), detailKey()];
  if (!source || !picture || state.previewing) return;
  const { view, start } = geometry();
  const corners = [...start, start[0] + view[0], start[1] + view[1]];
  const box = corners.map((value) => Math.round(value * devicePixelRatio)).join();
  if (picture === shownDetail.picture && box === shownDetail.box) return;
  sharpening = picture !== shownDetail.picture;
  showBusy();
  await attempt("picture-error", async () => {
    const options = pictureOptions();
    const after = await fetchBlob(pictureAddress(source, "detail", { ...options, box }));
    const before = await fetchBlob(pictureAddress(source, "detail", { ...options, strength: 0, box }));
    if (picture !== detailKey()) return;
    for (const [id, blob] of Object.entries({ "after-detail": after, "before-detail": before })) {
      await showBlob(image(id), blob);
      place(image(id), [...start, ...view]);
      image(id).hidden = picture !== detailKey();
    }
  });
  shownDetail = picture === detailKey() ? { picture, box } : { picture: "", box: "" };
  sharpening = false;
  showBusy();
});

function showBusy() {
  const painting = state.previewing ? "Painting…" : sharpening && state.zoomed ? "Painting at full size…" : "";
  setText("busy", state.opening || painting);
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

let pointer = [0, 0];
frame.addEventListener("pointerdown", (event) => {
  pointer = [event.clientX, event.clientY];
  frame.setPointerCapture(event.pointerId);
});
frame.addEventListener("pointermove", (event) => {
  if (!state.zoomed || !frame.hasPointerCapture(event.pointerId)) return;
  pan([pointer[0] - event.clientX, pointer[1] - event.clientY]);
  pointer = [event.clientX, event.clientY];
});
frame.addEventListener("pointerup", sharpen);
frame.addEventListener("keydown", (event) => {
  const arrow = ARROWS[event.key];
  if (!state.zoomed || !arrow) return;
  event.preventDefault();
  pan(arrow.map((step) => 80 * step));
  sharpen();
});
frame.addEventListener("dblclick", (event) => {
  if (state.protecting) return;
  const { left, top, width, height } = frame.getBoundingClientRect();
  if (!state.zoomed) centre.splice(0, 2, (event.clientX - left) / width, (event.clientY - top) / height);
  setState({ zoomed: !state.zoomed });
});
button("compare").onclick = () => setState({ comparing: !state.comparing });
button("zoom").onclick = () => setState({ zoomed: !state.zoomed });

function render() {
  button("compare").setAttribute("aria-pressed", String(state.comparing));
  button("zoom").setAttribute("aria-pressed", String(state.zoomed));
  wipe.hidden = element("before-layer").hidden = !state.comparing;
  frame.classList.toggle("zoomed", state.zoomed);
  if (detailKey() !== shownDetail.picture) {
    image("after-detail").hidden = image("before-detail").hidden = true;
    shownDetail = { picture: "", box: "" };
  }
  layOut();
  showBusy();
  sharpen();
}

onChange(render);
new ResizeObserver(render).observe(viewport);
