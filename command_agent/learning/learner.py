"""From a finished run to a stored command, or a better one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from command_agent.core.channel import Channel, Question, confirm, is_unattended
from command_agent.core.definition import Definition, file_schema
from command_agent.core.errors import Invalid
from command_agent.core.events import Level, Message
from command_agent.core.secrets import Secrets
from command_agent.core.task import Call, Task
from command_agent.core.values import Json
from command_agent.learning.assumptions import with_assumptions
from command_agent.learning.merging import called_command, compare_lesson, similar_commands, widened
from command_agent.learning.naming import numbered, suggest_name
from command_agent.learning.parametrize import Lesson, parametrize, with_fixed_inputs
from command_agent.learning.replacing import Replacement
from command_agent.learning.revisions import diff, with_edits, with_hints
from command_agent.learning.tidy import tidy
from command_agent.learning.verify import replay_fault, untested_steps
from command_agent.learning.wordings import phrase, with_phrasing, with_suggestions
from command_agent.plans.comparing import Comparison
from command_agent.registry.registry import CommandRegistry

MOST_REJECTED = 100


class Learner:
    def __init__(self, registry: CommandRegistry, channel: Channel) -> None:
        self.registry, self.channel = registry, channel

    def learn(
        self,
        task: Task,
        plan: Definition,
        calls: Sequence[Call],
        *,
        save: str | None,
        secrets: Secrets,
        previewed: Sequence[str] = (),
        worded: bool = True,
        declared: bool = False,
    ) -> str | None:
        """Keep what a planned run did. Returns the name of the command that now does it, if any.

        A request that is not `worded` in full, such as "same for b.txt", must never be recalled by its words.
        With `declared`, a model made the plan, so its inputs are the command's inputs.
        """
        if not plan.steps or not (worded or save):
            return None
        plan = replace(plan, inputs={k: {"value": v} for k, v in task.inputs.items()} | plan.inputs)
        lesson = self._make_lesson(task, plan, calls, secrets, previewed, declared)
        if lesson.fault:
            self._tell(f"Nothing was learned, since {lesson.fault}.", "warning")
            return None
        if fault := replay_fault(lesson.definition, lesson.values, calls, task, self.registry, secrets):
            self._tell(f"Nothing was learned, since a replay would differ from this run. {fault}", "warning")
            return None
        if save and (similar := self._same_job_named(save, lesson, task.now)):
            return self._add_wording(task, similar, secrets) if worded else save
        if not save and (name := self._merge(task, lesson, secrets)):
            return name
        edited = with_edits(lesson.definition, calls)
        definition, dropped = with_suggestions(edited, plan, task, self.registry, declared)
        definition = definition if worded else replace(definition, phrasings=())
        definition = with_assumptions(definition, calls, task, self.registry)
        if (hidden := _without_secrets(definition, secrets)) is None:
            self._tell("Nothing was learned, since the steps would hold a secret.", "warning")
            return None
        remarks = [*lesson.remarks, *untested_steps(definition.steps, calls), *(dropped if worded else ())]
        return self._store(hidden, save, [*map(secrets.mask, remarks)])

    def check_name(self, task: Task, plan: Definition, save: str, declared: bool = False) -> None:
        """Raises `Invalid` if the name is faulty, or is another procedure's and cannot be taken over."""
        self._check_spelling(save)
        self.registry.read(task)  # Cache the folder's state before the run changes it.
        holder = self.registry.resolve(save)
        # A loop is folded from what the run returns, so only the run can tell whether that is the same.
        loops = holder and holder.definition and any(step.for_each for step in holder.definition.steps)
        if holder and not (loops and not any(step.for_each for step in plan.steps)):
            self._same_job_named(save, self._make_lesson(task, plan, (), Secrets(), (), declared), task.now)

    def after_recall(
        self,
        task: Task | None,
        name: str,
        inputs: Json,
        calls: Sequence[Call],
        ran: Definition,
        *,
        save: str | None,
    ) -> str:
        """A stored command ran: keep a new wording, offer to keep edits and hints, and honour `save`."""
        stored = self._stored(name)
        revised = with_hints(with_edits(stored, calls), ran)
        if revised != stored and not Secrets(self.registry.settings).found_in(revised.to_dict()):
            self._offer(stored, revised, f"Keep your changes in {name}?")
        if save and save != name:
            name = self._copy(self._stored(name), inputs, save, task)
        if task:
            self._add_wording(task, Comparison(self._stored(name), inputs), Secrets())
        return name

    def offer_repair(self, name: str, repaired: Definition, values: Json, secrets: Secrets) -> bool:
        """Save the repaired steps as a new version, if a person agrees. `values` are the run's inputs."""
        stored = self._stored(name)
        inputs = {
            key: {k: v for k, v in entry.items() if k != "value"} for key, entry in repaired.inputs.items()
        }
        revised = replace(
            stored, steps=repaired.steps, outputs=repaired.outputs, inputs=inputs | stored.inputs
        )
        if revised == stored:
            return False
        revised = with_fixed_inputs(stored, revised, values, self.registry)
        if secrets.found_in(revised.to_dict()):
            return False
        fixed = [key for key, entry in stored.inputs.items() if revised.inputs[key] != entry]
        limit = f" It would then work only for this run's {' and '.join(fixed)}." if fixed else ""
        return self._offer(stored, revised, f"Save the repair as a new version of {name}?{limit}")

    def reject(self, task: Task, name: str) -> None:
        """Never again take this request for that command."""
        request = task.request.strip()

        def add(definition: Definition) -> Definition:
            return replace(
                definition, rejected=(*dict.fromkeys([*definition.rejected, request]),)[-MOST_REJECTED:]
            )

        self.registry.update(name, add)

    def _make_lesson(
        self,
        task: Task,
        plan: Definition,
        calls: Sequence[Call],
        secrets: Secrets,
        previewed: Sequence[str],
        declared: bool,
    ) -> Lesson:
        tidied = tidy(plan, calls, task, self.registry)
        return parametrize(task, tidied, self.registry, secrets, previewed, declared)

    def _same_job_named(self, name: str, lesson: Lesson, now: datetime) -> Comparison | None:
        """The command of that name, if it is the same procedure. Only a person can replace another."""
        if (command := self.registry.resolve(name)) is None:
            return None
        similar = called_command(lesson, self.registry)
        if command.definition and not (similar and similar.definition.name == name):
            similar = compare_lesson(command.definition, lesson, now.date(), self.registry)
        if command.definition and similar and not similar.differences:
            return similar
        if not command.definition or is_unattended(self.channel):
            advice = ", or ask at a terminal to make this its new version" if command.definition else ""
            raise Invalid(f"{name!r} is the name of another procedure. Choose another name{advice}.")
        return None

    def _replace(self, name: str, definition: Definition, remarks: Sequence[str] = ()) -> str | None:
        """Offer the definition as the new version of a stored command, and else under a name of its own."""
        replacement = Replacement.of(self._stored(name), definition, self.registry)
        if not replacement.ask(self.channel, requested=False):
            self._tell(f"{name} is unchanged.")
            return self._store(replace(definition, name=name), None, [*remarks])
        replacement.save(self.registry, self.channel)
        for remark in remarks:
            self._tell(remark)
        return name

    def _merge(self, task: Task, lesson: Lesson, secrets: Secrets) -> str | None:
        """The name of a stored command that does this job, as it is or with one more input, if any."""
        called = called_command(lesson, self.registry)
        for similar in [called] if called else similar_commands(lesson, task, self.registry):
            if not task.inputs.keys() <= similar.definition.inputs.keys():
                continue
            if not similar.differences:
                return self._add_wording(task, similar, secrets)
            wider, added = widened(similar, self.registry) or (similar, "")
            if added and phrase(task, wider.definition, wider.inputs, self.registry):
                name = similar.definition.name
                question = f"This is {name} with another {added}. Make that an input of {name}?"
                agreed = self._offer(similar.definition, wider.definition, question)
                return self._add_wording(task, wider, secrets) if agreed else None
        return None

    def _add_wording(self, task: Task, similar: Comparison, secrets: Secrets) -> str:
        name = similar.definition.name
        phrasing = phrase(task, similar.definition, similar.inputs, self.registry)
        if (
            not secrets.found_in(phrasing)
            and with_phrasing(similar.definition, phrasing, task.request) != similar.definition
        ):
            self.registry.update(name, lambda stored: with_phrasing(stored, phrasing, task.request))
            self._tell(f"Learned a new wording of {name}.")
        return name

    def _offer(self, stored: Definition, revised: Definition, question: str) -> bool:
        """Ask to save changed steps as a new version. Only a person can agree; `--yes` does not."""
        if not confirm(self.channel, question, detail=diff(stored, revised)):
            return False

        def change(current: Definition) -> Definition:
            if (current.steps, current.inputs, current.outputs) != (
                stored.steps,
                stored.inputs,
                stored.outputs,
            ):
                raise Invalid(f"{stored.name} was changed in the meantime, so it was left as it is.")
            return replace(current, steps=revised.steps, inputs=revised.inputs, outputs=revised.outputs)

        self.registry.update(stored.name, change)
        self._tell(f"Saved a new version of {stored.name}.")
        return True

    def _store(self, definition: Definition, save: str | None, remarks: list[str]) -> str | None:
        if save and self.registry.resolve(save):
            return self._replace(save, definition, remarks)
        names = numbered(save or definition.name or suggest_name(definition), "-")
        name = save or next(name for name in names if self._is_free(name))
        free = [key for key, entry in definition.inputs.items() if "const" not in entry]
        inputs = f"Inputs: {', '.join(free) or 'none'}."
        chosen = save or self._ask_name(name, "\n".join([definition.description, inputs, *remarks]))
        while chosen:
            try:
                self.registry.save(replace(definition, name=chosen))
            except Invalid:
                if save or chosen != name or self._is_free(name):
                    raise
                chosen = name = next(names)  # Another process took it first.
                continue
            for line in (f"Saved as {chosen}. {inputs}", *remarks):
                self._tell(line)
            break
        return chosen

    def _ask_name(self, name: str, detail: str) -> str | None:
        question = Question(f"Save this as {name}?", ("yes", "no", "rename"), "yes", detail=detail)
        answer = self.channel.ask(question)
        while answer == "rename" and (typed := (self.channel.ask(Question("Its name:")) or "").strip()):
            if _is_name(typed) and self._is_free(typed):
                return typed
            self._tell(f"{typed!r} is taken, or holds more than letters, digits, - and _.", "warning")
        return name if answer == "yes" else None

    def _copy(self, stored: Definition, inputs: Json, save: str, task: Task | None) -> str:
        """Store a command under a second name. It is a copy, so either can be forgotten or edited alone."""
        if self.registry.resolve(save):
            if not self._same_job_named(save, Lesson(stored, inputs), task.now if task else datetime.now()):
                return self._replace(save, stored) or stored.name
            return save if self._stored(save).inputs.keys() == stored.inputs.keys() else stored.name
        self.registry.save(replace(stored, name=save))
        self._tell(f"Saved as {save}, a copy of {stored.name}.")
        return save

    def _check_spelling(self, name: str) -> None:
        if not _is_name(name):
            raise Invalid(f"{name!r} cannot be a command's name. Use up to 100 letters, digits, - and _.")

    def _is_free(self, name: str) -> bool:
        try:
            return self.registry.resolve(name) is None
        except Invalid:
            return False

    def _stored(self, name: str) -> Definition:
        if (definition := self.registry.require(name).definition) is None:
            raise Invalid(f"{name!r} is not a stored command.")
        return definition

    def _tell(self, text: str, level: Level = "info") -> None:
        self.channel.tell(Message(text, level))


def _is_name(text: str) -> bool:
    return re.fullmatch(file_schema()["properties"]["name"]["pattern"], text) is not None


def _without_secrets(definition: Definition, secrets: Secrets) -> Definition | None:
    """The command with secrets masked in its wordings. None if a step holds one, which cannot be masked."""
    masked = replace(
        definition,
        phrasings=(*map(secrets.mask, definition.phrasings),),
        description=secrets.mask(definition.description),
    )
    return None if secrets.found_in(masked.to_dict()) else masked
