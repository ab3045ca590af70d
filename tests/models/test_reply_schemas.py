"""Users' own schemas, wrapped as a structured answer is."""

import json

import pytest
from jsonschema import Draft202012Validator as Validator

from agent.executor.schemas import closed
from agent.models.reply_schemas import claude_schema, gemini_schema, strict_schema, without_added_nulls
from agent.models.schemas import nodes, simplify
from tests.support.providers import Say
from tests.support.providers.client import session

TEXT, NUMBER, NULL = {"type": "string"}, {"type": "number"}, {"type": "null"}
DEFINITIONS = {
    "money": closed({"amount": NUMBER}),
    "tree": closed({"children": {"type": "array", "items": {"$ref": "#/$defs/tree"}}}),
}
BOTH, GEMINI, NEITHER = ("anthropic", "gemini"), ("gemini",), ()
# A schema, a value of it, and who can enforce it.
CASES = {
    "optional": (closed({"note": TEXT, "total": NUMBER}, "note"), {"note": "a", "total": 1}, BOTH),
    "unclosed": ({"type": "object", "properties": {"Total (€)": NUMBER}}, {"Total (€)": 1}, BOTH),
    "open": ({"type": "object"}, {"a": [1]}, NEITHER),
    "map": ({"type": "object", "additionalProperties": NUMBER}, {"a": 1}, GEMINI),
    "keys": ({"properties": {"a": TEXT}, "patternProperties": {"^n": NUMBER}}, {"a": "", "n1": 1}, GEMINI),
    "unlisted": ({"type": "object", "properties": {"a": TEXT}, "required": ["a", "b"]}, {"a": "", "b": 1}, NEITHER),
    "reference": ({"$ref": "#/$defs/money", "description": "Net."}, {"amount": 1}, BOTH),
    "recursion": ({"$ref": "#/$defs/tree"}, {"children": [{"children": []}]}, NEITHER),
    "oneOf": ({"oneOf": [closed({"kind": {"const": "a"}}), closed({"ok": {"const": True}})]}, {"ok": True}, BOTH),
    "pattern": (TEXT | {"pattern": "^(?=a)\\w+$", "format": "slug", "maxLength": 9}, "ab", BOTH),
    "bounds": ({"type": "array", "minItems": 2, "items": NUMBER | {"exclusiveMinimum": 0}}, [1, 2], BOTH),
    "tuple": ({"type": "array", "prefixItems": [TEXT, NUMBER], "items": False}, ["a", 1], BOTH),
    "open tuple": ({"type": "array", "prefixItems": [TEXT]}, ["a", {}], NEITHER),
    "anything": ({}, [1], NEITHER),
}


def wrapped(schema):
    return closed({"value": {"anyOf": [schema, NULL]}, "doubt": {"type": ["string", "null"]}}) | {"$defs": DEFINITIONS}


@pytest.mark.parametrize("provider", BOTH)
async def test_a_users_schema_is_enforced_or_given_in_words_and_never_refused(provider):
    async with session(provider, Say("{}")) as s:
        for name, (schema, value, enforcers) in CASES.items():
            await s.ask(schema=wrapped(schema))
            seen = s.server.requests[-1]
            assert (seen.schema is not None) == (provider in enforcers) != ("$defs" in seen.system), name
            assert Validator(seen.schema or wrapped(schema)).is_valid({"value": value, "doubt": None}), name
    assert len(s.server.requests) == len(CASES)


@pytest.mark.parametrize("name", CASES)
def test_the_strict_form_closes_every_object_and_requires_every_property(name):
    schema, value, enforcers = CASES[name]
    strict = strict_schema(wrapped(schema))
    assert (strict is not None) == (enforcers == BOTH)
    if strict:
        assert Validator(strict).is_valid({"value": value, "doubt": None})
        for node in (node for node in nodes(strict) if node.get("type") == "object"):
            assert node["additionalProperties"] is False and node["required"] == list(node["properties"])


def test_no_converter_changes_the_original():
    schema = wrapped(CASES["optional"][0])
    before = json.dumps(schema)
    assert all(convert(schema) for convert in (claude_schema, gemini_schema, strict_schema))
    assert json.dumps(schema) == before


def test_a_tuple_of_draft_7_keeps_its_members():
    simple = simplify({"type": "array", "items": [TEXT, NUMBER, TEXT], "additionalItems": False})
    assert simple["items"] == {"anyOf": [TEXT, NUMBER]} and "prefixItems" in simple["description"]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ({"kind": "a", "size": None}, {"kind": "a"}),
        ({"kind": "b", "size": None}, {"kind": "b", "size": None}),
        ({"kind": "c", "size": None}, {"kind": "c"}),
        (None, None),
    ],
)
def test_only_a_null_that_stands_for_absence_is_dropped(said, kept):
    optional = closed({"kind": {"const": "a"}, "size": NUMBER}, "size")
    nullable = closed({"kind": {"const": "b"}, "size": {"type": ["number", "null"]}})
    text = without_added_nulls(json.dumps({"value": said, "doubt": None}), wrapped({"oneOf": [optional, nullable]}))
    assert json.loads(text) == {"value": kept, "doubt": None}
