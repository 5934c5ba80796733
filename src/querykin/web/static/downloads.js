// The rules as a file for each engine.

import { checked, get, send } from "./api.js";
import { card, count, h, muted, said, show, table, toast } from "./dom.js";

export async function downloads(saved) {
  const formats = await get("api/formats");
  const acceptedOnly = h("input", { type: "checkbox" });
  const report = h("div", { "aria-live": "polite" });

  async function download(name) {
    await saved();
    const options = { accepted_only: acceptedOnly.checked };
    const response = await checked(send(`api/export/${name}`, options));
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: formats[name].file_name }).click();
    URL.revokeObjectURL(href);
    const leftOut = Number(response.headers.get("X-Rules-Left-Out")) ? await get(`api/export/${name}/left-out`, options) : [];
    show(
      report,
      muted(`${formats[name].file_name} has ${count(Number(response.headers.get("X-Rules-Written")))} rules.`),
      leftOut.length > 0 && table(["Left out", "Why"], leftOut.map(({ rule, reason }) => [said(rule), reason])),
    );
  }

  const button = ([name, { description }]) =>
    h("button", { title: description, onclick: () => download(name).catch((error) => toast(error.message, true)) }, name);
  return card(
    "Download the rules",
    h("p", { class: "buttons" }, Object.entries(formats).map(button)),
    h("label", { class: "check" }, acceptedOnly, "Accepted rules only, without the confident undecided ones"),
    report,
  );
}
