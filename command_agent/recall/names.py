"""The matcher for a request that is a stored command's name, with or without values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from command_agent.core.errors import Declined
from command_agent.core.matching import Candidate, Matcher, Search
from command_agent.core.request import Request
from command_agent.language.word_lists import word_set
from command_agent.recall.placing import is_light, place
from command_agent.registry.registry import CommandRegistry

LONGEST_REQUEST = 200  # in words

_BETWEEN_WORDS = r"[\s_-]+(?:(?:the|an?|my|our)\s+)?"


@dataclass
class NameMatcher(Matcher):
    """Every word must be the name, a value, or one that adds nothing. Inputs left out are asked for."""

    registry: CommandRegistry

    def propose(self, search: Search) -> Iterator[Candidate]:
        request = search.request
        for name, said in self._names(request) if len(request.words) <= LONGEST_REQUEST else ():
            if (definition := self.registry.require(name).definition) is None:
                continue
            found = place(request, definition, search.slots(definition), said.end())
            is_verbatim = said[0] == name and not name.isalpha()
            if not found.left and (is_verbatim or not self._can_be_planned(request)):
                rank, how = (-said.end(), said[0] != name), "the request names it"
                yield Candidate(
                    definition, found.captures, how, rank, found.doubts, lesson={"known": True}, asks=True
                )

    def _names(self, request: Request) -> Iterator[tuple[str, re.Match[str]]]:
        """The stored names that the request starts with, after any words such as "please run the"."""
        starts = []
        for word in request.words:
            starts.append(word.start)
            if not (is_light(word) or word.said in word_set("before_command")):
                break
        text = request.text.casefold()
        for name in self.registry.stored_names():
            parts = re.findall(r"[^\W_]+", name.casefold())
            if parts and all(part in text for part in parts):
                pattern = re.compile(rf"{_BETWEEN_WORDS.join(parts)}(?![\w/=]|[-.'’@]\w)", re.IGNORECASE)
                yield from ((name, said) for start in starts if (said := pattern.match(request.text, start)))

    def _can_be_planned(self, request: Request) -> bool:
        """If the built-in planner reads "count lines in a.txt", it does not name a stored `count-lines`."""
        from command_agent.planning.builtin import BuiltinPlanner

        try:
            return bool(BuiltinPlanner().plan(request.task, self.registry))
        except Declined:
            return False
