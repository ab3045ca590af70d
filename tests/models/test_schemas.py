import copy
import random

import pytest
from jsonschema import Draft202012Validator as Validator

from agent.models.schemas import CONSTRAINTS, CORE, MOST_NODES, nodes, simplify, tool_schema
from tests.support.providers.schema_rules import lacks_items

TEXT = {"type": "string"}


def test_a_constraint_that_cannot_be_sent_is_described():
    schema = {"type": "string", "description": "A title.", "maxLength": 40, "x-order": 2}
    assert simplify(schema) == {"type": "string", "description": "A title. (maxLength: 40)"}
    assert simplify(schema, {"maxLength"}) == {"type": "string", "description": "A title.", "maxLength": 40}


def test_properties_keep_their_order_even_when_named_like_keywords():
    schema = {"type": "object", "properties": {"why": TEXT, "const": TEXT, "$ref": TEXT, "anyOf": TEXT}}
    assert list(simplify(schema)["properties"].items()) == list(schema["properties"].items())


def test_alternatives_at_the_root_of_a_tool_become_one_object():
    properties = {"repo": TEXT, "id": TEXT, "url": TEXT}
    choices = [{"required": ["id"]}, {"required": ["url"]}]
    assert tool_schema({"type": "object", "properties": properties, "required": ["repo"], "oneOf": choices}) == {
        "type": "object",
        "properties": properties,
        "required": ["repo"],
        "description": "Give the properties of one of these groups: repo, id; repo, url.",
    }


@pytest.mark.parametrize(
    "listed",
    [
        {"type": "array"},
        {"type": ["string", "array", "null"]},
        {"type": "array", "items": {"type": ["array", "number"]}},
        {"type": "object", "additionalProperties": {"anyOf": [TEXT, {"type": ["array", "null"]}]}},
    ],
)
def test_every_array_type_gets_items(listed):
    schema = {"type": "object", "properties": {"values": listed}}
    assert lacks_items(schema) and not lacks_items(tool_schema(schema))


def test_references_that_multiply_or_loop_stay_bounded():
    levels = {str(n): {"properties": {key: {"$ref": f"#/$defs/{n + 1}"} for key in "abcd"}} for n in range(40)}
    assert len(list(nodes(simplify({"$ref": "#/$defs/0", "$defs": levels})))) <= MOST_NODES
    assert simplify({"type": "array", "items": {"$ref": "#"}}) == {"type": "array", "items": {}}


def random_schema(generator, depth):
    leaves = [TEXT | {"maxLength": 1}, {"type": "integer", "minimum": 1}, {"const": "a"}, {"enum": [1, None]}, True]
    if depth == 0:
        return generator.choice([*leaves, {"$ref": "#/$defs/pair"}])
    first, second = (random_schema(generator, generator.randrange(depth)) for _ in range(2))
    shape = {"type": "object", "properties": {"a": first, "b": second}, "required": generator.sample("ab", 1)}
    combined = {generator.choice(["anyOf", "oneOf", "allOf"]): [first, second]}
    closed = shape | {"additionalProperties": False}
    return generator.choice([shape, closed, combined, shape | combined, {"type": "array", "items": first}])


def random_value(generator, depth):
    if depth == 0:
        return generator.choice(["a", "bb", 0, 1, None])
    inner = [random_value(generator, generator.randrange(depth)) for _ in range(generator.randrange(3))]
    return generator.choice([inner, dict(zip(generator.sample("ab", 2), inner, strict=False))])


def test_conversion_accepts_every_value_that_the_original_does():
    generator = random.Random(7)
    pair = {"type": "object", "properties": {"a": {"$ref": "#/$defs/pair"}}}
    accepted = refused = 0
    for _ in range(300):
        schema = random_schema(generator, 3) | {"$defs": {"pair": pair}}
        before = copy.deepcopy(schema)
        converted = simplify(schema, CONSTRAINTS)
        assert schema == before and all(set(node) <= CORE | CONSTRAINTS for node in nodes(converted))
        original, loose, tool = Validator(schema), Validator(converted), Validator(tool_schema(schema))
        assert tool.schema["type"] == "object" and "anyOf" not in tool.schema
        for value in (random_value(generator, generator.randrange(4)) for _ in range(15)):
            if original.is_valid(value):
                accepted += 1
                assert loose.is_valid(value), (schema, value)
                if isinstance(value, dict) and "anyOf" not in converted:
                    assert tool.is_valid(value), (schema, value)
            refused += not loose.is_valid(value)
    assert accepted > 200 and refused > 2000
