// Listing, adding and removing schedules.

import { api, keepFresh } from "./api.js";
import { button, confirmed, el, fill, form, notify, showValue, submit, when } from "./dom.js";
import { inputFields } from "./inputs.js";
import { RunCard } from "./run.js";

const CRON = /^\s*[\d*,/-]+\s+[\d*,/-]+\s/;

export async function schedulesView(name, redraw) {
  const list = el("div.stack");
  const chosen = name && api(`commands/${encodeURIComponent(name)}`);
  async function refresh() {
    const [schedules, attention] = await Promise.all([api("schedules"), api("attention")]);
    const problems = attention.filter(({ run }) => !run).map(({ message }) => el("p.caution", message));
    const fresh = el("div", problems, schedules.length ? schedules.map(entry) : el("p.quiet", "No schedules yet."));
    if (fresh.textContent !== list.textContent) fill(list, [...fresh.children]);
  }
  async function remove({ id, command }) {
    if (!(await confirmed("Remove this schedule?", `${command} will no longer run by itself. The command stays.`, "Remove"))) return;
    await api(`schedules/${id}`, undefined, "DELETE").then(refresh).catch((error) => notify(error.message, "failed"));
  }
  const entry = (schedule) =>
    el(
      "article.card.stack.schedule",
      el(
        "div.row",
        el("a", { href: `#/commands/${encodeURIComponent(schedule.command)}` }, el("b", schedule.command)),
        el("code", schedule.cron),
        button("Remove", () => remove(schedule), "danger.end"),
      ),
      el("small", `Next on ${when(schedule.next)}, in ${schedule.folder}. `, schedule.run && el("a", { href: `#/runs/${schedule.run}` }, "Last run")),
      showValue(schedule.inputs),
    );
  function added() {
    notify(`Scheduled ${name}.`);
    history.replaceState(null, "", "#/schedules");
    redraw();
  }
  const [commands, command] = await Promise.all([api("commands"), chosen, refresh()]);
  const adding = el("section.card.stack", el("h2", "Add a schedule"), commandChoice(commands, name), command?.input_schema && addForm(command, added));
  return el("div.stack.narrow", el("h1", "Schedules"), keepFresh(list, refresh), adding);
}

function commandChoice(commands, chosen) {
  const names = commands.filter(({ learned, broken }) => learned && !broken).map(({ name }) => name);
  if (!names.length) return el("p.quiet", "Save a chore as a command first, in the chat.");
  const choice = el("select", el("option"), names.map((name) => el("option", { selected: name === chosen }, name)));
  choice.onchange = () => (location.hash = `#/schedules/${encodeURIComponent(choice.value)}`);
  return el("label", el("span", "Command"), choice);
}

function addForm(command, added) {
  const [fields, place] = [inputFields(command), el("div")];
  const time = el("input", { required: true, placeholder: "every Monday at 7" });
  function onShow({ status }) {
    if (status === "done") added();
    if (status === "refused") fill(place, el("p.quiet", "Nothing was scheduled."));
  }
  function check() {
    const card = new RunCard({ onShow });
    fill(place, card.node);
    card.act("schedules", { command: command.name, inputs: fields.read(), [CRON.test(time.value) ? "cron" : "when"]: time.value });
  }
  const label = el("label", el("span", "When", el("small", "in words, or cron's five fields")), time);
  return [form("stack.start", check, label, fields.node, el("div.row", submit("Check"))), place];
}
