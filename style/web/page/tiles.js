/**
 * The styles, and a painting's media, each as a thumbnail of the current photo. Those in view are painted first, and
 * none during a preview.
 */

import { fetchBlob } from "./api.js";
import { coalesced, element, make, showBlob } from "./dom.js";
import { sentence } from "./notices.js";
import { isPreviewing, showsCurrentPhoto } from "./preview.js";
import { isResting, retrying, whyFailed } from "./retry.js";
import {
  currentPainting,
  currentSource,
  currentStyle,
  iconAddress,
  onChange,
  paintingOptions,
  pictureAddress,
  setDials,
  setSettings,
  settings,
  state,
  stem,
  styleLabel,
} from "./state.js";

/**
 * @typedef {{key: string, title: string, options: import("./api.js").Query, changed?: number, chosen: boolean,
 *   detected?: boolean, choose: () => unknown}} Choice
 * @typedef {{label: HTMLElement, radio: HTMLInputElement, picture: HTMLImageElement, source: string, wanted: string,
 *   shown: string}} Tile
 */

const CACHED = 300;
/** @type {Map<string, Blob>} */
const cache = new Map();
/** The tiles of each list, by key. @type {Record<string, Map<string, Tile>>} */
const lists = { media: new Map(), tiles: new Map() };
/** Addresses that are being fetched. @type {Set<string>} */
const asked = new Set();

/** @returns {Choice[]} */
function styleChoices() {
  const paintings = state.sources.filter((source) => source.kind === "painting");
  const ownFirst = [...state.styles].sort((a, b) => Number(a.kind === "bundled") - Number(b.kind === "bundled"));
  return [
    ...paintings.map(({ id, name }) => ({
      key: `/${id}`,
      title: stem(name),
      options: paintingOptions(id),
      chosen: id === settings.painting,
      choose: () => setSettings({ painting: id }),
    })),
    ...ownFirst.map((style) => ({
      key: style.name,
      title: styleLabel(style),
      options: { model: style.name },
      changed: style.changed,
      chosen: !currentPainting() && style === currentStyle(),
      choose: () => setSettings({ model: style.name, painting: "" }),
    })),
  ];
}

/** @returns {Choice[]} */
function mediumChoices() {
  const detected = state.readings[settings.painting]?.medium;
  if (!currentPainting()) return [];
  const options = paintingOptions(settings.painting);
  return state.media.map((medium) => ({
    key: `${settings.painting}/${medium}`,
    title: sentence(medium),
    options: { ...options, medium: medium === detected ? null : medium },
    chosen: medium === (options.medium ?? detected),
    detected: medium === detected,
    choose: () => setDials({ medium }),
  }));
}

/**
 * @param {string} group
 * @param {Choice} choice
 * @returns {Tile}
 */
function makeTile(group, { title, choose }) {
  const radio = make("input", { type: "radio", name: group });
  const picture = make("img", { alt: "" });
  const parts = [radio, make("span", { class: "image" }, picture), make("span", { class: "title" }, title)];
  radio.onchange = choose;
  return { label: make("label", { class: "tile" }, ...parts), radio, picture, source: "", wanted: "", shown: "" };
}

/** @param {Tile} tile */
function inView({ label }) {
  const [own, all] = [label.getBoundingClientRect(), (label.parentElement ?? label).getBoundingClientRect()];
  return own.bottom > all.top && own.top < all.bottom && own.right > all.left && own.left < all.right;
}

const allTiles = () => Object.values(lists).flatMap((tiles) => [...tiles.values()]);

function nextTile() {
  if (isPreviewing() || !showsCurrentPhoto() || state.opening) return undefined;
  const waiting = allTiles().filter(
    ({ wanted, shown }) => wanted !== shown && !asked.has(wanted) && !isResting(wanted),
  );
  return waiting.find(inView) ?? waiting[0];
}

async function paintTiles() {
  for (let tile = nextTile(); tile; tile = nextTile()) {
    const url = tile.wanted;
    asked.add(url);
    await retrying(url, async () => {
      const blob = cache.get(url) ?? (await fetchBlob(url));
      cache.set(url, blob);
      if (cache.size > CACHED) cache.delete([...cache.keys()][0]);
      for (const each of allTiles().filter(({ wanted }) => wanted === url)) {
        each.shown = url;
        showBlob(each.picture, blob);
      }
    });
    asked.delete(url);
  }
}

const workers = [coalesced(paintTiles), coalesced(paintTiles)];

/**
 * @param {Tile} tile
 * @param {Choice} choice
 */
function showTile(tile, { title, options, changed, chosen, detected }) {
  const source = currentSource();
  if (source && source.id !== tile.source) {
    URL.revokeObjectURL(tile.picture.src);
    [tile.picture.src, tile.source, tile.shown] = [iconAddress(source), source.id, ""];
  }
  // The fragment is not sent. It keeps a replaced style's thumbnail out of the cache.
  tile.wanted = source ? `${pictureAddress(source, "thumbnail", options)}#${changed}` : "";
  const why = tile.wanted === tile.shown ? "" : whyFailed(tile.wanted);
  tile.label.title = why || (detected ? `${title}: detected in your painting` : title);
  tile.label.classList.toggle("failed", Boolean(why));
  tile.label.classList.toggle("waiting", !why && tile.wanted !== tile.shown);
  tile.label.classList.toggle("detected", Boolean(detected));
  if (chosen && !tile.radio.checked) {
    requestAnimationFrame(() => inView(tile) || tile.label.scrollIntoView({ block: "nearest", inline: "nearest" }));
  }
  tile.radio.checked = chosen;
}

/**
 * @param {string} id of the list
 * @param {Choice[]} choices
 */
function showList(id, choices) {
  if (choices.map(({ key }) => key).join("\n") !== [...lists[id].keys()].join("\n")) {
    lists[id] = new Map(choices.map((choice) => [choice.key, lists[id].get(choice.key) ?? makeTile(id, choice)]));
    element(id).replaceChildren(...[...lists[id].values()].map((tile) => tile.label));
  }
  for (const choice of choices) showTile(/** @type {Tile} */ (lists[id].get(choice.key)), choice);
}

onChange(() => {
  showList("media", mediumChoices());
  showList("tiles", styleChoices());
  for (const work of workers) work();
});
