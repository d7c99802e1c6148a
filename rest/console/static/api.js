// Calls the worker that served the page. The browser adds a password by itself; a token lasts as long as the tab.

const tokenKey = "vecsink.token";

export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem(tokenKey, value),
  forget: () => sessionStorage.removeItem(tokenKey),
};

/** The worker wants a login. */
export class Unauthorized extends Error {
  /**
   * @param {string} message
   * @param {boolean} takesToken
   */
  constructor(message, takesToken) {
    super(message);
    this.takesToken = takesToken;
  }
}

/** The config is no longer the one that was read. */
export class Outdated extends Error {}

/**
 * @param {string} name
 * @param {string} rest
 */
export const connectorPath = (name, rest) => `connectors/${encodeURIComponent(name)}${rest}`;

/**
 * @param {string} method
 * @param {string} path without its first slash, as a proxy may have put the API under a prefix
 * @param {unknown} body
 * @param {{ signal?: AbortSignal, etag?: string }} [options]
 */
async function send(method, path, body, { signal, etag } = {}) {
  const headers = new Headers({ "Content-Type": "application/json" });
  if (token.get()) headers.set("Authorization", `Bearer ${token.get()}`);
  if (etag) headers.set("If-Match", etag);
  // The origin leaves out a password that was typed into the address, which fetch would refuse.
  const url = new URL(`../${path}`, location.origin + location.pathname);
  const response = await fetch(url, { method, headers, signal, body: JSON.stringify(body), cache: "no-store" }).catch(() => {
    throw new Error("The worker does not answer.");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  const message = refusal?.message ?? `The worker answered ${response.status}.`;
  if (response.status === 401) throw new Unauthorized(message, /\bBearer\b/.test(response.headers.get("WWW-Authenticate") ?? ""));
  throw response.status === 412 ? new Outdated(message) : new Error(message);
}

/**
 * @template T
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function call(method, path, body, signal) {
  return JSON.parse((await (await send(method, path, body, { signal })).text()) || "null");
}

/**
 * @param {string} name
 * @returns {Promise<{ config: Config, etag: string }>}
 */
export async function readConfig(name) {
  const response = await send("GET", connectorPath(name, "/config"), undefined);
  return { config: await response.json(), etag: response.headers.get("ETag") ?? "" };
}

/**
 * Throws `Outdated` unless the stored config is the one that came with the ETag.
 * @param {string} name
 * @param {Config} config
 * @param {string} etag
 * @returns {Promise<{ name: string }>}
 */
export async function replaceConfig(name, config, etag) {
  return (await send("PUT", connectorPath(name, "/config"), config, { etag })).json();
}

/**
 * Is `call` for a reply with records' values.
 * @template T
 * @param {string} path
 * @param {unknown} body
 * @returns {Promise<T>}
 */
export async function callForRecords(path, body) {
  return parseExactly(await (await send("POST", path, body)).text());
}

/**
 * Keeps the digits of integers that a number would round, where the browser can. They show through JSON.stringify.
 * @param {string} text
 */
export function parseExactly(text) {
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const exact = (_, value, context) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context?.source && JSON.rawJSON
      ? JSON.rawJSON(context.source)
      : value;
  return JSON.parse(text, exact);
}

/**
 * Yields the objects of a reply that has one a line, as they come.
 * @template T
 * @param {string} path
 * @param {unknown} body
 * @returns {AsyncGenerator<T>}
 */
export async function* stream(path, body) {
  const reader = (await send("POST", path, body)).body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (reader) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) yield JSON.parse(line);
  }
}
