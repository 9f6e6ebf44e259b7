"""Splitting a request into words, paths, numbers, quotations and punctuation."""

import re
from dataclasses import dataclass

_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "`": "`", "«": "»"}
# The apostrophes of "Tim ' s and Al ' s" open no quotation.
_NO_APOSTROPHE = r"(?!(?<=\w\s)'\s(?:s|t|re|ll|ve)\b)"
_QUOTED = "|".join(
    rf"(?<!\w){_NO_APOSTROPHE}{start}[^\n]{{0,2000}}?{end}(?!\w)" for start, end in _QUOTES.items()
)
_TOKEN = re.compile(
    rf"""{_QUOTED}
    | \[[^\[\]]{{0,500}}\]\([A-Za-z_]\w*\)                    # a marked input or output
    | https?://[^\s<>"]*[^\s<>".,;:!?)']
    | [-+]?[$€£¥]?\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?(?![\w/])    # 1,200.50
    | (?:(?<!\w)[-+](?=[$€£¥]?\.?\d))?[$€£¥]?                 # a word, a path or a plain number
      (?:(?<![\w.])(?:~?/|\.{{1,2}}/?)(?=[\w*.])(?!\.\.))?(?:\w|\*(?=[./]))
      (?:\w|(?<!\d)\*|\*(?=\.\D)|/|[-.@'’](?=[\w*])|(?<=\d):(?=\d)|(?<=/)\.(?=[\w./]))*
    | [<>!=]= | [-=]> | <> | >> | && | \S""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Token:
    text: str
    start: int
    end: int

    @property
    def word(self) -> str:
        """The text as it is compared: without case or curly apostrophes."""
        return self.text.casefold().replace("’", "'")

    @property
    def quoted(self) -> str | None:
        """What stands between the quotation marks, if this is a quotation."""
        return self.text[1:-1] if len(self.text) > 1 and _QUOTES.get(self.text[0]) == self.text[-1] else None


def tokenize(text: str) -> list[Token]:
    return [Token(found[0], *found.span()) for found in _TOKEN.finditer(text)]
