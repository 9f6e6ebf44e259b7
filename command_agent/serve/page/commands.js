// Browsing, searching, running, editing and uploading commands.

import { api } from "./api.js";
import { alert, button, el, fill, showValue, when } from "./dom.js";
import { yamlEditor } from "./editor.js";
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
      el("div", el("b", command.name), command.learned && el("span.badge.stored", "stored")),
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
  const picker = el("input", { type: "file", accept: ".yaml,.yml,.json", hidden: true });
  picker.onchange = () => picker.files[0] && review(picker.files[0], detail, redraw).then(() => (picker.value = ""));
  const [command] = await Promise.all([name && api(`commands/${encodeURIComponent(name)}`), find()]);
  fill(detail, command ? describe(command, redraw) : el("p.empty", "Choose a command, or upload one."));
  const tools = el("div.row", search, button("Upload", () => picker.click()), picker);
  return el("div.split", el("aside.stack", tools, list), detail);
}

async function review(file, detail, redraw) {
  if (file.size > MAX_FILE_BYTES) return fill(detail, alert(`${file.name} is too large to be a command.`));
  const [stem, text] = [file.name.replace(/\.[^.]*$/, ""), await file.text()];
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
}

function describe(command, redraw) {
  const { name, versions, problem } = command;
  const latest = versions.at(-1);
  const replaces = { name, ...latest };
  const editor = (text) => yamlEditor({ nameOf: () => name, text, replaces, problem, saved: redraw });
  const panes = {
    Run: !problem && runForm(command),
    "Data flow": command.flow && el("div.card", showFlow(command.flow)),
    YAML: latest && el("div", editor(latest.text)),
    Versions: latest && el("div.stack", versions.toReversed().map(version)),
  };
  function version({ version, saved, text }) {
    const restore = () => {
      fill(panes.YAML, editor(text));
      choose("YAML");
    };
    return el(
      "details.card",
      el("summary", el("b", `Version ${version}`), el("small", when(saved))),
      el("div.stack", showValue(text), el("div.row", button("Open in the editor", restore))),
    );
  }
  const [tabs, pane] = [el("div.tabs", { role: "tablist" }), el("div", { role: "tabpanel" })];
  const titles = Object.keys(panes).filter((title) => panes[title]);
  fill(tabs, titles.map((title) => el("button", { role: "tab", onclick: () => choose(title) }, title)));
  function choose(chosen) {
    titles.forEach((title, index) => (tabs.children[index].ariaSelected = title === chosen));
    fill(pane, panes[chosen]);
  }
  choose(titles[0]);
  const effect = command.effect && el("span.badge", command.effect);
  return [el("div", el("h1", name, effect), el("p.quiet", command.description)), tabs, pane];
}
