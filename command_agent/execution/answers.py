"""Asking for an argument, when a command finds its data ambiguous."""

import re
from typing import Any

from command_agent.core.channel import Question
from command_agent.core.errors import Ambiguous, Failed
from command_agent.core.values import Json
from command_agent.execution.context import CallContext
from command_agent.execution.run import Unanswered


def record_answer(doubt: Ambiguous, arguments: Json, context: CallContext) -> None:
    """Journal the answer for this call, so that binding it again gives the argument."""
    answer, log = answer_to(doubt, arguments, context), context.run.log
    choice = log.choice(context.address)
    log.choose(context.address, choice | {"answers": choice.get("answers", {}) | answer})


def answer_to(doubt: Ambiguous, arguments: Json, context: CallContext) -> Json:
    """The argument with which to make the call again."""
    given = arguments.get(doubt.argument)
    value = _said_earlier(doubt, context)
    if value is None or _includes(given, value):
        value = _ask(doubt, context)
    if _includes(given, value):
        raise Failed(str(doubt))
    return {doubt.argument: given | value if isinstance(value, dict) and isinstance(given, dict) else value}


def _ask(doubt: Ambiguous, context: CallContext) -> Any:
    choices = {context.run.secrets.mask(words): value for words, value in doubt.choices.items()}
    question = Question(f"{doubt} Which is right?", tuple(choices))
    try:
        answer = context.ask(question)
    except Unanswered as error:
        otherwise = f"set `{doubt.argument}` in step {context.address}" if context.address else "fix the file"
        message = f"{doubt} It could be: {'; '.join(choices)}. Answer at a terminal, or {otherwise}."
        raise Unanswered(message, error.asked) from None
    if answer not in choices:
        raise Failed(f"{answer!r} is none of the choices: {'; '.join(choices)}.")
    return choices[answer]


def _said_earlier(doubt: Ambiguous, context: CallContext) -> Any:
    """What the person answered for another item of the same loop, if it is a choice here too."""
    step = re.sub(r"\[\d+]", "", context.address)
    for call in context.calls:
        if doubt.argument in call.answers and re.sub(r"\[\d+]", "", call.address) == step:
            for value in doubt.choices.values():
                if _includes(call.answers[doubt.argument], value):
                    return value
    return None


def _includes(given: Any, value: Any) -> bool:
    if isinstance(given, dict) and isinstance(value, dict):
        return value.items() <= given.items()
    return bool(given == value)
