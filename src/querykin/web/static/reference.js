// The OpenAPI description as a page, with a form to try each look-up.

import { get, send } from "./api.js";
import { badge, h, muted, show } from "./dom.js";

// A schema as the outline of a JSON value.
function outline(schema, schemas) {
  if (schema.$ref) return outline(schemas[schema.$ref.split("/").pop()], schemas);
  if (schema.anyOf) return outline(schema.anyOf[0], schemas);
  if (schema.items) return [outline(schema.items, schemas)];
  if (!schema.properties) return schema.enum?.join(" | ") ?? schema.type ?? "any";
  return Object.fromEntries(Object.entries(schema.properties).map(([name, part]) => [name, outline(part, schemas)]));
}

function trial(path, parameters, schemas) {
  const answer = h("pre", { hidden: true });
  const onsubmit = async (event) => {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target));
    const inQuery = parameters.filter((p) => p.in === "query").map(({ name }) => [name, values[name]]);
    const response = await send(path.slice(1).replace(/{(\w+)}/g, (_, name) => encodeURIComponent(values[name])), Object.fromEntries(inQuery));
    const isJson = response.headers.get("Content-Type")?.includes("json");
    const body = isJson ? JSON.stringify(await response.json(), null, 2) : await response.text();
    show(answer, `${response.status} ${response.statusText}\n${body}`).hidden = false;
  };
  const field = ({ name, required, schema, description }) =>
    h("label", { title: description }, name, h("input", { name, required, placeholder: outline(schema, schemas) }));
  return [h("form", { class: "fields", onsubmit }, parameters.map(field), h("button", {}, "Try it")), answer];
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
      verb === "get" && trial(path, parameters, components.schemas),
      shape("Body", requestBody),
      shape("Answer", responses[200]),
    );
  return [
    muted("For programs, the same description is at ", h("a", { href: "openapi.json" }, "openapi.json"), "."),
    Object.entries(paths).map(([path, verbs]) => Object.entries(verbs).map((entry) => operation(path, ...entry))),
  ];
}
