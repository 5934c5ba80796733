// The review queue: one rule at a time, its evidence in sight, and one key for each action.

import { linkTo } from "./api.js";
import { card, choice, count, h, muted, show, toast } from "./dom.js";
import { downloads } from "./downloads.js";
import { Queue, REVIEWER } from "./queue.js";
import { DIRECTIONS, ruleLine, rulePanel } from "./rule.js";

const STATUSES = [["undecided", "To review"], ["accepted", "Accepted"], ["rejected", "Rejected"], ["all", "All"]];
const CONFIDENCES = [["", "Any"], ["0.5", "50% or more"], ["0.7", "70% or more"], ["0.9", "90% or more"]];

function filterBar(state, kinds) {
  const apply = (event) => {
    event.preventDefault();
    location.hash = linkTo("review", Object.fromEntries(new FormData(event.target.form ?? event.target)));
  };
  const remember = (event) => {
    event.stopPropagation();
    localStorage.setItem(REVIEWER, event.target.value.trim());
    event.target.blur();
  };
  return h(
    "form",
    { class: "fields", onchange: apply, onsubmit: apply },
    h("label", {}, "Show", choice({ name: "status" }, STATUSES, state.status)),
    h("label", {}, "Kind", choice({ name: "kind" }, [["", "Any"], ...kinds.map((kind) => [kind, kind])], state.kind)),
    h("label", {}, "Confidence", choice({ name: "min_confidence" }, CONFIDENCES, state.min_confidence)),
    h("label", {}, "Containing", h("input", { name: "contains", type: "search", value: state.contains })),
    h("label", { class: "check" }, h("input", { name: "new", type: "checkbox", value: "true", checked: Boolean(state.new) }), "New since the last model"),
    h("label", { class: "last" }, "Your name", h("input", { value: localStorage.getItem(REVIEWER), maxlength: 100, onchange: remember })),
  );
}

function editor(queue) {
  const rule = queue.current;
  const onsubmit = (event) => {
    queue.reword(Object.fromEntries(new FormData(event.target)));
    queue.decide("accept");
  };
  const arrows = [["both", "both ways"], ["one-way", "also finds"], ["replace", "finds instead"]].map(([name, label]) => [name, `${DIRECTIONS[name]} ${label}`]);
  const term = (label, name) => h("label", {}, label, h("input", { name, value: rule[name], required: true, maxlength: 200 }));
  const dialog = h(
    "dialog",
    { class: "card", onclose: () => dialog.remove() },
    h("h2", {}, "Edit the rule"),
    h(
      "form",
      { method: "dialog", class: "fields", onsubmit },
      term("Typed", "source"),
      rule.target && [h("label", {}, "Direction", choice({ name: "direction" }, arrows, rule.direction)), term("Finds", "target")],
      h("button", { class: "primary" }, "Save and accept"),
      h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

function acceptAll(queue) {
  const open = queue.untouched.length;
  if (open && confirm(`Accept all ${count(open)} undecided rules in this list?`)) queue.acceptAll();
}

const ACTIONS = {
  a: ["Accept", (queue) => queue.decide("accept")],
  r: ["Reject", (queue) => queue.decide("reject")],
  e: ["Edit", editor],
  d: ["Direction", (queue) => queue.turn()],
  u: ["Undo", (queue) => queue.undo()],
};
const MOVES = { j: 1, arrowdown: 1, k: -1, arrowup: -1 };

function listen(queue, signal) {
  const onKey = (event) => {
    const typing = event.target.closest("input:not([type=checkbox]), select") || document.querySelector("dialog[open]");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || !queue.current) return;
    const key = event.key.toLowerCase();
    if (key in MOVES) queue.moveTo(queue.position + MOVES[key]);
    else if (key in ACTIONS && !event.repeat) ACTIONS[key][1](queue);
    else return;
    event.preventDefault();
  };
  addEventListener("keydown", onKey, { signal });
  addEventListener("beforeunload", (event) => queue.pending && event.preventDefault(), { signal });
}

export async function review(state, model, signal) {
  const proposes = model.methods.queries.includes("fused") || model.methods.terms.includes("vote");
  if (!proposes) return card("This model proposes no rules", muted("Rules rest on the default methods. Mine the log with --methods fused,vote."));
  const { status = "undecided", ...rest } = state;
  const [list, panel, tally] = [h("ol", { class: "queue" }), h("div", { id: "rule" }), h("p", { id: "tally", class: "muted" })];
  const more = h("button", { onclick: () => queue.loadMore().catch((error) => toast(error.message, true)) });
  const queue = new Queue({ ...rest, status: status === "all" ? undefined : status }, draw, toast);

  function draw() {
    const line = (rule, n) => h("li", { "aria-current": n === queue.position && "true", onclick: () => queue.moveTo(n) }, ruleLine(rule));
    const { accepted = 0, rejected = 0, undecided = 0 } = queue.statuses;
    const shown = show(list, queue.rules.map(line)).children[queue.position];
    if (shown) list.scrollTop = Math.min(Math.max(list.scrollTop, shown.offsetTop + 3 * shown.offsetHeight - list.clientHeight), shown.offsetTop);
    show(panel, queue.current && rulePanel(queue.current, queue.exported_from));
    show(tally, `${count(accepted)} accepted, ${count(rejected)} rejected, ${count(undecided)} to review. `, queue.pending ? "Saving…" : "All saved.");
    show(more, `Show more (${count(queue.unloaded)})`).hidden = !queue.unloaded;
  }

  await queue.loadMore();
  listen(queue, signal);
  const button = ([key, [label, act]]) => h("button", { "data-key": key, onclick: () => act(queue) }, label, h("kbd", {}, key.toUpperCase()));
  const desk = h(
    "div",
    { class: "desk" },
    h("section", { class: "card" }, h("p", { class: "actions" }, Object.entries(ACTIONS).map(button)), panel),
    h(
      "section",
      { class: "card" },
      h("h3", { class: "spread" }, h("span", {}, "Rule (↑ ↓ to move)"), h("span", {}, "Searches")),
      list,
      h("p", { class: "buttons" }, h("button", { onclick: () => acceptAll(queue) }, "Accept all in this list"), more),
    ),
  );
  return [
    filterBar({ ...state, status }, queue.kinds),
    tally,
    queue.current ? desk : card("Nothing here", muted("No rule matches these filters.")),
    await downloads(() => queue.saved()),
  ];
}
