"""An MCP server's schemas, whose patterns are ECMA-262 and so may be beyond Python's `re`."""

import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

Schema = dict[str, Any]

BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")  # their keys are no keywords
DATA = ("const", "default", "enum", "examples")
# Python compiles these, but could refuse text that ECMA-262 accepts: it has other ideas of a letter, a digit and a set.
READ_OTHERWISE = re.compile(r"\\[WDbB]|\[\^[^]]*\\[wd]|\[\^?]|\[\[|--|&&")


def checkable(schema: Any) -> Any:
    """The schema without the patterns that only the server can judge. It accepts all that the original does."""
    if isinstance(schema, list):
        return [checkable(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    result = {keyword: _checkable_value(keyword, value) for keyword, value in schema.items()}
    if isinstance(pattern := result.get("pattern"), str) and not _reads_alike(pattern):
        del result["pattern"]
        result["description"] = f"{result.get('description', '')} Must match /{pattern}/.".lstrip()
    if isinstance(by_pattern := result.get("patternProperties"), dict) and not all(map(_reads_alike, by_pattern)):
        for keyword in ("patternProperties", "additionalProperties", "unevaluatedProperties"):
            result.pop(keyword, None)
    # Under these keywords, a part that accepts more would make the whole accept less.
    for keyword in ("not", "if", "oneOf"):
        if result.get(keyword) != schema.get(keyword):
            loosened = result.pop(keyword)
            if keyword == "oneOf":
                result.setdefault("anyOf", loosened)
    return result


def _checkable_value(keyword: str, value: Any) -> Any:
    if keyword in DATA:
        return value
    if keyword in BY_NAME and isinstance(value, dict):
        return {name: checkable(part) for name, part in value.items()}
    return checkable(value)


def _reads_alike(pattern: str) -> bool:
    if READ_OTHERWISE.search(pattern):
        return False
    try:
        re.compile(pattern)
    except (re.error, OverflowError):
        return False
    return True


def flaw_in(schema: Schema) -> str | None:
    from jsonschema import SchemaError

    try:
        _validator_for(schema).check_schema(schema)
    except SchemaError as error:
        return error.message
    return None


def mismatch(schema: Schema, value: Any) -> str | None:
    """How the value breaks the schema. A schema that is itself broken says nothing about it."""
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    if flaw_in(schema):
        return None
    try:
        # With an empty registry, no `$ref` is fetched.
        error = best_match(_validator_for(schema)(schema, registry=Registry()).iter_errors(value))
    except Unresolvable:
        return None
    return None if error is None else str(error.message)


def _validator_for(schema: Schema) -> type["Validator"]:
    from jsonschema import Draft202012Validator, validators

    return validators.validator_for(schema, Draft202012Validator)
