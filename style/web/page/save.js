/** The dialog that saves a photo, or starts painting a folder or a clip, and shows the command that does the same. */

import { address, call, request } from "./api.js";
import { sendMasks } from "./brush.js";
import { button, coalesced, download, element, find, input, setCommand, setText } from "./dom.js";
import { showJob } from "./job.js";
import { attempt, sentence, toast } from "./notices.js";
import { pick } from "./picker.js";
import {
  currentPainting,
  currentSource,
  currentStyle,
  onChange,
  pictureOptions,
  setSettings,
  settings,
  state,
  stem,
} from "./state.js";

const PICTURES = { jpg: "JPEG", png: "PNG", tif: "TIFF", webp: "WebP", avif: "AVIF", heic: "HEIC", gif: "GIF" };
const CLIPS = { mp4: "MP4", mov: "MOV", "mov prores422": "ProRes 422", mkv: "MKV", webm: "WebM" };
const KINDS = {
  photo: { action: "Save", formats: PICTURES, taken: "" },
  folder: {
    action: "Paint folder",
    formats: { "": "As each photo", ...PICTURES },
    taken: "This folder is there already. What was painted into it with other settings will be painted again.",
  },
  clip: { action: "Paint clip", formats: CLIPS, taken: "A file has this name already. Choose another." },
};
const dialog = find("save", HTMLDialogElement);
const [format, fit] = [find("format", HTMLSelectElement), find("fit", HTMLSelectElement)];
const [nameField, width, height] = ["destination-name", "fit-width", "fit-height"].map(input);
let folder = "";

function kind() {
  const found = currentSource()?.kind;
  return found === "folder" || found === "clip" ? found : "photo";
}

const stills = () => state.sources.filter((source) => source.kind === "photo");
const lossy = () => !["png", "tif", "gif", "mov prores422"].includes(format.value);

/** @param {import("./state.js").Source} source */
function suggestedName(source) {
  const painting = currentPainting();
  const style = painting ? stem(painting.name) : currentStyle()?.name;
  return `${source.kind === "folder" ? source.name : stem(source.name)}-${style}`;
}

/** The format's ending, and its codec if it has one. */
const chosenFormat = () => format.value.split(" ");

function output(name = nameField.value.trim()) {
  const dotted = `.${chosenFormat()[0]}`;
  const ending = kind() === "folder" || name.toLowerCase().endsWith(dotted) ? "" : dotted;
  if (kind() === "photo") return name + ending;
  const separator = folder.startsWith("/") ? "/" : "\\";
  return (folder.endsWith(separator) ? folder : folder + separator) + name + ending;
}

function body() {
  const still = kind() !== "clip";
  const options = {
    ...pictureOptions(),
    format: chosenFormat()[0] || null,
    codec: chosenFormat()[1],
    start: (!still && input("start").value.trim()) || null,
    end: (!still && input("end").value.trim()) || null,
    fit: settings.fit || null,
    quality: (lossy() && settings.quality) || null,
    dpi: (still && settings.dpi) || null,
    clips: kind() === "folder" && input("clips").checked,
    keep_gps: settings.keep_gps,
  };
  return { options, at: settings.at, output: output() };
}

const showCommand = coalesced(() =>
  attempt("save-error", async () => {
    await sendMasks();
    const { command, exists } = await call("POST", `/sources/${currentSource()?.id}/command`, body());
    setCommand("command", command);
    setText("destination-taken", exists && nameField.value.trim() ? KINDS[kind()].taken : "");
  }),
);

function render() {
  element("box").hidden = width.disabled = height.disabled = fit.value !== "custom";
  element("quality-row").hidden = input("quality").disabled = !lossy();
  element("dpi-row").hidden = element("gps-hint").hidden = kind() === "clip";
  element("clips-row").hidden = kind() !== "folder";
  element("trim").hidden = kind() !== "clip";
  element("destination").hidden = nameField.disabled = kind() === "photo";
  setText("destination-folder", folder.split(/[/\\]/).filter(Boolean).at(-1) ?? folder);
  button("destination-open").title = folder;
  showCommand();
}

button("save-open").onclick = () => {
  const source = currentSource();
  if (!source) return;
  const { action, formats } = KINDS[kind()];
  format.replaceChildren(...Object.entries(formats).map(([value, text]) => new Option(text, value)));
  format.value = settings[`${kind()}_format`];
  format.selectedIndex = Math.max(0, format.selectedIndex);
  fit.value = settings.fit;
  if (fit.selectedIndex < 0) [fit.value, width.value, height.value] = ["custom", ...settings.fit.split("x")];
  [input("quality").value, input("dpi").value] = [settings.quality, settings.dpi];
  input("keep_gps").checked = settings.keep_gps;
  nameField.value = suggestedName(source);
  input("start").value = input("end").value = "";
  button("save-all").hidden = kind() !== "photo" || stills().length < 2;
  setText("save-all", `Save all ${stills().length}`);
  folder = source.beside;
  setText("save-title", kind() === "photo" ? "Save the picture" : `Paint ${source.name}`);
  setText("save-submit", action);
  setText("fit-full", kind() === "folder" ? "Full size" : `Full, ${state.fullSize.join(" × ")}`);
  setText("destination-kind", kind() === "folder" ? "Name of the new folder" : "Name of the clip");
  setText("command", "");
  setText("destination-taken", "");
  render();
  dialog.showModal();
};

dialog.oninput = () => {
  setSettings({
    [`${kind()}_format`]: format.value,
    fit: fit.value === "custom" ? `${width.value}x${height.value}` : fit.value,
    quality: input("quality").value,
    dpi: input("dpi").value,
    keep_gps: input("keep_gps").checked,
  });
  render();
};

button("destination-open").onclick = () =>
  pick("Save in", { start: folder }, (path) => {
    folder = path;
    render();
  });

/**
 * Paints a photo at full size and downloads it. Returns what there is to say about the file.
 * @param {import("./state.js").Source} source
 * @returns {Promise<string[]>}
 */
async function save(source) {
  const [name, sent] = [output(suggestedName(source)), JSON.stringify(body())];
  const response = await request(address(`/sources/${source.id}/save`), { method: "POST", body: sent });
  download(await response.blob(), name);
  return JSON.parse(response.headers.get("X-Notes") ?? "[]");
}

/** @param {import("./state.js").Source[]} sources */
async function saveEach(sources) {
  const [notes, failures] = [new Set(), new Set()];
  await sendMasks();
  for (const [index, source] of sources.entries()) {
    if (index && !dialog.open) return; // closing the dialog stops the rest
    if (sources.length > 1) setText("save-submit", `Painting ${index + 1} of ${sources.length}…`);
    for (const note of await save(source).catch((error) => failures.add(sentence(error)) && [])) notes.add(note);
  }
  if (failures.size) throw new Error([...failures].join("\n"));
  dialog.close();
  const saved = sources.length > 1 ? `${sources.length} pictures are` : `${output(suggestedName(sources[0]))} is`;
  toast([`${saved} in your downloads.`, ...[...notes].slice(0, 3)].join(" "));
}

/** @param {boolean} all whether to save every open photo */
async function submit(all) {
  const source = currentSource();
  if (!source) return;
  if (kind() === "photo") return saveEach(all ? stills() : [source]);
  const job = await call("POST", `/sources/${source.id}/job`, body());
  dialog.close();
  showJob(job);
}

element("save-form").onsubmit = async (event) => {
  event.preventDefault();
  const actions = find("save-actions", HTMLFieldSetElement);
  actions.disabled = true;
  setText("save-submit", "Painting…");
  await attempt("save-error", () => submit(event.submitter === button("save-all")));
  // The dialog may have been closed while it painted.
  if (!dialog.open && element("save-error").textContent) setText("open-error", element("save-error").textContent ?? "");
  actions.disabled = false;
  setText("save-submit", KINDS[kind()].action);
};

onChange(() => {
  button("save-open").hidden = !currentSource();
  setText("save-open", KINDS[kind()].action);
});
