/** Calls the studio's routes, with the token from the page's address. */

const token = new URLSearchParams(location.search).get("token") ?? "";
/** The studio serves only the tab that claimed it last. */
const tab = crypto.randomUUID();
/** How many requests that may change something have ended, and how many of them with no reply. */
export const changes = { ended: 0, unanswered: 0 };

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/** The server's sentence, with the reply's status (0 if none came) and the option at fault. */
export class Refusal extends Error {
  constructor(message = "", status = 0, option = "") {
    super(message);
    this.status = status;
    this.option = option;
  }
}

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
 * Fetches the whole of a reply, or throws a Refusal.
 * @param {string} url
 * @param {RequestInit} init
 */
export async function request(url, init = {}) {
  const isChange = (init.method ?? "GET") !== "GET";
  try {
    const response = await fetch(url, { ...init, headers: { "X-Tab": tab } });
    if (response.ok) return { blob: await response.blob(), headers: response.headers };
    const { error, option } = await response.json();
    throw new Refusal(error, response.status, option);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    if (isChange) changes.unanswered++;
    const { body } = init;
    throw new Refusal(body instanceof File ? `“${body.name}” could not be sent.` : "The studio is not answering.");
  } finally {
    if (isChange) changes.ended++;
  }
}

/**
 * @param {string} url
 * @param {RequestInit} init
 */
export const fetchJson = async (url, init = {}) => JSON.parse(await (await request(url, init)).blob.text());

/** @param {string} url */
export const fetchBlob = async (url) => (await request(url)).blob;

/**
 * Sends JSON, and returns the JSON of the reply.
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
export const call = (method, path, body) => fetchJson(address(path), { method, body: body && JSON.stringify(body) });

/**
 * Sends a file, and returns the JSON of the reply.
 * @param {string} path
 * @param {File} file
 * @param {Query} query
 */
export const upload = (path, file, query) => fetchJson(address(path, query), { method: "POST", body: file });
