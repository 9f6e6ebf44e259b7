import random

from jsonschema import Draft202012Validator

from command_agent.core.quick_check import is_surely_valid

LEAVES = [None, True, False, 0, 1, 2, 1.0, 2.5, "", "a", "x-a", "a b", "a\n"]
TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]


def value(chance, depth=2):
    form = chance.randrange(4 if depth else 2)
    if form == 2:
        return [value(chance, depth - 1) for _ in range(chance.randrange(3))]
    if form == 3:
        return {
            key: value(chance, depth - 1) for key in chance.sample(["a", "b", "x-a"], chance.randrange(3))
        }
    return chance.choice(LEAVES)


def schema(chance, depth=2):
    def inner():
        return schema(chance, depth - 1) if depth else chance.choice([True, False, {}])

    rules = {
        "type": lambda: chance.choice([chance.choice(TYPES), chance.sample(TYPES, 3)]),
        "enum": lambda: chance.sample(LEAVES, 4),
        "required": lambda: ["a"],
        "pattern": lambda: chance.choice(["^x-", "^[a-z][a-z]*$", "b"]),
        "$ref": lambda: "#/$defs/small",
        "anyOf": lambda: [inner(), inner()],
        "properties": lambda: {"a": inner()},
        "patternProperties": lambda: {chance.choice(["^x-", "b"]): inner()},
        "prefixItems": lambda: [inner()],
        **dict.fromkeys(["items", "additionalProperties", "propertyNames", "not"], inner),
        **dict.fromkeys(["minimum", "maximum", "minLength", "minItems", "maxItems"], lambda: 1),
    }
    return {keyword: rules[keyword]() for keyword in chance.sample(list(rules), chance.randrange(4))}


def test_what_it_accepts_jsonschema_accepts():
    chance, accepted = random.Random(1), 0
    for _ in range(4_000):
        rules, instance = schema(chance) | {"$defs": {"small": {"maximum": 1}}}, value(chance)
        if is_surely_valid(instance, rules):
            accepted += 1
            assert Draft202012Validator(rules).is_valid(instance), (instance, rules)
    assert accepted > 800
