// A form made from a command's inputs. The server converts and checks what is typed.

import { asText, button, el, fill, form, submit } from "./dom.js";
import { RunCard } from "./run.js";

const STRUCTURED = ["array", "object"];

function control(schema, isSecret) {
  const types = [schema, ...(schema.anyOf ?? [])].flatMap((part) => part.type ?? []);
  const choices = schema.enum ?? (types.includes("boolean") && !types.includes("string") ? [true, false] : null);
  if (choices) {
    const input = el("select", el("option"), choices.map((choice) => el("option", asText(choice))));
    return { input, read: () => choices[input.selectedIndex - 1] };
  }
  const isStructured = types.some((type) => STRUCTURED.includes(type));
  const isLong = !isSecret && (isStructured || (types.includes("string") && !schema.format));
  const input = isLong ? el("textarea", { rows: 1 }) : el("input", { type: isSecret ? "password" : "text" });
  input.placeholder = schema.default != null ? asText(schema.default) : isStructured ? "JSON" : (schema.format ?? "");
  return { input, read: () => (isStructured ? parsed(input.value) : input.value) };
}

function parsed(text) {
  try {
    return /^\s*[[{]/.test(text) ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}

export function runForm(command) {
  const { properties = {}, required = [] } = command.input_schema;
  const fields = Object.entries(properties).map(([name, schema]) => {
    const { input, read } = control(schema, command.secrets.includes(name));
    input.required = required.includes(name);
    const hint = [!input.required && "optional", schema.description].filter(Boolean).join(" · ");
    return { name, input, read, label: el("label", el("span", name, el("small", hint)), input) };
  });
  const place = el("div");
  function start(dry_run) {
    const given = fields.filter(({ input }) => input.value !== "").map(({ name, read }) => [name, read()]);
    const card = new RunCard();
    fill(place, card.node);
    card.act("run", { command: command.name, inputs: Object.fromEntries(given), dry_run });
  }
  const actions = el("div.row", submit("Run"), button("Dry run", () => start(true)));
  const labels = el("div.fields", fields.map(({ label }) => label));
  return el("div.stack", form("stack", () => start(false), labels, actions), place);
}
