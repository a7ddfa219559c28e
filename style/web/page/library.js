/** The chosen style: its credit, and keeping, renaming, deleting, exporting and importing the user's own. */

import { address, call, fetchBlob, upload } from "./api.js";
import { button, download, element, image, input, setText } from "./dom.js";
import { attempt, toast } from "./notices.js";
import {
  currentPainting,
  currentStyle,
  onChange,
  setSettings,
  setState,
  settings,
  state,
  stem,
  styleLabel,
  styleOptions,
} from "./state.js";
import { iconAddress } from "./tiles.js";

const form = element("name-form");
const nameField = input("style-name");
let renaming = false;
let shown = "";

/** The route of the chosen style. */
export const stylePath = () => `/styles/${encodeURIComponent(currentStyle()?.name ?? "")}`;

/**
 * Takes the server's new list, and chooses the style that changed.
 * @param {{name: string | null, styles: import("./state.js").Style[]}} reply
 */
function choose({ name, styles }) {
  state.styles = styles;
  setSettings({ model: name ?? "", painting: "" });
}

/** @param {File} file */
export function importStyle(file) {
  return attempt(element("welcome").hidden ? "styles-error" : "welcome-error", async () => {
    choose(await upload("/styles/import", file, { name: stem(file.name) }));
    toast(`Added ${currentStyle()?.name} to your styles.`);
  });
}

async function closePainting() {
  const { painting } = settings;
  await call("DELETE", `/sources/${painting}`);
  state.sources = state.sources.filter((source) => source.id !== painting);
}

async function keep() {
  const reply = await call("POST", "/styles", { name: nameField.value.trim(), options: styleOptions() });
  await closePainting();
  choose(reply);
  button("refine-open").focus(); // the form that had the focus has gone
  toast(`Kept ${reply.name} with your styles.`);
}

async function rename() {
  const [old, name] = [currentStyle()?.name, nameField.value.trim()];
  const reply = name === old ? { name, styles: state.styles } : await call("PATCH", stylePath(), { name });
  if (settings.blend === old) settings.blend = reply.name;
  renaming = false;
  choose(reply);
  button("rename-open").focus();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt("style-error", currentPainting() ? keep : rename);
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && renaming) button("rename-open").click();
});
button("rename-open").onclick = () => {
  renaming = !renaming;
  setState({});
  nameField.value = currentStyle()?.name ?? "";
  nameField.select();
  (renaming ? nameField : button("rename-open")).focus();
};
button("style-delete").onclick = () =>
  attempt("style-error", async () => {
    const [path, title] = [stylePath(), currentStyle()?.name];
    choose(await call("DELETE", path));
    toast(`Deleted ${title}.`, () => attempt("style-error", async () => choose(await call("POST", `${path}/restore`))));
  });
button("style-export").onclick = () =>
  attempt("style-error", async () => {
    const name = `${currentStyle()?.name}.model`;
    download(await fetchBlob(address(`${stylePath()}/file`)), name);
  });
button("painting-close").onclick = () =>
  attempt("style-error", async () => {
    await closePainting();
    setSettings({ painting: "" });
  });
button("style-import").onclick = () => input("style-file").click();

onChange(() => {
  const [painting, style] = [currentPainting(), currentStyle()];
  const key = painting?.id ?? style?.name ?? "";
  if (key !== shown) {
    [shown, renaming] = [key, false];
    setText("style-error", "");
    if (painting) {
      image("painting-picture").src = iconAddress(painting);
      nameField.value = stem(painting.name)
        .replace(/[^\p{L}\p{N}]+/gu, "-")
        .slice(0, 40)
        .replace(/^-|-$/g, "");
    }
  }
  setText("style-title", painting ? "Your painting" : styleLabel(style));
  setText(
    "style-credit",
    painting ? "Name it to keep it as a style, and to refine it." : style?.title || "One of your own styles",
  );
  element("painting-dials").hidden = !painting;
  element("library-actions").hidden = Boolean(painting) || style?.kind !== "library";
  button("refine-open").hidden = Boolean(painting) || !style?.refinable;
  form.hidden = !painting && !renaming;
  setText("name-submit", painting ? "Keep" : "OK");
});
