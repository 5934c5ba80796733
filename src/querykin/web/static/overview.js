// The log at a glance.

import { get, linkTo } from "./api.js";
import { card, count, h, muted, said, svg, table } from "./dom.js";

const SIZES = { rows: "rows read", queries: "queries", resources: "results", edges: "edges", terms: "terms", users: "users" };

const PLOTS = {
  query_degrees: ["Results per query", "queries"],
  resource_degrees: ["Queries per result", "results"],
  component_sizes: ["Size of each linked group", "groups"],
};

const short = new Intl.NumberFormat("en", { notation: "compact" }).format;

// Both axes are logarithmic, as the tails are long.
function plot(points, title, unit) {
  const decades = (axis) => Math.max(1, Math.ceil(Math.log10(Math.max(...points.map((point) => point[axis])))));
  const [across, up] = [decades(0), decades(1)];
  const x = (value) => 40 + (Math.log10(value) / across) * 260;
  const y = (value) => 160 - (Math.log10(value) / up) * 140;
  const powers = (last) => Array.from({ length: last + 1 }, (_, power) => 10 ** power);
  return h(
    "figure",
    {},
    h("figcaption", {}, title),
    svg(
      "svg",
      { class: "plot", viewBox: "0 0 320 185", role: "img", "aria-label": `${title}, on logarithmic axes` },
      svg("text", { x: 0, y: 9 }, unit),
      powers(up).map((value) => [
        svg("line", { x1: 36, x2: 304, y1: y(value), y2: y(value) }),
        svg("text", { x: 31, y: y(value) + 4, "text-anchor": "end" }, short(value)),
      ]),
      powers(across).map((value) => svg("text", { x: x(value), y: 179, "text-anchor": "middle" }, short(value))),
      points.map(([value, times]) =>
        svg("circle", { cx: x(value), cy: y(times), r: 3 }, svg("title", {}, `${count(value)}: ${count(times)} ${unit}`)),
      ),
    ),
  );
}

export async function overview() {
  const facts = await get("api/overview");
  const size = ([name, label]) => facts[name] !== null && h("div", { class: "card" }, h("b", {}, count(facts[name])), label);
  const dropped = Object.entries(facts.dropped).map(([reason, rows]) => [reason, count(rows)]);
  const unclicked = facts.unclicked?.map(({ query, searches, clicks }) => [
    h("a", { href: linkTo("explore", { q: query }) }, said(query)),
    count(searches),
    count(clicks),
  ]);
  const offered = facts.offered_queries === null ? `${count(facts.offered_terms)} terms` : `${count(facts.offered_queries)} queries`;
  const floor =
    facts.privacy_floor > 1
      ? `Only what passes the privacy floor of ${facts.privacy_floor} is ever shown`
      : "There is no privacy floor, so even what one person typed is shown";
  return [
    h("div", { class: "sizes" }, Object.entries(SIZES).map(size)),
    facts.query_degrees &&
      card("The shape of the click graph", h("div", { class: "plots" }, Object.entries(PLOTS).map(([name, labels]) => plot(facts[name], ...labels)))),
    h(
      "div",
      { class: "columns" },
      unclicked && card(
        "The busiest searches that get no click",
        unclicked.length
          ? [muted("Those that fail at least one time in three."), table(["Query", ">No click", ">Clicks"], unclicked)]
          : muted("None to show. The log may hold clicks only."),
      ),
      card(
        "What was left out",
        dropped.length ? table(["Reason", ">Rows"], dropped) : muted("No row was dropped."),
        muted(`${floor}: ${offered}.`),
      ),
    ),
  ];
}
