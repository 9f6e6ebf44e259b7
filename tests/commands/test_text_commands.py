import pytest

from command_agent.commands import text

LOG = ["ERROR disk", "info a.b", "error net", "info axb"]


@pytest.mark.parametrize(
    ("name", "arguments", "lines"),
    [
        ("find", {"lines": LOG, "pattern": "ERROR"}, ["ERROR disk"]),
        ("find", {"lines": LOG, "pattern": "a.b"}, ["info a.b"]),
        ("find", {"lines": LOG, "pattern": "a.b$", "regex": True}, ["info a.b", "info axb"]),
        ("find", {"lines": LOG, "pattern": "Error", "ignore_case": True, "invert": True}, LOG[1::2]),
        ("find", {"lines": ["cafe\u0301\u00a0x"], "pattern": "café x"}, ["cafe\u0301\u00a0x"]),
        ("sort", {"lines": ["zed", "", "Émile", "adam", "Fay"]}, ["adam", "Émile", "Fay", "zed", ""]),
        ("sort", {"lines": ["9", "10", "-1.5"], "descending": True}, ["10", "9", "-1.5"]),
        ("unique", {"lines": ["b", "a", "b ", "A"]}, ["b", "a", "A"]),
        ("take", {"lines": LOG, "count": 1, "skip": 1}, ["info a.b"]),
        ("take", {"lines": LOG, "count": 9, "last": True}, LOG),
        ("take", {"lines": LOG, "count": 0, "last": True}, []),
        ("combine", {"lines": [["a"], ["b"]], "other": ["c"]}, ["a", "b", "c"]),
        ("split", {"text": "a\r\nb\x0cc\r\n"}, ["a", "b\x0cc"]),
    ],
)
def test_commands_on_lines(agent, name, arguments, lines):
    assert agent.run(f"text.{name}", arguments).outputs == {"lines": lines, "count": len(lines)}


@pytest.mark.parametrize(
    ("name", "arguments", "result"),
    [
        ("replace", {"text": "a.b axb", "old": "a.b", "new": r"\1"}, r"\1 axb"),
        ("replace", {"text": "Cat cat", "old": "cat", "new": "dog", "ignore_case": True}, "dog dog"),
        (
            "replace",
            {"text": "a1\r\nb2\r\n", "old": r"(\d)$", "new": r"<\1>", "regex": True},
            "a<1>\r\nb<2>\r\n",
        ),
        ("replace", {"text": "a\r\nb\nc", "old": "b", "new": "x"}, "a\r\nx\nc"),
        ("join", {"lines": ["a", 1], "separator": ", "}, "a, 1"),
        ("case", {"text": "é", "to": "upper"}, "É"),
        ("template", {"template": "{% for n in ns %}{{ n }};{% endfor %}", "values": {"ns": [1, 2]}}, "1;2;"),
    ],
)
def test_commands_on_text(agent, name, arguments, result):
    assert agent.run(f"text.{name}", arguments).outputs["text"] == result


@pytest.mark.parametrize(("unit", "result"), [("lines", 2), ("words", 3), ("characters", 6)])
def test_counting(agent, unit, result):
    assert agent.run("text.count", {"content": "a b\r\nc\r\n", "unit": unit}).outputs == {"result": result}


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("(", "faulty"), ("(a|aa)+$", "too long"), ("a" * 3_000, "limit"), ("((a{999}){999}){999}", "limit")],
)
def test_a_bad_regular_expression_is_refused(agent, monkeypatch, pattern, cause):
    monkeypatch.setattr(text, "PATTERN_SECONDS", 0.05)
    subject = "a" * 80 + "!"
    assert cause in agent.run("text.find", {"lines": [subject], "pattern": pattern, "regex": True}).error
    assert (
        cause in agent.run("text.replace", {"text": subject, "old": pattern, "new": "", "regex": True}).error
    )


def test_a_replacement_cannot_fill_the_memory(agent):
    assert "limit" in agent.run("text.replace", {"text": "a" * 20_000, "old": "a", "new": "b" * 20_000}).error
