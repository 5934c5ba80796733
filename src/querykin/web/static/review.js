// The review queue: one rule at a time, its evidence in sight, and one key for each action.

import { linkTo } from "./api.js";
import { button, card, choice, count, counted, h, muted, redraw, said, show, toast } from "./dom.js";
import { downloads } from "./downloads.js";
import { blockedWords, nameForm, ruleEditor } from "./forms.js";
import { queue, reviewer, setReviewer } from "./queue.js";
import { decisionText, ruleLine, rulePanel, stepText } from "./rule.js";
import { kindLabel, nouns } from "./vocabulary.js";

const STATUSES = [
  ["undecided", "To review"],
  ["waiting", "Not exported until accepted"],
  ["accepted", "Accepted"],
  ["rejected", "Rejected"],
  ["blocked", "With a blocked word"],
  ["all", "All"],
];
const CONFIDENCES = [["", "Any"], ["0.5", "50% or more"], ["0.7", "70% or more"], ["0.9", "90% or more"]];

function undo() {
  const step = queue.undo();
  toast(step ? ["Undoing: ", stepText(step)] : "There is nothing to undo.");
}

const ACTIONS = {
  a: ["Accept", () => queue.decide("accept"), "Accept the rule and go to the next"],
  r: ["Reject", () => queue.decide("reject"), "Reject the rule and go to the next"],
  e: ["Edit", () => queue.current && ruleEditor(queue.current), "Change its words"],
  d: ["Direction", () => queue.turn(), "Accept it one way, the other way, or both ways"],
  c: ["Clear", () => queue.reopen(), "Set it back to undecided"],
  u: ["Undo", undo, "Take back your last step"],
};
const MOVES = { j: 1, arrowdown: 1, k: -1, arrowup: -1 };

function onKey(event) {
  const field = event.target.closest("input:not([type=checkbox]), select");
  if (document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey || !queue.view) return;
  const key = event.key.toLowerCase();
  if (field) {
    if (key === "escape") field.blur();
    return;
  }
  if (Object.hasOwn(MOVES, key)) queue.moveBy(MOVES[key]);
  else if (Object.hasOwn(ACTIONS, key) && !event.repeat) ACTIONS[key][1]();
  else return;
  event.preventDefault();
}

// A choice made with the mouse hands the keys back to the queue. One made by typing must not, or the rest of
// the typed word would decide rules.
function releaseFocusAfterClicks(signal) {
  let typed = false;
  addEventListener("keydown", () => (typed = true), { signal, capture: true });
  addEventListener("pointerdown", () => (typed = false), { signal, capture: true });
  addEventListener("change", ({ target }) => !typed && target.matches("main select") && target.blur(), { signal });
}

const filtersOf = ({ status = "undecided", kind, min_confidence, contains, new: isNew }) => ({
  ...{ kind, min_confidence, contains, new: isNew },
  ...(status === "waiting" ? { waiting: true } : status !== "all" && { status }),
});

// Returns the form, and a function that sets the kinds to choose from. The form is never rebuilt, so it keeps the focus.
function filterBar(state) {
  const kinds = h("select", { name: "kind" });
  const apply = (event) => {
    event.preventDefault();
    const chosen = Object.fromEntries(new FormData(form));
    if (linkTo("review", chosen) === location.hash) return;
    history.pushState(null, "", linkTo("review", chosen));
    queue.open(filtersOf(chosen));
  };
  const form = h(
    "form",
    { class: "fields filters", onchange: apply, onsubmit: apply },
    h("label", {}, "Show", choice({ name: "status" }, STATUSES, state.status)),
    h("label", {}, "Kind", kinds),
    h("label", {}, "Confidence", choice({ name: "min_confidence" }, CONFIDENCES, state.min_confidence)),
    h("label", {}, "Containing", h("input", { name: "contains", type: "search", value: state.contains })),
    h("label", { class: "check" }, h("input", { name: "new", type: "checkbox", value: "true", checked: Boolean(state.new) }), "New since the last model"),
    button("Add a synonym", () => ruleEditor(), { class: "last" }),
  );
  function setKinds(names) {
    const chosen = queue.filters.kind ?? "";
    const option = (value) => h("option", { value, selected: value === chosen }, value ? kindLabel(value) : "Any");
    show(kinds, [...new Set(["", ...names, chosen])].map(option));
  }
  return [form, setKinds];
}

function savingState({ outbox, refused, fault }) {
  const unsaved = outbox.filter((step) => !step.answered).length + refused.length;
  if (unsaved && (fault || refused.length)) return h("b", { class: "problem" }, `${counted(unsaved, "step")} not saved.`);
  if (fault) return h("b", { class: "problem" }, "This may be out of date.");
  return outbox.length ? "Saving…" : "All saved.";
}

function tally({ statuses: { accepted = 0, rejected = 0, undecided = 0 }, waiting }) {
  return `${count(accepted)} accepted, ${count(rejected)} rejected, ${count(undecided)} to review${waiting ? ` (${count(waiting)} not exported until accepted)` : ""}. `;
}

function notices({ fault, outbox, refused }) {
  const refusal = (step) =>
    h(
      "li",
      {},
      h("span", {}, step.error.unseen ? step.error.unseen.map((each) => [decisionText(each), ". "]) : `${step.error.message} `, step.undoes ? "Not undone: " : "Yours: ", stepText(step.about), "."),
      step.error.unseen ? button("Use mine", () => queue.insist(step)) : step.error.status !== 409 && button("Try again", () => queue.insist(step)),
    );
  return [
    fault &&
      h(
        "p",
        { class: "alarm" },
        `${fault.status === 401 ? "The server has a new token." : fault.message} `,
        outbox.length ? "Keep this tab open: your steps are sent as soon as it answers." : "The page keeps trying.",
        fault.status === 401 && button("Enter the token", redraw),
      ),
    refused.length > 0 &&
      h(
        "div",
        { class: "alarm" },
        h("p", { class: "spread" }, h("b", {}, `Not saved: ${counted(refused.length, "step")}.`), button("Dismiss", () => queue.dismiss(...refused))),
        h("ul", { class: "scrolling" }, refused.toReversed().map(refusal)),
      ),
  ];
}

function endOfQueue({ view, outbox }) {
  if (outbox.length) return [h("h2", {}, "That was the last rule in this list")];
  if (view.open) return [h("h2", {}, `${counted(view.open, "rule")} in this list still to review`), button("Go to the first of them", () => queue.moveTo(view.first_open))];
  const elsewhere = view.statuses.undecided ?? 0;
  return [
    h("h2", {}, view.total || !elsewhere ? "Nothing is left to review here" : "No rule matches these filters"),
    elsewhere
      ? h("p", {}, h("a", { href: linkTo("review") }, `${counted(elsewhere, "other rule")} to review`))
      : muted("Every rule has a decision. Download the rules below."),
  ];
}

function acceptAll() {
  const { view } = queue;
  if (view?.open && confirm(`Accept all ${counted(view.open, "undecided rule")} in this list?`)) queue.acceptAll(view);
}

// Draws into an element only when its data has changed, so that a poll cannot take a button from under the mouse.
function whenChanged(draw) {
  let last;
  return (data) => {
    const now = JSON.stringify(data);
    if (now !== last) draw(data);
    last = now;
  };
}

// Returns a function that draws rules into a list. It touches only the lines that change, which keeps a key quick.
function listDrawer(list) {
  let lines = new Map();
  return (rules, current) => {
    const entry = (rule) => {
      const key = JSON.stringify([rule.id, rule.source, rule.direction, rule.status, rule.saving, rule.searches]);
      const line = lines.get(key) ?? h("li", { onclick: () => queue.moveTo(rule.id) }, ruleLine(rule));
      line.ariaCurrent = rule.id === current?.id ? "true" : null;
      return [key, line];
    };
    const wanted = new Map(rules.map(entry));
    for (const [key, line] of lines) if (!wanted.has(key)) line.remove();
    [...wanted.values()].forEach((line, place) => list.children[place] !== line && list.insertBefore(line, list.children[place]));
    lines = wanted;
  };
}

function desk(model, leftOut) {
  const [list, panel, position, lastStep] = [h("ol", { class: "queue" }), h("div", { id: "rule" }), h("span"), h("p", { id: "last-step", class: "muted" })];
  // The second click of a double click would land on the next rule, unseen.
  const action = ([key, [label, act, title]]) => button([label, h("kbd", {}, key.toUpperCase())], (event) => event.detail < 2 && act(), { "data-key": key, title });
  const all = button("", acceptAll);
  const element = h(
    "div",
    { class: "desk" },
    h("section", { class: "card" }, h("div", { class: "toolbar" }, h("p", { class: "actions" }, Object.entries(ACTIONS).map(action)), lastStep), panel),
    h(
      "section",
      { class: "card" },
      h("h3", { class: "spread" }, position, h("span", {}, nouns(model).Uses)),
      list,
      h("p", { class: "buttons" }, button("Earlier", () => queue.moveBy(-20)), button("Later", () => queue.moveBy(20)), all),
    ),
  );
  const drawPanel = whenChanged(({ rule, overtaken, reason }) =>
    rule
      ? show(panel, overtaken && h("p", { class: "alarm" }, "While you were looking, ", decisionText(rule.decision), "."), rulePanel(rule, model, reason))
      : show(panel, endOfQueue(queue)),
  );
  const drawList = listDrawer(list);
  let scrolledFor;

  function draw() {
    const { view, current, lastStep: last } = queue;
    drawList(queue.rules, current);
    const shown = list.children[queue.place];
    if (shown && scrolledFor !== `${current?.id} ${view.start}`) list.scrollTop = shown.offsetTop - 3 * shown.offsetHeight;
    scrolledFor = shown?.offsetHeight && `${current?.id} ${view.start}`;
    drawPanel(current ? { rule: current, overtaken: queue.overtaken, reason: leftOut(current.id) } : [view.version, view.open, view.total, queue.outbox.length]);
    show(position, current ? `Rule ${count(view.start + queue.place + 1)} of ${count(view.total)}` : counted(view.total, "rule"));
    show(lastStep, last ? ["Your last step: ", stepText(last)] : "Move with ↑ and ↓. Each step is saved at once.");
    show(all, `Accept all ${count(view.open)}`).disabled = !view.open;
  }
  return [element, draw];
}

export async function review(state, model, signal) {
  const proposes = model.methods.queries.includes("fused") || model.methods.terms.includes("vote");
  if (!proposes) return card("This model proposes no rules", muted("Rules rest on the default methods. Mine the log with --methods fused,vote."));
  if (!reviewer()) return nameForm(redraw);
  await queue.open(filtersOf(state), state.rule, signal);
  if (!queue.view) throw queue.fault;

  const [downloadCard, leftOut] = await downloads(() => draw(), signal);
  const [[filters, setKinds], [blockedCard, setBlocked], [deskElement, drawDesk]] = [filterBar(state), blockedWords(), desk(model, leftOut)];
  const [status, alerts, file] = [h("p", { id: "tally", class: "muted" }), h("div", { id: "alerts", role: "alert" }), h("code")];
  const [drawKinds, drawBlocked] = [setKinds, setBlocked].map(whenChanged);
  const drawAlerts = whenChanged(() => show(alerts, notices(queue)));

  function draw() {
    const { view, fault, outbox, refused } = queue;
    show(status, view && tally(view), view || fault ? savingState(queue) : "Loading…");
    drawAlerts([fault?.message, outbox.length > 0, refused.map((step) => step.path + step.body.step)]);
    deskElement.inert = !view;
    if (!view) return;
    drawDesk();
    drawKinds(view.kinds);
    drawBlocked(view.blocked);
    show(file, view.file);
  }

  draw();
  queue.addEventListener("change", draw, { signal });
  queue.addEventListener("remined", () => toast("The model was mined again. The queue now has its rules."), { signal });
  addEventListener("keydown", onKey, { signal });
  releaseFocusAfterClicks(signal);
  const rename = () => {
    setReviewer("");
    redraw();
  };
  return [
    filters,
    status,
    deskElement,
    h("div", { class: "columns" }, downloadCard, blockedCard),
    muted("You review as ", h("b", {}, said(reviewer())), " ", button("Change name", rename, { class: "plain" }), ". Decisions are saved in ", file, "."),
    alerts,
  ];
}
