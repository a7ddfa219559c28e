/** The sliders and switches that change the picture. */

import { button, element, fillTrack, find, input, setText } from "./dom.js";
import { ADJUSTMENTS, onChange, setSettings, settings, state, styleLabel, styleNamed } from "./state.js";

const percent = (/** @type {number} */ share) => `${Math.round(100 * share)}%`;
const times = (/** @type {number} */ factor) => `${factor.toFixed(1)}×`;
const USUAL_STYLE_SIZE = 600;

/** Each slider's setting, how its value reads, and where its thumb rests while the painting decides. */
const SLIDERS = /** @type {const} */ ([
  ["strength", percent],
  ["stroke_scale", times],
  ["photo_colors", percent],
  ["blend_weight", percent],
  ["style_size", (/** @type {number} */ size) => times(size / USUAL_STYLE_SIZE), USUAL_STYLE_SIZE],
  ["amount", times, 1.5],
]);
const blend = find("blend", HTMLSelectElement);
/** @type {unknown} */
let listed;

for (const [name] of SLIDERS) input(name).oninput = () => setSettings({ [name]: input(name).valueAsNumber });
input("keep_skin").onchange = () => setSettings({ keep_skin: input("keep_skin").checked });
blend.onchange = () => setSettings({ blend: blend.value });
button("shuffle").onclick = () => setSettings({ seed: settings.seed + 1 });
button("reset").onclick = () => setSettings({ ...ADJUSTMENTS, style_size: 0, amount: 0 });

onChange(() => {
  for (const [name, format, resting] of SLIDERS) {
    const [slider, automatic] = [input(name), resting && !settings[name]];
    const text = automatic ? "Auto" : format(settings[name]);
    slider.valueAsNumber = settings[name] || (resting ?? 0);
    slider.setAttribute("aria-valuetext", text);
    slider.previousElementSibling?.replaceChildren(text);
    fillTrack(slider);
  }
  input("keep_skin").checked = settings.keep_skin;
  if (listed !== state.styles) {
    listed = state.styles;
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
