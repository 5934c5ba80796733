// The rules under review and the steps taken on them. A key acts at once; writes follow in order.

import { get, post } from "./api.js";

export const REVIEWER = "querykin-reviewer";

const wording = ({ source, target, direction }) => ({ source, target, direction });

export class Queue {
  rules = [];
  position = 0;
  pending = 0;
  #steps = [];
  #writes = Promise.resolve();

  constructor(filters, onChange, onMessage) {
    Object.assign(this, { filters, onChange, onMessage });
  }

  get current() {
    return this.rules[this.position];
  }

  get untouched() {
    return this.rules.filter((rule) => rule.status === "undecided" && !rule.proposed);
  }

  // Decided rules stay in the list, so a further page starts after those that still match the filter.
  async loadMore() {
    await this.#writes;
    const offset = this.rules.filter((rule) => [undefined, rule.status].includes(this.filters.status)).length;
    const { rules, total, ...summary } = await get("api/rules", { ...this.filters, offset });
    const known = new Set(this.rules.map((rule) => rule.id));
    this.rules.push(...rules.filter((rule) => !known.has(rule.id)));
    Object.assign(this, summary, { unloaded: Math.max(0, total - offset - rules.length) });
    this.onChange();
  }

  moveTo(position) {
    this.position = Math.max(0, Math.min(position, this.rules.length - 1));
    this.onChange();
  }

  decide(verdict) {
    const rule = this.current;
    const status = { accept: "accepted", reject: "rejected" }[verdict];
    if (verdict === "reject") Object.assign(rule, rule.proposed, { proposed: undefined });
    const decision = { verdict, ...wording(rule), instead_of: rule.proposed };
    this.#take([rule], status, { decisions: [decision] });
    this.moveTo(this.position + 1);
  }

  acceptAll() {
    const rules = this.untouched;
    const decisions = rules.map((rule) => ({ verdict: "accept", ...wording(rule) }));
    this.#take(rules, "accepted", { decisions, only_undecided: true });
  }

  // A new wording is a draft until the rule is accepted.
  reword(words) {
    const rule = this.current;
    rule.proposed ??= wording(rule);
    Object.assign(rule, words);
    this.onChange();
  }

  turn() {
    const { source, target, direction, proposed = this.current } = this.current;
    if (direction === "drop") return;
    if (direction === "both") this.reword({ direction: "one-way" });
    else this.reword({ source: target, target: source, direction: source === proposed.source ? "one-way" : "both" });
  }

  undo() {
    const step = this.#steps.pop();
    if (!step) return this.onMessage("There is nothing to undo.");
    this.#restore(step);
    this.position = step.position;
    this.#write(async () => {
      const kept = step.id ? (await post(`api/decisions/undo/${step.id}`)).kept : [];
      if (kept.length) this.onMessage("Someone else has decided this since, so their decision stands. Reload to see it.", true);
    });
  }

  #take(rules, status, request) {
    const step = { position: this.position, before: rules.map((rule) => [rule, { ...rule, ...rule.proposed }]) };
    this.#steps.push(step);
    for (const rule of rules) this.#set(rule, { status, proposed: undefined, who: null });
    this.#write(async () => {
      try {
        const answer = await post("api/decisions", { ...request, who: localStorage.getItem(REVIEWER) ?? "" });
        step.id = answer.undo;
        const passed = request.only_undecided ? rules.length - answer.changed.length : 0;
        if (passed) this.onMessage(`Someone else had decided ${passed} of these. Reload to see their decisions.`, true);
      } catch (error) {
        this.#restore(step);
        this.#steps = this.#steps.filter((other) => other !== step);
        throw error;
      }
    });
  }

  #restore(step) {
    for (const [rule, before] of step.before) this.#set(rule, { ...before, proposed: undefined });
  }

  #set(rule, changes) {
    this.statuses[rule.status] -= 1;
    Object.assign(rule, changes);
    this.statuses[rule.status] = (this.statuses[rule.status] ?? 0) + 1;
  }

  #write(job) {
    this.pending += 1;
    this.#writes = this.#writes
      .then(job)
      .catch((error) => this.onMessage(`Not saved: ${error.message}`, true))
      .then(() => {
        this.pending -= 1;
        this.onChange();
      });
    this.onChange();
  }

  saved() {
    return this.#writes;
  }
}
