/** Keeps the photo and its preview up to date. One request runs at a time, and the next asks for the newest settings. */

import { fetchBlob, request } from "./api.js";
import { coalesced, element, image, setText, showBlob } from "./dom.js";
import { sentence } from "./notices.js";
import { currentSource, onChange, pictureAddress, pictureOptions, setState, state } from "./state.js";

const shown = { source: "", photo: "", preview: "" };

function wanted() {
  const source = currentSource();
  if (!source) return null;
  const [photo, preview] = [pictureAddress(source, "photo"), pictureAddress(source, "preview", pictureOptions())];
  return { source: source.id, photo, preview };
}

const refresh = coalesced(async () => {
  const next = wanted();
  if (next && next.preview !== shown.preview) {
    try {
      await load(next);
      setText("picture-error", "");
    } catch (error) {
      setText("picture-error", sentence(error));
    }
    shown.preview = next.preview;
  }
  if ((wanted()?.preview ?? shown.preview) === shown.preview) setState({ previewing: false });
});

/** @param {typeof shown} next */
async function load(next) {
  const painted = () => fetchBlob(next.preview);
  if (next.photo === shown.photo) return showBlob(image("after"), await painted());
  const response = await request(next.photo);
  const photo = await response.blob();
  const fullSize = (response.headers.get("X-Full-Size") ?? "").split("x").map(Number);
  const showPhoto = async (/** @type {Blob} */ after) => {
    await Promise.all([showBlob(image("before"), photo), showBlob(image("after"), after)]);
    Object.assign(shown, { source: next.source, photo: next.photo });
    setState({ fullSize });
  };
  // A new photo appears at once, unpainted. While scrubbing, that would flicker.
  if (next.source === shown.source) return showPhoto(await painted());
  const [after] = await Promise.all([painted(), showPhoto(photo)]);
  await showBlob(image("after"), after);
}

/** The id of the source whose picture is on show. */
export const shownSource = () => shown.source;

onChange(() => {
  const next = wanted();
  if (next && next.preview !== shown.preview) {
    state.previewing = true;
    refresh();
  }
  element("frame").setAttribute("aria-busy", String(state.previewing));
});
