// The verdict on two texts, and the evidence for it.

import { badge, bullets, count, h, line, muted, quoted, said, score, table, words } from "./dom.js";
import { methodMeaning } from "./vocabulary.js";

// The two texts are named once, above the table. As column headings, long ones would squeeze the rest.
function overlap(title, { count: shared, strongest }, name) {
  if (!shared) return muted(`${title}: none.`);
  const heading = strongest.length < shared ? `${title} (the strongest ${strongest.length} of ${count(shared)})` : `${title} (${count(shared)})`;
  return table([heading, ">First", ">Second"], strongest.map((entry) => [name(entry), count(entry.a), count(entry.b)]));
}

// Ids tell a reader little, so without a catalogue they are folded away under their number.
function resources(title, shared, { tagging, catalog }) {
  const name = ({ name: id, title: text }) => (text ? said(text) : [h("span", { class: "muted" }, tagging ? "item " : "result "), said(id)]);
  const listing = overlap(title, shared, name);
  if (catalog || !shared.count) return listing;
  return h("details", {}, h("summary", {}, `${title}: ${count(shared.count)}`), listing, muted("These are the log's ids. Mine with --catalog FILE to see names."));
}

function scores(placings, model) {
  const row = ({ method, score: value, rank }) => [
    [h("b", {}, method), " ", h("span", { class: "muted" }, methodMeaning(method, model))],
    value === null ? h("span", { class: "muted" }, "unlisted") : `${score(value)}, no.\u00a0${rank}`,
  ];
  return h("details", {}, h("summary", {}, "What each method says"), table(["Method", ">Score, place"], placings.map(row)));
}

function ofQueries(queries, a, b, model) {
  const named = (links) => words(links?.map((link) => link.name) ?? []);
  return [
    resources(model.tagging ? "Items with both tags" : "Results clicked for both", queries.clicks, model),
    line("Linked through", words(queries.through)),
    line("Words in both", words(queries.shared_words)),
    line("Words that differ", words([...queries.only_a, ...queries.only_b])),
    line(["Entities in ", said(a)], named(queries.entities?.a)),
    line(["Entities in ", said(b)], named(queries.entities?.b)),
  ];
}

const ofTerms = (terms, model) => [
  resources(model.tagging ? "Items with both tags" : "Results that both lead to", terms.resources, model),
  overlap(model.tagging ? "Tags used beside both" : "Words used with both", terms.companions, ({ name }) => said(name)),
];

export function evidence({ verdict, queries, terms }, level, model) {
  const found = level === "queries" ? (queries ?? terms) : (terms ?? queries);
  const [a, b] = verdict.read_as;
  const unit = model.tagging ? "times that each was used" : "clicks for each";
  return [
    h("p", { class: "verdict" }, badge(verdict.relation), verdict.summary),
    bullets([...new Set([...verdict.reasons, ...(found?.reasons ?? [])])]),
    found && [
      muted(`The numbers are the ${unit}: first `, quoted(a), ", second ", quoted(b), "."),
      found === queries ? ofQueries(queries, a, b, model) : ofTerms(terms, model),
      scores(found.scores, model),
    ],
  ];
}
