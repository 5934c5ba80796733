// How search is doing, and what to do next.

import { get, linkTo } from "./api.js";
import { badge, card, count, counted, eventually, h, line, muted, percent, said, table } from "./dom.js";
import { headline } from "./rule.js";
import { nouns } from "./vocabulary.js";

const STATES = { exported: "accepted", waiting: "sibling", "not proposed": "plain" };

const LISTED = 8;

const figure = (value, label) => h("div", { class: "card" }, h("b", {}, value), label);

const lookUp = (q) => h("a", { href: linkTo("explore", { q }) }, said(q));

const ruleLink = (rule) =>
  rule.state === "not proposed" ? headline(rule) : h("a", { href: linkTo("review", { status: rule.state === "waiting" ? "waiting" : "all", rule: rule.id }) }, headline(rule));

function bar(share) {
  const element = h("span", { class: "bar" });
  element.style.width = percent(share, 1);
  return element;
}

function headlines({ traffic }, { replayed, waiting, exported }) {
  const unclicked = traffic?.unclicked > 0 && figure(percent(traffic.unclicked / traffic.total, 1), "of searches get no click");
  return h(
    "div",
    { class: "sizes" },
    replayed && [
      figure(percent(replayed.without_rules.no_result, 1), "of searches find nothing without rules"),
      figure(percent(replayed.with_exported.no_result, 1), `find nothing with the ${counted(exported, "accepted or safe rule")}`),
    ],
    unclicked,
    !replayed && figure(count(exported), "rules are accepted, or safe to export unread"),
    figure(count(waiting), "rules wait for a reviewer"),
  );
}

// What the figures rest on, and what this log cannot tell.
function caveats({ traffic }, { replayed }, { tagging }) {
  if (tagging || !traffic) return false;
  return muted(
    replayed
      ? `What finds nothing is estimated by running ${count(replayed.searches)} of the log's searches on the catalogue, with every word required. The rules were learnt from these same searches, so expect a smaller gain on new ones: querykin replay measures it on a later log. `
      : "To see which searches find nothing, mine with --catalog FILE. ",
    !traffic.unclicked && "The log holds only searches with a click, so it cannot tell how many get none.",
  );
}

function failures(title, rows, hint) {
  const [mendable, rest] = [rows.filter(({ fix }) => fix), rows.filter(({ fix }) => !fix)].map((some) => some.slice(0, LISTED));
  const row = ({ query, searches, problem, fix }) => [
    [lookUp(query), h("br"), h("span", { class: "muted" }, problem)],
    count(searches),
    [ruleLink(fix), " ", badge(fix.state, STATES[fix.state])],
  ];
  const chip = ({ query, searches, problem }) => h("span", { class: "word", title: problem }, lookUp(query), ` (${count(searches)})`);
  return (
    rows.length > 0 &&
    card(
      title,
      muted(hint),
      mendable.length > 0 && table(["Query", ">Searches", "Rule for it"], mendable.map(row)),
      line("No rule is known for these:", rest.map(chip)),
    )
  );
}

function nextSteps({ waiting, best_waiting: best, replayed }, model) {
  if (!waiting) return card("What to do next", h("p", {}, "No rule waits for a reviewer. ", h("a", { href: linkTo("review") }, "Download the rules"), "."));
  const change = (name) => `from ${percent(replayed.with_exported[name], 1)} to ${percent(replayed.with_waiting[name], 1)}`;
  const row = ({ rule, searches, gained, broke }) => [ruleLink(rule), ...(replayed ? [gained, broke] : [searches]).map(count)];
  return card(
    "What to do next",
    h(
      "p",
      {},
      h("a", { href: linkTo("review", { status: "waiting" }) }, `Review the ${counted(waiting, "waiting rule")}`),
      ". ",
      replayed
        ? `Accepting them all would take the searches that find nothing ${change("no_result")}, and the clicks whose product is in the top ten ${change("in_top_10")}.`
        : `These touch the most ${nouns(model).use[1]}.`,
    ),
    best.length > 0 && table(["Rule", ...(replayed ? [">Clicks helped", ">Hurt"] : [`>${nouns(model).Uses}`])], best.map(row)),
  );
}

function performance(facts, outlook, model) {
  const { replayed, failing } = outlook;
  const lists = [
    replayed
      ? failures("The busiest failures without rules", failing, "What fails on a site that has loaded no rule yet.")
      : failures("The busiest searches that get no click", failing, "Those that get none at least one time in three."),
    replayed && failures("What still fails with the rules", replayed.still_failing, "Accept a waiting rule, or add one that is not proposed, in Review."),
  ];
  return [headlines(facts, outlook), caveats(facts, outlook, model), nextSteps(outlook, model), lists.some(Boolean) && h("div", { class: "columns" }, lists)];
}

function headAndTail({ total, bands, once, once_per_person: perPerson }, model) {
  const { use, text } = nouns(model);
  const row = ({ first, last, share }) => [first === 1 ? `The busiest ${count(last)}` : `${count(first)} to ${count(last)}`, percent(share, 1), bar(share)];
  const unit = model.tagging ? "A use is one person's tag on one item." : `A search is a click, or a search that got none.${perPerson ? " One person's clicks on one result for one query count once." : ""}`;
  return card(
    "Head and tail",
    table([model.tagging ? "Tags" : "Queries", `>Share of ${use[1]}`, ""], bands.map(row)),
    muted(`Of ${counted(total, ...use)}, ${percent(once / total, 1)} are of a ${text} that occurs only once. ${unit}`),
  );
}

function rising(found, model) {
  if (!found) return card("What is rising", muted("To see this, mine a log whose times span at least two weeks."));
  const row = ({ query, recent, usual }) => [lookUp(query), count(recent), count(usual)];
  return card(
    "What is rising",
    muted(`${nouns(model).Uses} in the week up to ${found.last_day}, beside what its share of the ${found.earlier_days} days before would have brought. Repeats count here.`),
    found.queries.length ? table([model.tagging ? "Tag" : "Query", ">That week", ">Expected"], found.queries.slice(0, LISTED).map(row)) : muted("Nothing stands out."),
  );
}

function contents(facts, { tagging }) {
  const sizes = tagging
    ? { rows: "Rows read", users: "People who tagged", terms: "Different tags", resources: "Different items" }
    : { rows: "Rows read", users: "People who clicked", queries: "Different queries with a click", resources: "Different results clicked", edges: "Pairs of a query and a clicked result", terms: "Different words" };
  const rows = Object.entries(sizes).filter(([name]) => facts[name] !== null).map(([name, label]) => [label, count(facts[name])]);
  const dropped = Object.entries(facts.dropped).map(([reason, number]) => [reason, count(number)]);
  const offered = tagging || facts.offered_queries === null ? counted(facts.offered_terms ?? facts.offered_queries, tagging ? "tag" : "term") : counted(facts.offered_queries, "query", "queries");
  const floor =
    facts.privacy_floor > 1
      ? `Only what at least ${facts.privacy_floor} people typed is ever shown`
      : "There is no privacy floor, so even what one person typed is shown";
  return [
    card("What the log holds", table(["What is counted", ">"], rows)),
    card("What was left out", dropped.length ? table(["Reason", ">Rows"], dropped) : muted("No row was dropped."), muted(`${floor}: ${offered}.`)),
  ];
}

export async function overview(_, model) {
  const facts = await get("api/overview");
  return [
    eventually("Trying the rules on the log…", get("api/outlook").then((outlook) => performance(facts, outlook, model))),
    h("div", { class: "columns" }, facts.traffic && headAndTail(facts.traffic, model), rising(facts.rising, model)),
    h("div", { class: "columns" }, contents(facts, model)),
  ];
}
