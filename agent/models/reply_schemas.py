"""The schema of a reply, in the form that each provider can enforce while it decodes.

A converter gives None when enforcing its form would forbid a reply that the schema asks for. The schema is then given
in words. The caller validates against the original either way.
"""

import json
from typing import Any

from agent.models.schemas import Schema, alternatives, nodes, simplify, types_of

GEMINI_KEYWORDS = frozenset({"minItems", "maxItems", "minimum", "maximum"})
MOST_OPTIONAL, MOST_UNIONS = 24, 16  # Claude's limits


def strict_schema(source: Schema) -> Schema | None:
    """OpenAI's strict form: every object is closed, and null stands for an optional property that is left out."""
    schema = _closed(source)
    if schema is None or schema.get("type") != "object":
        return None
    return _all_required(schema)


def claude_schema(source: Schema) -> Schema | None:
    """Claude writes properties in order, and can skip an optional one on its way to a later one.

    So all are required, with null for "left out". That keeps the order, in which a reason comes before its answer.
    Only when it takes too many unions do the optional properties move behind the required ones.
    """
    for arrange in (_all_required, _required_first):
        schema = _closed(source)
        if schema is not None and _is_within_claudes_limits(arrange(schema)):
            return schema
    return None


def gemini_schema(source: Schema) -> Schema | None:
    """Gemini takes maps and optional properties. It is never shown what `simplify` had to cut, such as recursion."""
    schema = simplify(source, GEMINI_KEYWORDS)
    for node in nodes(schema):
        has_shape = node.get("properties") or node.get("additionalProperties", True) is not True
        if _is_any_value(node) or ("object" in types_of(node) and not has_shape):
            return None
    return schema


def without_added_nulls(text: str, source: Schema) -> str:
    """A reply's JSON without the nulls that stand for properties left out. Any other text is returned as it is."""
    if "null" not in text:
        return text
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    kept = _without_nulls(value, simplify(source))
    return text if kept == value else json.dumps(kept, ensure_ascii=False)


def _closed(source: Schema) -> Schema | None:
    schema = simplify(source)
    for node in nodes(schema):
        if _is_any_value(node):
            return None
        if "object" not in types_of(node):
            continue
        # An object that lists its properties, and says nothing of others, needs no others.
        if node.get("additionalProperties", not node.get("properties")) is not False:
            return None
        node.setdefault("properties", {})
        node["additionalProperties"] = False
    return schema


def _all_required(schema: Schema) -> Schema:
    for node in list(nodes(schema)):
        if "properties" not in node:
            continue
        for name, child in node["properties"].items():
            if _needs_null(node, name):
                node["properties"][name] = {"anyOf": [child, {"type": "null"}]}
        node["required"] = list(node["properties"])
    return schema


def _required_first(schema: Schema) -> Schema:
    for node in list(nodes(schema)):
        if "properties" in node:
            required = {name: node["properties"][name] for name in node.get("required", [])}
            node["properties"] = required | node["properties"]
    return schema


def _is_within_claudes_limits(schema: Schema) -> bool:
    optional = sum(len(node.get("properties", {})) - len(node.get("required", [])) for node in nodes(schema))
    unions = sum("anyOf" in node or len(types_of(node)) > 1 for node in nodes(schema))
    return optional <= MOST_OPTIONAL and unions <= MOST_UNIONS


def _is_any_value(node: Schema) -> bool:
    return "type" not in node and "anyOf" not in node


def _needs_null(node: Schema, name: str) -> bool:
    """Whether the property is optional, and null is not one of its own values."""
    if name not in node.get("properties", {}) or name in node.get("required", []):
        return False
    return not any(map(_takes_null, alternatives(node["properties"][name])))


def _takes_null(node: Schema) -> bool:
    return _is_any_value(node) or ("null" in types_of(node) and "enum" not in node)


def _without_nulls(value: Any, node: Schema) -> Any:
    if "anyOf" in node:
        return _by_its_branch(value, node["anyOf"])
    if isinstance(value, list) and "items" in node:
        return [_without_nulls(item, node["items"]) for item in value]
    if not (isinstance(value, dict) and "properties" in node):
        return value
    given = {name: item for name, item in value.items() if item is not None or not _needs_null(node, name)}
    return {name: _without_nulls(item, node["properties"].get(name, {})) for name, item in given.items()}


def _by_its_branch(value: Any, branches: list[Schema]) -> Any:
    """One branch may require the very null that another only added."""
    readings = [_without_nulls(value, branch) for branch in branches]
    changed = [reading for reading in readings if reading != value]
    if not changed:
        return value
    from jsonschema import Draft202012Validator

    for reading, branch in zip(readings, branches, strict=True):
        if Draft202012Validator(branch).is_valid(reading):
            return reading
    return changed[0]  # so that the model is told of its real mistake, and not of a null that it was asked for
