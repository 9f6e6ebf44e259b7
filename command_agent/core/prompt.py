"""An approval or a question as plain data, for a person who answers later."""

from dataclasses import field
from typing import Literal

from command_agent.core.channel import LoopCall, Proposal, Question
from command_agent.core.frozen import frozen
from command_agent.core.values import Json, abridge, sha256

MAX_PREVIEW_CHARACTERS = 200_000
MAX_ARGUMENT_CHARACTERS = 20_000
MAX_ARGUMENT_ITEMS = 100
MAX_LOOP_CHARACTERS = 2_000


@frozen(kw_only=True)
class Prompt:
    """An approval or a question that is open. `abridged` names the arguments that are shown only in part.

    `loop` has the fields of a `LoopCall` for each call of the loop around this one.
    """

    id: str
    kind: Literal["approval", "question"]
    run: str | None = None
    title: str = ""
    folder: str = ""
    step: str = ""
    command: str = ""
    arguments: Json = field(default_factory=dict)
    abridged: tuple[str, ...] = ()
    origins: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    loop: tuple[Json, ...] = ()
    cautions: tuple[str, ...] = ()
    preview: str = ""
    problem: str | None = None
    takes_feedback: bool = False
    question: str = ""
    choices: tuple[str, ...] = ()
    secret: bool = False

    @classmethod
    def of(cls, asked: "Proposal | Question | Prompt") -> "Prompt":
        """An approval's id covers its preview and cautions, so that a yes counts only for what was shown."""
        if isinstance(asked, Prompt):
            return asked
        if isinstance(asked, Question):
            return cls(
                id=asked.fingerprint,
                kind="question",
                step=asked.step,
                question=asked.text,
                choices=asked.choices,
                secret=asked.secret,
                preview=abridge(asked.detail, MAX_PREVIEW_CHARACTERS),
            )
        shown = abridge(asked.arguments, MAX_ARGUMENT_CHARACTERS, MAX_ARGUMENT_ITEMS)
        return cls(
            id=asked.fingerprint
            + sha256("".join([asked.preview(), *asked.cautions, *(call.id for call in asked.loop())])),
            kind="approval",
            step=asked.step,
            command=asked.command,
            arguments=shown,
            abridged=tuple(name for name, value in asked.arguments.items() if shown[name] != value),
            origins=dict(asked.origins),
            notes=asked.notes(),
            loop=tuple(map(_brief, asked.loop())),
            cautions=asked.cautions,
            preview=abridge(asked.preview(), MAX_PREVIEW_CHARACTERS),
            problem=asked.problem,
            takes_feedback=asked.takes_feedback,
        )


def _brief(call: LoopCall) -> Json:
    return vars(call) | {
        "arguments": abridge(call.arguments, MAX_LOOP_CHARACTERS, MAX_ARGUMENT_ITEMS),
        "cautions": list(call.cautions),
        "preview": abridge(call.preview, MAX_LOOP_CHARACTERS),
    }
