// An approval or a question. `send` gets the reply's body.

import { alert, asText, button, el, fill, form, pairs, showPreview, showValue, submit } from "./dom.js";

export function promptBox(prompt, send) {
  return el("section.prompt", prompt.kind === "approval" ? approval(prompt, send) : question(prompt, send));
}

function question(prompt, send) {
  const answer = (text) => send({ action: "answer", text });
  const type = prompt.secret ? "password" : "text";
  const input = el("input", { type, required: true, autocomplete: "off", ariaLabel: "Your answer" });
  const choice = (text, index) => button(text, () => answer(text), index ? "plain" : "primary");
  return [
    el("h3", prompt.question),
    prompt.preview && showPreview(prompt.preview),
    prompt.choices.length
      ? el("div.row", prompt.choices.map(choice))
      : form("row", () => answer(input.value), input, submit("Answer")),
  ];
}

function approval(prompt, send) {
  const body = el("div.stack");
  const feedback = el("input", { placeholder: "Or what to change", ariaLabel: "Feedback", required: true });
  const brief = (value) => (prompt.preview && value?.[0]?.constructor === Object ? folded(value) : showValue(value));
  const argument = ([name, value]) => [name, brief(value), el("small", `from ${prompt.origins[name]}`)];
  const review = () =>
    fill(
      body,
      pairs(Object.entries(prompt.arguments).map(argument)),
      prompt.preview && showPreview(prompt.preview),
      form(
        "row",
        () => send({ action: "reject", text: feedback.value }),
        button("Approve", () => send({ action: "approve" }), "primary"),
        button("Edit", () => fill(body, editor(prompt, send, review))),
        button("Reject", () => send({ action: "reject" }), "danger"),
        feedback,
        el("button.plain", { type: "submit" }, "Send back"),
      ),
    );
  return [
    el("h3", "Run ", el("code", prompt.command), "?", el("small", `step ${prompt.step}, in ${prompt.folder}`)),
    prompt.cautions.map((caution) => el("p.caution", `Careful: ${caution}.`)),
    prompt.problem && alert(prompt.problem),
    review(),
  ];
}

// The preview shows the same rows as they will be written.
const folded = (rows) => el("details", el("summary", "Show the table"), showValue(rows));

function editor(prompt, send, cancel) {
  const fault = el("div");
  const fields = Object.entries(prompt.arguments)
    .filter(([name]) => !prompt.abridged.includes(name))
    .map(([name, value]) => {
      const input = el("textarea", { value: asText(value), rows: asText(value).length > 80 ? 4 : 1 });
      return { name, input, before: input.value, isText: typeof value === "string" };
    });
  function save() {
    const changes = {};
    for (const { name, input, isText } of fields.filter(({ input, before }) => input.value !== before)) {
      try {
        changes[name] = isText ? input.value : JSON.parse(input.value);
      } catch {
        return fill(fault, alert(`Write ${name} as JSON, with quotes around text.`));
      }
    }
    return Object.keys(changes).length ? send({ action: "edit", changes }) : cancel();
  }
  const labels = fields.map(({ name, input }) => el("label", el("span", name), input));
  return form("stack", save, labels, fault, el("div.row", submit("Apply and review"), button("Cancel", cancel)));
}
