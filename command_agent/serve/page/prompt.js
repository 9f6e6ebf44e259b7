// An approval or a question. `send` gets the reply's body.

import { argumentEditor } from "./arguments.js";
import { alert, button, el, fill, focusOn, form, pairs, showPreview, showValue, submit } from "./dom.js";
import { keyName } from "./json.js";

const NO_PREVIEW = "No preview: ";

export function promptBox(prompt, send) {
  const box = el("section.prompt");
  if (prompt.kind !== "approval") return fill(box, question(prompt, send));
  const single = () => fill(box, approval(prompt, send));
  return prompt.loop.length ? fill(box, loop(prompt, send, single)) : single();
}

// A loop's calls as one table. Clearing a row's box leaves out its item, with all of that item's calls.
function loop(prompt, send, single) {
  const calls = prompt.loop;
  const commands = [...new Set(calls.map((call) => call.command))];
  const names = [...new Set(calls.flatMap((call) => Object.keys(call.arguments)))];
  const record = (call) => Object.assign(Object.create(null), ...Object.values(call.records));
  const fields = [...new Set(calls.flatMap((call) => Object.keys(record(call))))];
  const leftOut = new Set();
  const ids = (isLeftOut) => calls.filter((call) => leftOut.has(call.item) === isLeftOut).map((call) => call.id);
  const approve = button("", () => send({ action: "approve", calls: ids(false), leave_out: ids(true) }), "primary");
  const boxes = calls.map(({ item }) =>
    el("input", { type: "checkbox", ariaLabel: `Item ${item}`, onchange: () => toggle(item) }),
  );
  function toggle(item) {
    if (!leftOut.delete(item)) leftOut.add(item);
    update();
  }
  function update() {
    boxes.forEach((box, index) => (box.checked = !leftOut.has(calls[index].item)));
    fill(approve, leftOut.size ? `Approve ${ids(false).length} of ${calls.length}` : `Approve all ${calls.length}`);
  }
  const cell = (call, name) =>
    el("td", name in call.arguments && [showValue(call.arguments[name]), !call.records[name] && note(call.notes[name])]);
  const warnings = (call) => [
    call.cautions.map((caution) => el("p.caution", `Careful: ${caution}.`)),
    call.preview && el("details", el("summary", "Replaces a file"), showPreview(call.preview)),
  ];
  const mixed = commands.length > 1;
  const row = (call, index) =>
    el(
      "tr",
      el("td", el("label", boxes[index], call.item)),
      mixed && el("td", el("code", call.command)),
      names.map((name) => cell(call, name)),
      fields.map((field) => el("td.note", record(call)[field])),
      el("td", warnings(call)),
    );
  const head = el("tr", ["Item", ...(mixed ? ["Command"] : []), ...names, ...fields, ""].map((name) => el("th", keyName(name))));
  update();
  return [
    el("h3", `Make ${calls.length} calls of `, el("code", commands.join(", ")), "?", el("small", `in ${prompt.folder}`)),
    prompt.problem && alert(prompt.problem),
    el("div.loop", el("table", el("thead", head), el("tbody", calls.map(row)))),
    el(
      "div.row.actions",
      approve,
      button("Review the first", () => focusOn(single(), false)),
      button("Reject", () => send({ action: "reject" }), "danger"),
    ),
  ];
}

const note = (text) => text && el("div.note", text);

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
  const argument = ([name, value]) => [
    name,
    brief(value),
    el("small", `from ${prompt.origins[name]}`),
    note(prompt.notes[name]),
  ];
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
