// The address names the view and all its state, so that every view can be shared as a link.

import { get, hasTriedToken, linkTo, rememberToken } from "./api.js";
import { card, failure, h, muted, show } from "./dom.js";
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
// The last answer of /api/model. It stands in while the server cannot be reached, so that forms stay on the page.
let model;

function askForToken() {
  const field = h("input", { type: "password", required: true, "aria-label": "Token", placeholder: "Paste the token", autocomplete: "off", autofocus: true });
  const onsubmit = (event) => {
    event.preventDefault();
    rememberToken(field.value);
    render();
  };
  return card(
    "This server needs a token",
    muted("Whoever started it has the token. It is the part of their link after #token=."),
    hasTriedToken() && h("p", { class: "problem", role: "alert" }, "That is not this server's token. It may have a new one since it was restarted."),
    h("form", { class: "search", onsubmit }, field, h("button", { class: "primary" }, "Open")),
  );
}

const readOnlyNotice = (view) =>
  card(
    "This server is read-only",
    h("p", {}, `It answers look-ups, and has no ${view.title}. Ask whoever sent the link for a server that was started without --read-only.`),
    h("a", { href: linkTo("explore") }, "Go to Explore"),
  );

async function build(name, state, signal) {
  model = await get("api/model").catch((error) => {
    if (!model || error.status === 401) throw error;
    return model;
  });
  const offered = (view) => view.readOnly || !model.read_only;
  const tab = ([key, view]) => offered(view) && h("a", { href: linkTo(key), "aria-current": key === name && "page" }, view.title);
  signal.throwIfAborted();
  show(document.querySelector("nav"), Object.entries(VIEWS).map(tab));
  return offered(VIEWS[name]) ? VIEWS[name].build(state, model, signal) : readOnlyNotice(VIEWS[name]);
}

async function render() {
  if (location.hash.startsWith("#token=")) {
    rememberToken(new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token"));
    history.replaceState(null, "", location.pathname);
  }
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [, asked, search] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  const name = Object.hasOwn(VIEWS, asked) ? asked : location.pathname.endsWith("/docs") ? "api" : "explore";
  const main = document.querySelector("main");
  main.setAttribute("aria-busy", "true");
  const content = await build(name, Object.fromEntries(new URLSearchParams(search)), signal).catch((error) =>
    error.status === 401 ? askForToken() : failure(error),
  );
  if (signal.aborted) return;
  document.title = `${VIEWS[name].title} · querykin`;
  show(main, content).removeAttribute("aria-busy");
  scrollTo(0, 0);
  main.querySelector("[autofocus]")?.focus();
  main.querySelector("[data-reveal]")?.scrollIntoView({ block: "nearest" });
}

history.scrollRestoration = "manual";
addEventListener("hashchange", render);
addEventListener("redraw", render);
render();
