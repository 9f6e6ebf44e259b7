"""Judging what one of the user's tools replied: many report a failure in words and raise nothing.

A short reply in plain words is a report on the call. It reports a failure if its first clause opens as an
error does, denies something, or demands something. What a write says it acted on is not part of that
("Deleted 2 failed jobs"). A plan that tests for those very words keeps the reply.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step
from command_agent.core.errors import Failed
from command_agent.core.expressions import expressions_in, render, variables_in
from command_agent.core.patterns import lazy_compile
from command_agent.core.task import Call
from command_agent.core.values import Json, abridge, as_text, is_bulky, leaves
from command_agent.execution.replies.lists import payload, says_none_found, stems
from command_agent.language.word_lists import word_set

LONGEST_REPORT = 600

_OPENS_AS_ERROR = lazy_compile(
    r"""\W* (?: (?:[\w.]*(?:error|exception)|fatal|failure|failed) (?:\ [\w-]*\d+)? \s*(?:[:!\]]|\.?$)
              | (?:error|failed|unable)\ (?:to|while|when|\w+ing)\b
              | an?\ (?:\w+\ )?error\ (?:has\ )?occurred | traceback\ \(
              | (?:(?:permission|access)\ denied|rate\ limit\ exceeded) \s*(?::|\.?$)
              | http(?:/[\d.]+)?\ (?:error\ )?[45]\d\d\b )""",
    re.IGNORECASE | re.VERBOSE,
)
_STATUS_LINE = lazy_compile(r"([45]\d\d)\W+(.+)")
# Quotations and brackets hold contents, or asides.
ASIDE = lazy_compile(r"""(?<!\w)'[^']*'|"[^"]*"|“[^”]*”|`[^`]*`|\([^)]*\)|\[[^\]]*\]""")
_CLAUSE_END = lazy_compile(r"[.;!:](?:\s|$)|\n| [-—] ")
_NO_ERRORS = lazy_compile(
    r"""\b(?:no|0|zero|without)\ (?:errors?|failures?|failed|problems?|warnings?)\b
      | (?<=,\ )(?:0\ [^,]*|no\ \w+\ (?:needed|required)$)""",
    re.VERBOSE,
)
_NOTHING_TO_DO = lazy_compile(
    r"(?i)(?:no changes?(?: were)?(?: \w+)?|nothing (?:to \w+|changed))(?:[^\w ]\s*|$)"
)
# What follows a verb: a count, or a new value. A verb at the end is the report's own: "sent to Ann failed".
_WORD = r" (?!(?:but|and|failed|unable|is|was|are|were)\b)[\w…]+"
_OBJECT = rf"(?: [1-9]\d*|(?:{_WORD}){{0,3}}? (?:as|to|about)) \w+(?:{_WORD}){{0,2}}(?=,|$)"
_TESTS_TYPE = lazy_compile(r"\bis (?:not )?(?:string|mapping)\b|\b(?:isinstance|type)\(")
_LITERAL = lazy_compile(r"'([^']{2,})'|\"([^\"]{2,})\"")


def reports_failure(call: Call, command: Command, step: Step, plans: Iterable[Definition]) -> bool:
    value = payload(call.output)
    if isinstance(value, dict):
        said = _failure_keys(value, call.wrote)
        return bool(said) and not any(key in test for test in tests_of(step, plans) for key in said)
    if not isinstance(value, str):
        return False
    text = without_echoes(value[:LONGEST_REPORT], call.arguments).strip()
    if not call.wrote and stems(command.name) & stems("error exception failure"):
        return False  # An error is what it was asked for.
    is_error = _opens_as_error(text) and (call.wrote or _is_one_report(value))
    if not is_error and not (len(value) <= LONGEST_REPORT and _denies(text, call, command)):
        return False
    return not any(
        _quotes(test, value) or (not is_error and not call.wrote and _TESTS_TYPE.search(test))
        for test in tests_of(step, plans)
    )


def _failure_keys(reply: Json, wrote: bool) -> list[str]:
    """A read's count of errors, or a larger record with such a field, is what it was asked for."""
    errors = [key for key in ("error", "errors") if reply.get(key)]
    flags = [key for key in ("ok", "success") if reply.get(key) is False]
    if wrote:
        status = reply.get("status")
        is_bad = status in ("error", "failed") or (isinstance(status, int) and 400 <= status < 600)
        return errors + flags + ["status"] * is_bad
    if len(reply) > 3:
        return errors + flags if flags and (errors or "message" in reply) else []
    return [key for key in errors if type(reply[key]) is not int or key == "error"] + flags


def tests_of(step: Step, plans: Iterable[Definition]) -> Iterator[str]:
    """The source of each expression or piece of code, written by the plan's author, that reads the step."""
    for plan in plans:
        templates: list[Any] = [plan.outputs]
        for other in plan.readers(step.id):
            own = [each["that"] for each in other.expect if not each.get("learned")]
            templates += [other.condition, other.for_each, other.repeat, other.arguments, other.outputs, own]
            if other.source and step.id in variables_in(other.arguments):
                yield other.source
        yield from (e.source for e in expressions_in(templates) if step.id in e.variables())


def departure(step: Step, value: Any, command: Command) -> str | None:
    """The text of the first learned expectation that this reply does not meet."""
    learned = [each for each in step.expect if each.get("learned")]
    text = payload(value) if learned and command.effect == "read" else ...
    if text is None or (isinstance(text, str) and (not text.strip() or says_none_found(text, command))):
        value = value | {key: [] for key in ("result", "data", "results")}
    for expectation in learned:
        try:
            if render(expectation["that"], {step.id: value}):
                continue
        except Failed:  # The reply lacks the part that is tested.
            pass
        return str(expectation["else"])
    return None


def quoted(reply: Any) -> str:
    value = payload(reply)
    return (
        repr(abridge(value, 300)) if isinstance(value, str) else abridge(as_text(abridge(value, 60, 6)), 500)
    )


def without_echoes(text: str, arguments: Json) -> str:
    """What the call was given may come back in the reply, and says nothing about how it went."""
    given = leaves([value for value in arguments.values() if not is_bulky(value)])
    echoes = {leaf.strip() for leaf in given if isinstance(leaf, str) and len(leaf.strip()) > 0}
    for echo in sorted(echoes, key=len, reverse=True):
        if echo.startswith(text.strip()):
            return ""
        if echo in text:
            text = re.sub(rf"(?<!\w){re.escape(echo)}(?!\w)", "…", text)
    return text


def own_words(text: str, endings: Iterable[str] = ("", "e", "s", "y", "ed", "ied")) -> set[str]:
    """A tool's own terms, with their past forms: "delete" and "deleted"."""
    return {stem + ending for stem in stems(text) for ending in endings}


def first_clause(text: str) -> str:
    return _CLAUSE_END.split(ASIDE.sub("…", text).strip(), maxsplit=1)[0]


def _opens_as_error(text: str) -> bool:
    from http.client import responses

    status = _STATUS_LINE.match(text)
    reason = responses.get(int(status[1])) if status else None
    if text.rstrip(".").lower() in {responses[code].lower() for code in (401, 403, 429, 500, 502, 503, 504)}:
        return True
    return bool(_OPENS_AS_ERROR.match(text) or (status and reason and reason.lower() in status[2].lower()))


def _is_one_report(text: str) -> bool:
    """A longer text that a read gives is contents, such as a log whose first line is an error."""
    return len(text) <= LONGEST_REPORT and len(text.strip().splitlines()) <= 2 and not text.endswith("\n")


def _denies(text: str, call: Call, command: Command) -> bool:
    if call.wrote and (idle := _NOTHING_TO_DO.match(text)):
        text = text[idle.end() :]  # A reason may follow.
    clause = _NO_ERRORS.sub("", first_clause(text).lower().replace("’", "'"))
    if call.wrote:
        done = own_words(f"{command.name} {command.description}", ("ed", "ied")) | word_set("succeeding")
        verbs = "|".join(map(re.escape, done - word_set("denying") | {"set"}))
        clause = re.sub(rf"\b(?:{verbs}){_OBJECT}", "", clause, count=1)
    words = [
        word for word in (token.strip(",") for token in clause.split()) if re.fullmatch(r"[a-z']+", word)
    ]
    said = {*words, *map(" ".join, pairwise(words))}
    is_denial = bool(said & word_set("denying")) or words[:1] == ["no"] or any("n't" in w for w in words)
    if call.wrote or not is_denial:
        return is_denial
    # A read's words may be contents, so they count only if they name what the call asked for.
    about = stems(" ".join([command.name, *command.parameters]))
    return _is_one_report(text) and bool(stems(clause) & about) and not says_none_found(text, command)


def _quotes(test: str, reply: str) -> bool:
    bare = re.sub(r"\[[^\]]*\]", lambda keys: keys[0] if "," in keys[0] else "", test)
    literals = (single or double for single, double in _LITERAL.findall(bare))
    return any(text.strip() and text.lower() in reply.lower() for text in literals)
