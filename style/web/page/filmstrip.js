/** The open photos, and the slider that moves through a clip or a folder. */

import { call } from "./api.js";
import { button, element, fillTrack, icon, input, make, makeButton, setText } from "./dom.js";
import { attempt, toast } from "./notices.js";
import { showSource } from "./open.js";
import { currentSource, onChange, photos, setSettings, setState, settings, state } from "./state.js";
import { iconAddress } from "./tiles.js";

const [strip, at] = [element("filmstrip"), input("at")];
/** @type {Map<string, HTMLElement>} */
const items = new Map();
/** @type {string | undefined} */
let inView;

/** @param {import("./state.js").Source[]} sources */
async function close(sources) {
  for (const { id } of sources) await call("DELETE", `/sources/${id}`);
  setState({ sources: state.sources.filter((each) => !sources.includes(each)), protecting: false });
  const restore = async () => {
    for (const { id } of sources) showSource(await call("POST", `/sources/${id}/restore`));
  };
  toast(sources.length > 1 ? "Closed them all." : `Closed ${sources[0].name}.`, () => attempt("page-error", restore));
}

/** @param {import("./state.js").Source} source */
function makeItem(source) {
  const { name, kind } = source;
  const picture = make("img", { src: iconAddress(source), alt: "", loading: "lazy" });
  const show = makeButton(() => showSource(source), { class: "show", title: name, "aria-label": name }, picture);
  if (kind !== "photo") show.append(icon(kind));
  const remove = () => attempt("open-error", () => close([source]));
  return make("li", {}, show, makeButton(remove, { class: "remove", "aria-label": `Close ${name}` }, icon("close")));
}

/** @param {number} seconds */
const clock = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;

button("close-all").onclick = () => attempt("open-error", () => close(photos()));
at.oninput = () => setSettings({ at: at.valueAsNumber });
// A file's error goes once the user has moved on.
for (const type of ["click", "change"]) {
  const clear = (/** @type {Event} */ { target }) => target !== element("open-error") && setText("open-error", "");
  element("workspace").addEventListener(type, clear, true);
}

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
  button("close-all").hidden = open.length < 3 || state.protecting;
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
