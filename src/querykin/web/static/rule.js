// One rule, as a line of the queue and as a panel with its evidence.

import { linkTo } from "./api.js";
import { badge, count, h, line, muted, percent, said, table, words } from "./dom.js";

export const DIRECTIONS = { both: "⇄", "one-way": "→", replace: "⇒", drop: "→" };

const headline = ({ source, target, direction }) => [
  said(source),
  h("span", { class: "arrow" }, ` ${DIRECTIONS[direction]} `),
  direction === "drop" ? h("i", {}, "ignored") : said(target),
];

function effect({ source, target, direction }) {
  const [from, to] = [source, target].map((text) => h("q", {}, said(text)));
  return {
    both: ["A search for either also finds the other."],
    "one-way": ["A search for ", from, " also finds ", to, ", but not the other way round."],
    replace: ["A search for ", from, " finds ", to, " instead."],
    drop: ["Searches work as if ", from, " had not been typed."],
  }[direction];
}

export const ruleLine = (rule) => [
  h("span", { class: "mark", "data-tone": rule.status, title: rule.status }, { accepted: "✓", rejected: "✕", blocked: "✕" }[rule.status]),
  h("span", { class: "wording" }, headline(rule)),
  h("span", { class: "muted" }, count(rule.searches)),
];

export function rulePanel(rule, exportedFrom) {
  const { reason, examples, results, products, gained, broke } = rule.evidence;
  const { source, target } = rule.proposed ?? rule;
  const example = ([query, searches]) => [h("a", { href: linkTo("explore", { q: query }), target: "_blank" }, said(query)), count(searches)];
  const fate = rule.confidence >= exportedFrom ? "It is exported unless you reject it." : "It is exported only if you accept it.";
  return [
    h("h2", { class: "headline" }, headline(rule)),
    h("p", {}, effect(rule), rule.proposed && h("b", {}, " Accept to keep this change.")),
    h(
      "p",
      {},
      rule.status !== "undecided" && badge(rule.who ? `${rule.status} by ${rule.who}` : rule.status, rule.status),
      badge(rule.kind, "plain"),
      badge(`${percent(rule.confidence)} sure`, "plain"),
      badge(`${count(rule.searches)} searches`, "plain"),
      rule.new && badge("new", "broader"),
      rule.flags.map((flag) => badge(flag, "sibling")),
    ),
    h(
      "ul",
      { class: "reasons" },
      reason && h("li", {}, reason),
      products && h("li", {}, "Products named with ", h("q", {}, said(source)), `: ${count(products[0])}`, target && ["; with ", h("q", {}, said(target)), `: ${count(products[1])}`], "."),
      gained !== null && h("li", {}, `It would have helped ${count(gained)} past clicks and hurt ${count(broke)}.`),
      rule.note && h("li", {}, `Note: ${rule.note}`),
    ),
    examples.length > 0 && table(["Searches it touches", ">Times"], examples.map(example)),
    line("They clicked", words(results)),
    rule.status === "undecided" && muted(fate),
  ];
}
