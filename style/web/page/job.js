/** Shows the long job, in a bar and in a dialog, and starts a training. */

import { ask, onPress } from "./actions.js";
import { address, call, fetchBlob } from "./api.js";
import { button, coalesced, counted, element, find, image, make, setText, showBlob } from "./dom.js";
import { stylePath } from "./library.js";
import { sentence } from "./notices.js";
import {
  currentSource,
  deviceOptions,
  onChange,
  redraw,
  setSettings,
  setState,
  settings,
  state,
  styleNamed,
} from "./state.js";

/** @typedef {import("./state.js").Job} Job */

const [dialog, refine] = [find("job", HTMLDialogElement), find("refine", HTMLDialogElement)];
const clip = find("job-clip", HTMLVideoElement);
const PAGE_TITLE = document.title;
const SOUND_THAT_BROWSERS_PLAY = ["aac", "mp3", "opus", "vorbis", "flac"];
/** @type {Record<string, string | undefined>} */
const ENDINGS = { pausing: "is pausing", paused: "is paused", interrupted: "was interrupted", failed: "has stopped" };
let shownPictures = 0;
let unplayable = false;

/** @param {Job} job */
const isActive = (job) => job.state === "running" || job.state === "pausing";

/** Training cannot use Vulkan. */
const trainingDevice = () => ({ device: settings.engine === "vulkan" ? -1 : settings.device });

/**
 * The job as it really is: none runs once the program has gone.
 * @returns {Job | null}
 */
function trueJob() {
  const { job, lost } = state;
  return job && lost && isActive(job) ? { ...job, state: "interrupted", seconds_left: null } : job;
}

/** @param {Job} job one that has just been started */
export function showJob(job) {
  [shownPictures, unplayable] = [0, false];
  image("job-picture").hidden = true;
  clip.removeAttribute("src");
  setText("job-playback", "");
  dialog.showModal();
  setState({ job });
}

/** @param {number} seconds */
function timeLeft(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 55) return `${5 * Math.ceil(seconds / 5) || 5} s left`;
  return minutes < 90 ? `${minutes} min left` : `${Math.floor(minutes / 60)} h ${minutes % 60} min left`;
}

/** @param {Job} job */
function title({ state, kind, name, failures }) {
  if (state === "running") return kind === "refine" ? `Refining ${name.replace(/-refined$/, "")}` : `Painting ${name}`;
  return `${name} ${ENDINGS[state] ?? (failures.length ? "is partly ready" : "is ready")}`;
}

/** @param {Job} job */
function status({ state, done, total, unit, share, seconds_left, frames, failures }) {
  let count = total ? `${done} of ${total} ${unit}` : `${done} ${unit}`;
  if (unit === "steps") count = `${Math.round(100 * share)}%`;
  if (unit === "MB") count = `Downloading, ${count}`;
  if (!unit) count = state === "running" ? "Starting…" : "";
  const inClip = frames.length ? `frame ${frames.join(" of ")}` : "";
  const left = seconds_left === null ? "" : timeLeft(seconds_left);
  return [count, inClip, left, failures.length ? `${failures.length} failed` : ""].filter(Boolean).join(" · ");
}

/** @param {Job} job */
function destination({ kind, state, done, output }) {
  if (kind === "refine") return "";
  if (kind === "clip") return `${state === "finished" ? "Saved" : "To be saved"} as ${output}`;
  return `${done ? "Saved" : "To be saved"} in ${output}`;
}

/**
 * What the main button says and does.
 * @param {Job} job
 * @returns {[string, () => Promise<unknown>]}
 */
function mainAction(job) {
  if (isActive(job)) return ["Pause", async () => setState({ job: await call("POST", "/job/pause") })];
  if (job.state !== "finished") return ["Carry on", resume];
  return job.kind === "refine" ? ["Use this style", use] : ["Done", discard];
}

/** Chooses the style of a finished training, under the name that it has now. */
async function use() {
  const { job, styles } = await call("GET", "/state");
  state.styles = styles;
  const isThere = styleNamed(job.name);
  if (isThere) setSettings({ model: job.name, painting: "" });
  await discard();
  if (!isThere) throw new Error(`Your styles no longer have ${job.name}. Look under “Deleted”.`);
}

/** Files may have been made or edited meanwhile, so replacing is agreed anew each time. */
async function resume() {
  const { replaced, must_replace } = await call("GET", "/job/plan");
  let replace = 0;
  if (replaced) {
    const files = counted(replaced, "file");
    const question = `The destination has ${files} that this job did not paint.`;
    const answer = await ask(question, `Replace ${files}`, must_replace ? "Cancel" : "Keep, and carry on");
    if (answer === null || (!answer && must_replace)) return;
    replace = answer ? replaced : 0;
  }
  setState({
    job: await call("POST", "/job/resume", {
      ...(state.job?.kind === "refine" ? trainingDevice() : deviceOptions()),
      replace,
    }),
  });
}

async function discard() {
  await call("DELETE", "/job");
  setState({ job: null });
}

/**
 * What a folder or a clip has painted stays. A training would be lost, so that asks first.
 * @param {Job} job
 */
async function giveUp({ kind, share }) {
  const losing = kind === "refine" && share > 0;
  if (!losing || (await ask("Throw away what this style has practised so far?", "Throw it away"))) await discard();
}

/**
 * @param {string} id of a details element
 * @param {string} summary
 * @param {string[]} messages
 */
function showMessages(id, summary, messages) {
  const [heading, list] = element(id).children;
  element(id).hidden = !messages.length;
  heading.textContent = summary;
  if (list.textContent !== messages.map(sentence).join("")) {
    list.replaceChildren(...messages.map((message) => make("li", {}, sentence(message))));
  }
}

const showPicture = coalesced(async () => {
  const count = state.job?.pictures ?? 0;
  if (!dialog.open || !count || count === shownPictures) return;
  shownPictures = count;
  // A picture that was moved meanwhile is no fault of the job.
  const blob = await fetchBlob(address("/job/picture")).catch(() => null);
  if (!blob) return;
  await showBlob(image("job-picture"), blob);
  redraw();
});

/** @param {Job} job */
function showView(job) {
  clip.hidden = unplayable || job.state !== "finished" || job.kind !== "clip";
  if (!clip.hidden && !clip.getAttribute("src")) clip.src = address("/job/clip", { started: Date.now() });
  image("job-picture").hidden = !clip.hidden || !shownPictures;
  element("job-view").hidden = clip.hidden && !job.pictures;
  showPicture();
}

/** @param {Job} job */
function showButtons(job) {
  const [label, work] = mainAction(job);
  const finished = job.state === "finished";
  for (const [id, slot] of Object.entries({ "job-action": "job-error", "job-bar-action": "page-error" })) {
    setText(id, label);
    onPress(id, slot, work);
    button(id).ariaDisabled = String(job.state === "pausing");
    button(id).hidden = Boolean(state.lost);
  }
  if (finished && job.kind !== "refine") {
    setText("job-bar-action", "Show");
    button("job-bar-action").onclick = button("job-open").onclick;
  }
  const again = finished && job.failures.length > 0;
  setText("job-discard", again ? "Try those again" : job.kind === "refine" ? "Discard" : "Leave the rest");
  onPress("job-discard", "job-error", again ? resume : () => giveUp(job));
  button("job-discard").hidden = isActive(job) || (finished && !again) || Boolean(state.lost);
  button("job-keep").hidden = !job.keepable || Boolean(state.lost);
  button("job-reveal").hidden = job.kind === "refine" || !finished || Boolean(state.lost);
}

onChange(() => {
  const job = trueJob();
  element("job-bar").hidden = !job;
  document.title = job ? `${isActive(job) ? `${Math.floor(100 * job.share)}% · ` : ""}${title(job)}` : PAGE_TITLE;
  if (!job) return dialog.close();
  for (const prefix of ["job", "job-bar"]) {
    setText(`${prefix}-title`, title(job));
    setText(`${prefix}-status`, status(job));
    find(`${prefix}-progress`, HTMLProgressElement).value = job.share;
  }
  setText("job-output", destination(job));
  setText("job-stopped", state.lost || sentence(job.error ?? ""));
  setText("job-warnings", job.warnings.map(sentence).join("\n"));
  showMessages("job-failures", `${job.failures.length} could not be painted`, job.failures);
  showMessages("job-notes", "Notes", job.notes);
  showButtons(job);
  showView(job);
});

function cannotPlay() {
  unplayable = true;
  setText("job-playback", "This browser cannot play the clip. It is saved: open it in a video player.");
  redraw();
}

dialog.onclose = () => clip.pause();
clip.onerror = cannotPlay;
clip.onloadedmetadata = async () => {
  if (!clip.videoWidth) return cannotPlay(); // as with ProRes, of which a browser plays only the sound
  /** @type {string | null} */
  const sound = await call("GET", "/job/sound").catch(() => null);
  if (!sound || SOUND_THAT_BROWSERS_PLAY.includes(sound)) return;
  setText("job-playback", `A browser may play this clip silently. Its sound (${sound.toUpperCase()}) is in the file.`);
};
button("job-open").onclick = () => {
  dialog.showModal();
  redraw();
};
onPress("job-keep", "job-error", () => call("POST", "/job/keep").then(use));
onPress("job-reveal", "job-error", () => call("POST", "/job/reveal"));
button("refine-open").onclick = () => refine.showModal();
onPress("refine-start", "refine-error", async () => {
  const minutes = find("minutes", HTMLSelectElement).value;
  const preview = { at: settings.at, source: currentSource()?.id };
  const job = await call("POST", `${stylePath()}/refine`, { minutes, ...trainingDevice(), ...preview });
  refine.close();
  showJob(job);
});
