// Calls to the server, and links to views.

const TOKEN = "querykin-token";
const TIMEOUT_MS = 60000;

// A token is plain ASCII. Mail and chat programs put spaces and curly quotes round what is pasted from them.
const tidied = (token) => token.replace(/^[\s\u200b“”„‘’«»]+|[\s\u200b“”„‘’«»]+$/g, "");
const fitsHeader = (token) => /^[ -~]+$/.test(token);

export function savedToken() {
  const token = tidied(localStorage.getItem(TOKEN) ?? "");
  return fitsHeader(token) ? token : "";
}

export const rememberToken = (token) => localStorage.setItem(TOKEN, token);

export const hasTriedToken = () => localStorage.getItem(TOKEN) !== null;

export const given = (parameters) =>
  Object.fromEntries(Object.entries(parameters).filter(([, value]) => value != null && value !== "" && value !== false));

export function withQuery(path, parameters = {}) {
  const query = String(new URLSearchParams(given(parameters)));
  return query ? `${path}?${query}` : path;
}

export const linkTo = (view, parameters) => withQuery(`#/${view}`, parameters);

// Resolves with any answer. Without one, it rejects with an error whose status is 0.
export async function send(path, parameters = {}, method = "GET", body = undefined) {
  const token = savedToken();
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), "Content-Type": "application/json" };
  // keepalive lets a decision arrive even if the tab is closed right after the key. It takes small bodies only.
  const options = { method, headers, body, keepalive: body?.length < 4000, signal: AbortSignal.timeout(TIMEOUT_MS) };
  try {
    return await fetch(withQuery(path, parameters), options);
  } catch {
    throw Object.assign(new Error("The server cannot be reached."), { status: 0 });
  }
}

// Rejects unless the answer is a success. The error has the status, and the other fields of the server's answer.
export async function checked(sending) {
  const response = await sending;
  if (response.ok) return response;
  const { detail, ...fields } = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  const message = Array.isArray(detail) ? detail.map((fault) => fault.msg).join(". ") : detail;
  throw Object.assign(new Error(message), fields, { status: response.status });
}

// Resolves with null for "no content".
export async function get(path, parameters) {
  const response = await checked(send(path, parameters));
  return response.status === 204 ? null : response.json();
}

export const post = async (path, body = {}) => (await checked(send(path, {}, "POST", JSON.stringify(body)))).json();
