// Talking to the server. Addresses are relative, so the page also works under a proxy's prefix.

import { save } from "./dom.js";

const KEY = `heeler-key:${location.pathname}`;
const TIMEOUT_MS = 5000;
const DOWNLOAD_TIMEOUT_MS = 120_000;

/** The address of `path` for the robot or person `name`. */
export const about = (path, name) => `${path}?${new URLSearchParams({ name })}`;

const key = () => localStorage.getItem(KEY) ?? "none";

export const hasKey = () => localStorage.getItem(KEY) !== null;

/** Resolves to the answer's JSON. Rejects with an error whose message is fit to show. */
export async function request(method, path, body) {
  const response = await send(method, path, body, TIMEOUT_MS);
  return response.json().catch(() => null);
}

/** Saves what `path` gives, under the name that the server suggests. A plain link would not carry the key. */
export async function download(path) {
  const response = await send("GET", path, undefined, DOWNLOAD_TIMEOUT_MS);
  save(await response.blob(), decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]));
}

async function send(method, path, body, timeoutMs) {
  const response = await fetch(`api/${path}`, {
    method,
    headers: { "Content-Type": "application/json", "Heeler-Key": key() },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(timeoutMs),
  }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => null);
  if (response.status === 401 && path !== "login") dispatchEvent(new Event("unauthorised"));
  const error = new Error(answer?.detail ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

export function openSocket(path) {
  return new WebSocket(new URL(`api/${path}`, location.href).href.replace(/^http/, "ws"), ["heeler", key()]);
}

export async function logIn(token) {
  localStorage.setItem(KEY, (await request("POST", "login", { token })).key);
}

/** The browser drops its key even if the server cannot be told to end it. */
export const logOut = () => request("POST", "logout").finally(() => localStorage.removeItem(KEY));
