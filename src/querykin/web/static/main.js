// The address names the view and all its state, so that every view can be shared as a link.

import { get, linkTo, rememberToken } from "./api.js";
import { card, h, muted, show } from "./dom.js";
import { explore } from "./explore.js";
import { overview } from "./overview.js";
import { reference } from "./reference.js";
import { review } from "./review.js";

const VIEWS = {
  explore: { title: "Explore", build: explore, readOnly: true },
  review: { title: "Review", build: review },
  overview: { title: "Overview", build: overview },
  api: { title: "API", build: reference, readOnly: true },
};

let visit = new AbortController();

function askForToken() {
  const field = h("input", { type: "password", required: true, "aria-label": "Token", autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    rememberToken(field.value.trim());
    render();
  };
  return card(
    "This server needs a token",
    muted("Whoever started it has the token."),
    h("form", { class: "search", onsubmit }, field, h("button", { class: "primary" }, "Open")),
  );
}

async function render() {
  if (location.hash.startsWith("#token=")) {
    rememberToken(decodeURIComponent(location.hash.slice("#token=".length)));
    history.replaceState(null, "", location.pathname);
  }
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [, asked, search] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  const name = Object.hasOwn(VIEWS, asked) ? asked : location.pathname.endsWith("/docs") ? "api" : "explore";
  const main = document.querySelector("main");
  let content;
  main.setAttribute("aria-busy", "true");
  try {
    const model = await get("api/model");
    const tab = ([key, view]) =>
      (view.readOnly || !model.read_only) &&
      h("a", { href: linkTo(key), "aria-current": key === name && "page" }, view.title);
    show(document.querySelector("nav"), Object.entries(VIEWS).map(tab));
    content = await VIEWS[name].build(Object.fromEntries(new URLSearchParams(search)), model, signal);
  } catch (error) {
    content = error.status === 401 ? askForToken() : card("That did not work", h("p", {}, error.message));
  }
  if (signal.aborted) return;
  document.title = `${VIEWS[name].title} · querykin`;
  show(main, content).removeAttribute("aria-busy");
  main.querySelector("[autofocus]")?.focus();
  main.querySelector("[data-reveal]")?.scrollIntoView({ block: "nearest" });
}

addEventListener("hashchange", render);
render();
