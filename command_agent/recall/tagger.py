"""Finding values in free text, with a tagger trained on one command's own phrasings."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from command_agent.core.numbers import read_number
from command_agent.core.patterns import lazy_compile
from command_agent.language.marks import Mark
from command_agent.recall.crf import Matrix, train

# Finer than `language.tokens`, since a value may end inside one of its tokens: the Lena of "Lena's".
_PIECE = lazy_compile(r"\w+|[^\w\s]")
_CUE_WEIGHT, _WORD_WEIGHT = 0.5, 2.0


class Tagger:
    """Label 0 is a word outside any value. Each input has two more: its first word, and its further ones."""

    def __init__(
        self, examples: Sequence[tuple[str, list[Mark]]], embed: Callable[[list[str]], Matrix]
    ) -> None:
        self._embed = embed
        self._names = sorted({mark.name for _, marks in examples for mark in marks})
        examples = [(text, marks) for text, marks in examples if _PIECE.search(text)]
        sentences = [_PIECE.findall(text) for text, _ in examples]
        cues = dict.fromkeys(cue for words in sentences for own in _cues(words) for cue in own)
        self._columns = {cue: index for index, cue in enumerate(cues)}
        labels = np.arange(1 + 2 * len(self._names))
        begins = (labels == 0) | (labels % 2 == 1)
        allowed = begins | (labels[:, None] == labels) | (labels[:, None] == labels - 1)
        embed([word.casefold() for words in sentences for word in words])  # at once, which is far quicker
        self._crf = train([*map(self._features, sentences)], [self._labels(*e) for e in examples], allowed)

    def tag(self, text: str) -> tuple[list[Mark], float]:
        """The values in the text, and the probability that this is exactly right."""
        pieces = list(_PIECE.finditer(text))
        labels, probability = self._crf.best(self._features([piece[0] for piece in pieces]))
        marks: list[Mark] = []
        for piece, label in zip(pieces, labels, strict=True):
            if label:
                start = piece.start() if label % 2 else marks.pop().start
                marks.append(Mark(start, piece.end(), self._names[(label - 1) // 2]))
        return marks, probability

    def _labels(self, text: str, marks: list[Mark]) -> list[int]:
        labels, previous = [], None
        for piece in _PIECE.finditer(text):
            mark = next((mark for mark in marks if mark.start <= piece.start() < mark.end), None)
            labels.append(2 * self._names.index(mark.name) + 1 + (mark is previous) if mark else 0)
            previous = mark
        return labels

    def _features(self, words: list[str]) -> Matrix:
        """For each word: its cues, its meaning, and the meanings of its neighbours."""
        cues = np.zeros((len(words), len(self._columns)), np.float32)
        for row, own in zip(cues, _cues(words), strict=True):
            row[[self._columns[cue] for cue in own if cue in self._columns]] = _CUE_WEIGHT
        padded = np.pad(self._embed([word.casefold() for word in words]), ((1, 1), (0, 0)))
        return np.hstack([cues, _WORD_WEIGHT * padded[1:-1], padded[:-2], padded[2:]])


def _cues(words: list[str]) -> list[list[tuple[str, ...]]]:
    said = ["^", "^", *(word.casefold() for word in words), "$", "$"]
    shapes = ["^", "^", *map(_shape, words), "$", "$"]
    if shapes[2] == "Aa":
        shapes[2] = "opening"  # A capital says nothing there.
    return [
        [
            (),
            *((str(offset), said[at + offset]) for offset in range(-2, 3)),
            ("pair", said[at - 1], said[at]),
            ("ending", said[at][-3:]),
            ("shape", shapes[at]),
            ("shape before", shapes[at - 1], shapes[at]),
            ("shape after", shapes[at], shapes[at + 1]),
        ]
        for at in range(2, len(said) - 2)
    ]


def _shape(word: str) -> str:
    if read_number(word) is not None:
        return "year" if re.fullmatch(r"\d{4}", word) else "number"
    kinds = ("9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in word)
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))
