"""The `Matcher` protocol: one way to recognise a stored command in a request."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field

from command_agent.core.definition import Definition
from command_agent.core.frozen import frozen
from command_agent.core.kinds import Capture, Slot, Uncertain
from command_agent.core.request import Request
from command_agent.core.values import Json


@frozen
class Candidate:
    """A stored command that a request may mean, and the request's words for each of its inputs.

    Attributes:
        how: What the candidate rests on, as a clause.
        rank: Lower fits better. Candidates of one matcher with equal rank fit equally.
        doubts: The matcher's own. A candidate with any is at most offered.
        values: Inputs that the matcher has already read, so that there are no words to read.
        lesson: What to keep if the run succeeds: the request as a `phrasing`, and new `words` for choices, as
            a value and its words by input. With `known`, the wording needs no keeping.
        asks: The command is certain, so an input that the request lacks is asked for and is no doubt.
    """

    definition: Definition
    captures: Sequence[Capture] = ()
    how: str = "a matcher chose it"
    rank: tuple[int, ...] = ()
    doubts: Sequence[Uncertain] = ()
    values: Json = field(default_factory=dict)
    lesson: Json = field(default_factory=dict)
    asks: bool = False


@frozen
class Verdict:
    """A candidate after its words were read and checked. It is sure if it has no doubts."""

    candidate: Candidate
    inputs: Json
    doubts: Sequence[Uncertain]

    @property
    def definition(self) -> Definition:
        return self.candidate.definition

    @property
    def possible(self) -> bool:
        return not any(doubt.fatal for doubt in self.doubts)


@frozen
class Search:
    """What a matcher is given.

    Attributes:
        shortlist: The stored commands that are worded most like the request.
        slots: Gives the inputs of any stored command, with their kinds and examples.
        rejected: Commands left off the shortlist because the user said this request does not mean them.
        earlier: What came of earlier matchers' candidates. None of it settled the request.
    """

    request: Request
    shortlist: Sequence[Definition]
    slots: Callable[[Definition], Mapping[str, Slot]]
    rejected: Sequence[Definition] = ()
    earlier: Sequence[Verdict] = ()


class Matcher:
    """Only proposes. Recall reads the words through the inputs' kinds, checks them, and decides."""

    def propose(self, search: Search) -> Iterable[Candidate]:
        raise NotImplementedError
