// Browsing, searching, running, editing, uploading and deleting commands.

import { api } from "./api.js";
import { changeForm } from "./change.js";
import { alert, badge, button, confirmed, counted, el, fill, focusOn, notify, showValue, when } from "./dom.js";
import { mayDropEdits, yamlEditor } from "./editor.js";
import { filePicker } from "./files.js";
import { showFlow } from "./flow.js";
import { runForm } from "./inputs.js";

const MAX_FILE_BYTES = 4_000_000;

let query = "";

export async function commandsView(name, redraw) {
  const [list, detail] = [el("div.list"), el("section.stack")];
  const search = el("input", { type: "search", placeholder: "Search by meaning", ariaLabel: "Search", value: query });
  const entry = (command) =>
    el(
      "a",
      { href: `#/commands/${encodeURIComponent(command.name)}`, ariaCurrent: command.name === name ? "page" : null },
      el("div", el("b", command.name), command.learned && badge(command.broken ? "broken" : "stored")),
      el("small", command.description),
    );
  async function find() {
    const asked = (query = search.value);
    const found = await api(`commands?q=${encodeURIComponent(asked)}`).then(
      (commands) => commands.map(entry),
      (error) => alert(error.message),
    );
    if (asked === query) fill(list, found);
  }
  let timer;
  search.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(find, 250);
  };
  const picker = filePicker("Import", (file) => review(file, detail, redraw), ".yaml,.yml,.json");
  const [command] = await Promise.all([name && api(`commands/${encodeURIComponent(name)}`), find()]);
  fill(detail, command ? describe(command, redraw) : el("p.empty", "Choose a command, or import one."));
  const tools = el(command ? "div.row" : "div.row.start", search, picker);
  return el(command ? "div.split.chosen" : "div.split", el("aside.stack", tools, list), detail);
}

async function review(file, detail, redraw) {
  if (!(await mayDropEdits())) return;
  if (file.size > MAX_FILE_BYTES) return fill(detail, alert(`${file.name} is too large to be a command.`));
  const [stem, text] = [file.name.replace(/\.[^.]*$/, ""), await file.text()];
  if (!/\.(ya?ml|json)$/i.test(file.name)) {
    return fill(detail, alert(`${file.name} is not a command. To work on it, attach it in the chat, or upload it in a command's form.`));
  }
  const title = el("h1", stem);
  async function nameOf(text) {
    const { name } = await api("command-name", { text, default: stem });
    fill(title, name);
    return name;
  }
  const problem = await nameOf(text).then(() => null, (error) => ({ error: error.message, line: error.line }));
  const saved = (name) => {
    history.pushState(null, "", `#/commands/${encodeURIComponent(name)}`);
    redraw();
  };
  const advice = "Read it before you save it. Its writes will ask like any others. A name: line in it sets its name.";
  fill(detail, el("div", title, el("p.quiet", advice)), yamlEditor({ nameOf, text, problem, saved }));
  focusOn(detail, false);
}

function describe(command, redraw) {
  const { name, versions, problem } = command;
  const latest = versions.at(-1);
  const replaces = { name, ...latest };
  const editor = (text) =>
    yamlEditor({ nameOf: () => name, text, replaces, problem: text === latest.text ? problem : null, saved: redraw });
  const yaml = latest && el("div", editor(latest.text));
  const panes = {
    Run: !problem && runForm(command),
    "Data flow": command.flow && el("div.card", showFlow(command.flow)),
    Change: latest && !problem && changeForm(name, redraw),
    YAML: yaml && el("div.stack", yaml),
    Versions: latest && el("div.stack", versions.toReversed().map(version)),
  };
  function version({ version, saved, text }) {
    const restore = async () => {
      if (!(await mayDropEdits())) return;
      fill(yaml, editor(text));
      choose("YAML");
      focusOn(yaml);
    };
    return el(
      "details.card",
      el("summary", el("b", `Version ${version}`), el("small", when(saved))),
      el("div.stack", showValue(text), el("div.row", button("Open in the editor", restore))),
    );
  }
  const [tabs, pane] = [el("div.tabs", { role: "tablist" }), el("div.start", { role: "tabpanel" })];
  const titles = Object.keys(panes).filter((title) => panes[title]);
  fill(tabs, titles.map((title) => el("button", { role: "tab", onclick: () => choose(title) }, title)));
  function choose(chosen) {
    titles.forEach((title, index) => {
      tabs.children[index].ariaSelected = title === chosen;
      panes[title].hidden = title !== chosen;
    });
  }
  fill(pane, titles.map((title) => panes[title]));
  choose(titles[0]);
  const effect = command.effect && el("span.badge", command.effect);
  const schedule = !problem && button("Schedule", () => (location.hash = `#/schedules/${encodeURIComponent(name)}`));
  const actions = latest && el("div.row.end", schedule, button("Delete", () => remove(command, redraw), "danger"));
  const back = el("a.back", { href: "#/commands" }, "‹ All commands");
  return [back, el("div", el("div.row", el("h1", name, effect), actions), el("p.quiet", command.description)), tabs, pane];
}

async function remove({ name, dependants, schedules }, redraw) {
  const users = [...dependants, schedules.length && counted(schedules.length, "schedule")].filter(Boolean);
  const warning = users.length ? ` These need it, and will stop working: ${users.join(", ")}.` : "";
  if (!(await confirmed(`Delete ${name}?`, `Its earlier versions go too, and this cannot be undone.${warning}`, "Delete"))) return;
  try {
    await api(`commands/${encodeURIComponent(name)}`, undefined, "DELETE");
  } catch (error) {
    return notify(error.message, "failed");
  }
  notify(`Deleted ${name}.`);
  history.replaceState(null, "", "#/commands");
  redraw();
}
