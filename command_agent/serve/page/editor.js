// A command's YAML, with a fault marked on its line.

import { api } from "./api.js";
import { alert, button, confirmed, el, fill, form, notify, submit } from "./dom.js";

export const hasUnsavedEdits = () => !!document.querySelector(".unsaved");
export const mayDropEdits = async () =>
  !hasUnsavedEdits() || confirmed("Discard your edits?", "The command has changes that are not saved.", "Discard");

/**
 * `nameOf` gives the name to save a text under. `replaces` is the `{name, version, text}` that the text was
 * based on. Without it, nothing is overwritten unasked.
 */
export function yamlEditor({ nameOf, text, replaces, problem, saved }) {
  const area = el("textarea", { value: text, spellcheck: false, wrap: "off", ariaLabel: "YAML" });
  const [numbers, fault] = [el("div.numbers", { ariaHidden: true }), el("div.stack")];

  function number(faulty) {
    const lines = area.value.split("\n");
    area.rows = lines.length + 1;
    fill(numbers, lines.map((_, index) => el(index + 1 === faulty ? "div.faulty" : "div", index + 1)));
  }

  const offer = (other) =>
    el(
      "div.stack",
      el("details", el("summary", `Show version ${other.version}, as it is now`), el("pre", other.text)),
      el("div.row", button(`Replace version ${other.version}`, () => save(other), "danger")),
    );

  async function save(seen) {
    const text = area.value;
    let name;
    try {
      name = await nameOf(text);
      const base = seen?.name === name && { replaces: seen.version, replaces_text: seen.text };
      const { versions } = await api(`commands/${encodeURIComponent(name)}`, { text, ...base }, "PUT");
      area.classList.remove("unsaved");
      notify(`Saved ${name}, as version ${versions.at(-1).version}.`);
      saved(name);
    } catch (error) {
      fill(fault, alert(error.message), error.version && offer({ name, version: error.version, text: error.text }));
      number(error.line);
      numbers.querySelector(".faulty")?.scrollIntoView({ block: "nearest" });
    }
  }

  const opened = area.value;
  area.oninput = () => {
    area.classList.toggle("unsaved", area.value !== opened);
    number();
  };
  number(problem?.line);
  fill(fault, problem && alert(problem.error));
  const foot = el("div.stack.foot", fault, el("div.row", submit("Check and save")));
  return form("stack", () => save(replaces), el("div.editor", numbers, area), foot);
}
