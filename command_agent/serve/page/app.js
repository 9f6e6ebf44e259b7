// Which view the address names, and keeping it up to date.

import { api, bus, takeToken } from "./api.js";
import { chatView } from "./chat.js";
import { commandsView } from "./commands.js";
import { alert, el, fill, focusOn, form, submit } from "./dom.js";
import { hasUnsavedEdits, mayDropEdits } from "./editor.js";
import { runsView, waitingView } from "./runs.js";
import { schedulesView } from "./schedules.js";
import { statsView } from "./stats.js";

const POLL_MILLISECONDS = 2000;
const VIEWS = {
  chat: chatView,
  commands: commandsView,
  schedules: schedulesView,
  runs: runsView,
  waiting: waitingView,
  stats: statsView,
};

const main = document.querySelector("main");
let revision;
let drawings = 0;

function tokenView() {
  const input = el("input", { type: "password", required: true, ariaLabel: "Token", pattern: "[!-~]+" });
  const enter = () => {
    sessionStorage.token = input.value;
    draw();
  };
  const advice = el("p", "Open the link that the server printed, or enter its token.");
  return el("div.empty.narrow.start.token", el("h1", "A token is needed"), advice, form("row", enter, input, submit("Open")));
}

/** Focus goes to the part of the view that is marked `start`. */
async function draw() {
  const drawing = ++drawings;
  await takeToken();
  const [, asked, name = ""] = location.hash.split("/");
  const view = Object.hasOwn(VIEWS, asked) ? asked : "chat";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${view}` ? "page" : null;
  const content = await VIEWS[view](decodeURIComponent(name), draw).catch((error) =>
    error.status === 401 ? tokenView() : alert(error.message),
  );
  if (drawing !== drawings) return;
  const scrolled = main.querySelector(".list")?.scrollTop;
  fill(main, content).querySelector(".list")?.scrollTo(0, scrolled);
  // On a phone, a field with focus would raise the keyboard over the view.
  focusOn(main.querySelector(".start") ?? main, matchMedia("(pointer: fine)").matches);
  scrollTo(0, 0);
  revision = undefined;
  poll();
}

/** Polled, since cron and the command line change runs too. */
async function poll() {
  let trouble = "";
  try {
    const now = (await api("revision")).revision;
    if (now !== revision) {
      for (const node of main.querySelectorAll(".live")) node.dispatchEvent(new Event("refresh"));
      const { length } = await api("attention");
      fill(document.querySelector("#count"), length).hidden = !length;
      revision = now;
    }
  } catch (error) {
    trouble = error.status ? error.message : "The server does not answer. Trying again…";
    revision = undefined;
  }
  fill(document.querySelector("#offline"), trouble).hidden = !trouble || !!main.querySelector(".token");
}

addEventListener("hashchange", async ({ oldURL, newURL }) => {
  if (hasUnsavedEdits()) {
    history.replaceState(null, "", oldURL);
    if (!(await mayDropEdits())) return;
    history.replaceState(null, "", newURL);
  }
  draw();
});
addEventListener("beforeunload", (event) => {
  if (hasUnsavedEdits()) event.preventDefault();
});
bus.addEventListener("acted", poll);
bus.addEventListener("token", draw);
setInterval(() => document.hidden || poll(), POLL_MILLISECONDS);
draw();
