"""Mistakes in a workflow's calls of built-in tools that show without running it."""

from collections.abc import Iterator

from agent.engine import events as ev
from agent.engine.expressions import NEVER_EXPANDED, templates
from agent.errors import InputError, nearest
from agent.executor.gating import parts_of
from agent.tools import BUILTIN_NAMES
from agent.tools.registry import ToolRegistry


def check_calls(steps: list[ev.StoredStep], registry: ToolRegistry) -> Iterator[str]:
    """Raises InputError for an argument that is unknown or missing, and yields a notice for what only looks wrong."""
    calls = [(step, part) for step in steps for part in parts_of(step) if part.get("tool") in BUILTIN_NAMES]
    for step, call in calls:
        schema, given = registry.get(call["tool"]).input_schema(), call.get("inputs", {})
        where, known = f"Step '{step['id']}': {call['tool']}", schema.get("properties", {})
        for name in sorted(given.keys() - known.keys()) if schema.get("additionalProperties") is False else ():
            raise InputError(f"{where} has no argument '{name}'.{nearest(name, known)}")
        if missing := [name for name in schema.get("required", ()) if name not in given]:
            raise InputError(f"{where} needs {' and '.join(missing)} under inputs.")
        for name in sorted(NEVER_EXPANDED & given.keys()):
            if any(root in ("parameters", "item") or path[:1] == ["output"] for root, path in templates(given[name])):
                yield f"{where} takes its {name} as it is, and fills in no template there. Pass values in params."
