"""Writing a JSON Schema, and holding a value to one."""

from typing import Any

from agent.run.stored import Json


def closed(properties: Json, *optional: str) -> Json:
    """An object with these properties and no others, in this order."""
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def schema_mistake(schema: Json, value: Any, preface: str) -> str | None:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    checker = validators.validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())
    try:
        error = exceptions.best_match(checker.iter_errors(value))
    except RecursionError:
        return f"{preface}: it is nested too deeply, or a $ref of the schema leads only back to itself."
    if error is None:
        return None
    message = error.message[-400:]
    if where := ".".join(map(str, error.absolute_path)):
        return f"{preface}: {where}: {message}"
    return f"{preface}: {message}"
