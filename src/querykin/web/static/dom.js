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

export const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

export const percent = (share, digits = 0) => `${(Math.floor(share * 10 ** (2 + digits) + 1e-6) / 10 ** digits).toFixed(digits)}%`;

export const quoted = (text) => h("q", {}, said(text));

export const moment = (text) => (Date.parse(text) ? new Date(text).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" }) : text);

export function score(value) {
  if (value >= 2 && Number.isInteger(value)) return count(value);
  return Math.abs(value) >= 0.01 ? value.toFixed(3) : value.toExponential(1);
}

export const badge = (text, tone = text) => h("span", { class: "badge", "data-tone": tone }, text);

export const card = (title, ...children) => h("section", { class: "card" }, h("h2", {}, title), children);

export const muted = (...children) => h("p", { class: "muted" }, children);

export const button = (label, onclick, properties = {}) => h("button", { type: "button", onclick, ...properties }, label);

export const bullets = (items) => items.some(Boolean) && h("ul", { class: "reasons" }, items.filter(Boolean).map((item) => h("li", {}, item)));

// Builds the view again from the address.
export const redraw = () => dispatchEvent(new Event("redraw"));

export const failure = (error) => card("That did not work", h("p", { role: "alert" }, error.message), button("Try again", redraw));

// Shows a text until a slow part of a view has arrived, so that the rest need not wait for it.
export function eventually(text, content) {
  const holder = h("div", { class: "stack" }, muted(text));
  content.catch(failure).then((found) => show(holder, found));
  return holder;
}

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

export function toast(...message) {
  const element = document.getElementById("toast");
  show(element, message).className = "shown";
  clearTimeout(hiding);
  hiding = setTimeout(() => (element.className = ""), 4000);
}
