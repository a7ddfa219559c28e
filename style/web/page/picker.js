/** Chooses a folder or a clip on this computer by browsing. */

import { act } from "./actions.js";
import { address, fetchJson } from "./api.js";
import { button, counted, element, find, icon, make, makeButton, setText } from "./dom.js";
import { attempt } from "./notices.js";

/** @typedef {{name: string, path: string}} Link */

const dialog = find("picker", HTMLDialogElement);
/** @type {string | undefined} */
let folder;
let withClips = false;
let listings = 0;
/** @type {(path: string) => Promise<void> | void} */
let accept = () => {};

/**
 * Opens the dialog. It closes once `chosen` has taken a path without an error.
 * @param {string} title
 * @param {{clips?: boolean, start?: string}} how
 * @param {typeof accept} chosen
 */
export function pick(title, { clips = false, start = folder }, chosen) {
  [withClips, accept] = [clips, chosen];
  setText("picker-title", title);
  dialog.showModal();
  attempt("picker-error", () => list(start).catch(() => list()));
}

/** @param {string} path */
function choose(path) {
  return act(button("picker-choose"), "picker-error", async () => {
    await accept(path);
    dialog.close();
    // The button that opened the dialog may have gone with the first screen.
    if (!document.querySelector("dialog[open]")) element("frame").focus();
  });
}

/** @param {Link[]} photos */
function examples(photos) {
  const pictures = photos.map(({ name, path }) =>
    make("img", { src: address("/folders/example", { path }), alt: name }),
  );
  for (const picture of pictures) picture.onerror = () => picture.remove();
  return make("div", { class: "examples" }, ...pictures);
}

/** @param {string} [path] */
async function list(path) {
  const listing = ++listings;
  /** @type {{path: string, trail: Link[], places: Link[], folders: Link[], clips: Link[], photos: number,
   *   examples: Link[]}} */
  const found = await fetchJson(address("/folders", { path }));
  if (listing !== listings) return;
  folder = found.path;
  const go = (/** @type {Link} */ link) => () => attempt("picker-error", () => list(link.path));
  const name = (/** @type {Link} */ link) => make("span", {}, link.name);
  element("places").replaceChildren(...found.places.map((link) => makeButton(go(link), {}, link.name)));
  element("trail").replaceChildren(...found.trail.map((link) => makeButton(go(link), { class: "link" }, name(link))));
  const clips = withClips ? found.clips : [];
  const entries = [
    ...found.folders.map((link) => makeButton(go(link), { class: "quiet" }, icon("folder"), name(link))),
    ...clips.map((link) => makeButton(() => choose(link.path), { class: "quiet" }, icon("clip"), name(link))),
  ];
  if (found.examples.length) element("entries").replaceChildren(...entries, examples(found.examples));
  else if (entries.length) element("entries").replaceChildren(...entries);
  else element("entries").replaceChildren(make("p", { class: "hint" }, "No photos or folders in here"));
  element("entries").scrollTop = 0;
  element("entries").focus();
  setText("picker-count", found.photos ? `${counted(found.photos, "photo")} here` : "");
}

button("picker-choose").onclick = () => folder && choose(folder);
