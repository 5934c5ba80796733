// Queries on the left, the results that they click on the right.

import { count, h, said, svg } from "./dom.js";

export function picture({ queries, results, edges }, linkOf) {
  const rows = Math.max(queries.length, results.length);
  const height = (place, of) => ((place + 0.5) / of) * 100;
  const lines = edges.map((edge) => {
    const [from, to] = [height(edge.query, queries.length), height(edge.result, results.length)];
    const attributes = {
      d: `M0 ${from}C50 ${from} 50 ${to} 100 ${to}`,
      "stroke-width": 0.75 + 7 * edge.share,
      class: edge.query === 0 ? "lit" : "",
    };
    return svg("path", attributes, svg("title", {}, `${count(edge.clicks)} times`));
  });
  const light = (side, place) => () =>
    lines.forEach((line, n) => line.classList.toggle("lit", edges[n][side] === place));
  const node = (side, place, label, content) =>
    h("li", { title: label, onmouseenter: light(side, place), onfocusin: light(side, place) }, content);
  const query = (text, n) => node("query", n, text, n ? h("a", { href: linkOf(text) }, said(text)) : h("b", {}, said(text)));
  const result = ({ id, title }, n) => node("result", n, id, h("span", {}, said(title ?? id)));
  const figure = h(
    "div",
    { class: "picture", onmouseleave: light("query", 0) },
    h("ul", { class: "left" }, queries.map(query)),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, lines.toReversed()),
    h("ul", {}, results.map(result)),
  );
  figure.style.height = `${rows * 2}rem`;
  return figure;
}
