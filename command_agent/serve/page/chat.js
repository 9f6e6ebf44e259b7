// A conversation with the agent, or with one of its profiles.

import { api } from "./api.js";
import { button, el, form, submit, submitOnEnter } from "./dom.js";
import { filePicker, upload } from "./files.js";
import { parse, stringify } from "./json.js";
import { RunCard } from "./run.js";

const EXAMPLE = "read march.csv, total amount by category, write it to report.md";
const MOST_TURNS = 20;

// The journal has no request that was declined, so this tab keeps those, as the server masked them.
const declined = () => parse(sessionStorage.declined ?? "[]");

function keepIfDeclined(outcome) {
  if (outcome.run || outcome.prompt || !outcome.request) return;
  sessionStorage.declined = stringify([...declined(), { ...outcome, plan: null, inputs: {} }].slice(-MOST_TURNS));
}

function agentChoice(agents) {
  const option = ({ name, description }) => el("option", { value: name, title: description }, name);
  const agent = el("select", { ariaLabel: "Agent" }, el("option", { value: "" }, "Default agent"), agents.map(option));
  agent.value = agents.some(({ name }) => name === sessionStorage.agent) ? sessionStorage.agent : "";
  agent.onchange = () => (sessionStorage.agent = agent.value);
  return agent;
}

export async function chatView(_, redraw) {
  const conversation = (sessionStorage.conversation ??= `page-${crypto.randomUUID().slice(0, 8)}`);
  const [agents, runs] = await Promise.all([api("agents"), api(`runs?limit=${MOST_TURNS}&conversation=${conversation}`)]);
  const welcome = el("div.empty", el("h1", "Ask for a chore"), el("p", `For example: ${EXAMPLE}`));
  const log = el("div.stack.log", welcome);
  const input = submitOnEnter(el("textarea", { rows: 1, required: true, ariaLabel: "Request", placeholder: "What should be done?" }));
  const agent = agentChoice(agents);
  const save = Object.assign(button("Save as a command", saveTurns), { hidden: true });

  function addTurn(request, onShow) {
    const card = new RunCard({
      onShow(outcome) {
        save.hidden &&= !(outcome.status === "done" && outcome.run);
        onShow?.(outcome);
        if (!card.isActing || outcome.prompt || card.node !== log.lastChild) return;
        if (document.activeElement === document.body) input.focus({ preventScroll: true });
        if (log.isConnected) reveal();
      },
    });
    welcome.remove();
    log.append(el("p.said", request), card.node);
    return card;
  }
  const reveal = () => scrollTo(0, document.body.scrollHeight);
  function send() {
    const request = input.value;
    input.value = "";
    addTurn(request, keepIfDeclined).act("do", { request, conversation, agent: agent.value || null });
    reveal();
  }
  function saveTurns() {
    addTurn("Save this as a command").act("save", { conversation });
    reveal();
  }
  async function attach(file) {
    if (!(await upload(file))) return;
    input.value = `${input.value.trimEnd()} ${file.name.includes(" ") ? `"${file.name}"` : file.name} `.trimStart();
    input.focus();
  }
  function startAnew() {
    delete sessionStorage.conversation;
    delete sessionStorage.declined;
    redraw();
  }

  const earlier = [...runs, ...declined()].toSorted((one, other) => new Date(one.started) - new Date(other.started));
  Promise.all(earlier.map((turn) => (turn.run ? addTurn(turn.request).load(turn.run) : addTurn(turn.request).show(turn)))).then(
    () => setTimeout(() => log.isConnected && reveal()),
  );
  const tools = el("div.row.tools", filePicker("Attach a file", attach), save, button("New chat", startAnew), agents.length > 0 && agent);
  return el("div.chat", log, form("composer.start", send, input, el("div.row", tools, submit("Send"))));
}
