// One run: its steps as they happen, their values, what it asks, and how it ended.

import { api, bus, keepFresh, post } from "./api.js";
import { alert, badge, button, confirmed, counted, el, fill, focusOn, showValue } from "./dom.js";
import { showFiles } from "./files.js";
import { stringify } from "./json.js";
import { promptBox } from "./prompt.js";

const MOST_STEPS = 500;
const TERMINAL_ADVICE = /\n(To go on|To try that step again|If it did).*| Answer at a terminal.*/g;
const GO_ON = { failed: "Try again", interrupted: "Go on", waiting: "Go on" };

const message = ({ level, content }) =>
  el(level === "info" ? "div.quiet" : "div.caution", typeof content === "string" ? content : showValue(content));
const isEmpty = (record) => !Object.keys(record ?? {}).length;
const stateOf = (run) => stringify([run.status, run.prompt?.id ?? null, run.command, run.steps, run.error]);

export class RunCard {
  #steps = new Map();
  #head = el("div.row.head");
  #list = el("ol.steps");
  #foot = el("div.stack");
  #options;
  #run = null;
  #actions = 0;
  isActing = false;

  /** `isDry` is for a dry run. `onShow` is given each outcome that is shown. */
  constructor(options = {}) {
    this.#options = options;
    this.node = keepFresh(el("article.card.stack", this.#head, this.#list, this.#foot), () => this.#refresh());
  }

  get isAsking() {
    return !!this.#run?.prompt;
  }

  /** Start or go on with a run. */
  async act(path, body) {
    const before = [[...this.#head.childNodes], this.#foot.querySelector(".prompt")];
    await this.#acting(async () => {
      fill(this.#head, badge("running"));
      fill(this.#foot);
      try {
        const outcome = await post(path, body, (event) => this.#hear(event));
        const stored = outcome.run && (await api(`runs/${outcome.run}`).catch(() => null));
        this.show({ ...stored, ...outcome }, stored);
      } catch (error) {
        const run = this.#run?.run && (await api(`runs/${this.#run.run}`).catch(() => null));
        if (run) this.show(run);
        else this.#showUnanswered(error, ...before);
        this.#foot.prepend(alert(error.message));
      }
    });
  }

  async load(id) {
    await api(`runs/${id}`).then((run) => this.show(run), (error) => this.#complain(error));
  }

  /** Afterwards focus goes to what is asked next, unless the person has moved on to something else. */
  async #acting(work) {
    const [focused, typed] = [document.activeElement, document.activeElement.value];
    [this.isActing, this.#actions] = [true, this.#actions + 1];
    await work();
    this.isActing = false;
    const isLost = document.activeElement === document.body;
    const prompt = this.#foot.querySelector(".prompt");
    if (prompt && (isLost || (document.activeElement === focused && focused.value === typed))) {
      focusOn(prompt, this.#run?.prompt?.kind === "question");
    } else if (isLost) {
      focusOn(this.node, false);
    }
    bus.dispatchEvent(new Event("acted"));
  }

  /** Drawn again only if the run has moved on, so that an edit in progress stays. */
  async #refresh() {
    if (this.isActing || !this.#run?.run) return;
    const actions = this.#actions;
    const run = await api(`runs/${this.#run.run}`);
    if (actions === this.#actions && stateOf(run) !== this.#run.state) this.show(run);
  }

  #complain(error) {
    this.#foot.querySelector(":scope > .alert")?.remove();
    this.#foot.prepend(alert(error.message));
  }

  // A request whose reply was lost may have arrived, and only an answer to a prompt is safe to send twice.
  #showUnanswered(error, head, prompt) {
    if (prompt && error.status !== 409) {
      fill(this.#head, head);
      fill(this.#foot, !error.status && el("div.quiet", "Answer again when the server is back. An answer counts only once."), prompt);
    } else if (this.#run?.run) {
      this.#run.state = null;
      fill(this.#head, badge("unknown"));
      fill(this.#foot, el("div.row", button("Look again", () => this.load(this.#run.run))));
    } else {
      this.#run = null;
      fill(this.#head, badge(error.status ? "failed" : "unknown"));
      const advice = "It may have started. Look under Runs before you send it again.";
      fill(this.#foot, !error.status && el("div.quiet", advice));
    }
  }

  #hear(event) {
    if (event.type === "planned") for (const step of event.plan.steps) this.#plan(step.id, step.run);
    if (event.type === "step_started") this.#step(event.step, event.command, "running");
    if (event.type === "step_finished") this.#step(event.step, event.command, event.status, event.output);
    if (event.type === "progress") fill(this.#head, badge("running"), `${event.label}: ${event.done} of ${event.total}`);
    if (event.type === "model_text") (this.#foot.firstChild ?? this.#foot.appendChild(el("pre"))).append(event.text);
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

  /** `stored` is the run as the journal has it, which tells later whether it has moved on. */
  show(run, stored = run) {
    this.#run = { ...run, state: stateOf(stored ?? run) };
    this.#showSteps(run);
    this.#showHead(run);
    const { isDry, showsInputs, onShow } = this.#options;
    const inputs = Object.entries(run.inputs).filter(([name]) => !run.unused_inputs?.includes(name));
    // In a rehearsal, what only a write could tell is null.
    const outputs = run.writes ? Object.fromEntries(Object.entries(run.outputs).filter(([, value]) => value !== null)) : run.outputs;
    const hasEnded = run.status === "done";
    const notes = run.messages.length || !run.note ? run.messages : [{ level: "info", content: run.note }];
    fill(
      this.#foot,
      run.builds_on && el("p.quiet", `Used the result of “${run.builds_on}”.`),
      (showsInputs || isDry || run.route === "recalled") && showValue(Object.fromEntries(inputs)),
      Object.entries(run.edits ?? {}).map(([step, edits]) => el("div.edits", el("small", `You changed, at step ${step}:`), showValue(edits))),
      hasEnded && !isEmpty(outputs) && el("div.outputs", showValue(outputs)),
      run.files?.length > 0 && showFiles(run.files),
      isDry && hasEnded && el("p.quiet", "Nothing ran."),
      notes.map(message),
      run.writes && hasEnded && el("p.quiet", `${counted(run.writes.length, "write")} listed, and none made.`),
      run.error && (!run.prompt || run.status === "failed") && alert(run.error.replace(TERMINAL_ADVICE, "")),
      run.prompt && promptBox(run.prompt, (reply) => this.act(`approvals/${run.prompt.id}`, reply)),
      !run.prompt && run.run && el("div.row", this.#waysOn(run)),
    );
    onShow?.(run);
  }

  #showHead(run) {
    const route = { recalled: "Recalled ", planned: run.command ? "Planned, and saved as " : "Planned", named: "" };
    const link = run.command && el("a", { href: `#/commands/${encodeURIComponent(run.command)}` }, run.command);
    const saved = link ? "Saved as " : run.status === "done" && !run.prompt && "Nothing was saved.";
    const how = run.status === "declined" ? ["Nothing was done."] : [run.route ? route[run.route] : saved, link];
    const isWaiting = run.prompt && (run.status !== "done" || !run.run);
    const trial = run.status === "done" && (run.writes ? "rehearsed" : this.#options.isDry && "dry run");
    fill(
      this.#head,
      trial ? el("span.badge", trial) : badge(isWaiting ? "waiting" : run.status),
      how.some(Boolean) && el("span", how),
      run.run && el("small", run.model.calls ? counted(run.model.calls, "model call") : "no model call"),
      run.run && el("a.id", { href: `#/runs/${run.run}` }, run.run),
    );
  }

  #showSteps(run) {
    this.#steps.clear();
    fill(this.#list);
    if (run.writes && run.status === "done") return; // A rehearsal's writes would show as done.
    const byStep = Map.groupBy(run.calls ?? [], (call) => call.step.split(/[[/]/)[0]);
    for (const step of run.steps) {
      this.#step(step.id, step.run, step.status);
      for (const call of byStep.get(step.id) ?? []) {
        // A step's own call may be done while the step is not, as when a later page of a list fails.
        const status = call.status === "begun" || call.step === step.id ? step.status : "done";
        this.#step(call.step, call.command, status, call.output);
      }
    }
  }

  #waysOn(run) {
    const resume = (label, settle, kind) => button(label, () => this.act(`runs/${run.run}/resume`, { settle }), kind);
    const canDismiss = run.status in GO_ON && !run.can_undo;
    return [
      run.status === "unsure" && [resume("It did not happen: make it", "redo"), resume("It happened: go on", "skip")],
      run.status in GO_ON && resume(GO_ON[run.status], undefined, "primary"),
      run.can_undo && run.status !== "running" && button("Undo", () => this.#undo(run, "Undo")),
      canDismiss && button("Dismiss", () => this.#undo(run, "Dismiss")),
    ];
  }

  async #undo({ run, can_undo }, action) {
    const detail = can_undo ? "Its files go back to how they were. What it did elsewhere stays." : "It changed nothing.";
    if (!(await confirmed(`${action} this run?`, `${detail} The run cannot go on afterwards.`, action))) return;
    await this.#acting(async () => {
      try {
        const { restored, left, irreversible } = await api(`runs/${run}/undo`, {});
        const said = (level, lead, lines) => lines.map((line) => ({ level, content: `${lead} ${line}` }));
        const messages = [said("info", "Put back", restored), said("warning", "Left", left), said("warning", "Cannot reverse", irreversible)];
        this.show({ ...(await api(`runs/${run}`)), messages: messages.flat() });
      } catch (error) {
        this.#complain(error);
      }
    });
  }
}
