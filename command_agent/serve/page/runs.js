// The list of runs, and the list of what needs a person.

import { api, keepFresh } from "./api.js";
import { badge, el, fill, when } from "./dom.js";
import { RunCard } from "./run.js";

const titleOf = (run) => run.request || run.command || run.steps[0]?.run || "A run";

export async function runsView(chosen, redraw) {
  const load = () => api("runs?limit=100");
  const runs = await load();
  if (!runs.length) return keepFresh(el("p.empty", "No runs yet."), async () => (await load()).length && redraw());
  const id = chosen || runs[0].run;
  const run = runs.find((run) => run.run === id) ?? (await api(`runs/${encodeURIComponent(id)}`));
  const entry = (run) =>
    el(
      "a",
      { href: `#/runs/${run.run}`, ariaCurrent: run.run === id ? "page" : null },
      el("div", el("b", titleOf(run)), badge(run.status)),
      el("small", when(run.started)),
    );
  const list = el("div.list", runs.map(entry));
  keepFresh(list, async () => {
    const fresh = el("div", (await load()).map(entry));
    if (fresh.textContent !== list.textContent) fill(list, [...fresh.children]);
  });
  const card = new RunCard({ showsInputs: true });
  card.load(run.run);
  const back = el("a.back", { href: "#/runs" }, "‹ All runs");
  const detail = el("section.stack.start", back, el("h2", titleOf(run)), card.node);
  return el(chosen ? "div.split.chosen" : "div.split", el("aside", list), detail);
}

// A card stays once it is answered, to show how its run went on.
export async function waitingView() {
  const empty = el("p.empty.nothing", "Nothing is waiting.");
  const [schedules, cards] = [el("div.stack"), el("div.stack")];
  const shown = new Set();
  async function refresh() {
    const items = await api("attention");
    const link = () => el("a", { href: "#/schedules" }, "Schedules");
    fill(schedules, items.filter(({ run }) => !run).map(({ message }) => el("p.caution", message, " ", link())));
    for (const { run } of items.filter(({ run }) => run && !shown.has(run))) {
      const title = el("h2");
      const card = new RunCard({ onShow: (run) => fill(title, titleOf(run), el("small", when(run.started))) });
      shown.add(run);
      cards.append(title, card.node);
      card.load(run);
    }
    empty.hidden = items.length + shown.size > 0;
  }
  await refresh();
  return keepFresh(el("div.stack.narrow", empty, schedules, cards), refresh);
}
