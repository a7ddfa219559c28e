/** Calls the studio's routes, with the token from the page's address. */

import { element, setText } from "./dom.js";

const token = new URLSearchParams(location.search).get("token") ?? "";
const STOPPED = "The studio has stopped. Start it again: your photos and settings are kept.";

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/**
 * A route's address. Parameters that are null or undefined are left out.
 * @param {string} path
 * @param {Query} query
 */
export function address(path, query = {}) {
  const pairs = Object.entries({ ...query, token }).filter(([, value]) => value != null);
  return `/api${path}?${new URLSearchParams(pairs.map(([name, value]) => [name, String(value)]))}`;
}

/**
 * Fetches an address, and throws the server's sentence if it refuses.
 * @param {string} url
 * @param {RequestInit} init
 */
export async function request(url, init = {}) {
  const response = await fetch(url, init).catch((error) => {
    if (error.name === "AbortError") throw error;
    setText("page-error", STOPPED);
    throw new Error(
      init.body instanceof File ? `${init.body.name} could not be sent.` : "The studio is not answering.",
    );
  });
  if (response.status === 401)
    setText("page-error", "This address is out of date. Open the one that the studio printed.");
  if (!response.ok) throw new Error((await response.json()).error);
  if (element("page-error").textContent === STOPPED) setText("page-error", "");
  return response;
}

/**
 * Sends JSON, and returns the JSON of the reply.
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
export async function call(method, path, body) {
  return (await request(address(path), { method, body: body && JSON.stringify(body) })).json();
}

/**
 * Sends a file, and returns the JSON of the reply.
 * @param {string} path
 * @param {File} file
 * @param {Query} query
 */
export async function upload(path, file, query) {
  return (await request(address(path, query), { method: "POST", body: file })).json();
}

/**
 * @param {string} url
 * @param {AbortSignal} [signal]
 */
export async function fetchBlob(url, signal) {
  return (await request(url, { signal })).blob();
}
