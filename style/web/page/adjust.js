/** The sliders and switches that change the picture. */

import { button, element, fillTrack, find, input, setText } from "./dom.js";
import {
  ADJUSTMENTS,
  currentSource,
  onChange,
  setDials,
  setSettings,
  settings,
  state,
  styleLabel,
  styleNamed,
} from "./state.js";

const percent = (/** @type {number} */ share) => `${Math.round(100 * share)}%`;
const times = (/** @type {number} */ factor) => `${factor.toFixed(1)}×`;

/** Each slider's setting, and how its value reads. */
const SLIDERS = /** @type {const} */ ([
  ["strength", percent],
  ["stroke_scale", times],
  ["photo_light", percent],
  ["photo_colors", percent],
  ["blend_weight", percent],
]);
/** A painting's dials. Until one is moved, its thumb rests at what the painting decides. */
const DIALS = /** @type {const} */ ([
  ["style_size", (/** @type {number} */ size) => times(size / state.sliders.style_size.usual)],
  ["amount", times],
]);
const SWITCHES = /** @type {const} */ (["faces", "keep_skin"]);
const blend = find("blend", HTMLSelectElement);
let listed = "";

for (const [name] of SLIDERS) input(name).oninput = () => setSettings({ [name]: input(name).valueAsNumber });
for (const [name] of DIALS) input(name).oninput = () => setDials({ [name]: input(name).valueAsNumber });
for (const name of SWITCHES) input(name).onchange = () => setSettings({ [name]: input(name).checked });
blend.onchange = () => setSettings({ blend: blend.value });
button("shuffle").onclick = () => setSettings({ seed: settings.seed + 1 });
button("reset").onclick = () => {
  Object.assign(settings, ADJUSTMENTS);
  setDials({ style_size: undefined, amount: undefined });
};

/**
 * @param {string} name
 * @param {number} value
 * @param {string} text
 */
function showSlider(name, value, text) {
  const [slider, range] = [input(name), state.sliders[name]?.range];
  if (range) [slider.min, slider.max] = range.map(String);
  slider.valueAsNumber = value;
  slider.setAttribute("aria-valuetext", text);
  slider.previousElementSibling?.replaceChildren(text);
  fillTrack(slider);
}

onChange(() => {
  for (const [name, format] of SLIDERS) showSlider(name, settings[name], format(settings[name]));
  for (const [name, format] of DIALS) {
    const [own, decided] = [settings.dials[settings.painting]?.[name], state.readings[settings.painting]?.[name]];
    showSlider(name, own || decided || state.sliders[name].usual, own ? format(own) : "Auto");
  }
  for (const name of SWITCHES) input(name).checked = settings[name];
  element("faces-row").hidden = Boolean(currentSource()?.moving);
  const names = state.styles.map((style) => style.name).join("/");
  if (listed !== names) {
    listed = names;
    blend.replaceChildren(
      new Option("Nothing", ""),
      ...state.styles.map((style) => new Option(styleLabel(style), style.name)),
    );
  }
  const second = styleNamed(settings.blend)?.name ?? "";
  if (blend.value !== second) blend.value = second;
  element("blend-row").hidden = !second;
  setText("blend-name", `Share of ${styleLabel(styleNamed(second))}`);
});
