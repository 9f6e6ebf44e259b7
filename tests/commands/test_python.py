import pytest

from command_agent.commands import python
from command_agent.core.definition import Definition
from command_agent.core.documents import dump_document, parse_document
from command_agent.core.expressions import render
from command_agent.sharing.capabilities import capabilities, describe_capabilities

CODE = 'names = {"a": {"b": 1}}\nf"{{x}} {n}" + " {{ n }}"\n'
STEP = {"id": "text", "run": "python.compute", "with": {"code": CODE, "values": {"n": "{{ 1 + 1 }}"}}}


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("from decimal import Decimal\nsum(Decimal(row['n']) for row in rows)", 0.3),
        (
            "from datetime import date\n{date(2024, 1, 2): ({3, 1}, range(2))}",
            {"2024-01-02": [[1, 3], [0, 1]]},
        ),
        ("next((row['n'] for row in rows if row['n'] > '0.1'), None)", "0.2"),
        (
            "seen = {'é': 1, 'b': 2}\n[max(seen, key=seen.get), sorted('bA', key=str.lower)]",
            ["b", ["A", "b"]],
        ),
        (
            "from datetime import timedelta\ntimedelta(-1.5, hours=0.25).total_seconds()",
            -128_700,
        ),
        ("import datetime\ndatetime.date(2025, 4, 1) - datetime.timedelta(days=90.0)", "2025-01-01"),
        ("print('noise')\n{'a': 1}.values()", [1]),
    ],
)
def test_the_last_expression_is_the_result_as_json(agent, code, result, capfd):
    values = {"rows": [{"n": "0.1"}, {"n": "0.2"}]}
    assert agent.run("python.compute", {"code": code, "values": values}).outputs == {"result": result}
    assert "noise" not in capfd.readouterr().out


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("row = {}\nrow['name']", "KeyError: name, in line 2: row['name']"),
        ("1 +", "SyntaxError"),
        ("x = 1", "End it with an expression"),
        ("lambda: 1", "not JSON"),
        ("open('note.txt').read()", "Permission denied"),
        ("import os\nos.environ", "not supported"),
        ("'a' * 10**10", "MB of memory"),
        ("while True:\n    pass\n1", "It ran for over"),
    ],
)
def test_faults_and_limits_are_named(agent, folder, monkeypatch, code, message):
    monkeypatch.setattr(python, "MAX_SECONDS", 1)
    (folder / "note.txt").write_text("private")
    result = agent.run("python.compute", {"code": code})
    assert result.status == "failed" and message in result.error


def test_its_clock_is_the_runs(agent, store):
    code = "from datetime import datetime\ndatetime.now().isoformat(timespec='seconds') == now[:19]"
    store("job", steps=[STEP | {"with": {"code": code, "values": {"now": "{{ now }}"}}}])
    assert agent.run("job").outputs == {"result": True}


def test_code_is_no_template_and_is_shown_as_written(agent, store):
    store("job", steps=[STEP])
    assert agent.run("job").outputs == {"result": "{x} 2 {{ n }}"}
    definition = agent.registry.require("job").definition
    text = dump_document(definition.to_dict())
    assert "code: |\n" in text and parse_document(text, "", Definition.from_dict) == definition
    shown = describe_capabilities(capabilities([definition], agent.registry))
    assert all(f"│ {line}\n" in shown for line in CODE.splitlines())


@pytest.mark.parametrize(
    "text", ["a\nb", " a\nb\n", "a\n\n", "a\r\nb", "a \n\tb", "a\n\n  b  \n", "a\n\x85b\n#c"]
)
def test_any_lines_read_back_the_same(text):
    assert parse_document(dump_document({"k": [text]}), "", dict) == {"k": [text]}


def test_a_mapping_has_methods_in_expressions_and_its_keys_still_win():
    variables = {"days": {"mon": 1, "items": 2}}
    sources = (
        "days.values() | sum",
        "days.keys() | first",
        "days.items()[0]",
        "days.items",
        "days.get('x', 0)",
    )
    assert [render(f"{{{{ {source} }}}}", variables) for source in sources] == [3, "mon", ["mon", 1], 2, 0]
