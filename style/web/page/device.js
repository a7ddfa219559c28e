/** Shows the device in use, offers the others, and passes on the doctor's advice. */

import { call } from "./api.js";
import { button, element, find, make, setCommand, setText } from "./dom.js";
import { attempt, sentence } from "./notices.js";
import { onChange, setSettings, settings } from "./state.js";

/** @param {{index: number, name: string}} device */
function makeChoice({ index, name }) {
  const radio = make("input", { type: "radio", name: "device" });
  radio.checked = index === settings.device;
  radio.onchange = () => setSettings({ device: index });
  const [title, more] = index < 0 ? ["CPU", "This computer’s processor"] : [`GPU ${index}`, name];
  return make("label", {}, radio, make("span", {}, title, make("small", {}, more)));
}

async function check() {
  setText("device-advice", "Looking for graphics cards…");
  /** @type {{checks: {check: string, ok: boolean, detail: string}[], devices: {index: number, name: string}[]}} */
  const { checks, devices } = await call("GET", "/devices");
  element("devices").replaceChildren(...devices.map(makeChoice));
  const failed = checks.find((each) => !each.ok);
  const lead = devices.length === 1 ? "Everything works without a graphics card.\n\nIf you have an NVIDIA card:\n" : "";
  const [advice, command = ""] = (failed?.detail ?? "").split(" Run: ");
  setText("device-advice", failed ? lead + sentence(advice) : "");
  setCommand("device-command", command);
  element("device-fix").hidden = !command;
  const lines = checks.map(({ check, ok, detail }) => make("li", {}, `${check}: ${ok ? detail : "failed"}`));
  element("device-checks").lastElementChild?.replaceChildren(...lines);
  element("device-checks").hidden = false;
}

button("device-open").onclick = () => {
  find("device", HTMLDialogElement).showModal();
  attempt("device-error", check);
};

onChange(() => setText("device-name", settings.device < 0 ? "CPU" : `GPU ${settings.device}`));
