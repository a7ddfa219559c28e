/** Chooses a folder or a clip on this computer by browsing. */

import { address, request } from "./api.js";
import { button, element, find, icon, make, makeButton, setText } from "./dom.js";
import { attempt } from "./notices.js";

/** @typedef {{name: string, path: string}} Link */

const dialog = find("picker", HTMLDialogElement);
/** @type {string | undefined} */
let folder;
let withClips = false;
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
  return attempt("picker-error", async () => {
    await accept(path);
    dialog.close();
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
  /** @type {{path: string, trail: Link[], places: Link[], folders: Link[], clips: Link[], photos: number,
   *   examples: Link[]}} */
  const found = await (await request(address("/folders", { path }))).json();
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
  setText("picker-count", found.photos ? `${found.photos} photo${found.photos > 1 ? "s" : ""} here` : "");
}

button("picker-choose").onclick = () => folder && choose(folder);
