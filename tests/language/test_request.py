import random
from datetime import datetime

import pytest

from command_agent.core.numbers import read_number
from command_agent.core.task import Task
from command_agent.language.tokens import tokenize

ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
ONES += " sixteen seventeen eighteen nineteen"
TENS = "- - twenty thirty forty fifty sixty seventy eighty ninety"


@pytest.fixture
def readings(folder, make_agent):
    (folder / "backup").mkdir()
    (folder / "meeting notes.txt").write_text("Agenda\n")
    (folder / "sales.csv").write_text("Unit_Price,city\n3,New York\n4,Leeds\n")

    registry = make_agent().registry

    def read(request, **fields):
        task = Task(request=request, folder=folder, now=datetime(2024, 3, 13), **fields)
        spans = registry.read(task).spans
        assert all(request[span.start : span.end] == span.text for span in spans)
        return {(span.kind, span.value, span.column) for span in spans}

    return read


@pytest.mark.parametrize(
    ("request_text", "kind", "value"),
    [
        ("count meeting notes.txt, please", "file", "meeting notes.txt"),
        ("count “meeting notes.txt”", "file", "meeting notes.txt"),
        ("add it to sales.csv's end", "file", "sales.csv"),
        ("move it to backup/.", "folder", "backup/"),
        ("save as out/new.csv.", "new_path", "out/new.csv"),
        ("copy backup/*.txt", "pattern", "backup/*.txt"),
        ("fetch https://example.com/a?b=1.", "url", "https://example.com/a?b=1"),
        ("the unit prices in sales.csv", "column", "Unit_Price"),
        ("write 'don't go' there", "quoted", "don't go"),
        ("over £1,200.50", "number", 1200.5),
        ("below -3", "number", -3),
        ("a hundred and ten rows", "number", 110),
        ("since yesterday", "date", "2024-03-12"),
    ],
)
def test_words_get_their_typed_reading(readings, request_text, kind, value):
    assert (kind, value, None) in readings(request_text)


def test_a_cell_knows_its_column_and_is_spelled_as_in_the_table(readings):
    assert ("cell", "New York", "city") in readings("the new york rows of sales.csv")


def test_a_table_given_as_an_input_grounds_its_columns(readings):
    assert ("column", "city", None) in readings("sort [it](table) by city", inputs={"table": "sales.csv"})


def test_ordinary_words_are_no_values(readings):
    assert readings("tidy up, e.g. soon and/or later, and mail ada@example.com") == set()


def test_a_broken_table_is_still_a_file(readings, folder):
    (folder / "broken.json").write_text("{")
    assert readings("read broken.json") == {("file", "broken.json", None)}


@pytest.mark.parametrize("text", ["two three", "hundred", "a", "1,20", "1.2.3", "twenty twenty", "-", ""])
def test_not_every_run_of_number_words_is_a_number(text):
    assert read_number(text) is None


def spell(number):
    for size, name in ((1000, "thousand"), (100, "hundred")):
        if number >= size:
            return f"{spell(number // size)} {name}" + (
                f" and {spell(number % size)}" if number % size else ""
            )
    if number < 20:
        return ONES.split()[number]
    return TENS.split()[number // 10] + (f"-{spell(number % 10)}" if number % 10 else "")


def test_numbers_read_the_same_in_words_and_digits():
    for number in [*range(130), *random.Random(1).sample(range(1_000_000), 300)]:
        assert read_number(spell(number)) == read_number(f"{number:,}") == number


def test_tokens_hold_every_character_but_spaces_once(readings):
    chance = random.Random(2)
    for _ in range(200):
        text = "".join(chance.choices("ab1 .,/*'\"“”[]()-$~\n\0é", k=30))
        tokens = tokenize(text)
        assert "".join("".join(token.text for token in tokens).split()) == "".join(text.split())
        readings(text)


def test_apostrophes_that_stand_apart_quote_nothing():
    assert [token.quoted for token in tokenize("Tim ' s 5 and Al ' s '7'") if token.quoted] == ["7"]
