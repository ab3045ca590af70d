"""Turns any JSON Schema into one that a provider accepts.

A conversion loosens a schema, and the caller validates against the original. A constraint that cannot be sent moves
into the description, where the model still reads it. The one narrowing: `properties` with no type means an object.
"""

import json
from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from typing import Any

from agent.models.base import Request

Schema = dict[str, Any]

CORE = frozenset(
    {"type", "title", "description", "enum", "anyOf", "properties", "required", "additionalProperties", "items"}
)
CONSTRAINTS = frozenset(
    {"default", "pattern", "format", "minItems", "maxItems", "uniqueItems", "minLength", "maxLength"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
)
ONLY_DESCRIBED = frozenset(
    {"not", "prefixItems", "patternProperties", "dependentRequired", "nullable", "examples", "if", "then", "else"}
    | {"contains", "propertyNames", "minProperties", "maxProperties"}
)
JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
TYPE_NAMES = (*JSON_TYPES.values(), "null")
# Past these limits a part of the schema becomes "any value". References can multiply its size at every level.
DEEPEST = 24
MOST_NODES = 5000
LONGEST_PATTERN_SHOWN = 300
SCHEMA_PROMPT = "Reply with one JSON value and nothing else. It must match this JSON Schema:\n"


def simplify(schema: Schema, allowed: Set[str] = frozenset()) -> Schema:
    """The schema with references inlined, in the keywords of CORE and those of CONSTRAINTS that are `allowed`."""
    return _Simplifier(schema, CORE | allowed).convert(schema, ("#",), 0)


def tool_schema(schema: Schema, allowed: Set[str] = CONSTRAINTS) -> Schema:
    """Like `simplify`, with a plain object at the root: alternatives there become one set of properties.

    Each property keeps the types that its alternatives declare, even if another alternative would take any value.
    """
    root = simplify(schema, allowed)
    if "anyOf" not in root:
        return {**root, "type": "object", "properties": root.get("properties", {})}
    branches = list(alternatives(root))
    variants: dict[str, list[Schema]] = {}
    for branch in branches:
        for name, child in branch.get("properties", {}).items():
            if child not in variants.setdefault(name, []):
                variants[name].append(child)
    needs = [branch.get("required", []) for branch in branches]
    merged = {
        "type": "object",
        "properties": {name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in variants.items()},
        "required": [name for name in needs[0] if all(name in names for names in needs)],
    }
    note = "Give the properties of one of these groups: " + "; ".join(", ".join(names) or "none" for names in needs)
    return merged | {"description": f"{root.get('description', '')} {note}.".strip()}


def nodes(schema: Schema) -> Iterator[Schema]:
    """A simplified schema and every schema inside it."""
    yield schema
    children = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    for child in [*children, schema.get("items"), schema.get("additionalProperties")]:
        if isinstance(child, dict):
            yield from nodes(child)


def types_of(schema: Schema) -> list[str]:
    """The types that a simplified schema names, which are none for a union or for any value."""
    named = schema.get("type", [])
    return named if isinstance(named, list) else [named]


def with_schema_in_prompt(request: Request) -> Request:
    if not request.schema:
        return request
    wish = SCHEMA_PROMPT + json.dumps(_readable(request.schema), separators=(",", ":"), ensure_ascii=False)
    return request if wish in request.system else replace(request, system=f"{request.system}\n\n{wish}".lstrip())


def _readable(part: Any) -> Any:
    """Without patterns that are there for a decoder, and would only fill a model's window."""
    if isinstance(part, list):
        return [_readable(item) for item in part]
    if not isinstance(part, dict):
        return part
    is_long = isinstance(part.get("pattern"), str) and len(part["pattern"]) > LONGEST_PATTERN_SHOWN
    return {key: _readable(value) for key, value in part.items() if not (is_long and key == "pattern")}


def alternatives(schema: Schema) -> Iterator[Schema]:
    """The branches of a simplified union, however deeply it is nested, or else the schema itself."""
    if "anyOf" not in schema:
        yield schema
    for branch in schema.get("anyOf", []):
        yield from alternatives(branch)


class _Simplifier:
    def __init__(self, root: Schema, keywords: Set[str]) -> None:
        self._root, self._keywords = root, keywords
        self._budget = MOST_NODES

    def convert(self, source: object, open_refs: tuple[str, ...], depth: int) -> Schema:
        schema, open_refs = self._flatten(source, open_refs, depth)

        def child(value: object) -> Schema:
            return self.convert(value, open_refs, depth + 1)

        if isinstance(branches := schema.get("anyOf") or schema.get("oneOf"), list) and branches:
            return self._union(schema, branches, child)
        result = self._restrict(schema)
        _add_properties(result, schema, child)
        if "items" in schema or "array" in types_of(result):
            result["items"] = child(_any_item(schema))
        return result

    def _union(self, schema: Schema, branches: list[object], child: Callable[[object], Schema]) -> Schema:
        """Claude refuses `anyOf` beside `type`, so what the branches share goes into each of them."""
        shared = {k: v for k, v in schema.items() if k not in ("anyOf", "oneOf", "title", "description", "default")}
        choices = [child({"allOf": [shared, branch]}) for branch in branches]
        return self._restrict({k: v for k, v in schema.items() if k not in shared}) | {"anyOf": choices}

    def _flatten(self, source: object, open_refs: tuple[str, ...], depth: int) -> tuple[Schema, tuple[str, ...]]:
        """One level with its `$ref` and `allOf` merged in. A reference back into itself stands for any value."""
        self._budget -= 1
        if not isinstance(source, dict) or depth > DEEPEST or self._budget < 0:
            return {}, open_refs
        schema = _with_prefix_items({key: value for key, value in source.items() if key not in ("$ref", "allOf")})
        parts = list(source["allOf"]) if isinstance(source.get("allOf"), list) else []
        if isinstance(reference := source.get("$ref"), str) and reference not in open_refs:
            open_refs = (*open_refs, reference)
            parts.insert(0, self._resolve(reference))
        for part in parts:
            flat, open_refs = self._flatten(part, open_refs, depth + 1)
            schema = _merge(schema, flat)
        return schema, open_refs

    def _resolve(self, reference: str) -> object:
        target: object = self._root if reference.startswith("#/") else None  # nothing is ever fetched
        for key in reference.split("/")[1:]:
            target = target.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
        return target

    def _restrict(self, schema: Schema) -> Schema:
        """The keywords of one level that hold no further schema."""
        result = {key: schema[key] for key in ("type", "title") if isinstance(schema.get(key), str | list)}
        if "type" in result and not (result["type"] and all(name in TYPE_NAMES for name in types_of(result))):
            del result["type"]
        notes = {key: value for key, value in schema.items() if key in CONSTRAINTS | ONLY_DESCRIBED}
        result |= {key: notes.pop(key) for key in list(notes) if key in self._keywords}
        values = [schema["const"]] if "const" in schema else schema.get("enum")
        if isinstance(values, list) and values:
            kinds = list(dict.fromkeys(JSON_TYPES.get(type(value), "null") for value in values))
            result.setdefault("type", kinds[0] if len(kinds) == 1 else kinds)
            if set(kinds) <= {"string", "integer", "number"}:
                result["enum"] = values
            else:
                notes["enum"] = values
        if description := _with_notes(schema.get("description"), notes):
            result["description"] = description
        return result


def _any_item(schema: Schema) -> object:
    """What every item of an array fits. For a tuple that takes no further items, that is one of its members."""
    members = schema.get("prefixItems")
    if not isinstance(members, list):
        return schema.get("items")
    most = schema.get("maxItems")
    is_full = schema.get("items") is False or (isinstance(most, int) and most <= len(members))
    choices = members if is_full else [*members, schema.get("items", True)]
    distinct = [choice for at, choice in enumerate(choices) if choice not in choices[:at]]
    if True in distinct or not distinct:
        return True
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _with_prefix_items(schema: Schema) -> Schema:
    """A tuple of draft 7 as later drafts write it."""
    if not isinstance(schema.get("items"), list):
        return schema
    return schema | {"prefixItems": schema["items"], "items": schema.get("additionalItems", True)}


def _add_properties(result: Schema, schema: Schema, child: Callable[[object], Schema]) -> None:
    extra = True if "patternProperties" in schema else schema.get("additionalProperties")
    properties, required = schema.get("properties"), schema.get("required")
    if isinstance(properties, dict):
        result["properties"] = {name: child(value) for name, value in properties.items()}
        result.setdefault("type", "object")
        if isinstance(required, list):
            # An object that is closed later must still take what it requires and does not describe.
            unlisted = [name for name in required if isinstance(name, str) and name not in properties]
            result["properties"] |= {name: child(extra) for name in unlisted if extra is not False}
            result["required"] = [name for name in result["properties"] if name in required]
    if extra is not None:
        result["additionalProperties"] = extra if isinstance(extra, bool) else child(extra)


def _with_notes(description: object, notes: Schema) -> str:
    """The keywords that the provider does not enforce are told to the model in words."""
    text = str(description or "")
    if notes:
        listed = ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in notes.items())
        text += f" ({listed})"
    return text.strip()


def _merge(first: Schema, second: Schema) -> Schema:
    """Both schemas at once, as far as one level can say it. Where they differ, the first wins."""
    merged = first | {key: value for key, value in second.items() if key not in first}
    ours, theirs = first.get("properties"), second.get("properties")
    if isinstance(ours, dict) and isinstance(theirs, dict):
        both = {name: {"allOf": [ours[name], theirs[name]]} for name in ours if name in theirs}
        merged["properties"] = ours | theirs | both
    if isinstance(first.get("required"), list) and isinstance(second.get("required"), list):
        merged["required"] = first["required"] + second["required"]
    return merged
