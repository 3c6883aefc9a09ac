/** Talking to the participant API. A request is repeated until the server acknowledges or refuses it. */

import { showConnection } from "./page.js";

const TIMEOUT_MS = 15_000;
const LONGEST_WAIT_MS = 8000;
const LONGEST_DETAIL = 300;

export class Refusal extends Error {
  /** @param {{code: string, detail: string, ahead?: number, end?: import("../types.js").End}} body */
  constructor({ code, detail, ahead, end }) {
    super(detail);
    this.code = code;
    this.ahead = ahead;
    this.end = end;
  }
}

/**
 * @param {string} path
 * @param {{token?: string, body?: object}} parts
 */
async function attempt(path, { token, body }) {
  const reply = await fetch(`/api/v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Visit ${token}` }) },
    body: body && JSON.stringify(body),
    credentials: "same-origin",
    signal: patience(),
  });
  // A reply that is not the API's JSON came from something in between, such as a hotel's login page.
  const content = reply.status === 204 ? null : await reply.json();
  if (reply.ok) return content;
  if (reply.status < 500 && content.code) throw new Refusal(content);
  throw new Error(`Status ${reply.status}`);
}

/**
 * @param {string} path
 * @param {{token?: string, body?: object}} parts
 */
export async function request(path, parts) {
  for (let failures = 0; ; failures += 1) {
    try {
      const content = await attempt(path, parts);
      showConnection(true);
      if (failures && parts.token) logEvent(parts.token, "reconnected");
      return content;
    } catch (error) {
      showConnection(error instanceof Refusal);
      if (error instanceof Refusal) throw error;
      await pause(failures);
    }
  }
}

/** Settles once the server answers for this file, whether it has it or not. @param {string} url */
export async function reachable(url) {
  for (let failures = 0; ; failures += 1) {
    const reply = await fetch(url, { cache: "no-store", signal: patience() }).catch(() => null);
    const isBack = reply !== null && reply.status < 500;
    showConnection(isBack);
    if (isBack) return;
    await pause(failures);
  }
}

/**
 * Events are never worth holding a participant up for, so each gets one try.
 * @param {string} token
 * @param {string} kind
 */
export function logEvent(token, kind, detail = "") {
  attempt("visit/events/", { token, body: { kind, detail: [...detail].slice(0, LONGEST_DETAIL).join("") } }).catch(
    () => undefined,
  );
}

/** Returns a signal that gives up on a request. */
function patience() {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), TIMEOUT_MS);
  return controller.signal;
}

/** Waits longer after each failure, but ends early if the network comes back. @param {number} failures */
function pause(failures) {
  const wait_ms = Math.min(500 * 2 ** failures, LONGEST_WAIT_MS) * (0.5 + Math.random() / 2);
  return new Promise((resolve) => {
    setTimeout(resolve, wait_ms);
    addEventListener("online", resolve, { once: true });
  });
}
