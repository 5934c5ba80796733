// The state of a review. All that is known of rules and decisions is `view`, the server's last answer, and
// nothing here changes it. A key adds a step to `outbox` and moves on at once. The step leaves the outbox only
// when the server has recorded or refused it and a newer view has arrived, so the page cannot claim too much.

import { get, given, post, withQuery } from "./api.js";

const REVIEWER = "querykin-reviewer";
const POLL_MS = 1500;
// So many of the rules decided here stay in the list, though they no longer pass its filters.
const KEPT = 40;

export const reviewer = () => localStorage.getItem(REVIEWER) ?? "";

export const setReviewer = (name) => localStorage.setItem(REVIEWER, name);

let lastTick = 0;

// An id like the server's own: the time in microseconds, so that later steps sort last, and a random ending.
function newStep() {
  lastTick = Math.max(lastTick + 1, Date.now() * 1000);
  return lastTick.toString(16) + crypto.getRandomValues(new Uint16Array(1))[0].toString(16).padStart(4, "0");
}

export const listed = (terms) => terms.map((term) => term.replace(/[\\,]/g, "\\$&")).join(", ");

// A rule as the server reads it back exactly. A pair goes as two lists, or terms in brackets would make a group.
export const wording = ({ source, target, direction, group }) =>
  target && !group ? { source: listed([source]), target: listed([target]), direction, lists: true } : { source, target, direction };

// One way, the other way, both ways, and round again.
function turned({ source, target, direction }) {
  if (direction === "both") return { source, target, direction: "one-way" };
  return { source: target, target: source, direction: source < target ? "one-way" : "both" };
}

// These failures may pass, so the step is kept and sent again. Any other is the server's refusal.
const mayPass = ({ status }) => !status || status === 401 || status === 429 || status >= 500;

class Queue extends EventTarget {
  view = null;
  filters = {};
  outbox = [];
  // The steps that the server would not record, each with its error, until the reviewer has dealt with them.
  refused = [];
  // Why the last exchange with the server failed, if it did.
  fault = null;
  // Whether the reviewer has gone past the last rule.
  ended = false;
  #at = "";
  #kept = [];
  // The version of the current rule's decision when the reviewer came to it. A later one counts as unseen.
  #seen;
  #ownSteps = [];
  #asked = "";
  #running = null;
  #announcing = null;
  #timer;
  #watched = false;

  get rules() {
    return this.view?.rules.map((rule) => this.#withUnsaved(rule)) ?? [];
  }

  get current() {
    const rule = this.ended ? undefined : this.view?.rules[this.place];
    return rule && this.#withUnsaved(rule);
  }

  get place() {
    return this.view.rules.findIndex((rule) => rule.id === this.#at);
  }

  // Whether a colleague has decided the current rule since the reviewer came to it.
  get overtaken() {
    const decision = this.current?.decision;
    return Boolean(decision) && !this.current.saving && this.#seen !== undefined && decision.version !== this.#seen;
  }

  // The reviewer's latest step that has not been undone.
  get lastStep() {
    const undone = new Set(this.outbox.map((step) => step.undoes));
    const unsent = this.outbox.filter((step) => step.body.step).map(({ body, about }) => ({ step: body.step, ...about }));
    return [...unsent.reverse(), ...(this.view?.undo ?? [])].find(({ step }) => !undone.has(step));
  }

  // Shows another list, from its start or at one rule, and follows the server until `signal` aborts.
  async open(filters, at = "", signal = undefined) {
    this.#watched = true;
    signal?.addEventListener("abort", () => (this.#watched = false));
    Object.assign(this, { filters, view: null, ended: false });
    [this.#at, this.#kept, this.#seen, this.#asked] = [at, [], undefined, ""];
    this.#changed();
    await this.sync();
  }

  moveTo(id) {
    const rule = this.view?.rules.find((each) => each.id === id);
    [this.#at, this.ended] = [id, false];
    this.#seen = rule && (rule.decision?.version ?? "");
    this.#changed();
    this.sync();
  }

  moveBy(distance) {
    const { rules } = this.view;
    if (rules.length) this.moveTo(rules[Math.max(0, Math.min(this.place + (this.ended ? 0 : distance), rules.length - 1))].id);
  }

  decide(verdict) {
    const { current: rule, view } = this;
    const next = view.rules[this.place + 1];
    // With no next rule at hand, a further key would land on this rule again. The key waits for the server.
    if (!rule || (!next && view.start + view.rules.length < view.total)) return;
    this.#take(rule, { verdict, ...wording(rule) });
    if (next) return this.moveTo(next.id);
    this.ended = true;
    this.#changed();
  }

  // Accepts the current rule in its next direction, and stays on it.
  turn() {
    const rule = this.current;
    if (!rule?.target || rule.group) return;
    const words = turned(rule);
    this.#take(rule, { verdict: "accept", ...wording(words) }, words);
  }

  // The decision may be on another wording, whose rejection reaches this rule too.
  reopen() {
    const rule = this.current;
    if (!rule?.decision && !rule?.saving) return;
    this.#take(rule, { verdict: "reopen", ...wording(rule.saving ? rule : { ...rule.decision, group: rule.group }) });
  }

  acceptAll({ model, open }) {
    this.ended = true;
    const about = { size: open, decision: { verdict: "accept" } };
    this.#send({ path: "api/decisions/accept-all", body: this.#signed({ ...given(this.filters), model }), about });
  }

  undo() {
    const last = this.lastStep;
    if (!last) return undefined;
    const id = last.size <= 2 && !last.decision.verdict.endsWith("block") ? last.decision.id : undefined;
    this.#send({ id, path: withQuery(`api/decisions/undo/${last.step}`, { who: reviewer() }), body: {}, undoes: last.step, about: last, shown: { saving: true } });
    if (id) this.moveTo(id);
    return last;
  }

  // For forms, which wait for the answer and keep their text if it is an error. `seen` names decisions to overrule.
  async submit(decision, seen = []) {
    await this.sync();
    const answer = await post("api/decisions", this.#signed({ decisions: [decision], seen: [...seen, ...this.#ownSteps] }));
    if (decision.instead_of) this.#kept.push(this.#at);
    this.#seen = undefined;
    await this.sync();
    return answer;
  }

  get seen() {
    return this.#seen ? [this.#seen] : [];
  }

  // Sends a refused step again, now overruling the decisions that stood in its way.
  insist(step) {
    const { error, ...again } = step;
    this.dismiss(step);
    this.#send({ ...again, body: { ...step.body, ...(error.unseen && { seen: error.unseen.map((each) => each.version) }) } });
  }

  dismiss(...steps) {
    this.refused = this.refused.filter((step) => !steps.includes(step));
    this.#changed();
  }

  // Sends what is in the outbox and fetches the view. It resolves when there is no more to do, or on a fault.
  sync() {
    return (this.#running ??= this.#exchange().finally(() => {
      this.#running = null;
      clearTimeout(this.#timer);
      if (this.#watched || this.outbox.length) this.#timer = setTimeout(() => this.sync(), POLL_MS);
    }));
  }

  #withUnsaved(rule) {
    return { ...rule, ...this.outbox.findLast((step) => step.id === rule.id)?.shown };
  }

  #signed(body) {
    const step = newStep();
    this.#ownSteps = [...this.#ownSteps.slice(-KEPT), step];
    return { ...body, who: reviewer(), step };
  }

  #take(rule, decision, words = {}) {
    this.#kept = [...this.#kept.slice(-KEPT), rule.id];
    this.refused = this.refused.filter((step) => step.id !== rule.id);
    const body = this.#signed({ decisions: [decision], seen: [...this.seen, ...this.#ownSteps] });
    const { id, source, target, direction } = { ...rule, ...words };
    const about = { size: 1, decision: { id, source, target, direction, verdict: decision.verdict === "reopen" ? "clear" : decision.verdict } };
    this.#send({ id, path: "api/decisions", body, about, shown: { source, target, direction, saving: true } });
  }

  #send(step) {
    this.outbox.push(step);
    this.#changed();
    this.sync();
  }

  async #exchange() {
    try {
      do {
        const [step] = this.outbox;
        if (step && !step.answered) await this.#deliver(step);
        const view = await this.#fetchView();
        if (step) this.outbox.shift();
        if (step?.id === this.#at && !step.error) this.#seen = undefined;
        if (view) this.#adopt(view);
        const changed = step || view || this.fault;
        this.fault = null;
        if (changed) this.#changed();
      } while (this.outbox.length || this.#asked !== this.#question());
    } catch (error) {
      const isNews = error.message !== this.fault?.message || this.outbox[0]?.answered;
      this.outbox = this.outbox.filter((step) => !step.error);
      this.fault = error;
      if (isNews) this.#changed();
    }
  }

  async #deliver(step) {
    try {
      const { changed, kept } = await post(step.path, step.body);
      // An undo whose first answer got lost finds its work done, which is no refusal.
      if (kept?.length && !changed.length && !step.tried) throw Object.assign(new Error("Someone has decided this since, so their decision stands."), { status: 409 });
    } catch (error) {
      step.tried = true;
      if (mayPass(error)) throw error;
      const undoesRefusedStep = step.undoes && error.status === 404;
      if (undoesRefusedStep) this.refused = this.refused.filter((other) => other.body.step !== step.undoes);
      else this.refused.push(Object.assign(step, { error }));
    }
    step.answered = !step.error;
  }

  #question() {
    return withQuery("api/queue", { ...this.filters, who: reviewer(), at: this.#at, keep: this.#kept.join() });
  }

  // Resolves with null if nothing has changed, or if another list was opened meanwhile.
  async #fetchView() {
    const [question, filters] = [this.#question(), this.filters];
    const known = question === this.#asked && this.view ? `&known=${this.view.version}` : "";
    const view = await get(question + known);
    if (filters !== this.filters) return null;
    this.#asked = question;
    return view;
  }

  #adopt(view) {
    const [before, answersThisPlace] = [this.view, this.#asked === this.#question()];
    const holds = (id) => view.rules.some((rule) => rule.id === id);
    this.view = view;
    if (!holds(this.#at) && answersThisPlace) {
      // There is no current rule yet, or it has gone: with a new model, or as one's own rule that was taken back.
      this.ended ||= Boolean(before && this.#at && before.model !== view.model);
      [this.#at, this.#seen] = [view.rules[0]?.id ?? "", undefined];
    }
    const rule = view.rules.find(({ id }) => id === this.#at);
    if (rule) this.#seen ??= rule.decision?.version ?? "";
    if (before && before.model !== view.model) this.dispatchEvent(new Event("remined"));
  }

  // One key changes several things, and the page is drawn once for them all.
  #changed() {
    this.#announcing ??= Promise.resolve().then(() => {
      this.#announcing = null;
      this.dispatchEvent(new Event("change"));
    });
  }
}

// One for the whole page, so that unsent steps outlast a change of view.
export const queue = new Queue();

addEventListener("beforeunload", (event) => queue.outbox.length + queue.refused.length > 0 && event.preventDefault());
addEventListener("online", () => queue.outbox.length && queue.sync());
