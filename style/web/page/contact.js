/** Keeps the page and the server in step: stores the settings, and watches for what changes behind the page. */

import { address, call, changes, Refusal, request } from "./api.js";
import { button, coalesced, find, setText } from "./dom.js";
import { isResting, retrying, retryNow, whyFailed } from "./retry.js";
import { onChange, setState, settings, state } from "./state.js";

const PULSE_MILLISECONDS = 700;
const [OLD_ADDRESS, OTHER_TAB] = [401, 409];
const STOPPED = "The studio has stopped. Start it again: your photos and settings are kept.";
const elsewhere = find("elsewhere", HTMLDialogElement);
let stored = "";
let stamp = "";

/** Reads the job, and the styles and photos if they have changed, as the command line may have done. */
export const catchUp = coalesced(async () => {
  if (elsewhere.open) return;
  const { ended, unanswered } = changes;
  try {
    const pulse = await call("GET", "/pulse");
    const now = `${pulse.stamp} ${unanswered}`; // a change with no reply may have been made
    const all = now === stamp ? null : await call("GET", "/state");
    if (state.lost) {
      state.lost = "";
      retryNow();
    }
    if (ended !== changes.ended) return; // what was read may be older than that change
    stamp = now;
    if (all) setState({ job: all.job, styles: all.styles, removed: all.removed, sources: all.sources });
    else if (JSON.stringify(pulse.job) !== JSON.stringify(state.job)) setState({ job: pulse.job });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status === OTHER_TAB) giveWay();
    else if (error.status === OLD_ADDRESS) setState({ lost: "This address is out of date. Open the new one." });
    else if (!error.status) setState({ lost: STOPPED });
  }
});

export function watch() {
  stored = JSON.stringify(settings);
  setInterval(catchUp, PULSE_MILLISECONDS);
  addEventListener("focus", catchUp);
}

function giveWay() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  elsewhere.showModal();
}

const store = coalesced(async () => {
  const body = JSON.stringify(settings);
  if (body === stored) return;
  await retrying("settings", async () => {
    stored = ""; // a request that fails may still have arrived
    await request(address("/settings"), { method: "PUT", body, keepalive: true });
    stored = body;
  });
});

button("use-here").onclick = () => location.reload();
elsewhere.onclose = () => elsewhere.showModal(); // Escape must not uncover a page that is out of date
addEventListener("beforeunload", (event) => state.unsent.size && !elsewhere.open && event.preventDefault());

onChange(() => {
  if (!isResting("settings") && !elsewhere.open) store();
  const unstored = whyFailed("settings") && `The settings are not stored. ${whyFailed("settings")}`;
  setText("contact-error", elsewhere.open ? "" : state.lost || unstored);
});
