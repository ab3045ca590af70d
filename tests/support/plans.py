"""What a scripted model says when it is asked for a plan, or held to a schema."""

import itertools
import json

from tests.support.providers import Say

_numbers = itertools.count()


def llm(id, **fields):
    return {
        "id": id,
        "title": f"Step {id}",
        "explanation": f"{id} is wanted.",
        "type": "llm",
        "prompt": f"Do {id}.",
    } | fields


def call(id, tool, arguments, **fields):
    return llm(id) | {"type": "tool", "prompt": "", "tool": tool, "arguments": json.dumps(arguments)} | fields


def plan(*steps, **fields):
    return Say(json.dumps({"goal": "Answer the request.", "steps": list(steps)} | fields))


def is_planning(seen):
    return "You plan " in seen.system


def conforming(schema):
    """The first value that a small model's schema allows, with a different sentence each time."""
    if "anyOf" in schema:
        return conforming(schema["anyOf"][0])
    if "const" in schema or "enum" in schema:
        return schema.get("const") or schema["enum"][0]
    if schema["type"] == "object":
        return {name: conforming(schema["properties"][name]) for name in schema["required"]}
    if schema["type"] == "array":
        return [conforming(schema["items"]) for _ in range(schema.get("minItems", 0))]
    if schema.get("pattern", "").endswith(r"\.md$"):
        return "note.md"
    return f"To keep the work moving in way {''.join(chr(97 + int(digit)) for digit in str(next(_numbers)))}."
