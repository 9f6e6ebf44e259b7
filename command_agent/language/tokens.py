"""The tokenizer: text as tokens (words, paths, numbers, quotations, punctuation), and tokens as words."""

import re
from collections.abc import Sequence

from command_agent.core.patterns import lazy_compile
from command_agent.core.request import QUOTES, Token, Word
from command_agent.language.vocabulary import (
    ARTICLES,
    LINKS,
    NAMING,
    OPENERS,
    PAUSES,
    POLITE,
    SYNONYMS,
    VERB_SYNONYMS,
)

# The apostrophes of "Tim ' s and Al ' s" open no quotation.
_NO_APOSTROPHE = r"(?!(?<=\w\s)'\s(?:s|t|re|ll|ve)\b)"
_QUOTED = "|".join(
    rf"(?<!\w){_NO_APOSTROPHE}{start}[^\n]{{0,2000}}?{end}(?!\w)" for start, end in QUOTES.items()
)
_TOKEN = lazy_compile(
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
POSSESSIVE = lazy_compile(r"(?:['’]s|(?<=s)['’])$")
_PHRASES = {*SYNONYMS, *VERB_SYNONYMS, *POLITE, *OPENERS, *LINKS, *NAMING}
_PHRASE_STARTS = {phrase.split()[0] for phrase in _PHRASES if " " in phrase}
_LONGEST_PHRASE = max(len(phrase.split()) for phrase in _PHRASES)


def tokenize(text: str) -> list[Token]:
    return [Token(found[0], *found.span()) for found in _TOKEN.finditer(text)]


def read_words(text: str) -> list[Word]:
    """The text as words: set phrases joined, synonyms given one key, and filler marked."""
    tokens = tokenize(text)
    words: list[Word] = []
    index, opening = 0, True
    while index < len(tokens):
        said, length = _phrase_at(tokens, index)
        mark = tokens[index + length : index + length + 1]
        if said[-1] == "s" and mark and mark[0].word == "'" and text[mark[0].start - 1] in "sS":
            said, length = f"{said}'", length + 1  # James'
        first, last = tokens[index], tokens[index + length - 1]
        index += length
        # A colon or "!" that stands apart is arithmetic: 3 : 4.
        closing = said in (":", "!") and (index == len(tokens) or text[first.start - 1] != " ")
        breaks = closing or said in PAUSES or said in ("and", "then", "after that", "afterwards")
        preamble = said in POLITE or (opening and said in OPENERS)
        key = (VERB_SYNONYMS.get(said) if opening else None) or SYNONYMS.get(said, said)
        if said[0].isdigit():
            key = key.replace(",", "")
        if first.quoted is not None:
            key = f'"{first.quoted}"'
        is_name = first.text == "A" and not opening  # "plan A"
        is_object = bool(words) and words[-1].key in ("delete", "move", "rename")  # it, or the result?
        filler = breaks or preamble or (said in ARTICLES and not is_name) or (said in LINKS and not is_object)
        pause = filler and (not said[0].isalpha() or said in POLITE)
        words.append(Word(said, key, first.start, last.end, filler, breaks, opening, pause))
        opening = breaks or (opening and preamble)
    return words


def meaning(text: str) -> list[str]:
    """The keys of the words that matter."""
    return [word.key for word in read_words(text) if not word.filler]


def _phrase_at(tokens: Sequence[Token], index: int) -> tuple[str, int]:
    if tokens[index].word in _PHRASE_STARTS:
        for length in range(min(_LONGEST_PHRASE, len(tokens) - index), 1, -1):
            if (phrase := " ".join(token.word for token in tokens[index : index + length])) in _PHRASES:
                return phrase, length
    return tokens[index].word, 1


def fold(name: str) -> str:
    """A name as it is compared: `Unit_Price` and "unit price" are the same."""
    return " ".join(name.casefold().replace("_", " ").replace("-", " ").replace("’", "'").split())


def bounded(text: str) -> str:
    """A pattern for the text where it is not part of a longer word or number."""
    start = r"(?<![^\W_])(?<!\d\.)" if text[:1].isalnum() else ""
    end = r"(?![^\W_])" + (r"(?!\.\d)" if text[-1:].isdigit() else "") if text[-1:].isalnum() else ""
    return start + re.escape(text) + end


def split_list(text: str) -> list[str]:
    """The items of "a, b and c"."""
    return [item for item in re.split(r"\s*,\s+(?:and\s+)?|\s+and\s+|(?<=\D),|,(?=\D)", text) if item]
