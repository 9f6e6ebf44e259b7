"""A channel to a person who answers later, from a page or a chat. It never waits for them."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal

from command_agent.core import events
from command_agent.core.channel import (
    CHANGED_MEANWHILE,
    Approve,
    Decision,
    Proposal,
    Question,
    secret_question,
)
from command_agent.core.values import Json, abridge

MAX_PREVIEW_CHARACTERS = 200_000
MAX_ARGUMENT_CHARACTERS = 20_000
MAX_ARGUMENT_ITEMS = 100


@dataclass(frozen=True, kw_only=True)
class Prompt:
    """An approval or a question that is open. `abridged` names the arguments that are shown only in part."""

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
    cautions: tuple[str, ...] = ()
    preview: str = ""
    problem: str | None = None
    question: str = ""
    choices: tuple[str, ...] = ()
    secret: bool = False


class WebChannel:
    """Gives the answers that it was made with, and keeps in `open` what it could not answer.

    Args:
        decisions: By prompt id, so that each is for the call and preview that were shown. Each counts once.
        answers: By a question's key. A run that is resumed may ask the same again, so they stay.
    """

    def __init__(
        self, listener: events.Listener, decisions: dict[str, Decision], answers: dict[str, str]
    ) -> None:
        self.open: Prompt | None = None
        self._listener, self._decisions, self._answers = listener, decisions, answers
        self._step = ""
        self._asked: Counter[str] = Counter()

    @property
    def has_answers(self) -> bool:
        return bool(self._decisions or self._answers)

    def approve(self, proposal: Proposal) -> Decision | None:
        prompt = _approval(proposal)
        answered = next((id for id in self._decisions if id.startswith(proposal.fingerprint)), "")
        decision = self._decisions.pop(answered, None)
        if isinstance(decision, Approve) and answered != prompt.id:
            decision, prompt = None, replace(prompt, problem=CHANGED_MEANWHILE)
        if decision is None:
            self.open = prompt
        return decision

    def ask(self, question: Question) -> str | None:
        self._asked[place := _place(question, self._step)] += 1
        key = _key(place, self._asked[place])
        if key not in self._answers:
            self.open = Prompt(
                id=key,
                kind="question",
                step=self._step,
                question=question.text,
                choices=question.choices,
                secret=question.secret,
                preview=abridge(question.detail, MAX_PREVIEW_CHARACTERS),
            )
        return self._answers.get(key)

    def tell(self, event: events.Event) -> None:
        if isinstance(event, events.StepStarted | events.StepFinished):
            self._step = event.step if isinstance(event, events.StepStarted) else ""
        if isinstance(event, events.Planned):
            self.open = None  # The run did without the answer.
        self._listener(event)


def secret_answers(secrets: dict[str, str]) -> dict[str, str]:
    """The answers to what a resumed run asks, since the journal holds no secret."""
    questions = {label: secret_question(label) for label in secrets}
    return {_key(_place(question, ""), 1): secrets[label] for label, question in questions.items()}


def _place(question: Question, step: str) -> str:
    return json.dumps([step, question.text, question.choices, question.detail])


def _key(place: str, occurrence: int) -> str:
    return hashlib.sha256(f"{place}{occurrence}".encode()).hexdigest()


def _approval(proposal: Proposal) -> Prompt:
    shown = abridge(proposal.arguments, MAX_ARGUMENT_CHARACTERS, MAX_ARGUMENT_ITEMS)
    return Prompt(
        id=proposal.fingerprint + hashlib.sha256(proposal.preview().encode(errors="replace")).hexdigest(),
        kind="approval",
        step=proposal.step,
        command=proposal.command,
        arguments=shown,
        abridged=tuple(name for name, value in proposal.arguments.items() if shown[name] != value),
        origins=dict(proposal.origins),
        cautions=proposal.cautions,
        preview=abridge(proposal.preview(), MAX_PREVIEW_CHARACTERS),
        problem=proposal.problem,
    )
