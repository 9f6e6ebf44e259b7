"""Asking for the inputs that a request left out. An earlier value is offered, and never assumed."""

import shlex
from dataclasses import dataclass, field

from command_agent.core.channel import Question
from command_agent.core.definition import Definition
from command_agent.core.errors import Invalid
from command_agent.core.events import Message
from command_agent.core.secrets import PLACEHOLDER, is_secret
from command_agent.core.values import Json, as_text
from command_agent.execution.run import Run
from command_agent.journal.stats import last_inputs
from command_agent.language.months import month_asked, month_of, moved, year_of

LONGEST_OFFER = 300


def ask_for_inputs(run: Run, missing: dict[str, Json], earlier: "LastValues | None" = None) -> Json:
    """The answers, by name. With nobody to ask, all that are missing are named at once."""
    answers: Json = {}
    earlier = earlier or LastValues(run)
    for name, schema in missing.items():
        secret, offered = is_secret(name, schema), earlier.offer(name, answers)
        text = f"{name} ({schema['description']})" if schema.get("description") else name
        answer = run.channel.ask(Question(f"{text} [{offered}]" if offered else text, secret=secret))
        if answer is None or not (answer := answer or offered):
            raise Invalid(earlier.complaint([name for name in missing if name not in answers]))
        if secret:
            run.secrets.add(name, answer)
        if answer == earlier.last.get(name) and "://" in answer:
            keep = f"command-agent edit {run.plan.command} --default {shlex.quote(f'{name}={answer}')}"
            run.tell(Message(f"If {name} never changes: {keep}"))
        answers[name] = answer
    return answers


def ask_for_stored_inputs(run: Run, definition: Definition, missing: dict[str, Json], given: Json) -> Json:
    """Also asks for a default that names the month the command was taught for, if this run's differs."""
    dated = {
        name: entry
        for name, entry in definition.inputs.items()
        if name not in given
        and isinstance(entry.get("default"), str)
        and month_of([entry["default"]], clear=True)
    }
    if not (missing or dated):
        return {}
    from command_agent.plans.slots import taught_values

    taught = LastValues(run, taught_values(definition), given)
    stale = {
        name: entry for name, entry in dated.items() if taught.offer(name, {}) not in ("", entry["default"])
    }
    if not (missing or stale):
        return {}
    last = {name: as_text(v) for name, v in last_inputs(run.journal, definition.name, run.folder).items()}
    shown = {
        name: text
        for name, text in (taught.last | last).items()
        if name in definition.inputs and not is_secret(name, definition.inputs[name])
        if len(text) <= LONGEST_OFFER and text.isprintable() and not PLACEHOLDER.search(text)
    }
    return ask_for_inputs(run, missing | stale, LastValues(run, shown, given))


@dataclass
class LastValues:
    """The `last` value of each input, beside those that are `given` for this run."""

    run: Run
    last: dict[str, str] = field(default_factory=dict)
    given: Json = field(default_factory=dict)

    def offer(self, name: str, answers: Json) -> str:
        """The last value, moved to this run's month: Enter must not put April's rows in May's file."""
        text, old = self.last.get(name, ""), month_of(self.last.values())
        if old is None or moved(text, old, old, None) is None:
            return text
        dated = [
            as_text(value)
            for key, value in (self.given | answers).items()
            if moved(self.last.get(key, ""), old, old, None)
        ]
        if dated:
            new, year = month_of(dated), year_of(dated)
            if new and not year and (year := year_of([text])):
                year += round((old - new) / 12)  # The January after a December is next year's.
        elif asked := self.run.task.request and month_asked(self.run.registry.read(self.run.task)):
            new, year = asked.value[0].month, asked.value[0].year
        else:
            return text
        return (new and moved(text, old, new, year)) or ""

    def complaint(self, names: list[str]) -> str:
        listed = [f"{name} (last time {self.last[name]})" if name in self.last else name for name in names]
        flag = "-i " * bool(self.run.task.request)
        return f"Missing input: {', '.join(listed)}. Give {flag}{names[0]}=VALUE."
