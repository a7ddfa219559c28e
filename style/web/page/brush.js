/** The brush that protects parts of the photo. The page lays them over the preview itself, so that they follow at once. */

import { address, fetchBlob, request } from "./api.js";
import { ARROWS, button, clamp, coalesced, element, fillTrack, find, image, input, make } from "./dom.js";
import { attempt, toast } from "./notices.js";
import { shownSource } from "./preview.js";
import { currentSource, onChange, setState, state } from "./state.js";

const [frame, ring, size, photo] = [element("frame"), element("brush-ring"), input("brush-size"), image("before")];
const overlay = find("protected", HTMLCanvasElement);
const mask = make("canvas"); // opaque where the photo is protected
const FLOW = 0.22; // of one dab: a second pass protects more
const UNDO_STEPS = 12;
/** @type {{pixels: ImageData, masked: boolean}[]} */
let earlier = [];
let position = [0.5, 0.5]; // as shares of the picture
let erasing = false;
/** @type {import("./state.js").Source | undefined} */
let owner;
/** Masks that the server has not got yet. @type {Map<string, Promise<Blob | null>>} */
const unsent = new Map();

/** @param {HTMLCanvasElement} canvas */
const pen = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const radius = () => (size.valueAsNumber / 200) * Math.max(mask.width, mask.height);

function draw() {
  overlay.hidden = !owner?.masked;
  if (overlay.hidden) return;
  pen(overlay).globalCompositeOperation = "copy";
  pen(overlay).drawImage(mask, 0, 0);
  pen(overlay).globalCompositeOperation = "source-in";
  pen(overlay).drawImage(photo, 0, 0, overlay.width, overlay.height);
}

/** Keeps the mask as it is now, for Undo. */
function remember() {
  const pixels = pen(mask).getImageData(0, 0, mask.width, mask.height);
  earlier = [...earlier, { pixels, masked: Boolean(owner?.masked) }].slice(-UNDO_STEPS);
}

/**
 * Brushes from the present position to `to`.
 * @param {number[]} to
 */
function stroke(to) {
  if (!owner) return;
  const [across, down] = [(to[0] - position[0]) * mask.width, (to[1] - position[1]) * mask.height];
  const dabs = Math.ceil((Math.hypot(across, down) / radius()) * 5);
  pen(mask).globalCompositeOperation = erasing ? "destination-out" : "source-over";
  for (let dab = dabs ? 1 : 0; dab <= dabs; dab++) {
    const share = dabs ? dab / dabs : 0;
    const [x, y] = [position[0] * mask.width + across * share, position[1] * mask.height + down * share];
    const soft = pen(mask).createRadialGradient(x, y, 0.35 * radius(), x, y, radius());
    soft.addColorStop(0, `rgba(0, 0, 0, ${dabs ? FLOW : 3 * FLOW})`);
    soft.addColorStop(1, "rgba(0, 0, 0, 0)");
    pen(mask).fillStyle = soft;
    pen(mask).fillRect(x - radius(), y - radius(), 2 * radius(), 2 * radius());
  }
  owner.masked = true;
  draw();
}

/** @param {number[]} to */
function moveRing(to) {
  position = to;
  const width = `${(200 * radius()) / mask.width}%`;
  Object.assign(ring.style, { left: `${100 * to[0]}%`, top: `${100 * to[1]}%`, width });
}

/** The mask as the library takes it: black on white. */
function exported() {
  const flat = make("canvas", { width: String(mask.width), height: String(mask.height) });
  pen(flat).fillStyle = "#fff";
  pen(flat).fillRect(0, 0, flat.width, flat.height);
  pen(flat).drawImage(mask, 0, 0);
  return /** @type {Promise<Blob | null>} */ (new Promise((resolve) => flat.toBlob(resolve)));
}

/** Resolves once the server has every mask. */
export const sendMasks = coalesced(async () => {
  for (const [id, png] of unsent) {
    await request(address(`/sources/${id}/mask`), { method: "PUT", body: await png });
    if (unsent.get(id) === png) unsent.delete(id);
    setState({ maskVersion: state.maskVersion + 1 });
  }
});

function commit() {
  if (!owner) return;
  unsent.set(owner.id, owner.masked ? exported() : Promise.resolve(null));
  attempt("picture-error", sendMasks);
  draw();
  render();
}

/**
 * Loads the mask of the photo that has come into view.
 * @param {import("./state.js").Source} source
 */
async function adopt(source) {
  [owner, earlier] = [source, []];
  for (const canvas of [mask, overlay]) [canvas.width, canvas.height] = [photo.naturalWidth, photo.naturalHeight];
  if (!source.masked) return;
  await sendMasks();
  const stored = await createImageBitmap(await fetchBlob(address(`/sources/${source.id}/mask`)));
  if (owner !== source) return;
  pen(mask).drawImage(stored, 0, 0, mask.width, mask.height);
  const pixels = pen(mask).getImageData(0, 0, mask.width, mask.height);
  for (let at = 0; at < pixels.data.length; at += 4) {
    pixels.data[at + 3] = 255 - pixels.data[at];
    pixels.data[at] = pixels.data[at + 1] = pixels.data[at + 2] = 0;
  }
  pen(mask).putImageData(pixels, 0, 0);
  draw();
}

/** @param {PointerEvent} event */
function pointed(event) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  return [(event.clientX - left) / width, (event.clientY - top) / height];
}

frame.addEventListener("pointerdown", (event) => {
  if (!state.protecting) return;
  moveRing(pointed(event));
  remember();
  stroke(position);
});
frame.addEventListener("pointermove", (event) => {
  if (!state.protecting) return;
  const to = pointed(event);
  if (frame.hasPointerCapture(event.pointerId)) {
    // Dabs are spaced by distance, so that a slow hand protects no more than a quick one.
    if (Math.hypot((to[0] - position[0]) * mask.width, (to[1] - position[1]) * mask.height) < radius() / 6) return;
    stroke(to);
  }
  moveRing(to);
});
frame.addEventListener("lostpointercapture", () => state.protecting && commit());
frame.addEventListener("keydown", (event) => {
  const arrow = ARROWS[event.key];
  if (state.protecting && event.key === "Escape") button("protect-done").click();
  if (!state.protecting || !(arrow || event.key === " ")) return;
  event.preventDefault();
  if (arrow) return moveRing(position.map((share, axis) => clamp(share + 0.02 * arrow[axis], 0, 1)));
  remember();
  stroke(position);
  commit();
});

button("protect").onclick = () => {
  setState({ protecting: true, zoomed: false, comparing: false });
  frame.focus();
  if (!owner?.masked) toast("Brush over a face, or anything that should stay as in the photo.");
};
button("protect-done").onclick = () => {
  setState({ protecting: false });
  button("protect").focus();
};
button("erase").onclick = () => {
  erasing = !erasing;
  button("erase").setAttribute("aria-pressed", String(erasing));
};
button("mask-clear").onclick = () => {
  if (!owner?.masked) return;
  remember();
  pen(mask).clearRect(0, 0, mask.width, mask.height);
  owner.masked = false;
  commit();
};
button("mask-undo").onclick = () => {
  const last = earlier.pop();
  if (!owner || !last) return;
  pen(mask).putImageData(last.pixels, 0, 0);
  owner.masked = last.masked;
  commit();
};

function render() {
  const source = currentSource();
  if (source && source.id === shownSource() && source !== owner) attempt("picture-error", () => adopt(source));
  if (source !== owner) overlay.hidden = true;
  else if (overlay.hidden) draw();
  button("protect").hidden = source?.kind !== "photo";
  element("tools").hidden = state.protecting;
  ring.hidden = element("brush-tools").hidden = !state.protecting;
  frame.classList.toggle("protecting", state.protecting);
  button("mask-undo").ariaDisabled = String(!earlier.length);
  fillTrack(size);
  moveRing(position);
}

size.oninput = render;
onChange(render);
