import pytest


@pytest.mark.parametrize(
    ("name", "arguments", "result"),
    [
        ("math.calculate", {"a": 0.1, "op": "+", "b": 0.2}, 0.3),
        ("math.calculate", {"a": "19.99", "op": "*", "b": 3}, 59.97),
        ("math.calculate", {"a": 15, "op": "percent of", "b": 80}, 12),
        ("math.round", {"number": 2.675, "digits": 2}, 2.68),
        ("math.round", {"number": -2.5}, -3),
        ("math.aggregate", {"numbers": [0.1, "0.2", " "]}, 0.3),
        ("math.aggregate", {"numbers": [9, 1, 2, 4], "function": "median"}, 3),
    ],
)
def test_results_are_exact(agent, name, arguments, result):
    assert agent.run(name, arguments).outputs == {"result": result}


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("math.calculate", {"a": 1, "op": "/", "b": 0}, "undefined"),
        ("math.calculate", {"a": 9, "op": "power", "b": 10**9}, "larger than"),
        ("math.aggregate", {"numbers": [1, "two"]}, "Item 2 holds 'two'"),
        ("math.aggregate", {"numbers": [], "function": "max"}, "no numbers"),
    ],
)
def test_impossible_sums_name_the_cause(agent, name, arguments, cause):
    assert cause in agent.run(name, arguments).error
