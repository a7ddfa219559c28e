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
import { attempt } from "./notices.js";
import { showSamples } from "./open.js";
import { restoreSettings, setState } from "./state.js";

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector(".close")?.addEventListener("click", () => dialog.close());
}

attempt("page-error", async () => {
  const { settings, samples, styles, sources, job, default_style, max_upload_bytes } = await call("GET", "/state");
  restoreSettings(settings);
  showSamples(samples);
  setState({ styles, sources, job, default_style, max_upload_bytes });
});
