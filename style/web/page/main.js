/** Starts the page. Each imported part listens to its own controls, and redraws itself when the state changes. */

import "./adjust.js";
import "./brush.js";
import "./device.js";
import "./filmstrip.js";
import "./job.js";
import "./library.js";
import "./open.js";
import "./save.js";
import "./tiles.js";
import "./viewer.js";
import { call } from "./api.js";
import { watch } from "./contact.js";
import { button, setText } from "./dom.js";
import { attempt, sentence } from "./notices.js";
import { start, state } from "./state.js";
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
  if (document.querySelector("dialog[open]")) return;
  const typing = event.target instanceof HTMLInputElement && event.target.type === "text";
  if (event.key === "Escape" && state.brushing && !typing) button("brush-done").click();
  if (!(event.ctrlKey || event.metaKey) || event.shiftKey) return;
  const undo = state.brushing ? button("mask-undo") : document.querySelector("#toast button");
  const target = { s: button("save-open"), o: button("photo-open"), z: typing ? null : undo }[event.key.toLowerCase()];
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  target.click();
});

attempt("contact-error", async () => {
  const { settings, samples, notices, ...given } = await call("POST", "/tab");
  start(given, settings);
  watch();
  listSamples(samples);
  setText("page-error", notices.map(sentence).join("\n"));
});
