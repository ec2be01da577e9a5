// Requests to the server, with the token that its address carried.

import { clearAlert, Unreachable } from "./dom.js";

const TOKEN = "pando.token";
const RETRY_MS = 1000;
const LONGEST_RETRY_MS = 8000;
/** Another process has the conversation, the config is broken, or too many are open: each may pass. */
const PASSING = [409, 429];

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Keeps the token from an address or a paste, so that another tab needs none. @param {string} text */
export function keepToken(text) {
  localStorage.setItem(TOKEN, text.replace(/^.*token=/, "").replace(/[^\w-]/g, ""));
}

export const hasToken = () => localStorage.getItem(TOKEN) !== null;

/** @param {string} path @param {RequestInit} [init] */
async function send(path, init) {
  const headers = { "X-Pando-Token": localStorage.getItem(TOKEN) ?? "", "Content-Type": "application/json" };
  const response = await fetch(`api/v1/${path}`, { ...init, headers }).catch(() => {
    throw new Unreachable("The server does not answer. Is pando serve still running?");
  });
  clearAlert("unreachable");
  if (response.ok) return response;
  if (response.status === 401) {
    dispatchEvent(new Event("locked"));
    throw new Refusal(401, "The page is locked until it has the server's token.");
  }
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.error ?? `The server answered ${response.status}.`);
}

/**
 * @param {string} path
 * @param {string} [method]
 * @param {object} [body]
 * @returns {Promise<any>} what `page.d.ts` says of the route
 */
export async function ask(path, method = "GET", body = undefined) {
  // A PUT, which saves a setting, must outlast a page that is closing.
  return (await send(path, { method, body: JSON.stringify(body), keepalive: method === "PUT" })).json();
}

/**
 * Follows a stream of events until `signal` aborts, and connects again whenever it drops or is refused for now.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(data: any, isFirst: boolean) => void} onData
 * @param {(refusal?: Refusal) => void} onDrop
 */
export async function follow(path, signal, onData, onDrop) {
  let wait = 0;
  while (!signal.aborted) {
    let [isFirst, refusal] = [true, /** @type {Refusal | undefined} */ (undefined)];
    try {
      for await (const line of lines(await send(path, { signal }))) {
        if (!line.startsWith("data:")) continue;
        onData(JSON.parse(line.slice("data:".length)), isFirst);
        isFirst = false;
      }
    } catch (error) {
      if (error instanceof Refusal && error.status < 500) refusal = error;
      if (refusal && !PASSING.includes(refusal.status)) throw error;
    }
    if (signal.aborted) return;
    onDrop(refusal);
    // A refused try makes the server load the project, so those come less and less often.
    wait = refusal ? Math.min(2 * wait || RETRY_MS, LONGEST_RETRY_MS) : RETRY_MS;
    await Promise.race([aborted(signal), new Promise((resolve) => setTimeout(resolve, wait))]);
  }
}

/** @param {AbortSignal} signal */
export const aborted = (signal) => new Promise((resolve) => signal.addEventListener("abort", resolve));

/** @param {Response} response */
async function* lines(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const [first = "", ...rest] = chunk.value.split("\n");
    const parts = [unfinished + first, ...rest];
    unfinished = parts.pop() ?? "";
    yield* parts;
  }
}
