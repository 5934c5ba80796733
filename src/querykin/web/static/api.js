// Calls to the server, and links to views.

const TOKEN = "querykin-token";

export const rememberToken = (token) => localStorage.setItem(TOKEN, token);

function encoded(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "" && value !== false);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const linkTo = (view, parameters = {}) => `#/${view}${encoded(parameters)}`;

export function send(path, parameters = {}, method = "GET", body = undefined) {
  const token = localStorage.getItem(TOKEN);
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), "Content-Type": "application/json" };
  // keepalive lets a decision arrive even if the tab is closed right after the key; it takes small bodies only.
  return fetch(path + encoded(parameters), { method, headers, body, keepalive: body?.length < 4000 });
}

export async function checked(sending) {
  const response = await sending;
  if (response.ok) return response;
  const { detail, nearest } = await response.json().catch(() => ({ detail: response.statusText }));
  const message = Array.isArray(detail) ? detail.map((fault) => fault.msg).join(". ") : detail;
  throw Object.assign(new Error(message), { status: response.status, nearest });
}

export const get = async (path, parameters) => (await checked(send(path, parameters))).json();

export const post = async (path, body = {}) => (await checked(send(path, {}, "POST", JSON.stringify(body)))).json();
