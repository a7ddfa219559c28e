/** The first screen: one sample half painted, and the others as cards. */

import { act } from "./actions.js";
import { address, call, fetchBlob } from "./api.js";
import { button, clamp, coalesced, element, image, make, makeButton, setText, showBlob } from "./dom.js";
import { currentSource, onChange, settings, showSource, state, styleNamed } from "./state.js";

const LARGE = "mountains";
/** The style that each sample is shown in. @type {Record<string, string | undefined>} */
const STYLES = { mountains: "starry-night", dogs: "udnie", stream: "great-wave", room: "scream", dandelions: "seurat" };
const large = button("welcome-sample");
/** Pictures that are still to be fetched. @type {[HTMLImageElement, string][]} */
const waiting = [];

/** @param {string} sample */
const styleFor = (sample) => styleNamed(STYLES[sample] ?? "")?.name ?? state.default_style;

/** @param {string} sample */
const open = (sample) =>
  act(element("welcome"), "welcome-error", async () => {
    const source = await call("POST", "/sources", { sample });
    Object.assign(settings, { model: styleFor(sample), painting: "" });
    showSource(source);
  });

/** @param {string[]} samples */
export function listSamples(samples) {
  waiting.push([image("welcome-photo"), address(`/samples/${LARGE}/photo`)]);
  waiting.push([image("welcome-painted"), address(`/samples/${LARGE}/preview`, { model: styleFor(LARGE) })]);
  for (const sample of samples.filter((each) => each !== LARGE)) {
    const picture = make("img", { alt: "" });
    element("samples").append(makeButton(() => open(sample), { "aria-label": `Sample: ${sample}` }, picture));
    waiting.push([picture, address(`/samples/${sample}/thumbnail`, { model: styleFor(sample), width: 480 })]);
  }
  fetchPictures();
}

/** Gives way as soon as the user brings a photo. */
const fetchPictures = coalesced(async () => {
  while (waiting.length && !currentSource() && !state.opening) {
    const [[picture, url]] = waiting.splice(0, 1);
    await fetchBlob(url).then(
      (blob) => showBlob(picture, blob),
      () => {}, // opening the sample says why
    );
  }
});

large.onclick = () => open(LARGE);
large.addEventListener("pointermove", ({ clientX }) => {
  const { left, width } = large.getBoundingClientRect();
  large.style.setProperty("--wipe", `${100 * clamp((clientX - left) / width, 0, 1)}%`);
});
large.onpointerleave = () => large.style.removeProperty("--wipe");

onChange(() => {
  const source = currentSource();
  element("welcome").hidden = Boolean(source);
  element("workspace").hidden = !source;
  setText("welcome-status", state.opening);
  fetchPictures();
});
