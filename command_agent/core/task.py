"""A request, with all that recall, a planner and the learner know about it."""

import re
from dataclasses import field
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from command_agent.core.definition import Definition, Step
from command_agent.core.frozen import frozen
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json

MAX_REQUEST_LENGTH = 20_000

# `[words](name)`. The name is an identifier, so an ordinary Markdown link stays text.
MARK = lazy_compile(r"\[([^\[\]]*)\]\(([A-Za-z_]\w*)\)")


@frozen
class Match:
    """A stored command that a request means, or probably means. `lesson` is its candidate's."""

    command: str
    inputs: Json
    sure: bool = True
    lesson: Json = field(default_factory=dict, compare=False, repr=False)


@frozen
class Recollection:
    match: Match | None
    why: str


@frozen(kw_only=True)
class Task:
    """One request on its way to a result.

    Attributes:
        inputs: Values given beside the request. They are variables of the plan.
        outputs: The outputs that the request names.
        likely: A stored command that recall was not sure of.
        instructions: An agent profile's standing instructions, and the conversation so far.
        allowed: Patterns for the commands that may be used; None allows all.
        done: Steps that have run and stay. A planner returns only the steps that follow them.
        variables: The values of the plan's inputs and of the steps that have run.
        remaining: The steps that did not finish, starting with the one that stopped the run.
        setback: Why the planner is asked again: the user's feedback and edits, then any failure.
        feedback: The start of `setback` that is the user's own words. The rest may quote untrusted text.
    """

    request: str
    folder: Path
    now: datetime
    inputs: Json = field(default_factory=dict)
    outputs: tuple[str, ...] = ()
    likely: Match | None = None
    instructions: str = ""
    allowed: tuple[str, ...] | None = None
    done: tuple[Step, ...] = ()
    variables: Json = field(default_factory=dict)
    remaining: tuple[Step, ...] = ()
    setback: str | None = None
    feedback: str = ""
    # Shared by copies made with `replace`, so that every stage gets the same reading of the request.
    cache: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def described(self) -> dict[str, str]:
        """The description of each input and output that the request names."""
        return {name: description for description, name in MARK.findall(self.request)}


@frozen
class Draft:
    """A planner's answer.

    Attributes:
        unfinished: Run these steps, then ask again: the rest depends on the shape of their outputs.
        previewed: Content that the planner looked at. It is untrusted, and never learned as a constant.
        declared: The plan's inputs are all that should vary, so the learner looks for no others.
    """

    plan: Definition
    unfinished: bool = False
    previewed: tuple[str, ...] = ()
    declared: bool = False


@frozen(kw_only=True)
class Call:
    """A finished call of a command that is not a stored one, as the learner sees it.

    Attributes:
        address: Step ids from the top, joined by `/`, with a loop's index: `each[2]/save`.
        arguments: As they were passed: filled, edited, converted.
        edits: The arguments that the user changed at the approval prompt.
        answers: The arguments that the user settled because the data was ambiguous.
    """

    address: str
    command: str
    arguments: Json
    output: Json
    wrote: bool
    edits: Json = field(default_factory=dict)
    answers: Json = field(default_factory=dict)


def step_id_of(address: str) -> str:
    """The id of the step that made a call: `save` for `each[2]/save`."""
    return address.rpartition("/")[2].partition("[")[0]


@frozen
class Trace:
    """What a finished run leaves for a later request to build on.

    Attributes:
        plan: Its inputs carry their values.
        variables: The output of each top-level step.
    """

    plan: Definition
    variables: Json
    calls: tuple[Call, ...] = ()


def named_outputs(request: str) -> tuple[str, ...]:
    """The marked names that follow "output" or "return" in their sentence."""
    bare = MARK.sub(lambda mark: f"\0{mark[2]}\0", request)
    sentences = re.split(r"[.!?]\s|\n", bare)
    tails = (re.split(r"(?i)(?<!\0)\b(?:output|return)s?\b(?!\0)", s, maxsplit=1)[1:] for s in sentences)
    return tuple(name for tail in tails for text in tail for name in re.findall("\0(\\w+)\0", text))


def is_allowed(name: str, patterns: tuple[str, ...] | None) -> bool:
    return patterns is None or any(name == p or fnmatchcase(name, p) for p in patterns)
