// One query or term: its neighbours, the evidence for one of them, its clicks, and every method's list.

import { checked, get, linkTo, send } from "./api.js";
import { badge, card, choice, failure, h, muted, quoted, redraw, said, score, table } from "./dom.js";
import { evidence } from "./evidence.js";
import { picture } from "./picture.js";
import { methodMeaning, nouns, RELATIONS } from "./vocabulary.js";

const levelsOf = ({ tagging }) => (tagging ? { terms: "Tags", queries: "Tags, by items alone" } : { queries: "Whole queries", terms: "Words" });

// Asking for the same address again fires no event, yet after a failure it must try again.
function go(place) {
  if (location.hash === linkTo("explore", place)) redraw();
  else location.hash = linkTo("explore", place);
}

const chips = (texts, level) =>
  h("p", { class: "chips" }, texts.map((q) => h("a", { href: linkTo("explore", { q, level }) }, said(q))));

function searchBox(q, level, model) {
  const onsubmit = (event) => {
    event.preventDefault();
    go(Object.fromEntries(new FormData(event.target)));
  };
  const levels = Object.entries(levelsOf(model)).filter(([name]) => model.methods[name].length);
  return h(
    "form",
    { class: "search", role: "search", onsubmit },
    h("input", { name: "q", type: "search", value: q, placeholder: model.tagging ? "Type a tag" : "Type a query or a word", "aria-label": "Query", autofocus: !q, maxlength: 1000 }),
    choice({ name: "level", "aria-label": "Level", onchange: (event) => event.target.form.requestSubmit() }, levels, level),
    h("button", { class: "primary" }, "Look up"),
  );
}

async function welcome(model, level) {
  const examples = await get("api/examples");
  const hint = model.tagging ? "Look up a tag to see which others people use for the same thing, and why." : "Look up a query to see what else they type for the same thing, and why.";
  return card("What do people mean by it?", muted(hint), chips(examples[level], level));
}

const lookUpLink = (text, place) => h("a", { href: linkTo("explore", { level: place.level, q: text }) }, said(text));

const whyLink = (text, place, chosen) =>
  h("a", { class: "why", href: linkTo("explore", { ...place, with: text }), "aria-current": text === chosen && "true", "aria-label": `Evidence for ${text}` }, "Why?");

function neighborTable(neighbors, place, chosen) {
  const row = ({ target, relation, score: value }) => [
    lookUpLink(target, place),
    relation && h("span", { title: RELATIONS[relation] }, badge(relation)),
    score(value),
    whyLink(target, place, chosen),
  ];
  return neighbors.length ? table(["Neighbour", "", ">Score", ">"], neighbors.map(row)) : muted("Nothing is linked to it.");
}

// A stored list has a fixed length. Past its end come the neighbours of its entries.
async function furtherTable(place, chosen, model) {
  const further = await get("api/further", { q: place.q, level: place.level });
  const row = ({ target, through }) => [lookUpLink(target, place), h("span", { class: "muted" }, said(through)), whyLink(target, place, chosen)];
  return h(
    "div",
    { id: "further", "data-reveal": !place.with },
    further.length > 0 && table(["Further away", "Through", ">"], further.map(row)),
    muted(`The model keeps ${model.top} neighbours of each ${nouns(model).text}. Mine with --top for longer lists.`),
  );
}

function compareBox(place) {
  const onsubmit = (event) => {
    event.preventDefault();
    go({ ...place, with: event.target.elements.with.value });
  };
  const field = h("input", { name: "with", required: true, placeholder: "Anything else", "aria-label": "Compare with", maxlength: 1000 });
  return h("form", { class: "search compact", onsubmit }, field, h("button", {}, "Compare"));
}

function sideBySide(lists, methods, place, model) {
  const item = ({ target, score: value }) =>
    h("li", {}, h("a", { href: linkTo("explore", { ...place, with: target }), title: target }, said(target)), h("span", { class: "muted" }, score(value)));
  const column = (method, n) =>
    h("div", {}, h("h3", {}, method), h("p", { class: "muted" }, methodMeaning(method, model)), lists[n].length ? h("ol", {}, lists[n].map(item)) : muted("Nothing"));
  const content =
    methods.length > 1
      ? h("div", { class: "methods" }, methods.map(column))
      : muted(`This model has ${methods[0]} alone. Mine it with --methods all to compare them here.`);
  return card("The methods side by side", content);
}

async function evidenceCard(place, other, model) {
  const content = await get("api/explain", { a: place.q, b: other }).then(
    (explanation) => evidence(explanation, place.level, model),
    (error) => h("p", { class: "problem" }, error.message),
  );
  const section = card([quoted(place.q), " and ", quoted(other)], content);
  section.id = "evidence";
  section.toggleAttribute("data-reveal", Boolean(place.with));
  return section;
}

// A model from before hierarchies has none, and the rest of the page does without.
async function hierarchyCard({ q, level }) {
  const found = await get("api/hierarchy", { tag: q }).catch(() => null);
  if (!found) return null;
  const side = (title, tags) => [h("h3", {}, title), tags.length ? chips(tags.map(({ target }) => target), level) : muted("None")];
  return card("Its place among the tags", ...side("Broader", found.broader), ...side("Narrower", found.narrower));
}

async function results(place, model) {
  const { q, level } = place;
  const methods = model.methods[level];
  const [path, key] = level === "queries" ? ["api/similar", "q"] : ["api/related", "term"];
  const answer = await checked(send(path, { [key]: q }));
  const source = decodeURIComponent(answer.headers.get("X-Answered-As") ?? "") || q;
  const neighbors = await answer.json();
  const chosen = place.with ?? neighbors[0]?.target;
  const [why, further, graph, hierarchy, ...others] = await Promise.all([
    chosen && evidenceCard(place, chosen, model),
    place.more && furtherTable(place, chosen, model),
    level === "queries" && get("api/graph", { q: source }),
    model.tagging && hierarchyCard(place),
    ...methods.slice(1).map((method) => get(path, { [key]: source, method }).catch(() => [])),
  ]);
  const start = { q, level, more: place.more };
  const more = neighbors.length > 0 && h("p", {}, h("a", { href: linkTo("explore", { ...start, more: true }) }, "Show more"));
  const [title, caption] = model.tagging
    ? ["What they are put on", "A thicker line is a larger share of the tag's uses."]
    : ["What they click", "A thicker line is a larger share of the query's clicks."];
  return [
    source !== q && h("p", { class: "notice" }, "The model has no list for this, so it answers as for ", quoted(source), "."),
    h(
      "div",
      { class: "columns" },
      card(["Like ", quoted(q)], neighborTable(neighbors, start, chosen), further || more, muted(`Score: ${methodMeaning(methods[0], model)}`), compareBox(start)),
      why,
    ),
    hierarchy,
    graph && graph.edges.length > 0 && card(title, muted(caption), picture(graph, (text) => linkTo("explore", { ...start, with: text }))),
    sideBySide([neighbors, ...others], methods, start, model),
  ];
}

// A text with no list can still be compared with another.
async function unknown({ nearest }, place, model) {
  const hints = nearest.length ? [muted("The nearest spellings:"), chips(nearest, place.level)] : muted("Nothing is spelt like it either.");
  const section = card(["Nothing is known about ", quoted(place.q)], hints, compareBox(place));
  return h("div", { class: "columns" }, section, place.with && (await evidenceCard(place, place.with, model)));
}

export async function explore({ q = "", level, with: other, more }, model) {
  if (!model.methods[level]?.length) level = model.level;
  const place = { q, level, with: other, more };
  const content = await (q.trim() ? results(place, model) : welcome(model, level)).catch((error) => {
    if (error.status === 401) throw error;
    return error.nearest ? unknown(error, place, model) : failure(error);
  });
  return [searchBox(q, level, model), content];
}
