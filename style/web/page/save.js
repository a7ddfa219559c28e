/** The dialog that saves a photo, or starts painting a folder or a clip, and shows the command that does the same. */

import { act } from "./actions.js";
import { address, call, fetchJson, request } from "./api.js";
import { button, coalesced, counted, download, element, find, input, setCommand, setText } from "./dom.js";
import { showJob } from "./job.js";
import { sendMasks } from "./masks.js";
import { sentence, toast } from "./notices.js";
import { pick } from "./picker.js";
import { showsCurrentPhoto } from "./preview.js";
import {
  currentPainting,
  currentSource,
  currentStyle,
  onChange,
  pictureOptions,
  redraw,
  settings,
  state,
  stem,
} from "./state.js";

/**
 * @typedef {import("./state.js").Source} Source
 * @typedef {{new: number, finished: number, replaced: number, must_replace: boolean}} Plan
 */

const ACTIONS = { photo: "Save", folder: "Paint folder", clip: "Paint clip" };
/** @type {Record<string, string>} */
const METADATA = {
  default: "Author, rights, caption, date and camera. No serial numbers.",
  all: "Also serial numbers, comments, addresses and tagged people.",
  none: "Only the colour profile.",
};
const dialog = find("save", HTMLDialogElement);
const [format, fit, metadata] = ["format", "fit", "metadata"].map((id) => find(id, HTMLSelectElement));
const [nameField, width, height] = ["destination-name", "fit-width", "fit-height"].map(input);
let folder = "";
let nameIsTyped = false;
/** What the server said of the fields as they are now, or null until it has. @type {Plan | null} */
let plan = null;
let edits = 0;
/** How far saving is. It goes on with the picture in hand if the dialog is closed. */
let saving = "";

function kind() {
  const found = currentSource()?.kind;
  return found === "folder" || found === "clip" ? found : "photo";
}

const stills = () => state.sources.filter((source) => source.kind === "photo");
const formats = () => (kind() === "clip" ? state.formats.clips : state.formats.pictures);
const formatKey = (/** @type {import("./state.js").Format} */ { ending, codec }) => `${ending} ${codec ?? ""}`.trim();
const chosenFormat = () => formats().find((each) => formatKey(each) === format.value);
const lossy = () => chosenFormat()?.lossy ?? true;
const ending = () => (kind() === "folder" ? "" : `.${chosenFormat()?.ending}`);

/** @param {Source} source */
function suggestedName(source) {
  const painting = currentPainting();
  const style = painting ? stem(painting.name) : currentStyle()?.name;
  return `${source.kind === "folder" ? source.name : stem(source.name)}-${style}`;
}

/** @param {Source} source */
function output(source) {
  if (kind() === "photo") return suggestedName(source) + ending();
  const name = nameField.value.trim();
  if (!/^[^./\\][^/\\]*$/.test(name)) throw new Error("Give it a name that has no slash, and no dot at its start.");
  const separator = folder.startsWith("/") ? "/" : "\\";
  const file = name.toLowerCase().endsWith(ending()) ? name : name + ending();
  return (folder.endsWith(separator) ? folder : folder + separator) + file;
}

/** @param {Source} source */
function body(source) {
  const [still, clips] = [kind() !== "clip", kind() === "folder" && input("clips").checked];
  if (clips && pictureOptions().faces) throw new Error("“Clear faces” cannot paint clips. Turn off one of the two.");
  const options = {
    ...pictureOptions(),
    format: chosenFormat()?.ending,
    codec: chosenFormat()?.codec,
    start: (!still && input("start").value.trim()) || null,
    end: (!still && input("end").value.trim()) || null,
    fit: settings.fit || null,
    quality: (lossy() && settings.quality) || null,
    dpi: (still && settings.dpi) || null,
    clips,
    metadata: settings.metadata,
    keep_gps: settings.keep_gps,
  };
  return { options, at: settings.at, output: output(source) };
}

/** Asks for a free name, the command, and what starting would do. A reply to older fields is dropped. */
const check = coalesced(async () => {
  const [source, edit] = [currentSource(), edits];
  if (!source || !dialog.open) return;
  try {
    if (kind() !== "photo" && !nameIsTyped) {
      const free = await fetchJson(
        address("/folders/free", { path: folder, name: suggestedName(source), ending: ending() }),
      );
      if (edit !== edits) return;
      nameField.value = free;
    }
    const sent = body(source);
    await sendMasks();
    const { command } = await call("POST", `/sources/${source.id}/command`, sent);
    const found = kind() === "photo" ? null : await call("POST", `/sources/${source.id}/plan`, sent);
    if (edit !== edits) return;
    plan = found;
    setCommand("command", command);
    setText("save-error", "");
  } catch (error) {
    if (edit !== edits) return;
    setCommand("command", "");
    setText("save-error", sentence(error));
  }
  element("save-command").removeAttribute("aria-busy");
  redraw();
});

function edited() {
  [plan, edits] = [null, edits + 1];
  element("save-command").setAttribute("aria-busy", "true");
  redraw();
  return check();
}

/** @param {Plan} found */
function planText({ finished, replaced, must_replace, new: fresh }) {
  if (kind() === "clip") return replaced ? "A file has this name already. Choose another, or replace it." : "";
  const files = `${counted(replaced, "file")} from other settings or from elsewhere`;
  if (must_replace && !replaced) return "This folder has pictures from other settings. Choose another name.";
  if (must_replace) return `This folder has ${files}. Choose another name, or replace ${replaced > 1 ? "them" : "it"}.`;
  const carriesOn = finished ? `This carries on: ${finished} finished, ${fresh} to paint.` : "";
  return [carriesOn, replaced ? `It keeps ${files}.` : ""].join(" ").trim();
}

button("save-open").onclick = () => {
  const source = currentSource();
  if (!source || saving) return;
  const options = formats().map((each) => new Option(each.name, formatKey(each)));
  format.replaceChildren(...(kind() === "folder" ? [new Option("As each photo", "")] : []), ...options);
  format.value = settings[`${kind()}_format`];
  format.selectedIndex = Math.max(0, format.selectedIndex);
  fit.value = settings.fit;
  if (fit.selectedIndex < 0) [fit.value, width.value, height.value] = ["custom", ...settings.fit.split("x")];
  [input("quality").value, input("dpi").value, metadata.value] = [settings.quality, settings.dpi, settings.metadata];
  input("keep_gps").checked = settings.keep_gps;
  input("clips").checked = source.moving;
  input("start").value = input("end").value = "";
  [folder, nameField.value, nameIsTyped] = [source.beside, suggestedName(source), false];
  setCommand("command", "");
  dialog.showModal();
  edited();
};

dialog.addEventListener("input", ({ target }) => {
  nameIsTyped ||= target === nameField;
  Object.assign(settings, {
    [`${kind()}_format`]: format.value,
    fit: fit.value === "custom" ? `${width.value}x${height.value}` : fit.value,
    quality: input("quality").value,
    dpi: input("dpi").value,
    metadata: metadata.value,
    keep_gps: input("keep_gps").checked,
  });
  edited();
});

button("destination-open").onclick = () =>
  pick("Save in", { start: folder }, (path) => {
    folder = path;
    edited();
  });

/**
 * Paints photos at full size with the settings of this moment, and downloads them. Closing the dialog stops the rest.
 * @param {Source[]} sources
 */
async function save(sources) {
  const requests = sources.map((source) => ({ url: address(`/sources/${source.id}/save`), sent: body(source) }));
  /** @type {string[][]} */
  const [saved, notes, failures] = [[], [], []];
  for (const [index, { url, sent }] of requests.entries()) {
    if (index && !dialog.open) break;
    saving = sources.length > 1 ? `Painting ${index + 1} of ${sources.length}…` : "Painting…";
    redraw();
    try {
      await sendMasks();
      const { blob, headers } = await request(url, { method: "POST", body: JSON.stringify(sent) });
      download(blob, sent.output);
      saved.push(sent.output);
      notes.push(...JSON.parse(headers.get("X-Notes") ?? "[]").map(sentence));
    } catch (error) {
      failures.push(sentence(error));
    }
  }
  saving = "";
  redraw();
  const what = sources.length === 1 ? `${saved[0]} is` : `${saved.length} of ${sources.length} pictures are`;
  const told = saved.length ? [`${what} in your downloads.`] : [];
  if (saved.length + failures.length < sources.length) told.push("Closing the dialog stopped the rest.");
  if (failures.length) throw new Error([...new Set(failures), ...told].join("\n"));
  dialog.close();
  toast([...told, ...[...new Set(notes)].slice(0, 3)].join(" "));
}

/** @param {number} replace how many files the user has agreed to replace */
async function startJob(replace) {
  const source = currentSource();
  if (!source) return;
  if (!plan) await check();
  if (!replace && plan?.must_replace) return;
  const sent = { ...body(source), replace };
  const job = await call("POST", `/sources/${source.id}/job`, sent).catch(async (error) => {
    await edited(); // the destination may have changed since it was looked at
    throw error;
  });
  dialog.close();
  showJob(job);
}

element("save-form").onsubmit = (event) => {
  event.preventDefault();
  const source = currentSource();
  const sources = event.submitter === button("save-all") ? stills() : source ? [source] : [];
  act(element("save-actions"), "save-error", () => (kind() === "photo" ? save(sources) : startJob(0)));
};
button("save-replace").onclick = () => act(element("save-actions"), "save-error", () => startJob(plan?.replaced ?? 0));

onChange(() => {
  const source = currentSource();
  button("save-open").hidden = !source;
  button("save-open").ariaDisabled = String(Boolean(saving));
  setText("save-open", saving && !dialog.open ? "Saving…" : ACTIONS[kind()]);
  if (!source || !dialog.open) return;
  setText("save-title", kind() === "photo" ? "Save the picture" : `Paint ${source.name}`);
  element("destination").hidden = nameField.disabled = kind() === "photo";
  setText("destination-kind", kind() === "folder" ? "Name of the new folder" : "Name of the clip");
  setText("destination-folder", folder.split(/[/\\]/).filter(Boolean).at(-1) ?? folder);
  button("destination-open").title = folder;
  setText("destination-taken", plan ? planText(plan) : "");
  setText(
    "fit-full",
    kind() === "folder" || !showsCurrentPhoto() ? "Full size" : `Full, ${state.fullSize.join(" × ")}`,
  );
  element("box").hidden = width.disabled = height.disabled = fit.value !== "custom";
  element("quality-row").hidden = input("quality").disabled = !lossy();
  element("dpi-row").hidden = input("dpi").disabled = kind() === "clip";
  element("trim").hidden = kind() !== "clip";
  element("clips-row").hidden = kind() !== "folder";
  setText("metadata-hint", METADATA[settings.metadata] ?? "");
  element("save-command").hidden = Boolean(element("save-error").textContent) && !element("command").textContent;
  setText("save-submit", saving || (plan?.finished && !plan.must_replace ? "Carry on" : ACTIONS[kind()]));
  button("save-submit").ariaDisabled = String(Boolean(plan?.must_replace));
  button("save-replace").hidden = !plan?.replaced;
  setText("save-replace", `Replace ${counted(plan?.replaced ?? 0, "file")}`);
  button("save-all").hidden = kind() !== "photo" || stills().length < 2;
  setText("save-all", `Save all ${stills().length}`);
});
dialog.onclose = redraw;
