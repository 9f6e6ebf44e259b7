"""Reading a request: each kind in turn finds its values in the words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from command_agent.core.kinds import Kind
from command_agent.core.request import Request, Token
from command_agent.core.task import Task
from command_agent.language.tokens import read_words, tokenize

LONGEST_SPAN = 6  # in tokens


def read_request(task: Task, kinds: Iterable[Kind]) -> Request:
    """The task's request with its values found. It is cached until more steps have run."""
    texts = [value for value in task.inputs.values() if isinstance(value, str) and len(value) <= 1000]
    key = repr((task.request, task.folder, task.now, texts, [step.id for step in task.done]))
    if key not in task.cache:
        tokens = tuple(tokenize(task.request))
        request = Request(task, tokens, (*read_words(task.request),), (*_stretches(task.request, tokens),))
        for kind in sorted(kinds, key=lambda kind: kind.order):
            request = kind.load(request)
            request = replace(request, spans=(*request.spans, *kind.find(request)))
        task.cache[key] = replace(request, spans=(*sorted(request.spans, key=lambda s: (s.start, -s.end)),))
    known: Request = task.cache[key]
    return known if known.task is task else replace(known, task=task)


def _stretches(text: str, tokens: Sequence[Token]) -> Iterator[Token]:
    """Each token, and each short run of tokens with no quotation in it."""
    for index, first in enumerate(tokens):
        yield first
        if not first.text[0].isalnum():
            continue
        for last in tokens[index + 1 : index + LONGEST_SPAN]:
            if last.quoted is not None:
                break
            yield Token(text[first.start : last.end], first.start, last.end)
