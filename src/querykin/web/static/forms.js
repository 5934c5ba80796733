// The forms of Review: the reviewer's name, a rule's words, and the blocked words.

import { button, card, choice, h, moment, muted, said, show, table, toast } from "./dom.js";
import { listed, queue, setReviewer, wording } from "./queue.js";
import { decisionText, DIRECTIONS } from "./rule.js";

const ARROWS = [["both", "both ways"], ["one-way", "also finds"], ["replace", "finds instead"]].map(([name, label]) => [name, `${DIRECTIONS[name]} ${label}`]);

const fieldsOf = (form) => Object.fromEntries(new FormData(form));

export function nameForm(done) {
  const field = h("input", { required: true, pattern: ".*\\S.*", maxlength: 100, "aria-label": "Your name", autocomplete: "name", autofocus: true });
  const onsubmit = (event) => {
    event.preventDefault();
    setReviewer(field.value.trim());
    done();
  };
  return card(
    "Who is reviewing?",
    muted("Your name is saved with each decision, so that colleagues know whom to ask. Undo takes back the steps made under this name."),
    h("form", { class: "search", onsubmit }, field, h("button", { class: "primary" }, "Start")),
  );
}

// Sends a decision. If the server refuses it, `report` says why, and offers to overrule a colleague if one is in the way.
async function submit(decision, report, done, seen = []) {
  if (report.ariaBusy === "true") return;
  report.ariaBusy = "true";
  try {
    const answer = await queue.submit(decision, seen);
    show(report);
    done(answer);
  } catch (error) {
    const overrule = () => submit(decision, report, done, [...seen, ...error.unseen.map((each) => each.version)]);
    const why = error.unseen ? error.unseen.map((each) => [decisionText(each), ". "]) : error.message;
    show(report, h("p", { class: "problem", role: "alert" }, "Not saved. ", why), error.unseen && button("Replace that decision", overrule));
  }
  report.ariaBusy = "false";
}

// Edits a rule or, without one, adds a synonym. The dialog stays open, with its text, until the server has the rule.
export function ruleEditor(rule) {
  const isFiller = rule?.direction === "drop";
  const report = h("div");
  const done = ({ changed }) => {
    dialog.close();
    queue.moveTo(changed.at(-1));
    toast("Saved.");
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const decision = { verdict: "add", ...fieldsOf(event.target), lists: !isFiller, instead_of: rule && wording(rule) };
    submit(decision, report, done, rule ? queue.seen : []);
  };
  const texts = !rule ? ["", ""] : isFiller ? [rule.source] : (rule.group ? rule.sides : [[rule.source], [rule.target]]).map(listed);
  const side = (label, name, value) => h("label", { class: "wide" }, label, h("input", { name, value, required: true, autocomplete: "off" }));
  const dialog = h(
    "dialog",
    { class: "card", onclose: () => dialog.remove() },
    h("h2", {}, rule ? "Edit the rule" : "Add a synonym"),
    h(
      "form",
      { onsubmit, oninput: () => show(report) },
      h(
        "div",
        { class: "fields" },
        side("Typed", "source", texts[0]),
        !isFiller && [h("label", {}, "Direction", choice({ name: "direction" }, ARROWS, rule?.direction)), side("Finds", "target", texts[1])],
      ),
      muted(!isFiller && "Separate several terms with commas, as in: sofa, settee. Write \\, for a comma within a term. ", rule && "New words replace the old rule."),
      report,
      h("p", { class: "buttons" }, h("button", { class: "primary" }, "Save and accept"), button("Cancel", () => dialog.close())),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

// Returns the card, and a function that fills its list from the server's view.
export function blockedWords() {
  const [list, report] = [h("div"), h("div")];
  const onsubmit = (event) => {
    event.preventDefault();
    submit({ verdict: "block", ...fieldsOf(event.target) }, report, () => event.target.reset());
  };
  const row = ({ source, who, when, version }) => [
    said(source),
    h("span", { class: "muted" }, said(who), when && `, ${moment(when)}`),
    button("Unblock", () => submit({ verdict: "unblock", source }, report, () => toast("Unblocked."), [version]), { "aria-label": `Unblock ${source}` }),
  ];
  const field = h("input", { name: "source", required: true, "aria-label": "Word to block", placeholder: "A word or phrase", autocomplete: "off" });
  const section = card(
    "Blocked words",
    muted("No rule, suggestion or example ever holds a blocked word."),
    h("form", { class: "search compact", onsubmit }, field, h("button", {}, "Block")),
    report,
    list,
  );
  section.id = "blocked";
  return [section, (blocked) => show(list, blocked.length > 0 && table(["Word", "Blocked by", ">"], blocked.map(row)))];
}
