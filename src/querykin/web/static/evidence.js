// Why two queries or terms are linked.

import { badge, count, h, line, muted, said, score, table, words } from "./dom.js";

function overlap(title, { count: shared, strongest }, a, b) {
  if (!shared) return muted(`${title}: none.`);
  const rows = strongest.slice(0, 6).map((entry) => [said(entry.title ?? entry.name), count(entry.a), count(entry.b)]);
  return table([`${title} (${count(shared)})`, `>${a}`, `>${b}`], rows);
}

function scores(placings) {
  const listed = placings.filter((placing) => placing.score !== null);
  return line("Scores", listed.map((placing) => badge(`${placing.method} ${score(placing.score)}`, "plain")));
}

const reasons = (level) => level.reasons.length > 0 && h("ul", { class: "reasons" }, level.reasons.map((text) => h("li", {}, text)));

export function evidence({ a, b, queries, terms }, level) {
  if (queries && (level === "queries" || !terms)) {
    const named = (links) => words(links?.map((link) => link.name) ?? []);
    return [
      reasons(queries),
      overlap("Results that both click", queries.clicks, a, b),
      line("Linked through", words(queries.through)),
      line("Words in both", words(queries.shared_words)),
      line("Words that differ", words([...queries.only_a, ...queries.only_b])),
      line(["Entities in ", said(a)], named(queries.entities?.a)),
      line(["Entities in ", said(b)], named(queries.entities?.b)),
      scores(queries.scores),
    ];
  }
  return [
    reasons(terms),
    overlap("Results that both lead to", terms.resources, a, b),
    overlap("Words used with both", terms.companions, a, b),
    scores(terms.scores),
  ];
}
