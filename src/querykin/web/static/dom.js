// Every element is built here. Strings only ever become text nodes, so a query cannot become markup.

function fill(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return show(element, children);
}

export function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const h = (tag, properties = {}, ...children) => fill(document.createElement(tag), properties, children);

export const svg = (tag, properties = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

// A stranger's text, isolated so that its writing direction cannot reorder what surrounds it.
export const said = (text) => h("bdi", {}, text);

export const count = (number) => number.toLocaleString("en");

export const percent = (share) => `${Math.floor(share * 100 + 1e-6)}%`;

export function score(value) {
  if (value >= 2 && Number.isInteger(value)) return count(value);
  return Math.abs(value) >= 0.01 ? value.toFixed(3) : value.toExponential(1);
}

export const badge = (text, tone = text) => h("span", { class: "badge", "data-tone": tone }, text);

export const card = (title, ...children) => h("section", { class: "card" }, h("h2", {}, title), children);

export const muted = (...children) => h("p", { class: "muted" }, children);

export const words = (list) => list.map((word) => h("span", { class: "word" }, said(word)));

export const line = (label, content) => content.length > 0 && h("p", {}, h("span", { class: "muted" }, label, " "), content);

// A heading that starts with ">" marks a column of numbers.
export function table(headings, rows) {
  const cell = (tag) => (content, column) =>
    h(tag, { class: headings[column].startsWith(">") && "number" }, content);
  return h(
    "table",
    {},
    h("thead", {}, h("tr", {}, headings.map((heading) => heading.replace(/^>/, "")).map(cell("th")))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map(cell("td"))))),
  );
}

export function choice(properties, options, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", properties, options.map(option));
}

let hiding;

export function toast(message, failed = false) {
  const element = document.getElementById("toast");
  show(element, message).className = failed ? "shown failed" : "shown";
  clearTimeout(hiding);
  hiding = setTimeout(() => (element.className = ""), failed ? 10000 : 3000);
}
