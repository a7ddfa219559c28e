/** The dialog that saves a photo, or starts painting a folder or a clip, and shows the command that does the same. */

import { address, call, request } from "./api.js";
import { sendMasks } from "./brush.js";
import { button, coalesced, download, element, find, input, setText } from "./dom.js";
import { showJob } from "./job.js";
import { attempt, toast } from "./notices.js";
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

const PICTURES = { jpg: "JPEG", png: "PNG", tif: "TIFF", webp: "WebP", avif: "AVIF", heic: "HEIC" };
const KINDS = {
  photo: { action: "Save", formats: PICTURES },
  folder: { action: "Paint folder", formats: { "": "As each photo", ...PICTURES } },
  clip: { action: "Paint clip", formats: { mp4: "MP4", mov: "MOV", mkv: "MKV", webm: "WebM" } },
};
const dialog = find("save", HTMLDialogElement);
const [format, fit] = [find("format", HTMLSelectElement), find("fit", HTMLSelectElement)];
const [nameField, width, height] = ["destination-name", "fit-width", "fit-height"].map(input);
let folder = "";

function kind() {
  const found = currentSource()?.kind;
  return found === "folder" || found === "clip" ? found : "photo";
}

const lossy = () => !["png", "tif"].includes(format.value);

function output() {
  const name = nameField.value.trim();
  const ending = kind() === "folder" || name.endsWith(`.${format.value}`) ? "" : `.${format.value}`;
  if (kind() === "photo") return name + ending;
  const separator = folder.startsWith("/") ? "/" : "\\";
  return (folder.endsWith(separator) ? folder : folder + separator) + name + ending;
}

function body() {
  const still = kind() !== "clip";
  const options = {
    ...pictureOptions(),
    format: format.value || null,
    fit: settings.fit || null,
    quality: (lossy() && settings.quality) || null,
    dpi: (still && settings.dpi) || null,
    keep_gps: still && settings.keep_gps,
  };
  return { options, at: settings.at, output: output() };
}

const showCommand = coalesced(() =>
  attempt("save-error", async () => {
    await sendMasks();
    setText("command", (await call("POST", `/sources/${currentSource()?.id}/command`, body())).command);
  }),
);

function render() {
  element("box").hidden = width.disabled = height.disabled = fit.value !== "custom";
  element("quality-row").hidden = input("quality").disabled = !lossy();
  element("dpi-row").hidden = element("gps-row").hidden = kind() === "clip";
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
  fit.value = settings.fit;
  if (fit.selectedIndex < 0) [fit.value, width.value, height.value] = ["custom", ...settings.fit.split("x")];
  [input("quality").value, input("dpi").value] = [settings.quality, settings.dpi];
  input("keep_gps").checked = settings.keep_gps;
  const painting = currentPainting();
  const style = painting ? stem(painting.name) : currentStyle()?.name;
  nameField.value = `${source.kind === "folder" ? source.name : stem(source.name)}-${style}`;
  folder = source.beside;
  setText("save-title", kind() === "photo" ? "Save the picture" : `Paint ${source.name}`);
  setText("save-submit", action);
  setText("fit-full", kind() === "folder" ? "Full size" : `Full, ${state.fullSize.join(" × ")}`);
  setText("destination-kind", kind() === "folder" ? "Name of the new folder" : "Name of the clip");
  setText("command", "");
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

button("command-copy").onclick = () =>
  attempt("save-error", async () => {
    await navigator.clipboard.writeText(element("command").textContent ?? "");
    setText("command-copy", "Copied");
    setTimeout(() => setText("command-copy", "Copy"), 2000);
  });

async function submit() {
  const [path, name] = [`/sources/${currentSource()?.id}`, output()];
  if (kind() !== "photo") {
    const job = await call("POST", `${path}/job`, body());
    dialog.close();
    return showJob(job);
  }
  await sendMasks();
  const response = await request(address(`${path}/save`), { method: "POST", body: JSON.stringify(body()) });
  download(await response.blob(), name);
  dialog.close();
  toast([`${name} is in your downloads.`, ...JSON.parse(response.headers.get("X-Notes") ?? "[]")].join(" "));
}

element("save-form").onsubmit = async (event) => {
  event.preventDefault();
  button("save-submit").disabled = true;
  setText("save-submit", "Painting…");
  await attempt("save-error", submit);
  button("save-submit").disabled = false;
  setText("save-submit", KINDS[kind()].action);
};

onChange(() => {
  button("save-open").hidden = !currentSource();
  setText("save-open", KINDS[kind()].action);
});
