import random

import pytest

from command_agent.core.expressions import literal, render

VARIABLES = {
    "rows": [{"name": "b", "amount": "10.10"}, {"name": "a", "amount": "9.20"}],
    "order": {"items": 3, "0": "zero", "note": None},
    "code": "007",
}


@pytest.fixture
def evaluate(agent):
    def run(template):
        inputs = {name: {"value": value} for name, value in VARIABLES.items()}
        return agent.do(
            "evaluate", plan={"inputs": inputs, "steps": [], "outputs": {"x": template}}, save=False
        )

    return run


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("{{ code }}", "007"),
        ("{{ [code | int(-1), 'none' | int(-1), 'none' | float(default=0)] }}", [7, -1, 0]),
        ("{{ [code | int(-1, 10), 'ff' | int(base=16)] }}", [7, 255]),
        ("{{ order.items }}", 3),
        ("{{ order.items + 1 }}", 4),
        ("{{ order.0 }}", "zero"),
        ("{{ order.note }}", None),
        ("{{ 0.1 + 0.2 }}", 0.3),
        ("{{ rows[0].amount * 3 }}", 30.3),
        ("{{ rows[0].amount > rows[1].amount }}", True),
        ("{{ 1 < order.items < 3 }}", False),
        ("{{ code == '7' }}", False),
        ("{{ 'a' not in ['b'] and 'a' in 'cat' }}", True),
        ("{{ rows | sum(attribute='amount') }}", 19.3),
        ("{{ rows | map(attribute='name') }}", ["b", "a"]),
        ("{{ (rows | max(attribute='amount')).name }}", "b"),
        ("{{ rows | selectattr('amount', '>', 10) | list | length }}", 1),
        ("{{ 2.675 | round(2) }}", 2.68),
        ("{{ '%.2f' | format(3) }}", "3.00"),
        ("{{ 'a.txt'.split('.')[0] ~ '-' ~ 1 }}", "a-1"),
        ("{{ {'a': {'b': 1}} }}", {"a": {"b": 1}}),
        ("{{ order.missing | default('none') }}", "none"),
        (" {{ code }}\r\n{% raw %} {# kept #} {{ '}}' }}\n", " 007\r\n{% raw %} {# kept #} }}\n"),
        ("as JSON: {{ rows[1] }}", 'as JSON: {"name": "a", "amount": "9.20"}'),
    ],
)
def test_value(evaluate, template, value):
    assert evaluate(template).check().outputs == {"x": value}


@pytest.mark.parametrize(
    ("template", "status", "words"),
    [
        ("{{ rowz }}", "invalid", "Did you mean 'rows'"),
        ("{{ rows[ }}", "invalid", "cannot be read"),
        ("{{ code", "invalid", "no closing"),
        ("{{ code | attr('x') }}", "invalid", "attr"),
        ("{{ " + "(" * 900 + "1" + ")" * 900 + " }}", "invalid", "nests too deeply"),
        ("{{ " + "1+" * 2000 + "1 }}", "invalid", "limit"),
        ("{{ order.total }}", "failed", "It has: items"),
        ("{{ [order.total] }}", "failed", "no 'total'"),
        ("note: {{ order.note }}", "failed", "null"),
        ("{{ rows[0].name * 1.5 }}", "failed", "not a number"),
        ("{{ 1 / 0 }}", "failed", "zero"),
        ("{{ code.__class__ }}", "failed", "__class__"),
        ("{{ ''.__class__.__mro__ }}", "failed", "__class__"),
        ("{{ '{0.__class__}'.format(1) }}", "failed", "format"),
        ("{{ rows.pop() }}", "failed", "pop"),
        ("{{ (code).upper }}", "failed", "not a JSON value"),
        ("{{ 'a' * 10**9 }}", "failed", "limit"),
        ("{{ ['a' * 99999] * 99999 }}", "failed", "limit"),
        ("{{ 9 ** (9 ** 9) }}", "failed", "too large"),
        ("{{ '%999999999d' | format(1) }}", "failed", "widths"),
        ("{{ ('a' * 99999) | replace('a', 'a' * 99999) }}", "failed", "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_fault(evaluate, template, status, words):
    result = evaluate(template)
    assert result.status == status
    assert words in result.error


def test_a_template_cannot_double_a_text_without_end(agent):
    doubling = "{% set n = namespace(a='aa') %}{% for i in range(60) %}{% set n.a = n.a ~ n.a %}{% endfor %}"
    result = agent.run("text.template", {"template": doubling})
    assert result.status == "failed"
    assert "limit" in result.error


def test_a_template_written_in_place_keeps_its_braces_also_when_learned(agent):
    template = "{% for name in names %}- {{ name }}\n{% endfor %}"
    step = {
        "id": "t",
        "run": "text.template",
        "with": {"template": template, "values": {"names": "{{ who }}"}},
    }
    assert agent.do("list them", {"who": ["a"]}, plan={"steps": [step]}, save="bullets").outputs == {
        "text": "- a\n"
    }
    assert agent.run("bullets", {"who": ["b", "c"]}).outputs == {"text": "- b\n- c\n"}


def test_any_text_survives_as_a_literal():
    chance = random.Random(1)
    pieces = ["{", "}", "{{", "}}", "{%", "'", '"', "\\", "\n", "\r", " ", "a", "7*7", "é"]
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=chance.randint(0, 8)))
        assert render(literal(text), {}) == text
