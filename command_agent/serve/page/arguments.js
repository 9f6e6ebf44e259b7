// Editing the arguments of a call that waits for approval. What is not touched goes back exactly as it came.

import { alert, asText, button, el, fill, form, submit, submitOnEnter } from "./dom.js";
import { isRecord, keyName, parse, parseOrText, stringify } from "./json.js";

export function argumentEditor(prompt, send, cancel) {
  const fault = el("div");
  const fields = Object.entries(prompt.arguments)
    .filter(([name]) => !prompt.abridged.includes(name))
    .map(([name, value]) => ({ name, value, ...(isTable(value) ? tableField : textField)(name, value) }));
  function apply() {
    const changes = {};
    for (const { name, value, read } of fields) {
      try {
        if (stringify(read()) !== stringify(value)) changes[name] = read();
      } catch {
        return fill(fault, alert(`Write ${name} as JSON, with quotes around text.`));
      }
    }
    return Object.keys(changes).length ? send({ action: "edit", changes }) : cancel();
  }
  const tooLong = prompt.abridged.length > 0 && el("p.quiet", `Too long to edit here: ${prompt.abridged.join(", ")}.`);
  const actions = el("div.row.actions", submit("Apply and review"), button("Cancel", cancel));
  return form("stack", apply, fields.map(({ node }) => node), tooLong, fault, actions);
}

const isTable = (value) => Array.isArray(value) && value.length > 0 && value.every(isRecord);

/** `read` gives the value itself until its text is changed, and then what `convert` makes of the text. */
function box(value, text, convert) {
  const input = el("textarea", { value: text, rows: 1 });
  const before = input.value;
  if (!before.includes("\n")) submitOnEnter(input);
  // A text area turns every line ending into \n.
  const typed = () => (text.includes("\r\n") ? input.value.replaceAll("\n", "\r\n") : input.value);
  const read = () => (input.value === before ? value : typeof value === "string" ? typed() : convert(input.value));
  return { input, read };
}

function textField(name, value) {
  const text = isTable(value) ? `[\n${value.map(stringify).join(",\n")}\n]` : asText(value);
  const { input, read } = box(value, text, parse);
  return { node: el("label", el("span", name), input), read };
}

function tableField(name, rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = rows.map((row, index) => {
    const cells = columns.map((column) => {
      const cell = box(row[column], asText(row[column] ?? ""), parseOrText);
      cell.input.ariaLabel = `${keyName(column)}, row ${index + 1}`;
      return cell;
    });
    const keep = el("input", { type: "checkbox", checked: true, ariaLabel: `Keep row ${index + 1}` });
    return {
      keep,
      node: el("tr", cells.map(({ input }) => el("td", input)), el("td", keep)),
      read: () => ({ ...row, ...Object.fromEntries(columns.map((column, n) => [column, cells[n].read()])) }),
    };
  });
  let read = () => lines.filter(({ keep }) => keep.checked).map((line) => line.read());
  function editAsJson() {
    const field = textField(name, read());
    read = field.read;
    fill(node, field.node).querySelector("textarea").focus();
  }
  const head = el("tr", columns.map((column) => el("th", keyName(column))), el("th.quiet", "Keep"));
  const grid = el("div.scroll.grid", el("table", el("thead", head), el("tbody", lines.map((line) => line.node))));
  const node = el("div", el("b", name), grid, button("Edit as JSON", editAsJson, "link"));
  return { node, read: () => read() };
}
