// The OpenAPI description as a page, with a form to try each look-up and a command to copy.

import { get, savedToken, send, withQuery } from "./api.js";
import { badge, button, h, muted, show, toast } from "./dom.js";

// A schema as the outline of a JSON value.
function outline(schema, schemas) {
  if (schema.$ref) return outline(schemas[schema.$ref.split("/").pop()], schemas);
  if (schema.anyOf) return outline(schema.anyOf[0], schemas);
  if (schema.items) return [outline(schema.items, schemas)];
  if (!schema.properties) return schema.enum?.join(" | ") ?? schema.type ?? "any";
  return Object.fromEntries(Object.entries(schema.properties).map(([name, part]) => [name, outline(part, schemas)]));
}

// The calls by POST that change nothing, and so are safe to try.
const EXAMPLE_BODIES = { "/api/batch": { queries: ["first query", "second query"], terms: [], top: 3 } };

const shellWord = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

// The token is left to a variable, so that the line can be pasted into a ticket.
function curlLine(url, body) {
  const token = savedToken() && '-H "Authorization: Bearer $QUERYKIN_TOKEN"';
  const data = body && `-H 'Content-Type: application/json' --data-raw ${shellWord(body)}`;
  return ["curl", shellWord(url), token, data].filter(Boolean).join(" ");
}

// The clipboard is open only to pages on https or localhost. Elsewhere the text is left selected.
function copyable(label, code) {
  const copy = async () => {
    getSelection().selectAllChildren(code);
    await navigator.clipboard?.writeText(code.textContent).then(() => toast("Copied."), () => {});
  };
  return h("div", { class: "copyable" }, code, button(`Copy ${label}`, copy));
}

function trial(path, method, parameters, schemas) {
  const [answer, url, curl] = [h("pre", { class: "answer", hidden: true }), h("code", { class: "url" }), h("code", { class: "curl" })];
  let latest;

  function request() {
    const values = Object.fromEntries(new FormData(form));
    const inQuery = parameters.filter((p) => p.in === "query").map(({ name }) => [name, values[name]]);
    const filled = path.slice(1).replace(/{(\w+)}/g, (_, name) => encodeURIComponent(values[name]) || name.toUpperCase());
    return { address: new URL(withQuery(filled, Object.fromEntries(inQuery)), location.href).href, body: values.body };
  }

  function describe() {
    const { address, body } = request();
    show(url, address);
    show(curl, curlLine(address, body));
  }

  async function outcome({ address, body }) {
    const response = await send(address, {}, method, body);
    const text = await response.text();
    const isJson = text && response.headers.get("Content-Type")?.includes("json");
    return `${response.status} ${response.statusText}\n${isJson ? JSON.stringify(JSON.parse(text), null, 2) : text}`;
  }

  async function onsubmit(event) {
    event.preventDefault();
    show(answer, "Asking…").hidden = false;
    const asking = (latest = outcome(request()).catch((error) => error.message));
    const text = await asking;
    if (asking === latest) show(answer, text);
  }

  const field = ({ name, required, schema, description }) =>
    h("label", { title: description }, name, h("input", { name, required, placeholder: outline(schema, schemas) }));
  const body = path in EXAMPLE_BODIES && h("label", { class: "wide" }, "JSON body", h("textarea", { name: "body", rows: 3, spellcheck: "false" }, JSON.stringify(EXAMPLE_BODIES[path])));
  const form = h("form", { class: "fields", onsubmit, oninput: describe }, parameters.map(field), body, h("button", {}, "Try it"));
  describe();
  return [form, copyable("URL", url), copyable("curl", curl), answer];
}

export async function reference() {
  const { paths, components } = await get("openapi.json");
  const shape = (title, holder) => {
    const schema = holder?.content?.["application/json"]?.schema;
    return schema && [h("h3", {}, title), h("pre", {}, JSON.stringify(outline(schema, components.schemas), null, 2))];
  };
  const operation = (path, verb, { description, parameters = [], requestBody, responses }) =>
    h(
      "details",
      { class: "card operation" },
      h("summary", {}, badge(verb.toUpperCase(), verb === "get" ? "same" : "sibling"), h("code", {}, path), h("span", { class: "muted" }, description?.split("`").map((part, n) => (n % 2 ? h("i", {}, part) : part)))),
      (verb === "get" || path in EXAMPLE_BODIES) && trial(path, verb.toUpperCase(), parameters, components.schemas),
      shape("Body", requestBody),
      shape("Answer", responses[200]),
    );
  return [
    muted("For programs, the same description is at ", h("a", { href: "openapi.json" }, "openapi.json"), "."),
    Object.entries(paths).map(([path, verbs]) => Object.entries(verbs).map((entry) => operation(path, ...entry))),
  ];
}
