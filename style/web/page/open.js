/** Opens what is dropped, pasted or picked: photos, paintings, style files, folders and clips. */

import { call, upload } from "./api.js";
import { button, element, input, setText } from "./dom.js";
import { attachPainting, importStyle } from "./library.js";
import { attempt, sentence, showError } from "./notices.js";
import { pick } from "./picker.js";
import { addSource, currentSource, redraw, setSettings, setState, showSource, state } from "./state.js";

const drop = element("drop");

/** @param {string} slot where errors go once a photo is open */
const errorSlot = (slot = "open-error") => (currentSource() ? slot : "welcome-error");

const isStyleFile = (/** @type {File} */ file) => file.name.toLowerCase().endsWith(".model");

/**
 * @param {File} file
 * @param {"/uploads" | "/paintings"} route
 * @returns {Promise<import("./state.js").Source>}
 */
async function send(file, route) {
  if (file.size > state.max_upload_bytes) {
    const limit = `${state.max_upload_bytes / 1e9} GB`;
    throw new Error(`“${file.name}” is larger than ${limit}. Open it with “Folder or clip” instead.`);
  }
  setState({ opening: `Opening ${file.name}…` });
  try {
    return await upload(route, file, { name: file.name });
  } finally {
    setState({ opening: "" });
  }
}

/**
 * Opens each file that can be opened, shows the first of them, and names the rest.
 * @param {File[]} files
 */
async function openPhotos(files) {
  const failures = [];
  let first = true;
  setText(errorSlot(), "");
  for (const file of files) {
    try {
      if (isStyleFile(file)) {
        await importStyle(file);
        continue;
      }
      const source = await send(file, "/uploads");
      if (first) showSource(source);
      else addSource(source);
      first = false;
      redraw();
    } catch (error) {
      failures.push(sentence(error));
    }
  }
  const more = failures.length > 3 ? [`${failures.length - 3} more could not be opened.`] : [];
  if (failures.length) showError(errorSlot(), [...failures.slice(0, 3), ...more].join("\n"));
}

/** The first painting waits for a download. */
async function showDownload() {
  const download = await call("GET", "/paintings/download").catch(() => null);
  if (!download || !state.opening) return;
  setState({ opening: `Getting ready for paintings, this once: ${download.done} of ${download.total} MB` });
}

/** @param {File} file */
function openPainting(file) {
  return attempt(errorSlot("styles-error"), async () => {
    if (isStyleFile(file)) return importStyle(file);
    const watching = setInterval(showDownload, 700);
    const painting = await send(file, "/paintings").finally(() => clearInterval(watching));
    addSource(painting);
    setSettings({ painting: painting.id });
  });
}

/**
 * @param {string} id of a file input
 * @param {(files: File[]) => unknown} open
 */
function onFiles(id, open) {
  input(id).onchange = () => {
    const files = [...(input(id).files ?? [])];
    input(id).value = ""; // so that the same file can be picked again
    if (files.length) open(files);
  };
}

onFiles("photo-file", openPhotos);
onFiles("painting-file", ([file]) => openPainting(file));
onFiles("style-file", ([file]) => attempt("styles-error", () => importStyle(file)));
onFiles("attach-file", ([file]) => attachPainting(file));
button("photo-open").onclick = button("welcome-open").onclick = () => input("photo-file").click();
button("painting-open").onclick = () => input("painting-file").click();
button("folder-open").onclick = button("welcome-folder").onclick = () =>
  pick("Choose a folder or a clip", { clips: true }, async (path) =>
    showSource(await call("POST", "/sources", { path })),
  );

const inDialog = () => Boolean(document.querySelector("dialog[open]"));

document.addEventListener("paste", ({ clipboardData }) => {
  if (clipboardData?.files.length && !inDialog()) openPhotos([...clipboardData.files]);
});
// A browser offers a dragged thumbnail as a file, which would open as a photo.
document.ondragstart = ({ target }) => !(target instanceof HTMLImageElement);
document.ondragover = (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  drop.hidden = inDialog();
  element("drop-painting").hidden = !currentSource(); // the first picture is a photo, wherever it lands
  for (const zone of drop.children) zone.classList.toggle("over", zone === event.target);
};
document.ondragleave = (event) => {
  if (!event.relatedTarget) drop.hidden = true;
};
document.ondrop = (event) => {
  drop.hidden = true;
  const files = [...(event.dataTransfer?.files ?? [])];
  if (!files.length) return;
  event.preventDefault();
  if (inDialog()) return;
  if ([...(event.dataTransfer?.items ?? [])].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    setText(errorSlot(), "A browser does not say where a dropped folder is. Choose it with “Folder or clip”.");
  } else if (currentSource() && event.target === element("drop-painting")) openPainting(files[0]);
  else openPhotos(files);
};
