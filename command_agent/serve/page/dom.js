// Every node is made here, and data only ever becomes a text node.

const MOST_ROWS = 50;
// Characters that hide text or reverse it are spelled out, so that what is approved is what is read.
const HIDDEN = /[\u0000-\u0008\u000b\u000c\u000e-\u001f\u007f-\u009f\u200b\u202a-\u202e\u2066-\u2069]/g;

const visible = (text) => text.replace(HIDDEN, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

export function fill(node, ...children) {
  const present = children.flat(3).filter((child) => child || child === 0);
  node.replaceChildren(...present.map((child) => (child instanceof Node ? child : visible(String(child)))));
  return node;
}

/** `el("a.quiet", {href}, "text")`. The properties are optional. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (rest[0]?.constructor === Object) Object.assign(node, rest.shift());
  return fill(node, ...rest);
}

// The second half of a double click could land on the next call's Approve, which nobody has read.
export const button = (label, act, kind = "plain") =>
  el(`button.${kind}`, { type: "button", onclick: (event) => event.detail > 1 || act() }, label);
export const submit = (label) => el("button.primary", { type: "submit" }, label);
export const badge = (status) => el(`span.badge.${status}`, status);
export const alert = (text) => el("p.alert", { role: "alert" }, text);
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const pairs = (entries) => el("dl", entries.map(([name, ...body]) => [el("dt", name), el("dd", body)]));

export function form(selector, onsubmit, ...children) {
  const node = el(`form.${selector}`, children);
  node.onsubmit = (event) => {
    event.preventDefault();
    onsubmit();
  };
  return node;
}

const isRecord = (value) => value?.constructor === Object;

export function showValue(value) {
  if (Array.isArray(value) && isRecord(value[0])) return table(value);
  if (isRecord(value)) return pairs(Object.entries(value).map(([name, part]) => [name, showValue(part)]));
  const text = asText(value);
  return el(text.includes("\n") ? "pre" : "span.value", text);
}

function table(rows) {
  const shown = rows.slice(0, MOST_ROWS + 1);
  const columns = [...new Set(shown.filter(isRecord).flatMap(Object.keys))];
  const cells = (row) =>
    isRecord(row)
      ? columns.map((column) => el("td", asText(row[column] ?? "")))
      : el("td.quiet", { colSpan: columns.length }, asText(row));
  if (rows.length > shown.length) shown[MOST_ROWS] = `… (${rows.length.toLocaleString()} in all)`;
  const head = el("tr", columns.map((column) => el("th", column)));
  return el("div.scroll", el("table", el("thead", head), el("tbody", shown.map((row) => el("tr", cells(row))))));
}

export function showPreview(text) {
  if (!/^@@ .* @@/m.test(text)) return el("pre", text);
  const kinds = { "+": ".added", "-": ".removed", "@": ".quiet" };
  return el("pre", text.split("\n").map((line) => el(`span${kinds[line[0]] ?? ""}`, `${line}\n`)));
}
