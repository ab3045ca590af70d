"""What the wire formats share."""

import json
import re

TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


class Violation(Exception):
    """The real service would answer 400."""


def require(condition, message):
    if not condition:
        raise Violation(message)


def pieces(text):
    """The text in about three deltas."""
    size = len(text) // 3 + 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def data(value):
    return f"data: {json.dumps(value)}\n\n"


def as_json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def subschemas(schema):
    """The schema and every schema inside it."""
    if not isinstance(schema, dict):
        return
    yield schema
    for key in ("properties", "$defs"):
        for child in schema.get(key, {}).values():
            yield from subschemas(child)
    for key in ("anyOf", "oneOf", "allOf", "prefixItems"):
        for child in schema.get(key, []):
            yield from subschemas(child)
    for key in ("items", "additionalProperties"):
        yield from subschemas(schema.get(key))
