// Requests to the server, with the token that its address carried.

const TOKEN = "pando.token";
const RETRY_MS = 1000;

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

/** @param {string} path @param {RequestInit} [init] */
async function send(path, init) {
  const headers = { "X-Pando-Token": localStorage.getItem(TOKEN) ?? "", "Content-Type": "application/json" };
  const response = await fetch(`api/v1/${path}`, { ...init, headers }).catch(() => {
    throw new Error("The server does not answer. Is pando serve still running?");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("locked"));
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
  return (await send(path, { method, body: JSON.stringify(body) })).json();
}

/**
 * Follows a stream of events until `signal` aborts, and connects again whenever it drops.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(data: any, isFirst: boolean) => void} onData
 * @param {() => void} onDrop
 */
export async function follow(path, signal, onData, onDrop) {
  while (!signal.aborted) {
    let isFirst = true;
    try {
      for await (const line of lines(await send(path, { signal }))) {
        if (!line.startsWith("data:")) continue;
        onData(JSON.parse(line.slice("data:".length)), isFirst);
        isFirst = false;
      }
    } catch (error) {
      if (error instanceof Refusal && error.status < 500) throw error;
    }
    if (signal.aborted) return;
    onDrop();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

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
