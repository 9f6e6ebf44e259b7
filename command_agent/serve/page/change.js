// Changing a stored command in words. Nothing is saved until its diff has been accepted.

import { api } from "./api.js";
import { alert, button, el, fill, form, notify, showPreview, submit } from "./dom.js";

export function changeForm(name, saved) {
  const address = `commands/${encodeURIComponent(name)}`;
  const words = el("input", { ariaLabel: "What to change", placeholder: "also leave out refunds", required: true });
  const outcome = el("div.stack", { ariaLive: "polite" });
  const complain = (error) => fill(outcome, alert(error.message));

  function review({ diff, cautions, ...file }) {
    if (!diff) return fill(outcome, el("p.quiet", "Nothing would change."));
    async function save() {
      const { versions } = await api(address, file, "PUT");
      notify(`Saved ${name}, as version ${versions.at(-1).version}.`);
      saved();
    }
    const choices = [
      button("Save as a new version", () => save().catch(complain), "primary"),
      button("Discard", () => fill(outcome)),
    ];
    fill(outcome, showPreview(diff), cautions.map((text) => alert(`Careful: ${text}.`)), el("div.row", choices));
  }

  function propose() {
    fill(outcome, el("p.quiet", "Asking the model…"));
    return api(`${address}/rewrite`, { say: words.value }).then(review, complain);
  }

  return el("div.stack", form("stack", propose, words, el("div.row", submit("Show the change"))), outcome);
}
