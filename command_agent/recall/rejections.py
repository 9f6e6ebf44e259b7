"""Requests that the user said do not mean a command."""

from command_agent.core.definition import Definition
from command_agent.core.task import Task
from command_agent.recall.numbers import read_number
from command_agent.recall.vocabulary import meaning


def is_rejected(definition: Definition, task: Task) -> bool:
    """This very request, give or take politeness. It is neither run nor offered."""
    return any(meaning(text) == meaning(task.request) for text in definition.rejected)


def resembles_rejected(definition: Definition, task: Task) -> bool:
    """The same wording with other files, numbers or quotations. It is not offered."""
    return any(_wording(text) == _wording(task.request) for text in definition.rejected)


def _wording(text: str) -> list[str]:
    return ["" if read_number(key) is not None or set(key) & set('"./') else key for key in meaning(text)]
