/** What the page shows, in one place. Every part redraws itself from this after each change. */

import { address, request } from "./api.js";
import { coalesced } from "./dom.js";

/**
 * @typedef {{id: string, kind: "photo" | "painting" | "clip" | "folder", name: string, last: number,
 *   masked: boolean, beside: string}} Source
 * @typedef {{name: string, title: string, credit: string, kind: string, refinable: boolean, changed: number}} Style
 * @typedef {{kind: "folder" | "clip" | "refine", name: string, output: string, state: string, done: number,
 *   total: number | null, unit: string, share: number, seconds_left: number | null, pictures: number,
 *   failures: string[], warnings: string[], notes: string[], error: string | null, keepable: boolean}} Job
 */

/** A clip is painted at half a megapixel, as the command paints an HD one, which halves the time. */
const CLIP_STROKE = 1.4;

export const ADJUSTMENTS = {
  strength: 1,
  stroke_scale: 1,
  photo_colors: 0,
  keep_skin: false,
  seed: 0,
  blend: "",
  blend_weight: 0.5,
};

/** What the server stores for us. For `style_size` and `amount`, 0 lets the painting decide. */
export const settings = {
  ...ADJUSTMENTS,
  source: "",
  at: 0,
  model: "",
  painting: "",
  style_size: 0,
  amount: 0,
  device: -1,
  photo_format: "jpg",
  folder_format: "",
  clip_format: "mp4",
  fit: "",
  quality: "",
  dpi: "",
  keep_gps: false,
};

/** What is not stored. */
export const state = {
  /** @type {Source[]} */ sources: [],
  /** @type {Style[]} */ styles: [],
  /** @type {Job | null} */ job: null,
  default_style: "",
  max_upload_bytes: 0,
  fullSize: [0, 0],
  previewing: false,
  opening: "",
  comparing: false,
  zoomed: false,
  protecting: false,
  maskVersion: 0,
};

/** @type {(() => unknown)[]} */
const listeners = [];

/** @param {() => unknown} listener */
export const onChange = (listener) => listeners.push(listener);

/** @param {Partial<typeof state>} changes */
export function setState(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
}

/** @param {Partial<typeof settings>} changes */
export function setSettings(changes) {
  Object.assign(settings, changes);
  setState({});
  store();
}

const store = coalesced(() =>
  request(address("/settings"), { method: "PUT", body: JSON.stringify(settings), keepalive: true }).catch(() => {}),
);

/**
 * Takes over the stored settings that this version knows.
 * @param {Record<string, unknown>} stored
 */
export function restoreSettings(stored) {
  const known = Object.entries(settings).filter(([name, value]) => typeof stored[name] === typeof value);
  Object.assign(settings, Object.fromEntries(known.map(([name]) => [name, stored[name]])));
}

export const photos = () => state.sources.filter((source) => source.kind !== "painting");
/** @returns {Source | undefined} */
export const currentSource = () => photos().find((source) => source.id === settings.source) ?? photos().at(-1);
export const currentPainting = () => state.sources.find((source) => source.id === settings.painting);
/** @param {string} name */
export const styleNamed = (name) => state.styles.find((style) => style.name === name);
export const currentStyle = () => styleNamed(settings.model) ?? styleNamed(state.default_style);

/**
 * A style's name for reading: "Starry night" for a bundled one, and the user's own as they typed it.
 * @param {Style | undefined} style
 */
export function styleLabel(style) {
  if (style?.kind !== "bundled") return style?.name ?? "";
  return style.name[0].toUpperCase() + style.name.slice(1).replaceAll("-", " ");
}

const device = () => (settings.device < 0 ? null : settings.device);

/** @param {string} painting the id of one that is open */
export function paintingOptions(painting) {
  return { painting, style_size: settings.style_size || null, amount: settings.amount || null, device: device() };
}

/** The options that choose the style. */
export function styleOptions() {
  return currentPainting() ? paintingOptions(settings.painting) : { model: currentStyle()?.name, device: device() };
}

/** Every option that changes the picture, but for the mask, which the server holds. */
export function pictureOptions() {
  const { strength, stroke_scale, photo_colors, keep_skin, seed, blend, blend_weight } = settings;
  const second = styleNamed(blend) && blend_weight ? `${blend}:${blend_weight}` : null;
  const scale = stroke_scale * (currentSource()?.kind === "clip" ? CLIP_STROKE : 1);
  return {
    ...styleOptions(),
    strength,
    stroke: `auto:${Number(scale.toFixed(2))}`,
    photo_colors,
    keep_skin,
    seed,
    blend: second,
  };
}

/**
 * The address of a picture of the current photo.
 * @param {Source} source
 * @param {string} route
 * @param {import("./api.js").Query} options
 */
export const pictureAddress = (source, route, options = {}) =>
  address(`/sources/${source.id}/${route}`, { at: Math.min(settings.at, source.last) || null, ...options });

/**
 * A file's name without its ending.
 * @param {string} name
 */
export const stem = (name) => name.replace(/(.)\.[^.]*$/, "$1");
