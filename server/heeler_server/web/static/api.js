// Talking to the server. Addresses are relative, so the page also works under a proxy's prefix.

const KEY = `heeler-key:${location.pathname}`;
const TIMEOUT_MS = 5000;

/** The address of `path` for the robot or person `name`. */
export const about = (path, name) => `${path}?${new URLSearchParams({ name })}`;

export const hasKey = () => localStorage.getItem(KEY) !== null;

/** Resolves to the answer's JSON. Rejects with an error whose message is fit to show. */
export async function request(method, path, body) {
  const response = await fetch(`api/${path}`, {
    method,
    headers: { "Content-Type": "application/json", "Heeler-Key": localStorage.getItem(KEY) ?? "" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error("The server does not answer.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  if (response.status === 401 && path !== "login") dispatchEvent(new Event("unauthorised"));
  const error = new Error(answer?.detail ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

export function openSocket(path) {
  return new WebSocket(new URL(`api/${path}`, location.href).href.replace(/^http/, "ws"));
}

export async function logIn(token) {
  localStorage.setItem(KEY, (await request("POST", "login", { token })).key);
}

export async function logOut() {
  await request("POST", "logout");
  localStorage.removeItem(KEY);
}
