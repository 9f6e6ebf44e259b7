// Forms made from a command's inputs. The server converts and checks what is typed.

import { api } from "./api.js";
import { asText, button, el, fill, focusOn, form, submit, submitOnEnter } from "./dom.js";
import { filePicker, upload } from "./files.js";
import { parseOrText, stringify } from "./json.js";
import { RunCard } from "./run.js";

const STRUCTURED = ["array", "object"];
const PATHS = ["path", "file-path"];

function control(schema, isSecret) {
  const parts = [schema, ...(schema.anyOf ?? [])];
  const types = parts.flatMap((part) => part.type ?? []);
  const choices = schema.enum ?? (types.includes("boolean") && !types.includes("string") ? [true, false] : null);
  if (choices) {
    const input = el("select", el("option"), choices.map((choice) => el("option", asText(choice))));
    return { input, read: () => choices[input.selectedIndex - 1] };
  }
  const isPath = parts.some((part) => PATHS.includes(part.format));
  const isStructured = types.some((type) => STRUCTURED.includes(type));
  const isLong = !isSecret && !isPath && (isStructured || (types.includes("string") && !schema.format));
  const input = isLong ? submitOnEnter(el("textarea", { rows: 1 })) : el("input", { type: isSecret ? "password" : "text" });
  input.placeholder = schema.default != null ? asText(schema.default) : isStructured ? "JSON" : (schema.format ?? "");
  const read = () => (isStructured && /^\s*[[{]/.test(input.value) ? parseOrText(input.value) : input.value);
  return { input, read, extras: isPath && fileChoices(input) };
}

/** The working folder's files as suggestions, and a way to add one. */
function fileChoices(input) {
  const names = el("datalist", { id: crypto.randomUUID() });
  const suggest = (paths) => fill(names, paths.map((value) => el("option", { value })));
  input.setAttribute("list", names.id);
  input.addEventListener("focus", () => api("files").then(suggest, () => {}));
  return [names, filePicker("Upload…", async (file) => (await upload(file)) && (input.value = file.name))];
}

/** The `node` with a field for each input, and `read` for the values that were given. */
export function inputFields(command) {
  const { properties = {}, required = [] } = command.input_schema;
  const fields = Object.entries(properties).map(([name, schema]) => {
    const { input, read, extras } = control(schema, command.secrets.includes(name));
    input.required = required.includes(name);
    const hint = [!input.required && "optional", schema.description].filter(Boolean).join(" · ");
    return { name, input, read, node: el("div.field", el("label", el("span", name, el("small", hint)), input), extras) };
  });
  const given = () => fields.filter(({ input }) => input.value !== "").map(({ name, read }) => [name, read()]);
  return { node: el("div.fields", fields.map(({ node }) => node)), read: () => Object.fromEntries(given()) };
}

export function runForm(command) {
  const [fields, place] = [inputFields(command), el("div")];
  let card, started;
  function start({ isDry = false, rehearse = false }) {
    const body = { command: command.name, inputs: fields.read(), dry_run: isDry, rehearse };
    if (card?.isActing || (card?.isAsking && stringify(body) === started)) return focusOn(card.node, false);
    [card, started] = [new RunCard({ isDry }), stringify(body)];
    fill(place, card.node);
    card.act("run", body);
  }
  const rehearse = button("Rehearse", () => start({ rehearse: true }));
  const dryRun = button("Dry run", () => start({ isDry: true }));
  [rehearse.title, dryRun.title] = ["Make the reads and list the writes", "Show the steps and run none"];
  const actions = el("div.row", submit("Run"), rehearse, dryRun);
  return el("div.stack", form("stack", () => start({}), fields.node, actions), place);
}
