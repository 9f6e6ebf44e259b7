"""Replacing a stored command with a new version, once its diff and all that it loses have been shown."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from command_agent.core.channel import Channel, Question
from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import Invalid
from command_agent.core.events import Message
from command_agent.core.frozen import frozen
from command_agent.execution.check import reachable
from command_agent.learning.literals import map_steps
from command_agent.learning.revisions import diff
from command_agent.planning.rounds import keep_confirms
from command_agent.registry.registry import CommandRegistry


@frozen
class Replacement:
    """A new version that could run. `cautions` say why `--yes` must not agree to it."""

    old: Definition
    new: Definition
    cautions: tuple[str, ...]

    @classmethod
    def of(
        cls, old: Definition, new: Definition, registry: CommandRegistry, cautions: Sequence[str] = ()
    ) -> "Replacement":
        """Each `confirm` is carried over, as are the learned expectations of each step that stays."""
        before = {(step.id, step.run): step for step in walk(old.steps)}

        def with_learned(step: Step) -> Step:
            earlier = before.get((step.id, step.run))
            if not earlier or earlier.listing != step.listing:
                return step
            learned = [each for each in earlier.expect if each.get("learned") and each not in step.expect]
            return replace(step, expect=[*step.expect, *learned])

        new = replace(new, name=old.name, steps=keep_confirms(new.steps, old.steps, {}))
        new = Definition.from_dict(map_steps(new, with_learned).to_dict())
        reachable(Command.stored(new), registry, needs_secrets=False)
        if {step.run for step in walk(new.steps)} & {old.name, *registry.dependants(old.name)}:
            raise Invalid(f"The new steps call {old.name}, so they cannot replace it. Choose another name.")
        return cls(old, new, (*cautions, *_cautions(old, new, registry)))

    @property
    def detail(self) -> str:
        return "\n".join([diff(self.old, self.new), *(f"Careful: {text}." for text in self.cautions)])

    def ask(self, channel: Channel, *, requested: bool, shown: bool = False) -> bool | None:
        """None when nobody answers. `--yes` does only for a `requested` change with no cautions."""
        text, assumed = f"Save this as a new version of {self.old.name}?", requested and not self.cautions
        detail = "" if shown else self.detail
        answer = channel.ask(Question(text, ("yes", "no"), "yes" if assumed else None, detail=detail))
        return None if answer is None else answer == "yes"

    def save(self, registry: CommandRegistry, channel: Channel) -> None:
        name = self.old.name

        def change(current: Definition) -> Definition:
            if replace(current, phrasings=self.old.phrasings, rejected=self.old.rejected) != self.old:
                raise Invalid(f"{name} was changed in the meantime, so it was left as it is.")
            return self.new

        registry.update(name, change)
        channel.tell(Message(f"Saved a new version of {name}. To go back: command-agent rollback {name}"))


def _cautions(old: Definition, new: Definition, registry: CommandRegistry) -> Iterator[str]:
    kept = [each["that"] for step in walk(new.steps) for each in step.expect]
    for step in walk(old.steps):
        for lost in (each for each in step.expect if each["that"] not in kept):
            yield f"step {step.id} no longer checks {lost['that']}"
    for name in sorted({step.run for step in walk(new.steps)} - {"", *(s.run for s in walk(old.steps))}):
        if (command := registry.require(name)).learned or command.effect != "read":
            yield f"it now calls {name}, which may write"
    gone = [*(old.inputs.keys() - new.inputs.keys()), *(old.outputs.keys() - new.outputs.keys())]
    if gone:
        yield f"it no longer has {', '.join(sorted(gone))}, which a schedule or another command may use"
