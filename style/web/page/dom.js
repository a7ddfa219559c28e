/** Small helpers for elements. Text only ever goes in as text, so a file's name cannot become markup. */

/**
 * The element with this id, which must be of this type.
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new TypeError(`#${id} is missing`);
  return found;
}

/** @param {string} id */
export const element = (id) => find(id, HTMLElement);
/** @param {string} id */
export const input = (id) => find(id, HTMLInputElement);
/** @param {string} id */
export const button = (id) => find(id, HTMLButtonElement);
/** @param {string} id */
export const image = (id) => find(id, HTMLImageElement);

/** @param {HTMLCanvasElement} canvas */
export const pen = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 */
export function make(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * @param {(pressed: HTMLButtonElement) => unknown} action
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 */
export function makeButton(action, attributes, ...children) {
  const made = make("button", { type: "button", ...attributes }, ...children);
  made.onclick = () => action(made);
  return made;
}

/** @param {string} name one of the symbols in index.html */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.appendChild(document.createElementNS(svg.namespaceURI, "use")).setAttribute("href", `#i-${name}`);
  return svg;
}

/**
 * Sets an element's text only if it differs, so that a screen reader does not repeat it.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/**
 * Shows a command with each word in a span, so that no line breaks within a flag.
 * @param {string} id
 * @param {string} text
 */
export function setCommand(id, text) {
  element(id).replaceChildren(...text.split(/( )/).map((part) => (part.trim() ? make("span", {}, part) : part)));
}

/**
 * Colours a slider's track up to its thumb.
 * @param {HTMLInputElement} slider
 */
export function fillTrack(slider) {
  const share = (slider.valueAsNumber - Number(slider.min)) / (Number(slider.max) - Number(slider.min));
  slider.style.setProperty("--filled", `${100 * share}%`);
}

/**
 * Shows a picture once it is decoded, and frees the one before.
 * @param {HTMLImageElement} target
 * @param {Blob} blob
 */
export async function showBlob(target, blob) {
  const old = target.src;
  target.src = URL.createObjectURL(blob);
  await target.decode().catch(() => {}); // rejects if a newer picture took its place
  if (old.startsWith("blob:")) URL.revokeObjectURL(old);
}

/**
 * Hands a file to the browser's downloads.
 * @param {Blob} blob
 * @param {string} name
 */
export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Makes a function that runs `work`, one call at a time. Calls made meanwhile become one more run.
 * @param {() => Promise<unknown>} work
 */
export function coalesced(work) {
  /** @type {Promise<void> | null} */
  let running = null;
  let wanted = false;
  const loop = async () => {
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    wanted = true;
    running ??= Promise.resolve().then(loop);
    return running;
  };
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/**
 * A count with its noun: "1 photo", "2 photos".
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** How each arrow key moves, right and down. @type {Record<string, [number, number] | undefined>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
