/** What the page shows, in one place. Every part redraws itself from this after each change. */

import { address } from "./api.js";
import { clamp } from "./dom.js";

/**
 * @typedef {{id: string, kind: "photo" | "painting" | "clip" | "folder", name: string, last: number,
 *   masked: boolean, detailed: boolean, moving: boolean, beside: string}} Source
 * @typedef {{name: string, title: string, credit: string, kind: string, refinable: boolean, changed: number}} Style
 * @typedef {{id: string, name: string, removed: number}} RemovedStyle
 * @typedef {{kind: "folder" | "clip" | "refine", name: string, output: string, state: string, done: number,
 *   total: number | null, unit: string, share: number, seconds_left: number | null, pictures: number,
 *   frames: number[], failures: string[], warnings: string[], notes: string[], error: string | null,
 *   keepable: boolean}} Job
 * @typedef {{medium?: string, style_size?: number, amount?: number}} Dials
 * @typedef {{range: [number, number], usual: number}} Slider
 * @typedef {{ending: string, codec?: string | null, name: string, lossy: boolean}} Format
 */

/** What Reset goes back to. The sliders' values come from the server. */
export const ADJUSTMENTS = {
  strength: 1,
  stroke_scale: 1,
  photo_light: 0,
  photo_colors: 0,
  faces: false,
  keep_skin: false,
  seed: 0,
  blend: "",
  blend_weight: 0.5,
};

/** What the server stores for us. */
export const settings = {
  ...ADJUSTMENTS,
  source: "",
  at: 0,
  model: "",
  painting: "",
  /** What the user has set for each painting. The painting decides the rest. @type {Record<string, Dials>} */
  dials: {},
  device: -1,
  engine: "",
  photo_format: "jpg",
  folder_format: "",
  clip_format: "mp4",
  fit: "",
  quality: "",
  dpi: "",
  metadata: "default",
  keep_gps: false,
};

/** What is not stored. */
export const state = {
  /** @type {Source[]} */ sources: [],
  /** @type {Style[]} */ styles: [],
  /** @type {RemovedStyle[]} */ removed: [],
  /** @type {Job | null} */ job: null,
  /** @type {Record<string, Slider>} */ sliders: {},
  /** @type {{pictures: Format[], clips: Format[]}} */ formats: { pictures: [], clips: [] },
  /** @type {string[]} */ media: [],
  /** What each painting decides when it is left to. @type {Record<string, Dials | undefined>} */ readings: {},
  /** Counts the changes to each mask that the server has, by route. @type {Record<string, number | undefined>} */
  maskVersions: {},
  /** Masks that the server has not got yet, by route. @type {Set<string>} */ unsent: new Set(),
  /** Why the studio cannot be reached, if it cannot. */ lost: "",
  default_style: "",
  max_upload_bytes: 0,
  fullSize: [0, 0],
  opening: "",
  comparing: false,
  zoomed: false,
  brushing: false,
};

/** @type {(() => unknown)[]} */
const listeners = [];
let started = false;

/** @param {() => unknown} listener */
export const onChange = (listener) => listeners.push(listener);

export function redraw() {
  if (started) for (const listener of listeners) listener();
}

/** @param {Partial<typeof state>} changes */
export function setState(changes) {
  Object.assign(state, changes);
  redraw();
}

/** @param {Partial<typeof settings>} changes */
export function setSettings(changes) {
  Object.assign(settings, changes);
  redraw();
}

/**
 * Takes over the server's state, with the stored settings that this version knows, and draws the page.
 * @param {Partial<typeof state>} given
 * @param {Record<string, any>} stored
 */
export function start(given, stored) {
  Object.assign(state, given);
  /** @type {Record<string, unknown>[]} */
  const [usual, values] = [ADJUSTMENTS, settings];
  for (const [name, { usual: value }] of Object.entries(state.sliders)) {
    if (name in usual) usual[name] = values[name] = value;
  }
  for (const [name, value] of Object.entries(stored)) {
    const range = state.sliders[name]?.range;
    if (value === null || typeof value !== typeof values[name]) continue;
    values[name] = range ? clamp(value, ...range) : value;
  }
  const paintings = state.sources.filter((source) => source.kind === "painting");
  settings.dials = Object.fromEntries(paintings.map(({ id }) => [id, storedDials(stored, id)]));
  started = true;
  redraw();
}

/**
 * @param {Record<string, any>} stored the settings. Version 0.2.0 kept the dials of its one painting among them.
 * @param {string} painting
 * @returns {Dials}
 */
function storedDials(stored, painting) {
  const { medium, style_size, amount } = stored.dials?.[painting] ?? (stored.painting === painting ? stored : {});
  return { medium, style_size: Number(style_size) || undefined, amount: Number(amount) || undefined };
}

export const photos = () => state.sources.filter((source) => source.kind !== "painting");
/** @returns {Source | undefined} */
export const currentSource = () => photos().find((source) => source.id === settings.source) ?? photos().at(-1);
export const currentPainting = () => state.sources.find((source) => source.id === settings.painting);
/** @param {string} name */
export const styleNamed = (name) => state.styles.find((style) => style.name === name);
export const currentStyle = () => styleNamed(settings.model) ?? styleNamed(state.default_style);

/**
 * Adds a source to the open ones, or brings it up to date. It does not redraw.
 * @param {Source} source
 */
export function addSource(source) {
  const index = state.sources.findIndex(({ id }) => id === source.id);
  state.sources[index < 0 ? state.sources.length : index] = source;
}

/** @param {Source} source */
export const dropSource = (source) => setState({ sources: state.sources.filter(({ id }) => id !== source.id) });

/** @param {Source} source */
export function showSource(source) {
  addSource(source);
  state.brushing = state.zoomed = false;
  setSettings({ source: source.id, at: 0 });
}

/** @param {Dials} changes to the chosen painting's dials */
export function setDials(changes) {
  const { dials, painting } = settings;
  setSettings({ dials: { ...dials, [painting]: { ...dials[painting], ...changes } } });
}

/**
 * A style's name for reading: "Starry night" for a bundled one, and the user's own as they typed it.
 * @param {Style | undefined} style
 */
export function styleLabel(style) {
  if (style?.kind !== "bundled") return style?.name ?? "";
  return style.name[0].toUpperCase() + style.name.slice(1).replaceAll("-", " ");
}

/** @param {string} painting the id of one that is open */
export function paintingOptions(painting) {
  const { medium, style_size, amount } = settings.dials[painting] ?? {};
  return { painting, medium: medium || null, style_size: style_size || null, amount: amount || null };
}

/** The options that choose the style. */
export const styleOptions = () =>
  currentPainting() ? paintingOptions(settings.painting) : { model: currentStyle()?.name };

export const deviceOptions = () => ({ device: settings.device, engine: settings.engine || null });

/** Every option that changes the picture, but for the masks, which the server holds. */
export function pictureOptions() {
  const { strength, stroke_scale, photo_light, photo_colors, faces, keep_skin, seed, blend, blend_weight } = settings;
  return {
    ...styleOptions(),
    ...deviceOptions(),
    strength,
    stroke_scale,
    photo_light,
    photo_colors,
    faces: faces && !currentSource()?.moving,
    keep_skin,
    seed,
    blend: styleNamed(blend) && blend_weight ? `${blend}:${blend_weight}` : null,
  };
}

/**
 * The address of a picture of a source.
 * @param {Source} source
 * @param {string} route
 * @param {import("./api.js").Query} options
 */
export const pictureAddress = (source, route, options = {}) =>
  address(`/sources/${source.id}/${route}`, { at: Math.min(settings.at, source.last) || null, ...options });

/**
 * The address of a painted picture. Its fragment, which is not sent, changes with the files that it is painted from.
 * @param {Source} source
 * @param {string} route
 * @param {import("./api.js").Query} options in place of the settings
 */
export function paintedAddress(source, route, options = {}) {
  const files = [currentStyle()?.changed, styleNamed(settings.blend)?.changed];
  files.push(state.maskVersions[maskRoute(source, "detail-mask")]);
  return `${pictureAddress(source, route, { ...pictureOptions(), ...options })}#${files}`;
}

/**
 * @param {Source} source
 * @param {string} use "mask" or "detail-mask"
 */
export const maskRoute = (source, use) => `/sources/${source.id}/${use}`;

/** @param {Source} source */
export const iconAddress = (source) => address(`/sources/${source.id}/icon`);

/**
 * A file's name without its ending.
 * @param {string} name
 */
export const stem = (name) => name.replace(/(.)\.[^.]*$/, "$1");
