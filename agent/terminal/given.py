"""What a command line gives a run: its task, its parameters and its schema."""

import json
import math
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agent.engine.assignment import LONGEST_TASK
from agent.errors import InputError
from agent.run.stored import Json
from agent.terminal.app import App


def task_text(app: App, given: str) -> str:
    is_piped = given == "-" and not app.in_menu
    return sys.stdin.buffer.read(4 * LONGEST_TASK + 1).decode(errors="replace") if is_piped else given


def schema_in(path: str) -> Json:
    from agent.engine.output_schemas import read_schema  # jsonschema is slow to import

    try:
        return read_schema(Path(path).expanduser())
    except InputError as error:
        raise InputError(f"The schema {path} cannot be used: {error}") from None


def parameters_given(arguments: Namespace) -> dict[str, Any]:
    parameters = {key: typed(value) for key, value in pairs("--set", "KEY=VALUE", arguments.set)}
    return parameters | ({"context": arguments.context} if arguments.context else {})


def typed(text: str) -> Any:
    """A JSON number, boolean or list keeps its type, and JSON quotes force text. 007 and 1e999 are text."""

    def finite(number: str) -> float:
        if not math.isfinite(value := float(number)):
            raise ValueError(number)
        return value

    try:
        value = json.loads(text, parse_float=finite, parse_constant=finite)
    except (ValueError, RecursionError):
        return text
    return text if value is None else value


def pairs(flag: str, form: str, given: Iterable[str]) -> list[tuple[str, str]]:
    pairs = []
    for item in given:
        key, equals, value = item.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"{flag} takes {form}, not '{item}'.")
        pairs.append((key.strip(), value))
    return pairs
