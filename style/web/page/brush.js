/**
 * The brush, which keeps parts of the photo or gives them finer strokes. The page lays what is kept over the preview
 * itself, so that it follows at once. Finer strokes need the network, so a tint shows where they go.
 */

import { ARROWS, button, clamp, coalesced, element, fillTrack, find, image, input, pen } from "./dom.js";
import { loadMask, storeMask } from "./masks.js";
import { toast } from "./notices.js";
import { showsCurrentPhoto } from "./preview.js";
import { isResting, retrying, whyFailed } from "./retry.js";
import { currentSource, onChange, setState, state } from "./state.js";

/**
 * @typedef {import("./masks.js").Use} Use
 * @typedef {{canvas: HTMLCanvasElement, used: boolean}} Mask opaque where it was brushed
 */

const [frame, ring, size, photo] = [element("frame"), element("brush-ring"), input("brush-size"), image("before")];
const [kept, tint] = [find("protected", HTMLCanvasElement), find("finer", HTMLCanvasElement)];
const FLOW = 0.22; // of one dab: a second pass does more
const UNDO_STEPS = 12;
const LEAST_RADIUS = 2;
const KEY_STEP = 0.02; // of the view
const HINTS = {
  mask: "Brush over anything that should stay as in the photo.",
  "detail-mask": "Brush over what needs finer strokes, such as eyes or a sign.",
};
/** The photo whose masks are loaded. @type {{source: import("./state.js").Source, masks: Record<Use, Mask>} | null} */
let loaded = null;
/** @type {{use: Use, pixels: ImageData, used: boolean}[]} */
let earlier = [];
/** @type {Use} */
let use = "mask";
let position = [0.5, 0.5]; // as shares of the picture
let erasing = false;
let stroking = false;

/** Whether the masks are those of the photo on show. Until they are, the brush does nothing. */
export const masksAreLoaded = () => loaded?.source.id === currentSource()?.id && showsCurrentPhoto();
const activeMask = () => (state.brushing && masksAreLoaded() ? loaded?.masks[use] : undefined);
const loadingKey = () => `masks of ${currentSource()?.id}`;
export const loadingFailure = () => (masksAreLoaded() ? "" : whyFailed(loadingKey()));
const sheet = () => /** @type {Element} */ (kept.parentElement).getBoundingClientRect();

/** In the mask's pixels. On the screen it is the same at any zoom. */
function radius() {
  const onScreen = (size.valueAsNumber / 200) * Math.max(frame.clientWidth, frame.clientHeight);
  return Math.max(LEAST_RADIUS, (onScreen * kept.width) / sheet().width || 0);
}

function draw() {
  if (!loaded) return;
  for (const [overlay, mask] of /** @type {const} */ ([
    [kept, loaded.masks.mask],
    [tint, loaded.masks["detail-mask"]],
  ])) {
    if (!mask.used) continue;
    pen(overlay).globalCompositeOperation = "copy";
    pen(overlay).drawImage(mask.canvas, 0, 0);
    pen(overlay).globalCompositeOperation = "source-in";
    pen(overlay).fillStyle = "#fff";
    if (overlay === kept) pen(overlay).drawImage(photo, 0, 0, overlay.width, overlay.height);
    else pen(overlay).fillRect(0, 0, overlay.width, overlay.height);
  }
  render();
}

/** @param {Mask} mask to keep as it is now, for Undo */
function remember({ canvas, used }) {
  const pixels = pen(canvas).getImageData(0, 0, canvas.width, canvas.height);
  earlier = [...earlier, { use, pixels, used }].slice(-UNDO_STEPS);
}

/**
 * Brushes from the present position to `to`.
 * @param {Mask} mask
 * @param {number[]} to
 */
function stroke(mask, to) {
  const [{ width, height }, context, reach] = [mask.canvas, pen(mask.canvas), radius()];
  const [across, down] = [(to[0] - position[0]) * width, (to[1] - position[1]) * height];
  const dabs = Math.ceil((Math.hypot(across, down) / reach) * 5);
  context.globalCompositeOperation = erasing ? "destination-out" : "source-over";
  for (let dab = dabs ? 1 : 0; dab <= dabs; dab++) {
    const share = dabs ? dab / dabs : 0;
    const [x, y] = [position[0] * width + across * share, position[1] * height + down * share];
    const soft = context.createRadialGradient(x, y, 0.35 * reach, x, y, reach);
    soft.addColorStop(0, `rgba(0, 0, 0, ${dabs ? FLOW : 3 * FLOW})`);
    soft.addColorStop(1, "rgba(0, 0, 0, 0)");
    context.fillStyle = soft;
    context.fillRect(x - reach, y - reach, 2 * reach, 2 * reach);
  }
  mask.used ||= !erasing;
  draw();
}

/** @param {Use} changed */
function commit(changed = use) {
  stroking = false;
  frame.classList.remove("stroking");
  if (!loaded) return;
  const { canvas, used } = loaded.masks[changed];
  storeMask(loaded.source, changed, used ? canvas : null);
  draw();
}

/** @param {number[]} to */
function moveRing(to) {
  position = to;
  const width = `${(200 * radius()) / kept.width}%`;
  Object.assign(ring.style, { left: `${100 * to[0]}%`, top: `${100 * to[1]}%`, width });
}

/** @param {{clientX: number, clientY: number}} point on the screen */
function pointed({ clientX, clientY }) {
  const { left, top, width, height } = sheet();
  return [(clientX - left) / width, (clientY - top) / height];
}

/**
 * Moves the ring by shares of the view, and keeps it in view.
 * @param {number[]} by
 */
function nudgeRing([across, down]) {
  const [view, whole] = [frame.getBoundingClientRect(), sheet()];
  const clientX = clamp(whole.left + position[0] * whole.width + across * view.width, view.left, view.right);
  const clientY = clamp(whole.top + position[1] * whole.height + down * view.height, view.top, view.bottom);
  moveRing(pointed({ clientX, clientY }));
}

const load = coalesced(async () => {
  const source = currentSource();
  if (!source || !showsCurrentPhoto() || masksAreLoaded()) return;
  const size = [photo.naturalWidth, photo.naturalHeight];
  await retrying(loadingKey(), async () => {
    const masks = {
      mask: await loadMask(source, "mask", size),
      "detail-mask": await loadMask(source, "detail-mask", size),
    };
    if (source.id !== currentSource()?.id || !showsCurrentPhoto()) return;
    if (stroking) commit();
    [loaded, earlier] = [{ source, masks }, []];
    for (const overlay of [kept, tint]) [overlay.width, overlay.height] = size;
    draw();
  });
});

frame.addEventListener("pointerdown", (event) => {
  const mask = activeMask();
  if (!mask || event.button || event.shiftKey) return;
  stroking = true;
  frame.classList.add("stroking");
  moveRing(pointed(event));
  remember(mask);
  stroke(mask, position);
});
frame.addEventListener("pointermove", (event) => {
  const [mask, to] = [activeMask(), pointed(event)];
  if (!mask) return;
  if (stroking) {
    // Dabs are spaced by distance, so that a slow hand does no more than a quick one.
    if (Math.hypot((to[0] - position[0]) * kept.width, (to[1] - position[1]) * kept.height) < radius() / 6) return;
    stroke(mask, to);
  }
  moveRing(to);
});
for (const type of ["pointerup", "lostpointercapture"]) frame.addEventListener(type, () => stroking && commit());
frame.addEventListener("keydown", (event) => {
  const [mask, arrow] = [activeMask(), ARROWS[event.key]];
  if (!mask || event.shiftKey || !(arrow || event.key === " ")) return;
  event.preventDefault();
  nudgeRing((arrow ?? [0, 0]).map((step) => KEY_STEP * step));
  if (arrow) return;
  remember(mask);
  stroke(mask, position);
  commit();
});

/** @param {Use} chosen */
function takeUp(chosen) {
  [use, erasing] = [chosen, false];
  setState({ brushing: true, comparing: false });
  if (!loaded?.masks[use].used) toast(HINTS[use] + (state.zoomed ? " Scroll to move the picture." : ""));
}

button("brush").onclick = () => {
  takeUp(use);
  frame.focus();
};
button("use-mask").onclick = () => takeUp("mask");
button("use-detail-mask").onclick = () => takeUp("detail-mask");
button("brush-done").onclick = () => {
  setState({ brushing: false });
  button("brush").focus();
};
button("erase").onclick = () => {
  erasing = !erasing;
  render();
};
button("mask-clear").onclick = () => {
  const mask = activeMask();
  if (!mask?.used) return;
  remember(mask);
  pen(mask.canvas).clearRect(0, 0, mask.canvas.width, mask.canvas.height);
  mask.used = false;
  commit();
};
button("mask-undo").onclick = () => {
  const last = activeMask() && earlier.pop();
  if (!loaded || !last) return;
  pen(loaded.masks[last.use].canvas).putImageData(last.pixels, 0, 0);
  loaded.masks[last.use].used = last.used;
  commit(last.use);
};

function render() {
  const masks = masksAreLoaded() ? loaded?.masks : undefined;
  if (!masks && showsCurrentPhoto() && !isResting(loadingKey())) load();
  kept.hidden = !masks?.mask.used;
  tint.hidden = !(state.brushing && use === "detail-mask" && masks?.[use].used);
  ring.hidden = !activeMask();
  button("brush").hidden = currentSource()?.kind !== "photo";
  element("tools").hidden = element("open-photos").inert = state.brushing;
  element("brush-tools").hidden = !state.brushing;
  frame.classList.toggle("brushing", Boolean(activeMask()));
  for (const each of Object.keys(HINTS)) button(`use-${each}`).setAttribute("aria-pressed", String(each === use));
  button("erase").setAttribute("aria-pressed", String(erasing));
  button("mask-undo").ariaDisabled = String(!earlier.length);
  fillTrack(size);
  if (state.brushing) moveRing(position);
}

size.oninput = render;
onChange(render);
