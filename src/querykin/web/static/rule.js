// One rule, as a line of the queue and as a panel with its evidence and its history.

import { linkTo } from "./api.js";
import { badge, bullets, count, counted, h, line, moment, muted, percent, quoted, said, table, words } from "./dom.js";
import { flagLabel, flagMeaning, kindLabel, kindMeaning, nouns, VERDICTS } from "./vocabulary.js";

export const DIRECTIONS = { both: "⇄", "one-way": "→", replace: "⇒", drop: "→" };

const MARKS = { accepted: "✓", rejected: "✕", blocked: "✕", saving: "…" };

export const headline = ({ source, target, direction }) => [
  said(source),
  h("span", { class: "arrow" }, ` ${DIRECTIONS[direction]} `),
  direction === "drop" ? h("i", {}, "ignored") : said(target),
];

const subject = (decision) => (decision.verdict.endsWith("block") ? quoted(decision.source) : h("b", {}, headline(decision)));

// Who decided what, and when.
export const decisionText = (decision) => [
  subject(decision),
  ` was ${VERDICTS[decision.verdict]} by `,
  said(decision.who || "someone"),
  decision.when && ` on ${moment(decision.when)}`,
];

// One of the reviewer's own steps, which may hold many decisions.
export function stepText({ size, decision }) {
  const isEdit = decision.note?.startsWith("edited into");
  if (size > 1 && !isEdit) return `${count(size)} rules ${VERDICTS[decision.verdict]}`;
  return [decision.source ? subject(decision) : "1 rule", ` ${isEdit ? "edited" : VERDICTS[decision.verdict]}`];
}

function effect({ source, target, direction, group }) {
  const [from, to] = [source, target].map(quoted);
  return {
    both: [group ? "A search for any of these also finds the others." : "A search for either also finds the other."],
    "one-way": ["A search for ", from, " also finds ", to, ", but not the other way round."],
    replace: ["A search for ", from, " finds ", to, " instead."],
    drop: ["Searches work as if ", from, " had not been typed."],
  }[direction];
}

export function ruleLine(rule) {
  const state = rule.saving ? "saving" : rule.status;
  return [
    h("span", { class: "mark", "data-tone": state, title: state }, MARKS[state]),
    h("span", { class: "wording" }, headline(rule)),
    h("span", { class: "muted" }, count(rule.searches)),
  ];
}

// What becomes of the rule. `leftOut` says why the chosen download cannot take it, if that is so.
function fate(rule, leftOut) {
  if (rule.status === "blocked") return "It holds a blocked word, so no download has it.";
  if (rule.status === "rejected") return "No download has it.";
  if (leftOut) return leftOut;
  if (rule.status === "accepted") return "Accepted rules go into each download that can take them.";
  return rule.ships
    ? "It is safe enough to go out unread: each download that can take it has it, unless you reject it."
    : "It waits for you: it is exported only if you accept it.";
}

function history({ id, history: entries, decision }) {
  const entry = (each) => [
    decisionText(each),
    each.note && [": ", said(each.note)],
    each.restored_at && [". An undo by ", said(each.restored_by), ` brought this back on ${moment(each.restored_at)}`],
    ".",
  ];
  const reached = decision && decision.id !== id && [decisionText(decision), ", which holds for this rule too."];
  const lines = [reached, ...entries.toReversed().map(entry)];
  return lines.some(Boolean) && h("div", { class: "history" }, h("h3", {}, "History, latest first"), bullets(lines));
}

function evidence({ source, target, kind, flags, evidence: { reason, examples, results, products, gained, broke } }, model) {
  const example = ([query, uses]) => [h("a", { href: linkTo("explore", { q: query }), target: "_blank" }, said(query)), count(uses)];
  return [
    bullets([
      kind !== "manual" && kindMeaning(kind),
      reason,
      ...flags.map(flagMeaning),
      products && ["Products named with ", quoted(source), `: ${count(products[0])}`, target && ["; with ", quoted(target), `: ${count(products[1])}`], "."],
      gained !== null && `It would have helped ${counted(gained, "past click")} and hurt ${count(broke)}.`,
    ]),
    examples.length > 0 && table([model.tagging ? "Tags it touches" : "Searches it touches", ">Times"], examples.map(example)),
    model.catalog && line(model.tagging ? "Items with these tags" : "They clicked", words(results)),
  ];
}

export function rulePanel(rule, model, leftOut) {
  const title = [h("h2", { class: "headline" }, headline(rule)), h("p", {}, effect(rule))];
  if (rule.saving) return [title, h("p", {}, badge("not saved yet", "sibling"))];
  const others = rule.rejects_too;
  return [
    title,
    h(
      "p",
      {},
      rule.status !== "undecided" && badge(rule.who && rule.status !== "blocked" ? `${rule.status} by ${rule.who}` : rule.status, rule.status),
      badge(rule.own ? "written by a reviewer" : kindLabel(rule.kind), "plain"),
      rule.kind !== "manual" && badge(`${percent(rule.confidence)} sure`, "plain"),
      badge(counted(rule.searches, ...nouns(model).use), "plain"),
      rule.new && badge("new", "broader"),
      rule.flags.map((flag) => badge(flagLabel(flag), "sibling")),
    ),
    others.length > 0 &&
      h(
        "p",
        { class: "notice", id: "rejects-too" },
        `Rejecting or editing it also rejects ${counted(others.length, "other rule")} with the same change of words, unless you accept ${others.length > 1 ? "them" : "it"}: `,
        others.map((other) => h("span", { class: "word" }, headline(other))),
      ),
    evidence(rule, model),
    muted(h("span", { id: "fate" }, fate(rule, leftOut))),
    history(rule),
  ];
}
