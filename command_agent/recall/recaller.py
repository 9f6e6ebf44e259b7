"""Deciding whether a request is a job that has been done before: shortlist, match, verify, decide."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from command_agent.core.definition import Definition
from command_agent.core.kinds import Slot, Uncertain
from command_agent.core.matching import Matcher, Search, Verdict
from command_agent.core.numbers import read_number
from command_agent.core.secrets import is_secret
from command_agent.core.task import Match, Recollection, Task, is_allowed
from command_agent.language.tokens import meaning
from command_agent.plans.comparing import procedure
from command_agent.plans.slots import slots_of
from command_agent.plans.walking import command_of
from command_agent.recall.likeness import LikenessMatcher
from command_agent.recall.names import NameMatcher
from command_agent.recall.phrasings import PhrasingMatcher, ShortPhrasingMatcher
from command_agent.recall.same_steps import SameStepsMatcher
from command_agent.recall.tagging import TaggerMatcher
from command_agent.recall.verifier import unsaid_constants, verify
from command_agent.registry.registry import CommandRegistry


class Recaller:
    """Asks each matcher in turn until one's candidate is sure: its own, the packs', then `matchers`."""

    def __init__(self, registry: CommandRegistry, matchers: Iterable[Matcher] = ()) -> None:
        self.registry = registry
        whole = PhrasingMatcher(), TaggerMatcher(registry), SameStepsMatcher(registry)
        own = *whole, NameMatcher(registry), ShortPhrasingMatcher(), LikenessMatcher()
        self.matchers = (*own, *registry.matchers(), *matchers)

    def recall(self, task: Task) -> Recollection:
        """A sure match, a likely one or none, and the reason."""
        search = self._shortlist(task)
        tie = None
        for matcher in self.matchers:
            verdicts = self._verified(matcher, search)
            if sure := [verdict for verdict in verdicts if not verdict.doubts]:
                best, rival = sure[0], self._tied_with_best(sure)
                name = best.definition.name
                if rival is None:
                    match = Match(name, best.inputs, lesson=best.candidate.lesson)
                    return Recollection(match, f"This is {name}: {best.candidate.how}.")
                other = rival.definition.name
                why = f"{name} and {other} fit equally." if other != name else f"{name} fits in two ways."
                tie = tie or Recollection(Match(name, best.inputs, sure=False), why)
            search = replace(search, earlier=[*search.earlier, *verdicts])
        return tie or _best_offer(search)

    def _shortlist(self, task: Task) -> Search:
        stored = [c.definition for c in self.registry.worded_like(task.request) if c.definition]
        stored = [definition for definition in stored if is_allowed(definition.name, task.allowed)]
        known: dict[str, Mapping[str, Slot]] = {}

        def slots(definition: Definition) -> Mapping[str, Slot]:
            if definition.name not in known:
                known[definition.name] = slots_of(definition, self.registry, task.now)
            return known[definition.name]

        rejected = [definition for definition in stored if is_rejected(definition, task)]
        return Search(self.registry.read(task), [d for d in stored if d not in rejected], slots, rejected)

    def _verified(self, matcher: Matcher, search: Search) -> list[Verdict]:
        """The closest fit first."""
        task = search.request.task
        verdicts = (
            verify(candidate, search.slots(candidate.definition), search.request, self.registry)
            for candidate in sorted(matcher.propose(search), key=lambda candidate: candidate.rank)
            if is_allowed(candidate.definition.name, task.allowed)
            and not is_rejected(candidate.definition, task)
        )
        return [self._checked(verdict, search) for verdict in verdicts if verdict]

    def _checked(self, verdict: Verdict, search: Search) -> Verdict:
        """Doubt a match if the built-in planner would object to its steps on these files."""
        commands = (command_of(step, self.registry) for step in verdict.definition.steps)
        names_file = any(span.kind == "file" for span in search.request.spans)
        if verdict.doubts or not (names_file and any(command and command.pure for command in commands)):
            return verdict  # It objects only to steps that work on what a file holds.
        from command_agent.planning.builtin import objection

        if (reason := objection(search.request.task, verdict.definition, self.registry)) is None:
            return verdict
        return replace(verdict, doubts=[Uncertain(reason[0].lower() + reason[1:].rstrip("."), fatal=True)])

    def _tied_with_best(self, sure: Sequence[Verdict]) -> Verdict | None:
        """A verdict that ranks as high as the first but would make other calls."""
        best = sure[0]
        equals = [v for v in sure[1:] if v.candidate.rank == best.candidate.rank]
        equals = [v for v in equals if (v.definition.name, v.inputs) != (best.definition.name, best.inputs)]
        calls = procedure(best.definition, best.inputs, self.registry) if equals else None
        for other in equals:
            if other.definition is best.definition and _non_default_inputs(other) != _non_default_inputs(
                best
            ):
                return other
            if procedure(other.definition, other.inputs, self.registry) != calls:
                return other
        return None


def is_rejected(definition: Definition, task: Task) -> bool:
    """Whether the user said that this very request, give or take politeness, does not mean the command."""
    return any(meaning(text) == meaning(task.request) for text in definition.rejected)


def _best_offer(search: Search) -> Recollection:
    if search.rejected:
        return Recollection(None, f"You said that this does not mean {search.rejected[0].name}.")
    if not search.earlier:
        if not search.shortlist:
            return Recollection(None, "No stored command is worded like this.")
        return Recollection(None, "No stored command's phrasing accounts for all of the words.")
    offers = [verdict for verdict in search.earlier if may_offer(verdict, search.request.task)]
    best = min(offers or search.earlier, key=lambda verdict: len(verdict.doubts))
    name, reason = best.definition.name, max(best.doubts, key=lambda doubt: doubt.fatal).reason
    match = Match(name, best.inputs, sure=False) if offers else None
    return Recollection(match, f"This is worded like {name}, but {reason}.")


def may_offer(verdict: Verdict, task: Task) -> bool:
    """A request that may hold a secret is never offered: it would be shown, and stored after a no."""
    if any(unsaid_constants(verdict.definition, task.request, verdict.inputs)):
        return False
    secret = any(
        is_secret(name, entry) and name not in task.inputs
        for name, entry in verdict.definition.inputs.items()
    )
    like_rejected = _wording(task.request) in map(_wording, verdict.definition.rejected)
    return verdict.possible and not secret and not like_rejected


def _non_default_inputs(verdict: Verdict) -> dict[str, object]:
    entries = verdict.definition.inputs
    return {name: value for name, value in verdict.inputs.items() if value != entries[name].get("default")}


def _wording(text: str) -> list[str]:
    """The words of a request without its files, numbers and quotations."""
    return ["" if read_number(key) is not None or set(key) & set('"./') else key for key in meaning(text)]
