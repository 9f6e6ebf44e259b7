// A command's YAML, with a fault marked on its line.

import { api } from "./api.js";
import { alert, button, el, fill, form, submit } from "./dom.js";

/** `replaces` is the version that the text was based on. Without it, nothing is overwritten unasked. */
export function yamlEditor({ name, text, replaces, problem, saved }) {
  const area = el("textarea", { value: text, spellcheck: false, wrap: "off", ariaLabel: "YAML" });
  const [numbers, fault] = [el("div.numbers", { ariaHidden: true }), el("div.stack")];

  function number(faulty) {
    const lines = area.value.split("\n");
    area.rows = lines.length + 1;
    fill(numbers, lines.map((_, index) => el(index + 1 === faulty ? "div.faulty" : "div", index + 1)));
  }

  async function save(version) {
    try {
      await api(`commands/${encodeURIComponent(name)}`, { text: area.value, replaces: version }, "PUT");
      saved();
    } catch (error) {
      const replace = error.version && button(`Replace version ${error.version}`, () => save(error.version), "danger");
      fill(fault, alert(error.message), replace && el("div.row", replace));
      number(error.line);
      numbers.querySelector(".faulty")?.scrollIntoView({ block: "nearest" });
    }
  }

  area.oninput = () => number();
  number(problem?.line);
  fill(fault, problem && alert(problem.error));
  const foot = el("div.stack.foot", fault, el("div.row", submit("Check and save")));
  return form("stack", () => save(replaces), el("div.editor", numbers, area), foot);
}
