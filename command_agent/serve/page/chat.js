// A conversation with the agent, or with one of its profiles.

import { api } from "./api.js";
import { button, el, form, submit } from "./dom.js";
import { RunCard } from "./run.js";

const EXAMPLE = "read march.csv, total amount by category, write it to report.md";

export async function chatView(_, redraw) {
  const conversation = (sessionStorage.conversation ??= `page-${crypto.randomUUID().slice(0, 8)}`);
  const [agents, earlier] = await Promise.all([api("agents"), api(`runs?limit=20&conversation=${conversation}`)]);
  const welcome = el("div.empty", el("h1", "Ask for a chore"), el("p", `For example: ${EXAMPLE}`));
  const log = el("div.stack.log", !earlier.length && welcome);
  function addTurn(request) {
    const card = new RunCard();
    welcome.remove();
    log.append(el("p.said", request), card.node);
    return card;
  }
  for (const run of earlier.toReversed()) addTurn(run.request).load(run.run);

  const option = ({ name, description }) => el("option", { value: name, title: description }, name);
  const agent = el("select", { ariaLabel: "Agent" }, el("option", { value: "" }, "Default agent"), agents.map(option));
  agent.value = agents.some(({ name }) => name === sessionStorage.agent) ? sessionStorage.agent : "";
  agent.onchange = () => (sessionStorage.agent = agent.value);
  const input = el("textarea", { rows: 1, required: true, ariaLabel: "Request", placeholder: "What should be done?" });
  async function send() {
    const request = input.value;
    const reveal = () => scrollTo(0, document.body.scrollHeight);
    input.value = "";
    const acting = addTurn(request).act("do", { request, conversation, agent: agent.value || null });
    reveal();
    await acting;
    if (log.isConnected) reveal();
  }
  const startAnew = button("New chat", () => {
    delete sessionStorage.conversation;
    redraw();
  });
  const composer = form("composer", send, input, el("div.row", agents.length > 0 && agent, startAnew, submit("Send")));
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    composer.requestSubmit();
  };
  return el("div.chat", log, composer);
}
