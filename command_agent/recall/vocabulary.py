"""The English that recall knows: which words say nothing, which say the same, and which change a job."""

from collections.abc import Sequence
from dataclasses import dataclass

from command_agent.recall.tokens import Token, tokenize


def _listed(text: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in text.split())


POLITE = _listed("please pls plz kindly thanks thank_you thx for_me")
OPENERS = _listed(
    """hi hey hello ok okay so now just can_you could_you would_you will_you i_want_to i_need_to i'd_like_to
    i_would_like_to i_want_you_to i_need_you_to i'd_like_you_to i_would_like_you_to go_ahead_and let's"""
)
ARTICLES = _listed("a an the")
_LINKS = _listed("and then after_that afterwards it them the_result")
_PAUSES = _listed(", . ; ?")

# A value that holds one of these has swallowed a negation, a condition or a further clause.
CLAUSE_WORDS = _listed(
    """not no never neither nor non none don't dont doesn't isn't aren't didn't won't can't cannot without
    except excluding exclude ignoring ignore besides outside unless but or either and then also plus if when
    while until than instead rather only including afterwards versus vs both"""
)
PREPOSITIONS = _listed("in into to from of on at by for with as per about via using near after before since")
# Words that say what to do, or name a kind of thing. Standing bare, they are never taken for a value.
OPERATIVE = _listed(
    """all any each every some many few other others another same rest remaining both half twice double first
    second third last next previous top bottom most least fewest more less fewer over under above below
    between around approximately exactly equal equals like unlike highest lowest largest smallest
    biggest longest shortest newest oldest latest earliest max min maximum minimum sum total count
    average avg mean median ascending descending reverse reversed sorted alphabetical random unique
    distinct different duplicate duplicates duplicated repeated blank empty missing null nonempty long
    short even odd matching contains containing starts starting ends ending uppercase lowercase capital
    capitals case text nothing anything everything something everyone everybody anyone someone nobody
    whitespace space spaces tab tabs comma commas newline newlines quotes punctuation digit digits
    number numbers letters vowels characters word words line lines row rows column columns file files
    folder folders date dates time timestamps emails urls links contents content csv tsv json jsonl xlsx
    markdown today yesterday tomorrow tonight now later again here there this that these those my our
    your his her their its me us him you i we is are was were be what which who where how why"""
)
# A request that differs from a phrasing in one of these asks for something else.
DECISIVE = CLAUSE_WORDS | _listed(
    """do_not over under at_least at_most total average mean median largest smallest most least fewest first
    second last ascending descending reverse copy move delete rename append drop words lines characters !=
    discard skip omit ignore erase strip ditch purge"""
)
# The words of asking, which a new wording may bring along.
LIGHT = _listed("i i'd me my you can could would want need like wish is there")
FUNCTION_WORDS = CLAUSE_WORDS | PREPOSITIONS | OPERATIVE | ARTICLES | _LINKS

_SAME = """
    over above greater_than more_than larger_than bigger_than higher_than exceeding >
    under below less_than fewer_than smaller_than lower_than <
    at_least >= no_less_than
    at_most <= no_more_than
    total sum add_up sum_up
    average avg
    largest biggest highest maximum max greatest
    smallest lowest minimum min
    descending desc highest_first largest_first biggest_first high_to_low from_high_to_low
    ascending asc lowest_first smallest_first low_to_high from_low_to_high
    alphabetically a-z a_to_z in_alphabetical_order
    containing that_contain which_contain that_contains mentioning that_mention
    where whose in_which for_which
    to into
    folder directory dir
    rows records entries
    each every
    what_is what's whats
    how_many number_of
    do_not don't dont
    without_duplicates without_repeats
"""
# These mean the same only as the verb of a clause: open tickets are not read tickets.
_SAME_VERBS = """
    save write store
    read open load
    show display show_me tell_me give_me
    delete remove erase
    find look_for search_for
    create make
    calculate compute work_out
    dedupe deduplicate dedup de-duplicate
"""


def _synonyms(table: str) -> dict[str, str]:
    groups = [line.split() for line in table.strip().splitlines()]
    return {word.replace("_", " "): group[0].replace("_", " ") for group in groups for word in group}


_KEYS, _VERB_KEYS = _synonyms(_SAME), _synonyms(_SAME_VERBS)
_PHRASES = {*_KEYS, *_VERB_KEYS, *POLITE, *OPENERS, *_LINKS}
_PHRASE_STARTS = {phrase.split()[0] for phrase in _PHRASES if " " in phrase}
_LONGEST_PHRASE = max(len(phrase.split()) for phrase in _PHRASES)


@dataclass(frozen=True)
class Word:
    """A token or a set phrase. Words that mean the same have the same `key`.

    A `filler` may come or go. One that `breaks` may end a clause.
    """

    said: str
    key: str
    start: int
    end: int
    filler: bool
    breaks: bool
    opens_clause: bool

    @property
    def numeral(self) -> bool:
        return self.key.replace(".", "", 1).isdecimal()

    @property
    def pause(self) -> bool:
        """Punctuation or politeness, which stands between values and is never part of one."""
        return self.filler and (not self.said[0].isalpha() or self.said in POLITE)


def read_words(text: str) -> list[Word]:
    tokens = tokenize(text)
    words: list[Word] = []
    index, opening = 0, True
    while index < len(tokens):
        said, length = _phrase_at(tokens, index)
        first, last = tokens[index], tokens[index + length - 1]
        index += length
        # A colon or "!" that stands apart is arithmetic: 3 : 4.
        closing = said in (":", "!") and (index == len(tokens) or text[first.start - 1] != " ")
        breaks = closing or said in _PAUSES or said in ("and", "then", "after that", "afterwards")
        preamble = said in POLITE or (opening and said in OPENERS)
        key = (_VERB_KEYS.get(said) if opening else None) or _KEYS.get(said, said)
        if said[0].isdigit():
            key = key.replace(",", "")
        if first.quoted is not None:
            key = f'"{first.quoted}"'
        is_name = first.text == "A" and not opening  # "plan A"
        is_object = bool(words) and words[-1].key in ("delete", "move", "rename")  # it, or the result?
        filler = (
            breaks or preamble or (said in ARTICLES and not is_name) or (said in _LINKS and not is_object)
        )
        words.append(Word(said, key, first.start, last.end, filler, breaks, opening))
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
