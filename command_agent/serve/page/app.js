// Which view the address names, and the count of what is waiting.

import { api, bus, listen, takeToken } from "./api.js";
import { chatView } from "./chat.js";
import { commandsView } from "./commands.js";
import { alert, badge, el, fill, form, showValue, submit, when } from "./dom.js";
import { RunCard, titleOf } from "./run.js";

const POLL_MILLISECONDS = 3000;
const VIEWS = { chat: chatView, commands: commandsView, runs: runsView, waiting: waitingView };

async function runsView(id) {
  const runs = await api("runs?limit=100");
  if (!runs.length) return el("p.empty", "No runs yet.");
  id ||= runs[0].run;
  const entry = (run) =>
    el(
      "a",
      { href: `#/runs/${run.run}`, ariaCurrent: run.run === id ? "page" : null },
      el("div", el("b", titleOf(run)), badge(run.status)),
      el("small", when(run.started)),
    );
  const run = runs.find((run) => run.run === id) ?? (await api(`runs/${encodeURIComponent(id)}`));
  const card = new RunCard();
  card.load(run.run);
  const inputs = run.route !== "recalled" && showValue(run.inputs);
  const detail = el("section.stack", el("h2", titleOf(run)), inputs, card.node);
  const list = el("div.list", runs.map(entry));
  card.node.addEventListener("shown", ({ detail }) => list.querySelector("[aria-current]")?.replaceWith(entry(detail)));
  return el("div.split", el("aside", list), detail);
}

// A card stays once it is answered, to show how its run went on.
async function waitingView() {
  const empty = el("p.empty", "Nothing is waiting.");
  const view = el("div.stack.narrow", empty);
  const shown = new Set();
  function add(prompts) {
    for (const prompt of prompts.filter((prompt) => !shown.has(prompt.run))) {
      const card = new RunCard();
      shown.add(prompt.run);
      empty.remove();
      view.append(el("h2", prompt.title), card.node);
      card.load(prompt.run);
    }
  }
  const hear = ({ detail }) => (view.isConnected ? add(detail) : bus.removeEventListener("waiting", hear));
  add(await api("approvals"));
  bus.addEventListener("waiting", hear);
  return view;
}

function tokenView() {
  const input = el("input", { type: "password", required: true, ariaLabel: "Token", pattern: "[!-~]+" });
  const enter = () => {
    sessionStorage.token = input.value;
    draw();
  };
  const advice = el("p", "Open the link that the server printed, or enter its token.");
  return el("div.empty.narrow", el("h1", "A token is needed"), advice, form("row", enter, input, submit("Open")));
}

async function draw() {
  takeToken();
  const address = location.hash;
  const [, asked, name = ""] = address.split("/");
  const view = Object.hasOwn(VIEWS, asked) ? asked : "chat";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${view}` ? "page" : null;
  const content = await VIEWS[view](decodeURIComponent(name), draw).catch((error) =>
    error.status === 401 ? tokenView() : alert(error.message),
  );
  if (address !== location.hash) return;
  count();
  const scrolled = document.querySelector(".list")?.scrollTop;
  fill(document.querySelector("main"), content).querySelector(".list")?.scrollTo(0, scrolled);
}

// Polled, since runs that other processes leave waiting send no event here.
async function count() {
  const prompts = await api("approvals").catch((error) => (error.status ? [] : null));
  document.querySelector("#offline").hidden = prompts !== null;
  fill(document.querySelector("#count"), prompts?.length).hidden = !prompts?.length;
  bus.dispatchEvent(new CustomEvent("waiting", { detail: prompts ?? [] }));
}

addEventListener("hashchange", draw);
bus.addEventListener("changed", count);
setInterval(count, POLL_MILLISECONDS);
draw();
listen();
