/** Shows the long job, in a bar and in a dialog, and starts a training. */

import { address, call, fetchBlob } from "./api.js";
import { button, coalesced, element, find, image, make, setText, showBlob } from "./dom.js";
import { stylePath } from "./library.js";
import { attempt, sentence } from "./notices.js";
import { currentSource, onChange, setSettings, setState, settings, state } from "./state.js";

/** @typedef {import("./state.js").Job} Job */

const [dialog, refine] = [find("job", HTMLDialogElement), find("refine", HTMLDialogElement)];
const clip = find("job-clip", HTMLVideoElement);
const POLL_MILLISECONDS = 600;
const PAGE_TITLE = document.title;
let shownPictures = 0;
/** @type {string | null} */
let shownError = null;
let confirming = false;
let timer = 0;

const active = () => state.job?.state === "running" || state.job?.state === "pausing";

/** @param {Job} job */
export function showJob(job) {
  [shownPictures, shownError] = [0, null];
  image("job-picture").hidden = true;
  clip.removeAttribute("src");
  setText("job-error", "");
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
function title({ state, kind, name }) {
  /** @type {Record<string, string | undefined>} */
  const endings = { pausing: "is pausing", paused: "is paused", interrupted: "was interrupted", failed: "has stopped" };
  if (state === "running") return kind === "refine" ? `Refining ${name.replace(/-refined$/, "")}` : `Painting ${name}`;
  return `${name} ${endings[state] ?? "is ready"}`;
}

/** @param {Job} job */
function status({ state, done, total, unit, share, seconds_left, failures }) {
  let count = total ? `${done} of ${total} ${unit}` : `${done} ${unit}`;
  if (unit === "steps") count = `${Math.round(100 * share)}%`;
  if (unit === "MB") count = `Downloading, ${count}`;
  if (!unit) count = state === "running" ? "Starting…" : "";
  const left = seconds_left === null ? "" : timeLeft(seconds_left);
  return [count, left, failures.length ? `${failures.length} failed` : ""].filter(Boolean).join(" · ");
}

/**
 * What the main button says and does.
 * @param {Job} job
 * @returns {[string, () => Promise<unknown>]}
 */
function action(job) {
  if (active()) return ["Pause", async () => setState({ job: await call("POST", "/job/pause") })];
  if (job.state !== "finished") return ["Carry on", resume];
  return job.kind === "refine" ? ["Use this style", () => use(job)] : ["Done", discard];
}

/** @param {Job} job a finished training */
async function use({ name }) {
  state.styles = await call("GET", "/styles");
  setSettings({ model: name, painting: "" });
  await discard();
}

const resume = async () => setState({ job: await call("POST", "/job/resume", { device: settings.device }) });

async function discard() {
  await call("DELETE", "/job");
  dialog.close();
  setState({ job: null });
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
  if (list.children.length !== messages.length) {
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
  image("job-picture").hidden = !clip.hidden;
});

async function poll() {
  try {
    const job = await call("GET", "/job");
    if (job?.kind === "refine" && job.state === "finished") state.styles = await call("GET", "/styles");
    if (active()) state.job = job;
  } catch {
    // The page says that the studio has stopped, and the next poll tries again.
  }
  timer = 0;
  setState({});
}

onChange(() => {
  const { job } = state;
  element("job-bar").hidden = !job;
  document.title = job ? `${active() ? `${Math.floor(100 * job.share)}% · ` : ""}${title(job)}` : PAGE_TITLE;
  if (!job) return dialog.close();
  const [label, act] = action(job);
  const finished = job.state === "finished";
  for (const prefix of ["job", "job-bar"]) {
    setText(`${prefix}-title`, title(job));
    setText(`${prefix}-status`, status(job));
    setText(`${prefix}-action`, label);
    find(`${prefix}-progress`, HTMLProgressElement).value = job.share;
    // Not `disabled`, which would take the keyboard's focus away.
    button(`${prefix}-action`).ariaDisabled = String(job.state === "pausing");
    button(`${prefix}-action`).onclick = () => attempt(dialog.open ? "job-error" : "page-error", act);
  }
  if (finished && job.kind !== "refine") {
    setText("job-bar-action", "Show");
    button("job-bar-action").onclick = button("job-open").onclick;
  }
  const where = `${finished ? "Saved" : "Saving"} ${job.kind === "clip" ? "as" : "in"} ${job.output}`;
  setText("job-output", job.kind === "refine" ? "" : where);
  if (job.error !== shownError) setText("job-error", sentence(job.error ?? ""));
  shownError = job.error;
  button("job-keep").hidden = !job.keepable;
  button("job-reveal").hidden = job.kind === "refine" || !finished;
  setText("job-warnings", job.warnings.map(sentence).join("\n"));
  showMessages("job-failures", `${job.failures.length} could not be painted`, job.failures);
  showMessages("job-notes", "Notes", job.notes);
  const again = finished && job.failures.length > 0;
  button("job-discard").hidden = active() || (finished && !again);
  // What a folder or a clip has painted stays. A training would be lost, so that takes two clicks.
  const losing = job.kind === "refine" && job.share > 0;
  confirming &&= !active();
  const leave = job.kind !== "refine" ? "Leave the rest" : confirming ? "Yes, throw this work away" : "Discard";
  setText("job-discard", again ? "Try those again" : leave);
  button("job-discard").onclick = () => {
    confirming = losing && !confirming;
    if (confirming) setState({});
    else attempt("job-error", again ? resume : discard);
  };
  clip.hidden = !(finished && job.kind === "clip");
  if (!clip.hidden) image("job-picture").hidden = true;
  if (!clip.hidden && !clip.getAttribute("src")) clip.src = address("/job/clip", { started: Date.now() });
  element("job-view").hidden = clip.hidden && !job.pictures;
  showPicture();
  if (active() && !timer) timer = setTimeout(poll, POLL_MILLISECONDS);
});

dialog.onclose = () => clip.pause();
clip.onerror = () => setText("job-error", "This browser cannot play the clip. It is saved: open it in a video player.");
button("job-open").onclick = () => {
  confirming = false;
  dialog.showModal();
  setState({});
};
button("job-keep").onclick = () => attempt("job-error", async () => use(await call("POST", "/job/keep")));
button("job-reveal").onclick = () => attempt("job-error", () => call("POST", "/job/reveal"));
button("refine-open").onclick = () => refine.showModal();
button("refine-start").onclick = () =>
  attempt("refine-error", async () => {
    const minutes = find("minutes", HTMLSelectElement).value;
    const { device, at } = settings;
    const job = await call("POST", `${stylePath()}/refine`, { minutes, device, at, source: currentSource()?.id });
    refine.close();
    showJob(job);
  });
