// The rules as a file for one engine, and what that file cannot take.

import { checked, get, send } from "./api.js";
import { button, card, choice, counted, h, muted, said, show, table } from "./dom.js";
import { queue } from "./queue.js";
import { FORMAT_NOTES } from "./vocabulary.js";

const FORMAT = "querykin-format";
// Finding what is left out takes a whole export, so it waits for a pause in the reviewer's keys.
const PAUSE_MS = 700;

// Returns the card, and a function that says why the chosen file leaves a rule out, if it does.
export async function downloads(onChange, signal) {
  const formats = await get("api/formats");
  const labels = Object.entries(formats).map(([name, { description }]) => [name, FORMAT_NOTES[name] ?? description]);
  const format = choice({ "aria-label": "Format" }, labels, localStorage.getItem(FORMAT));
  const acceptedOnly = h("input", { type: "checkbox" });
  const [outcome, report] = [h("div", { "aria-live": "polite" }), h("div", { id: "left-out" })];
  let [reasons, checkedFor, timer] = [new Map(), "", 0];
  const options = () => ({ accepted_only: acceptedOnly.checked });
  const situation = () => [format.value, acceptedOnly.checked, queue.view?.version].join();

  async function check() {
    const asked = situation();
    if (asked === checkedFor || signal.aborted) return;
    const file = formats[format.value].file_name;
    const leftOut = await get(`api/export/${format.value}/left-out`, options());
    if (asked !== situation()) return;
    checkedFor = asked;
    reasons = new Map(leftOut.map(({ id, reason }) => [id, `The download ${file} leaves it out: ${reason}.`]));
    const rows = table(["Rule", "Why"], leftOut.map(({ rule, reason }) => [said(rule), reason]));
    const open = report.querySelector("details")?.open;
    show(report, leftOut.length > 0 && h("details", { open }, h("summary", {}, `${file} leaves out ${counted(leftOut.length, "rule")}`), h("div", { class: "scrolling" }, rows)));
    onChange();
  }

  function checkSoon() {
    clearTimeout(timer);
    // A failure here would only repeat what the queue reports, and the next change tries again.
    timer = setTimeout(() => check().catch(() => {}), PAUSE_MS);
  }

  async function download() {
    await queue.sync();
    if (queue.outbox.length) throw new Error("Some decisions are not saved yet, so the file would lack them.");
    const file = formats[format.value].file_name;
    const response = await checked(send(`api/export/${format.value}`, options()));
    const href = URL.createObjectURL(await response.blob());
    await check();
    h("a", { href, download: file }).click();
    URL.revokeObjectURL(href);
    show(outcome, muted(`${file} has ${counted(Number(response.headers.get("X-Rules-Written")), "rule")}.`));
    report.querySelector("details")?.setAttribute("open", "");
  }

  const onchange = () => {
    localStorage.setItem(FORMAT, format.value);
    reasons = new Map();
    show(outcome);
    show(report);
    checkedFor = "";
    checkSoon();
    onChange();
  };
  const onclick = () => download().catch((error) => show(outcome, h("p", { class: "problem", role: "alert" }, error.message)));
  queue.addEventListener("change", checkSoon, { signal });
  checkSoon();
  const section = card(
    "Download the rules",
    h(
      "div",
      { onchange },
      h("p", { class: "search compact" }, format, button("Download", onclick, { class: "primary" })),
      h("label", { class: "check" }, acceptedOnly, "Accepted rules only, without the safe undecided ones"),
    ),
    outcome,
    report,
  );
  return [section, (id) => reasons.get(id)];
}
