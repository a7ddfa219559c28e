/** The styles, each as a thumbnail of the current photo. Those in view are painted first, and none during a preview. */

import { address, fetchBlob } from "./api.js";
import { coalesced, element, make, showBlob } from "./dom.js";
import { sentence } from "./notices.js";
import {
  currentPainting,
  currentSource,
  currentStyle,
  onChange,
  paintingOptions,
  pictureAddress,
  setSettings,
  settings,
  state,
  stem,
  styleLabel,
} from "./state.js";

/**
 * @typedef {{model: string, painting: string}} Choice
 * @typedef {{label: HTMLElement, radio: HTMLInputElement, picture: HTMLImageElement, choice: Choice,
 *   changed: number, wanted: string, asked: string}} Tile
 */

const list = element("tiles");
const CACHED = 300;
/** @type {Map<string, Blob>} */
const cache = new Map();
/** @type {Tile[]} */
let tiles = [];
let listed = "";
let shownSource = "";

/**
 * @param {string} title
 * @param {Choice} choice
 * @param {number} changed when the style's file was written
 * @returns {Tile}
 */
function makeTile(title, choice, changed) {
  const radio = make("input", { type: "radio", name: "style" });
  const picture = make("img", { alt: "" });
  const parts = [radio, make("span", { class: "image" }, picture), make("span", { class: "title" }, title)];
  radio.onchange = () => setSettings(choice.painting ? { painting: choice.painting } : choice);
  const label = make("label", { class: "tile", title }, ...parts);
  return { label, radio, picture, choice, changed, wanted: "", asked: "" };
}

function rebuild() {
  const paintings = state.sources.filter((source) => source.kind === "painting");
  const key = JSON.stringify([paintings, state.styles]);
  if (key === listed) return;
  listed = key;
  const ownFirst = [...state.styles].sort((a, b) => Number(a.kind === "bundled") - Number(b.kind === "bundled"));
  tiles = [
    ...paintings.map((source) => makeTile(stem(source.name), { model: "", painting: source.id }, 0)),
    ...ownFirst.map((style) => makeTile(styleLabel(style), { model: style.name, painting: "" }, style.changed)),
  ];
  list.replaceChildren(...tiles.map((tile) => tile.label));
  shownSource = "";
}

/** @param {Tile} tile */
function inView(tile) {
  const [own, all] = [tile.label.getBoundingClientRect(), list.getBoundingClientRect()];
  return own.bottom > all.top && own.top < all.bottom && own.right > all.left && own.left < all.right;
}

async function paintTiles() {
  while (!state.previewing && !state.opening) {
    const waiting = tiles.filter((tile) => tile.asked !== tile.wanted);
    const tile = waiting.find(inView) ?? waiting[0];
    if (!tile) return;
    const url = tile.wanted;
    tile.asked = url;
    try {
      const blob = cache.get(url) ?? (await fetchBlob(url));
      cache.set(url, blob);
      if (cache.size > CACHED) cache.delete([...cache.keys()][0]);
      if (url !== tile.wanted) continue;
      showBlob(tile.picture, blob);
      tile.label.classList.remove("waiting");
    } catch (error) {
      tile.label.title = sentence(error); // choosing the style says it in full
      tile.label.classList.replace("waiting", "failed");
    }
  }
}

const workers = [coalesced(paintTiles), coalesced(paintTiles)];

onChange(() => {
  const source = currentSource();
  rebuild();
  for (const tile of tiles) {
    const { model, painting } = tile.choice;
    const chosen = currentPainting() ? painting === settings.painting : model === currentStyle()?.name;
    if (chosen && !tile.radio.checked) {
      tile.radio.checked = true;
      requestAnimationFrame(() => inView(tile) || tile.label.scrollIntoView({ block: "nearest", inline: "nearest" }));
    }
    // The fragment is not sent. It keeps a replaced style's thumbnail out of the cache.
    const options = painting ? paintingOptions(painting) : { model };
    const wanted = source ? `${pictureAddress(source, "thumbnail", options)}#${tile.changed}` : "";
    if (wanted !== tile.wanted) {
      Object.assign(tile, { wanted, asked: "" });
      tile.label.className = "tile waiting";
    }
    if (source && source.id !== shownSource) {
      URL.revokeObjectURL(tile.picture.src);
      tile.picture.src = iconAddress(source);
    }
  }
  shownSource = source?.id ?? "";
  for (const work of workers) work();
});

/** @param {import("./state.js").Source} source */
export const iconAddress = (source) => address(`/sources/${source.id}/icon`);
