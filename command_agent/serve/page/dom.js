// Every node is made here, and data only ever becomes a text node.

import { isRecord, keyName, stringify } from "./json.js";

const FIRST_ROWS = 10;
const MOST_ROWS = 5000;
// The server ends a list that it has cut short with this.
const CUT_SHORT = /^… \(([\d,]+) in all\)$/;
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
  if (isRecord(rest[0])) Object.assign(node, rest.shift());
  return fill(node, ...rest);
}

// The second half of a double click could start a second run, or land on an Approve that nobody has read.
export const button = (label, act, kind = "plain") =>
  el(`button.${kind}`, { type: "button", onclick: (event) => event.detail > 1 || act() }, label);
export const submit = (label) => el("button.primary", { type: "submit", onclick: (event) => event.detail < 2 }, label);
export const badge = (status) => el(`span.badge.${status}`, status);
export const alert = (text) => el("p.alert", { role: "alert" }, text);
export const asText = (value) => (typeof value === "string" ? value : stringify(value));
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const pairs = (entries) => el("dl", entries.map(([name, ...body]) => [el("dt", keyName(name)), el("dd", body)]));

export function form(selector, onsubmit, ...children) {
  const node = el(`form.${selector}`, children);
  node.onsubmit = (event) => {
    event.preventDefault();
    onsubmit();
  };
  return node;
}

/** Shift-Enter still starts a new line. */
export function submitOnEnter(area) {
  area.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    area.form.requestSubmit();
  };
  return area;
}

/** Focus goes to a field, or else to the node itself. Never to a button, which a stray Enter would press. */
export function focusOn(node, intoField = true) {
  const field = intoField ? [...node.querySelectorAll("textarea, select, input")].find((each) => each.checkVisibility()) : null;
  if (!field) node.tabIndex = -1;
  (field ?? node).focus({ preventScroll: true });
  node.scrollIntoView({ block: "nearest" });
}

/** Whether the person chose `action`. */
export function confirmed(question, detail, action) {
  const close = (answer) => () => dialog.close(answer);
  const choices = el("div.row", button("Cancel", close("")), button(action, close("yes"), "danger"));
  const dialog = el("dialog.card", { ariaLabel: question }, el("div.stack", el("h2", question), el("p", detail), choices));
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** Says something that must outlast the view's redrawing. */
export function notify(text, kind = "done") {
  const note = el(`p.${kind}`, text);
  fill(document.querySelector("#notice"), note);
  setTimeout(() => note.remove(), 8000);
}

export function showValue(value) {
  if (Array.isArray(value)) return value.length ? list(value) : el("span.quiet", "Nothing.");
  if (isRecord(value)) return pairs(Object.entries(value).map(([name, part]) => [name, showValue(part)]));
  if (value === null || value === "") return el("span.quiet", value === null ? "None." : "Empty.");
  const text = asText(value);
  return el(text.includes("\n") ? "pre" : "span.value", text);
}

/** The first items, how many there are, and a way to the rest. */
function list(value) {
  const cut = typeof value.at(-1) === "string" && CUT_SHORT.exec(value.at(-1));
  const items = value.slice(0, Math.min(value.length - (cut ? 1 : 0), MOST_ROWS));
  const total = cut ? Number(cut[1].replaceAll(",", "")) : value.length;
  const isTable = isRecord(items[0]);
  const node = el("div.rows");
  function show(count) {
    const shown = items.slice(0, count);
    const size = counted(total, isTable ? "row" : "item");
    const label = items.length < total ? `Show the first ${items.length.toLocaleString()}` : "Show all";
    const more = shown.length < items.length && button(label, () => focusOn(show(Infinity)), "link");
    const caption = el("div.row", el("small", shown.length < total ? `${shown.length} of ${size}` : size), more);
    const body = isTable ? table(shown) : shown.map((item) => el("div.value", asText(item)));
    return fill(node, el("div.scroll", body), (isTable || total > FIRST_ROWS) && caption);
  }
  return show(FIRST_ROWS);
}

function table(rows) {
  const columns = [...new Set(rows.filter(isRecord).flatMap(Object.keys))];
  const cells = (row) =>
    isRecord(row)
      ? columns.map((column) => el("td", asText(row[column] ?? "")))
      : el("td", { colSpan: columns.length }, asText(row));
  const head = el("tr", columns.map((column) => el("th", keyName(column))));
  return el("table", el("thead", head), el("tbody", rows.map((row) => el("tr", cells(row)))));
}

export function showPreview(text) {
  if (!/^@@ .* @@/m.test(text)) return el("pre", text);
  const kinds = { "+": ".added", "-": ".removed", "@": ".quiet" };
  return el("pre", text.split("\n").map((line) => el(`span${kinds[line[0]] ?? ""}`, `${line}\n`)));
}
