// Small helpers. Text always goes in as text nodes, never as HTML.

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export function tags(names, category) {
  const tag = (text, kind = "") => make("span", { className: `tag ${kind}` }, text);
  return make("span", { className: "tags" }, category && tag(category, "category"), ...names.map((name) => tag(name)));
}

// The person is signed out, or their role no longer allows the request.
export const isAccessError = (error) => error.status === 401 || error.status === 403;

export async function api(path, body) {
  const request = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(imagine.inProject(`api/${path}`), { ...request, signal: AbortSignal.timeout(30000) });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `The server answered ${response.status}.`), { status: response.status });
}
