/** The chosen style: its credit, and keeping, renaming, deleting, restoring, exporting and importing the user's own. */

import { act, ask, onPress } from "./actions.js";
import { address, call, fetchBlob, Refusal, upload } from "./api.js";
import { button, coalesced, counted, download, element, find, image, input, make, makeButton, setText } from "./dom.js";
import { attempt, sentence, toast } from "./notices.js";
import { isResting, retrying } from "./retry.js";
import {
  addSource,
  currentPainting,
  currentStyle,
  dropSource,
  iconAddress,
  onChange,
  paintingOptions,
  redraw,
  setSettings,
  settings,
  state,
  stem,
  styleLabel,
} from "./state.js";

/** @typedef {import("./state.js").Source} Source */

const [form, nameField] = [element("name-form"), input("style-name")];
const [naming, deleted] = [find("naming", HTMLDialogElement), find("deleted", HTMLDialogElement)];
const NAME_LETTERS = 40; // of a name that is suggested
let renaming = false;
let shown = "";
let listed = "";

/** @param {string} name */
export const stylePath = (name = currentStyle()?.name ?? "") => `/styles/${encodeURIComponent(name)}`;

/** What is chosen now. Work that ends after the user has moved on leaves their choice alone. */
const choice = () => currentPainting()?.id ?? currentStyle()?.name ?? "";

/**
 * Waits for a change to the library, and takes the new lists. It does not redraw.
 * @param {Promise<{name: string, styles: typeof state.styles, removed: typeof state.removed}>} reply
 */
async function changed(reply) {
  const { name, styles, removed } = await reply;
  Object.assign(state, { styles, removed });
  return name;
}

/**
 * Waits for a style to be added, and chooses it.
 * @param {Parameters<typeof changed>[0]} reply
 */
async function added(reply) {
  const before = choice();
  const name = await changed(reply);
  setSettings(choice() === before ? { model: name, painting: "" } : {});
  return name;
}

/**
 * Adds a style file. If its name will not do, a dialog asks for another.
 * @param {File} file
 */
export async function importStyle(file) {
  const add = async (/** @type {string} */ name) =>
    toast(`Added ${await added(upload("/styles/import", file, { name }))} to your styles.`);
  try {
    await add(stem(file.name));
  } catch (error) {
    if (!(error instanceof Refusal && error.option === "name")) throw error;
    input("import-name").value = stem(file.name);
    naming.showModal();
    input("import-name").select();
    setText("naming-error", sentence(error));
    element("naming-form").onsubmit = (event) => {
      event.preventDefault();
      act(button("naming-submit"), "naming-error", () => add(input("import-name").value).then(() => naming.close()));
    };
    await new Promise((resolve) => naming.addEventListener("close", resolve, { once: true }));
  }
}

/** @param {Source} painting */
function suggestedName(painting) {
  const words = stem(painting.name).match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["painting"];
  const base = words.join("-").slice(0, NAME_LETTERS);
  const taken = state.styles.map(({ name }) => name.toLowerCase());
  let name = base;
  for (let number = 2; taken.includes(name.toLowerCase()); number++) name = `${base}-${number}`;
  return name;
}

/** @param {Source} painting */
async function closePainting(painting) {
  await call("DELETE", `/sources/${painting.id}`);
  dropSource(painting);
}

/** @param {Source} painting */
async function keep(painting) {
  const name = await added(call("POST", "/styles", { name: nameField.value, options: paintingOptions(painting.id) }));
  if (choice() === name) button("refine-open").focus(); // the form that had the focus has gone
  toast(`Kept ${name} with your styles.`);
  await closePainting(painting);
}

async function rename() {
  const [old, typed] = [currentStyle()?.name, nameField.value.trim()];
  const name = typed === old ? typed : await changed(call("PATCH", stylePath(), { name: typed }));
  for (const key of /** @type {const} */ (["model", "blend"])) if (settings[key] === old) settings[key] = name;
  renaming = false;
  redraw();
  if (choice() === name) button("rename-open").focus();
}

/** @param {string} id of a removed style */
const restore = (id) => added(call("POST", `${stylePath(id)}/restore`));

/** @param {import("./state.js").RemovedStyle} style */
function makeRemoved({ id, name, removed }) {
  const when = new Date(1000 * removed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const back = async () => {
    const restored = await restore(id);
    deleted.close();
    toast(`Restored ${restored}.`);
  };
  const press = makeButton((own) => act(own, "deleted-error", back), { "aria-label": `Restore ${name}` }, "Restore");
  return make("li", { class: "row" }, make("span", {}, name, make("small", {}, when)), press);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const painting = currentPainting();
  act(button("name-submit"), "style-error", painting ? () => keep(painting) : rename);
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && renaming) button("rename-open").click();
});
button("rename-open").onclick = () => {
  renaming = !renaming;
  redraw();
  nameField.value = currentStyle()?.name ?? "";
  nameField.select();
  (renaming ? nameField : button("rename-open")).focus();
};
onPress("style-delete", "style-error", async () => {
  const name = currentStyle()?.name ?? "";
  await changed(call("DELETE", stylePath(name)));
  setSettings(settings.model === name ? { model: "" } : {});
  const [{ id }] = state.removed.filter((style) => style.name === name);
  toast(`Deleted ${name}.`, () => restore(id));
});
onPress("style-export", "style-error", async () => {
  const style = currentStyle();
  download(await fetchBlob(address(`${stylePath()}/file`)), `${style?.name}.model`);
  if (style?.refinable) toast(`${style.name}.model is in your downloads. Your painting is not in it.`);
});
onPress("painting-close", "style-error", async () => {
  const painting = currentPainting();
  if (!painting) return;
  await closePainting(painting);
  toast(`Closed ${painting.name}.`, async () => {
    addSource(await call("POST", `/sources/${painting.id}/restore`));
    setSettings({ painting: painting.id });
  });
});
onPress("deleted-empty", "deleted-error", async () => {
  const styles = counted(state.removed.length, "style");
  if (!(await ask(`Throw away ${styles} for good? This cannot be undone.`, `Throw away ${styles}`))) return;
  await changed(call("DELETE", "/removed-styles"));
  deleted.close();
  redraw();
});
button("deleted-open").onclick = () => deleted.showModal();
button("style-import").onclick = () => input("style-file").click();
button("attach-open").onclick = () => input("attach-file").click();

/** @param {File} file the painting of the chosen style, which refining needs */
export const attachPainting = (file) =>
  attempt("style-error", () => changed(upload(`${stylePath()}/painting`, file, { name: file.name })).then(redraw));

const readingRoute = () =>
  currentPainting() && !state.readings[settings.painting] ? `/sources/${settings.painting}/reading` : "";

/** Asks what the chosen painting decides by itself. */
const read = coalesced(async () => {
  const [id, route] = [settings.painting, readingRoute()];
  if (!route) return;
  await retrying(route, async () => {
    state.readings[id] = await call("GET", route);
  });
});

onChange(() => {
  const [painting, style] = [currentPainting(), currentStyle()];
  if (readingRoute() && !isResting(readingRoute())) read();
  if (choice() !== shown) {
    [shown, renaming] = [choice(), false];
    setText("style-error", "");
    if (painting) {
      image("painting-picture").src = iconAddress(painting);
      nameField.value = suggestedName(painting);
    }
  }
  setText("style-title", painting ? "Your painting" : styleLabel(style));
  setText(
    "style-credit",
    painting ? "Name it to keep it as a style, and to refine it." : style?.title || "One of your own styles",
  );
  const isOwn = !painting && style?.kind === "library";
  element("painting-dials").hidden = !painting;
  element("library-actions").hidden = !isOwn;
  button("refine-open").hidden = !isOwn || !style.refinable;
  button("attach-open").hidden = !isOwn || style.refinable;
  form.hidden = !painting && !renaming;
  setText("name-submit", painting ? "Keep" : "OK");
  button("deleted-open").hidden = !state.removed.length;
  if (listed !== JSON.stringify(state.removed)) {
    listed = JSON.stringify(state.removed);
    element("deleted-list").replaceChildren(...state.removed.map(makeRemoved));
  }
});
