/** Starts the page. Each imported part listens to its own controls, and redraws itself when the state changes. */

import "./preview.js"; // first, as the others wait while it is busy
import "./adjust.js";
import "./brush.js";
import "./device.js";
import "./filmstrip.js";
import "./job.js";
import "./library.js";
import "./save.js";
import "./tiles.js";
import "./viewer.js";
import { call } from "./api.js";
import { button } from "./dom.js";
import { attempt } from "./notices.js";
import { restoreSettings, setState, state } from "./state.js";
import { listSamples } from "./welcome.js";

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector(".close")?.addEventListener("click", () => dialog.close());
}

for (const box of document.querySelectorAll(".command")) {
  const [, copy, code] = box.children;
  copy.addEventListener("click", async () => {
    getSelection()?.selectAllChildren(code); // for Ctrl-C, if the browser refuses
    await navigator.clipboard.writeText(code.textContent ?? "");
    copy.textContent = "Copied";
    setTimeout(() => copy.replaceChildren("Copy"), 2000);
  });
}

document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.shiftKey || document.querySelector("dialog[open]")) return;
  const typing = event.target instanceof HTMLInputElement && event.target.type === "text";
  const undo = state.protecting ? button("mask-undo") : document.querySelector("#toast button");
  const target = { s: button("save-open"), o: button("photo-open"), z: typing ? null : undo }[event.key];
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  target.click();
});

attempt("page-error", async () => {
  const { settings, samples, styles, sources, job, default_style, max_upload_bytes } = await call("GET", "/state");
  restoreSettings(settings);
  Object.assign(state, { styles, sources, job, default_style, max_upload_bytes });
  listSamples(samples);
  setState({});
  addEventListener("focus", () => catchUp().catch(() => {})); // the page already says if the studio has stopped
});

/** Another tab or the command line may have started a job or added a style. */
async function catchUp() {
  const before = JSON.stringify([state.styles, state.job]);
  const { styles, job } = await call("GET", "/state");
  const now = JSON.stringify([state.styles, state.job]);
  if (now === before && now !== JSON.stringify([styles, job])) setState({ styles, job });
}
