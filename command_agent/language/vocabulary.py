"""The classes of words that reading any request needs."""

from command_agent.language.word_lists import read_vocabulary, word_set

DATA = read_vocabulary()


def _synonyms(name: str) -> dict[str, str]:
    groups = [[w.replace("_", " ") for w in line.split()] for line in DATA["synonyms"][name].splitlines()]
    return {word: group[0] for group in groups for word in group}


POLITE, OPENERS, LIGHT = word_set("polite"), word_set("openers"), word_set("light")
ARTICLES, PREPOSITIONS = word_set("articles"), word_set("prepositions")
LINKS, PAUSES, CLAUSE_WORDS = word_set("links"), word_set("pauses"), word_set("clause")
NAMING = word_set("naming")
DECISIVE = CLAUSE_WORDS | word_set("decisive")
FUNCTION_WORDS = CLAUSE_WORDS | PREPOSITIONS | word_set("operative") | ARTICLES | LINKS
SYNONYMS, VERB_SYNONYMS = _synonyms("anywhere"), _synonyms("verbs")
