"""A user's JSON Schema: what makes one usable, how to put it inside another, and what it allows where."""

import json
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from agent.errors import InputError
from agent.run.stored import Json
from agent.words import clipped_line

LARGEST_SCHEMA = 100_000  # characters of JSON; every call of the step carries it
LARGEST_FILE = 20 * LARGEST_SCHEMA  # bytes, with its indentation
DEEPEST_SCHEMA = 40  # levels of JSON, two for each object inside another
LONGEST_SCALE = 10  # from its least whole number to its greatest
TOO_LARGE = f"it is over {LARGEST_SCHEMA:,} characters. Keep only the fields that you need."
EXAMPLE = '{"type": "object", "properties": {"total": {"type": "number"}}}'
TOO_DEEP = f"it is nested more than {DEEPEST_SCHEMA} deep. Flatten it, or move parts to $defs."

# The keywords of every draft that hold schemas: one or a list, and by name.
HOLDERS = frozenset(
    {"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"}
    | {"additionalProperties", "unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf"}
)
MAPS = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies"})
DEFINITIONS = frozenset({"$defs", "definitions"})
REFERENCES = frozenset({"$ref", "$dynamicRef", "$recursiveRef"})
PLACE_NAMES = frozenset({"$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor"})

Place = tuple[str | int, ...]  # in a value: the keys and positions that lead there


def read_schema(path: Path) -> Json:
    """A checked one. Its errors are like those of `check_schema`."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror}). Give the path of a JSON file.") from error
    if len(content) > LARGEST_FILE:
        raise InputError(TOO_LARGE)
    try:
        parsed = json.loads(content)
    except ValueError as error:
        raise InputError(f"it is not JSON ({error}). A schema looks like this: {EXAMPLE}") from error
    except RecursionError as error:
        raise InputError(TOO_DEEP) from error
    schema: Json = {} if parsed is True else parsed
    check_schema(schema)
    return schema


def check_schema(schema: object) -> None:
    """Raises InputError, with a message that goes on from the schema's name."""
    if not isinstance(schema, dict) or (schema and _is_only_unknown_words(schema)):
        raise InputError(f"it is not a JSON Schema. One looks like this: {EXAMPLE}")
    if _is_too_deep(schema):
        raise InputError(TOO_DEEP)
    try:
        size = len(json.dumps(schema, allow_nan=False, ensure_ascii=False, separators=(",", ":")))
    except (TypeError, ValueError) as error:
        raise InputError(f"it is not JSON ({error}). Use text, numbers, lists and mappings.") from error
    if size > LARGEST_SCHEMA:
        raise InputError(TOO_LARGE)
    if not isinstance(schema.get("$schema", ""), str):
        raise InputError("its $schema is not the address of a draft. Leave it out.")
    kind = validators.validator_for(schema, default=Draft202012Validator)
    try:
        kind.check_schema(schema)
        body, definitions = relocatable(schema)
        for part in definitions.values():  # a reference may lead to a place that the first check passes over
            kind.check_schema(part)
        for part in [body, *definitions.values()]:
            list(kind({"allOf": [part], "$defs": definitions}, registry=Registry()).iter_errors(None))
    except SchemaError as error:
        where = f" at {'.'.join(map(str, error.absolute_path))}" if error.absolute_path else ""
        problem = clipped_line(error.message, 200)
        raise InputError(f"it is not valid JSON Schema{where}: {problem}. Correct that part.") from error
    except RecursionError as error:
        raise InputError("a $ref leads only back to itself. Put it under a property or an item.") from error


def _is_only_unknown_words(schema: Json) -> bool:
    """Such as a sample of the data. The standard would take that for a schema that allows anything."""
    known = {*Draft202012Validator.VALIDATORS, *HOLDERS, *MAPS, *REFERENCES, "$schema"}
    return known.isdisjoint(schema) and not {"title", "description"}.issuperset(schema)


def _is_too_deep(schema: Json) -> bool:
    level: list[Any] = [schema]
    for _ in range(DEEPEST_SCHEMA):
        inside = (item for one in level for item in (one.values() if isinstance(one, dict) else one))
        level = list({id(item): item for item in inside if isinstance(item, dict | list)}.values())
    return bool(level)


def relocatable(schema: Json) -> tuple[Json, Json]:
    """The same schema, and the `$defs` that it needs at the root of whatever holds it. Nothing is ever fetched."""
    return _Relocation(schema).run()


class _Relocation:
    """Gives whatever a reference leads to an entry in `$defs`, whether by a pointer, an anchor or an `$id`."""

    def __init__(self, root: Json) -> None:
        self._root = root
        self._draft = DRAFT202012.detect(root)
        self._names: dict[int, str] = {}  # by the `id` of a target
        self._pending: list[tuple[str, Any]] = []  # a name, and the target with its resolver

    def run(self) -> tuple[Json, Json]:
        resolver = Registry().resolver_with_root(self._draft.create_resource(self._root))
        body, definitions = self._copy(self._root, resolver), {}
        while self._pending:
            name, target = self._pending.pop(0)
            definitions[name] = self._copy(target.contents, target.resolver)
        return body, definitions

    def _copy(self, schema: Any, resolver: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        copy: Json = {}
        for key, value in schema.items():
            if key in REFERENCES:
                copy["$ref"] = f"#/$defs/{self._name_for(value, resolver)}"
            elif key in HOLDERS:
                copy[key] = self._inner(value, resolver)
            elif key in MAPS | DEFINITIONS and isinstance(value, dict):
                parts = {name: self._inner(part, resolver) for name, part in value.items()}
                if key in MAPS:  # definitions are walked only for their references
                    copy[key] = parts
            elif key not in PLACE_NAMES:
                copy[key] = value
        return copy

    def _inner(self, value: Any, resolver: Any) -> Any:
        if isinstance(value, list):
            return [self._inner(item, resolver) for item in value]
        if not isinstance(value, dict):
            return value
        return self._copy(value, resolver.in_subresource(self._draft.create_resource(value)))

    def _name_for(self, reference: Any, resolver: Any) -> str:
        shown = clipped_line(str(reference), 100)
        try:
            target = resolver.lookup(reference)
        except (Unresolvable, ValueError, TypeError, AttributeError) as error:
            if isinstance(reference, str) and not reference.startswith("#"):
                problem = f"its $ref '{shown}' is elsewhere, and is never fetched. Copy it into $defs."
                raise InputError(problem) from error
            raise InputError(f"its $ref '{shown}' leads nowhere. Point it at an entry of $defs.") from error
        if not isinstance(target.contents, dict | bool):
            raise InputError(f"its $ref '{shown}' does not lead to a schema. Point it at an entry of $defs.")
        if id(target.contents) not in self._names:
            self._names[id(target.contents)] = name = f"part{len(self._names) + 1}"
            self._pending.append((name, target))
        return self._names[id(target.contents)]


def is_a_choice(body: Json, definitions: Json, place: Place) -> bool:
    """Whether what stands there is picked from a list or a short scale, and so is a judgement and no measurement.

    The schema is as `relocatable` gives it.
    """
    schemas = alternatives([body], definitions)
    for key in place:
        schemas = alternatives([_schema_of(key, schema) for schema in schemas], definitions)
    return any("enum" in schema or "const" in schema or _is_a_scale(schema) for schema in schemas)


def alternatives(schemas: list[Any], definitions: Json) -> list[Json]:
    """These, and all that they refer to or combine."""
    found: dict[int, Json] = {}
    while schemas:
        schema = schemas.pop()
        if not isinstance(schema, dict) or id(schema) in found:
            continue
        found[id(schema)] = schema
        schemas += [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, ())]
        schemas.append(definitions.get(schema.get("$ref", "").removeprefix("#/$defs/")))
    return list(found.values())


def _schema_of(key: str | int, holder: Json) -> Any:
    if isinstance(key, str):
        return holder.get("properties", {}).get(key, holder.get("additionalProperties"))
    first = holder.get("prefixItems", holder.get("items"))
    return first[key] if isinstance(first, list) and key < len(first) else holder.get("items")


def _is_a_scale(schema: Json) -> bool:
    is_bounded = schema.get("type") == "integer" and "minimum" in schema and "maximum" in schema
    return is_bounded and schema["maximum"] - schema["minimum"] <= LONGEST_SCALE
