/** The open photos, and the slider that moves through a clip or a folder. */

import { act, onPress } from "./actions.js";
import { call } from "./api.js";
import { button, element, fillTrack, icon, input, make, makeButton, setText } from "./dom.js";
import { toast } from "./notices.js";
import {
  currentSource,
  dropSource,
  iconAddress,
  onChange,
  photos,
  setSettings,
  settings,
  showSource,
  state,
} from "./state.js";

const [strip, at] = [element("filmstrip"), input("at")];
/** @type {Map<string, HTMLElement>} */
const items = new Map();
/** @type {string | undefined} */
let inView;

/** @param {import("./state.js").Source[]} sources */
async function close(sources) {
  state.brushing = false;
  for (const source of sources) {
    await call("DELETE", `/sources/${source.id}`);
    dropSource(source);
  }
  toast(sources.length > 1 ? "Closed them all." : `Closed ${sources[0].name}.`, async () => {
    for (const { id } of sources) showSource(await call("POST", `/sources/${id}/restore`));
  });
}

/** Fades each end of the strip beyond which there are more photos. */
function showMore() {
  strip.classList.toggle("more-before", strip.scrollLeft > 1);
  strip.classList.toggle("more-after", strip.scrollLeft + strip.clientWidth < strip.scrollWidth - 1);
}

/** @param {import("./state.js").Source} source */
function makeItem(source) {
  const { name, kind } = source;
  const picture = make("img", { src: iconAddress(source), alt: "", loading: "lazy" });
  const show = makeButton(() => showSource(source), { class: "show", title: name, "aria-label": name }, picture);
  if (kind !== "photo") show.append(icon(kind));
  const remove = (/** @type {Element} */ pressed) => act(pressed, "open-error", () => close([source]));
  return make("li", {}, show, makeButton(remove, { class: "remove", "aria-label": `Close ${name}` }, icon("close")));
}

/** @param {number} seconds */
const clock = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;

onPress("close-all", "open-error", () => close(photos()));
at.oninput = () => setSettings({ at: at.valueAsNumber });
strip.onscroll = showMore;
new ResizeObserver(() => {
  items.get(inView ?? "")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  showMore();
}).observe(strip);

onChange(() => {
  const [current, open] = [currentSource(), photos()];
  for (const [id, item] of items) {
    if (open.some((source) => source.id === id)) continue;
    item.remove();
    items.delete(id);
  }
  for (const source of open) {
    if (!items.has(source.id)) items.set(source.id, strip.appendChild(makeItem(source)));
    items.get(source.id)?.firstElementChild?.setAttribute("aria-current", String(source === current));
  }
  if (current?.id !== inView) items.get(current?.id ?? "")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  inView = current?.id;
  button("close-all").hidden = open.length < 3;
  setText("close-all", `Close all ${open.length}`);
  showMore();
  element("scrub").hidden = !current?.last;
  if (!current?.last) return;
  const isClip = current.kind === "clip";
  Object.assign(at, { max: current.last, step: isClip ? 0.1 : 1, value: settings.at });
  const text = isClip ? clock(at.valueAsNumber) : "";
  setText("scrub-name", isClip ? "Frame" : "Other photos");
  setText("at-text", text);
  if (isClip) at.setAttribute("aria-valuetext", text);
  else at.removeAttribute("aria-valuetext");
  fillTrack(at);
});
