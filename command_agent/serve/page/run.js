// One run: its steps as they happen, their values, what it asks, and how it ended.

import { api, bus } from "./api.js";
import { alert, badge, button, el, fill, showValue } from "./dom.js";
import { promptBox } from "./prompt.js";

const MOST_STEPS = 500;
const TERMINAL_ADVICE = /\n(To go on|To try that step again|If it did).*| Answer at a terminal.*/g;
const NEW_TOKEN = "The server has another token now. Open the link that it printed.";

const complaint = (error) => alert(error.status === 401 ? NEW_TOKEN : error.message);
const message = ({ level, content }) =>
  el(level === "info" ? "div.quiet" : "div.caution", typeof content === "string" ? content : showValue(content));

export const titleOf = (run) => run.request || run.command || run.steps[0]?.run || "A run";

export class RunCard {
  #tag = crypto.randomUUID();
  #steps = new Map();
  #head = el("div.row.head");
  #list = el("ol.steps");
  #foot = el("div.stack");
  #id = null;
  #acting = false;

  constructor() {
    this.node = el("article.card.stack", this.#head, this.#list, this.#foot);
    const hear = ({ detail }) => (this.node.isConnected ? this.#hear(detail) : bus.removeEventListener("event", hear));
    bus.addEventListener("event", hear);
  }

  /** Start or go on with a run. */
  async act(path, body) {
    const before = [[...this.#head.childNodes], this.#foot.querySelector(".prompt")];
    this.#acting = true;
    fill(this.#head, badge("running"));
    fill(this.#foot);
    try {
      const outcome = await api(path, { ...body, tag: this.#tag });
      const stored = outcome.run && (await api(`runs/${outcome.run}`).catch(() => null));
      this.#show({ ...outcome, calls: stored?.calls ?? [] });
    } catch (error) {
      const run = this.#id && (await api(`runs/${this.#id}`).catch(() => null));
      if (run) this.#show(run);
      else this.#showUnanswered(error, ...before);
      this.#foot.prepend(complaint(error));
    }
    this.#acting = false;
    bus.dispatchEvent(new Event("changed"));
  }

  async load(id) {
    const fail = (error) => {
      this.#foot.querySelector(":scope > .alert")?.remove();
      this.#foot.prepend(complaint(error));
    };
    await api(`runs/${id}`).then((run) => this.#show(run), fail);
  }

  // A request whose reply was lost may have arrived, and only an answer to a prompt is safe to send twice.
  #showUnanswered(error, head, prompt) {
    if (prompt) {
      fill(this.#head, head);
      fill(this.#foot, el("div.quiet", "Answer again when the server is back. An answer counts only once."), prompt);
    } else if (this.#id) {
      fill(this.#head, badge("unknown"));
      fill(this.#foot, el("div.row", button("Look again", () => this.load(this.#id))));
    } else {
      fill(this.#head, badge(error.status ? "failed" : "unknown"));
      const advice = "It may have started. Look under Runs before you send it again.";
      fill(this.#foot, !error.status && el("div.quiet", advice));
    }
  }

  #hear(event) {
    const mine = event.tag === this.#tag;
    if (this.#acting ? !mine : mine || event.run !== this.#id) return;
    if (event.type === "planned") for (const step of event.plan.steps) this.#plan(step.id, step.run);
    if (event.type === "step_started") this.#step(event.step, event.command, "running");
    if (event.type === "step_finished") this.#step(event.step, event.command, event.status, event.output);
    if (event.type === "progress") fill(this.#head, badge("running"), `${event.label}: ${event.done} of ${event.total}`);
    if (event.type === "model_text") (this.#foot.firstChild ?? this.#foot.appendChild(el("pre"))).append(event.text);
    if (event.type === "run_finished" && !mine) this.load(this.#id);
  }

  #plan(id, command) {
    if (id && !this.#steps.has(id)) this.#step(id, command, "pending");
  }

  #step(id, command, status, output) {
    if (!this.#steps.has(id)) {
      if (this.#steps.size >= MOST_STEPS) return;
      this.#steps.set(id, this.#list.appendChild(el("li")));
    }
    const line = [el(`span.dot.${status}`), el("b", id), el("code", command ?? "group"), el("small", status)];
    if (!output) return fill(this.#steps.get(id), el("div.line", line));
    const details = el("details", el("summary.line", line));
    details.addEventListener("toggle", () => details.append(showValue(output)), { once: true });
    fill(this.#steps.get(id), details);
  }

  #show(run) {
    this.#id = run.run;
    this.#showSteps(run);
    this.node.dispatchEvent(new CustomEvent("shown", { detail: run }));
    const route = { recalled: "Recalled ", planned: run.command ? "Planned, and saved as " : "Planned", named: "" };
    const how = [route[run.route], run.command && el("a", { href: `#/commands/${run.command}` }, run.command)];
    const calls = run.model.calls;
    fill(
      this.#head,
      badge(run.prompt && run.status !== "done" ? "waiting" : run.status),
      how.some(Boolean) && el("span", how),
      el("small", `${calls || "no"} model call${calls > 1 ? "s" : ""}`),
      run.run && el("a.id", { href: `#/runs/${run.run}` }, run.run),
    );
    fill(
      this.#foot,
      run.route === "recalled" && el("div.quiet", showValue(run.inputs)),
      Object.keys(run.outputs).length > 0 && el("div.outputs", showValue(run.outputs)),
      run.status === "done" && !run.run && el("div.stack", "A dry run: nothing ran.", showValue(run.inputs)),
      run.messages.map(message),
      run.error && (!run.prompt || run.status === "failed") && alert(run.error.replace(TERMINAL_ADVICE, "")),
      run.prompt ? promptBox(run.prompt, (reply) => this.act(`approvals/${run.prompt.id}`, reply)) : this.#waysOn(run),
    );
  }

  #showSteps(run) {
    this.#steps.clear();
    fill(this.#list);
    const byStep = Map.groupBy(run.calls, (call) => call.step.split(/[[/]/)[0]);
    for (const step of run.steps) {
      this.#step(step.id, step.run, step.status);
      for (const call of byStep.get(step.id) ?? []) {
        this.#step(call.step, call.command, call.status === "begun" ? step.status : "done", call.output);
      }
    }
  }

  #waysOn(run) {
    const resume = (label, settle) => button(label, () => this.act(`runs/${run.run}/resume`, { settle }));
    if (run.status === "unsure") {
      return el("div.row", resume("It did not happen: make it", "redo"), resume("It happened: go on", "skip"));
    }
    const label = { failed: "Try again", interrupted: "Go on", waiting: "Go on" }[run.status];
    return run.run && label && el("div.row", resume(label));
  }
}
