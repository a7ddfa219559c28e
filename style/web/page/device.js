/** Shows the device in use, offers the others with their speeds, and passes on the doctor's advice. */

import { act } from "./actions.js";
import { call } from "./api.js";
import { button, element, find, make, setCommand, setText } from "./dom.js";
import { onChange, setSettings, settings } from "./state.js";

/**
 * @typedef {{index: number, name: string, engine: string, photos_per_minute: number | null, fastest: boolean}} Device
 * @typedef {{check: string, ok: boolean, detail: string, fix: string, kind: string | null, command: string}} Check
 */

let measured = false;

/**
 * @param {Device} device
 * @param {boolean} alone
 */
function makeChoice({ index, name, engine, photos_per_minute, fastest }, alone) {
  const radio = make("input", { type: "radio", name: "device" });
  radio.checked = index === settings.device && (!settings.engine || engine === settings.engine);
  radio.onchange = () => setSettings({ device: index, engine: index < 0 ? "" : engine });
  const [title, more] =
    index < 0
      ? ["CPU", "This computer’s processor"]
      : [`GPU ${index}`, `${name}, through ${engine === "vulkan" ? "Vulkan" : "CUDA"}`];
  const speed = make("span", { class: "speed" });
  if (fastest && !alone) speed.append(make("strong", {}, "Fastest"));
  if (photos_per_minute) speed.append(make("small", {}, `${Math.round(photos_per_minute)} photos a minute`));
  return make("label", {}, radio, make("span", {}, title, make("small", {}, more)), speed);
}

/** @param {{checks: Check[], devices: Device[]}} found */
function show({ checks, devices }) {
  element("devices").replaceChildren(...devices.map((device) => makeChoice(device, devices.length === 1)));
  const advice = checks
    .filter(({ ok, kind, command }) => command || (!ok && kind !== "no_gpu"))
    .map(({ check, detail, fix }) => `${check}: ${detail} ${fix}`.trim());
  if (!devices.some(({ index }) => index >= 0)) {
    advice.unshift("No graphics card that can paint was found. Everything works without one.");
  }
  setText("device-advice", advice.join("\n\n"));
  const command = checks.find((each) => each.command)?.command ?? "";
  setCommand("device-command", command);
  element("device-fix").hidden = !command;
  const lines = checks.map(({ check, detail }) => make("li", {}, `${check}: ${detail}`));
  element("device-checks").lastElementChild?.replaceChildren(...lines);
  element("device-checks").hidden = false;
}

/** The CPU is offered at once, so that a GPU that fails can be left without a wait. */
async function measure() {
  if (!measured) {
    element("devices").replaceChildren(
      makeChoice({ index: -1, name: "", engine: "", photos_per_minute: null, fastest: false }, true),
    );
  }
  setText("device-advice", "Looking for graphics cards, and timing each device…");
  try {
    show(await call("GET", "/devices/speeds"));
    measured = true;
  } catch (error) {
    setText("device-advice", "");
    throw error;
  }
}

button("device-again").onclick = () => act(button("device-again"), "device-error", measure);
button("device-open").onclick = () => {
  find("device", HTMLDialogElement).showModal();
  if (!measured) button("device-again").click();
};

onChange(() => setText("device-name", settings.device < 0 ? "CPU" : `GPU ${settings.device}`));
