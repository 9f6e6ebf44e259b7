// An approval or a question. `send` gets the reply's body.

import { argumentEditor } from "./arguments.js";
import { alert, button, el, fill, focusOn, form, pairs, showPreview, showValue, submit } from "./dom.js";

const NO_PREVIEW = "No preview: ";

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
      ? el("div.row.actions", prompt.choices.map(choice))
      : form("row.actions", () => answer(input.value), input, submit("Answer")),
  ];
}

function approval(prompt, send) {
  const body = el("div.stack");
  const feedback = el("input", { placeholder: "Or what to change", ariaLabel: "Feedback", required: true });
  const brief = (value) => (prompt.preview && value?.[0]?.constructor === Object ? folded(value) : showValue(value));
  const argument = ([name, value]) => [name, brief(value), el("small", `from ${prompt.origins[name]}`)];
  // What stops a preview nearly always stops the call too.
  const fault = prompt.preview.startsWith(NO_PREVIEW) && prompt.preview.slice(NO_PREVIEW.length);
  const edit = () => focusOn(fill(body, argumentEditor(prompt, send, () => focusOn(review(), false))));
  const review = () =>
    fill(
      body,
      pairs(Object.entries(prompt.arguments).map(argument)),
      fault ? alert(fault) : prompt.preview && showPreview(prompt.preview),
      form(
        "row.actions",
        () => send({ action: "reject", text: feedback.value }),
        button(fault ? "Try anyway" : "Approve", () => send({ action: "approve" }), fault ? "plain" : "primary"),
        button("Edit", edit),
        button("Reject", () => send({ action: "reject" }), "danger"),
        prompt.takes_feedback && [feedback, el("button.plain", { type: "submit" }, "Send back")],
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
