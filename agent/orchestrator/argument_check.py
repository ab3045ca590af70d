"""Mistakes in a workflow's calls of built-in tools that show without running it."""

from collections.abc import Iterable, Iterator
from typing import Any

from agent.engine.expressions import NEVER_EXPANDED, templates
from agent.errors import InputError, nearest
from agent.run.steps import StepSpec, ToolStep
from agent.run.stored import Json
from agent.tools import BUILTIN_NAMES
from agent.tools.registry import ToolRegistry


def check_calls(steps: Iterable[StepSpec], registry: ToolRegistry) -> Iterator[str]:
    """Raises InputError for an argument that is unknown or missing, and yields a notice for what only looks wrong."""
    for step in steps:
        for call in step.parts():
            if isinstance(call, ToolStep) and call.tool in BUILTIN_NAMES:
                schema = registry.get(call.tool).input_schema()
                yield from _check_call(f"Step '{step.id}': {call.tool}", call.inputs, schema)


def _check_call(where: str, given: Json, schema: Json) -> Iterator[str]:
    known = schema.get("properties", {})
    unknown = sorted(given.keys() - known.keys())
    if unknown and schema.get("additionalProperties") is False:
        raise InputError(f"{where} has no argument '{unknown[0]}'.{nearest(unknown[0], known)}")
    if missing := [name for name in schema.get("required", ()) if name not in given]:
        raise InputError(f"{where} needs {' and '.join(missing)} under inputs.")
    for name in sorted(NEVER_EXPANDED & given.keys()):
        if _holds_a_template(given[name]):
            yield f"{where} takes its {name} as it is, and fills in no template there. Pass values in params."


def _holds_a_template(value: Any) -> bool:
    return any(root in ("parameters", "item") or path[:1] == ["output"] for root, path in templates(value))
