// One query or term: its neighbours, the evidence for one of them, its clicks, and every method's list.

import { checked, get, linkTo, send } from "./api.js";
import { badge, card, choice, h, muted, said, score, table } from "./dom.js";
import { evidence } from "./evidence.js";
import { picture } from "./picture.js";

const LEVELS = { queries: "Whole queries", terms: "Words and tags" };

const chips = (texts, level) =>
  h("p", { class: "chips" }, texts.map((q) => h("a", { href: linkTo("explore", { q, level }) }, said(q))));

function searchBox(q, level, model) {
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = linkTo("explore", Object.fromEntries(new FormData(event.target)));
  };
  const levels = Object.entries(LEVELS).filter(([name]) => model.methods[name].length);
  return h(
    "form",
    { class: "search", role: "search", onsubmit },
    h("input", { name: "q", type: "search", value: q, placeholder: "Type a query or a word", "aria-label": "Query", autofocus: !q, maxlength: 1000 }),
    choice({ name: "level", "aria-label": "Level", onchange: (event) => event.target.form.requestSubmit() }, levels, level),
    h("button", { class: "primary" }, "Look up"),
  );
}

async function welcome(model, level) {
  const busiest = model.read_only ? [] : (await get("api/overview")).busiest[level];
  return card("What do people mean by it?", muted("Look up a query to see what else they type for the same thing, and why."), chips(busiest, level));
}

function neighborTable(neighbors, place, chosen) {
  const row = ({ target, relation, score: value }) => [
    h("a", { href: linkTo("explore", { ...place, q: target }) }, said(target)),
    relation && badge(relation),
    score(value),
    h("a", { class: "why", href: linkTo("explore", { ...place, with: target }), "aria-current": target === chosen && "true", "aria-label": `Evidence for ${target}` }, "Why?"),
  ];
  return neighbors.length ? table(["Neighbour", "", ">Score", ">"], neighbors.map(row)) : muted("Nothing is linked to it.");
}

function compareBox(place) {
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = linkTo("explore", { ...place, with: event.target.elements.with.value });
  };
  const field = h("input", { name: "with", required: true, placeholder: "Anything else", "aria-label": "Compare with" });
  return h("form", { class: "search compare", onsubmit }, field, h("button", {}, "Compare"));
}

function sideBySide(lists, methods, place) {
  const item = ({ target, score: value }) =>
    h("li", {}, h("a", { href: linkTo("explore", { ...place, with: target }), title: target }, said(target)), h("span", { class: "muted" }, score(value)));
  const column = (method, n) => h("div", {}, h("h3", {}, method), lists[n].length ? h("ol", {}, lists[n].map(item)) : muted("Nothing"));
  const content =
    methods.length > 1
      ? h("div", { class: "methods" }, methods.map(column))
      : muted(`This model has ${methods[0]} alone. Mine it with --methods all to compare them here.`);
  return card("The methods side by side", content);
}

async function evidenceCard(q, other, level, revealed) {
  const content = await get("api/explain", { a: q, b: other }).then(
    (explanation) => evidence(explanation, level),
    (error) => muted(error.message),
  );
  const section = card(["Why ", h("q", {}, said(other)), "?"], content);
  section.id = "evidence";
  section.toggleAttribute("data-reveal", revealed);
  return section;
}

async function results(q, other, level, model) {
  const methods = model.methods[level];
  const place = { q, level };
  const [path, key] = level === "queries" ? ["api/similar", "q"] : ["api/related", "term"];
  const answer = await checked(send(path, { [key]: q }));
  const source = decodeURIComponent(answer.headers.get("X-Answered-As") ?? "") || q;
  const [neighbors, graph, ...others] = await Promise.all([
    answer.json(),
    level === "queries" && get("api/graph", { q: source }),
    ...methods.slice(1).map((method) => get(path, { [key]: source, method }).catch(() => [])),
  ]);
  const chosen = other ?? neighbors.find(({ target }) => target !== source)?.target;
  return [
    source !== q && h("p", { class: "notice" }, "The model has no list for this, so it answers as for ", h("q", {}, said(source)), "."),
    h(
      "div",
      { class: "columns" },
      card(["Like ", h("q", {}, said(q))], neighborTable(neighbors, place, chosen), compareBox(place)),
      chosen && (await evidenceCard(source, chosen, level, Boolean(other))),
    ),
    graph && graph.edges.length > 0 &&
      card("What they click", muted("A thicker line is a larger share of the query's clicks."), picture(graph, (text) => linkTo("explore", { ...place, with: text }))),
    sideBySide([neighbors, ...others], methods, place),
  ];
}

export async function explore({ q = "", level, with: other }, model) {
  if (!model.methods[level]?.length) level = model.level;
  if (!q.trim()) return [searchBox(q, level, model), await welcome(model, level)];
  const unknown = (error) => {
    if (error.status !== 404) throw error;
    return card(["Nothing is known about ", h("q", {}, said(q))], error.nearest.length ? [muted("The nearest spellings:"), chips(error.nearest, level)] : muted("Nothing is spelt like it either."));
  };
  return [searchBox(q, level, model), await results(q, other, level, model).catch(unknown)];
}
