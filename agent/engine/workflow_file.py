"""Workflows as YAML or JSON files."""

import json
import math
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from agent.engine.codec import DEEPEST_VALUE, is_too_deep, values_in
from agent.engine.definitions import InputRole, StepDefinition, StepType, WorkflowDefinition
from agent.engine.sizes import MB, MOST_CHARACTERS, MOST_VALUES, Size, size_of
from agent.engine.validation import DEEPEST_NESTING, MOST_PROBLEMS, MOST_STEPS, TOO_LONG
from agent.engine.yaml_text import read_yaml, write_yaml
from agent.errors import InputError, nearest

LARGEST_FILE = 20 * MB
SYNTAX_HINTS = {
    r"^```": "Remove the ``` lines around the workflow.",
    r":\s+\{\{": 'Put a value that starts with "{{" in quotes.',
    "\xa0": "Replace the non-breaking space there with a plain one.",
    r"^\s*//": "JSON has no comments.",
    r",\s*[}\]]": "Remove the comma after the last item.",
    r"^ *\t": "If it is YAML, indent with spaces, not tabs.",
}


def load_workflow(path: str | Path) -> WorkflowDefinition:
    return _Files().load(Path(path), outer=())


class _Files:
    """A workflow's file and those that it includes. Each is read once, and counts as often as it is included."""

    def __init__(self) -> None:
        self._loaded: dict[Path, WorkflowDefinition] = {}
        self._sizes: dict[int, Size] = {}  # by the `id` of a loaded workflow
        self._read = Size()

    def load(self, path: Path, outer: tuple[Path, ...]) -> WorkflowDefinition:
        try:
            if (real := path.resolve()) in outer:
                raise InputError("a workflow cannot include itself.")
            if len(outer) > DEEPEST_NESTING:
                raise InputError(f"sub-workflows nest at most {DEEPEST_NESTING} deep.")
            if real not in self._loaded:
                self._loaded[real] = self._parse(path, (*outer, real))
            return self._loaded[real]
        except OSError as error:
            raise InputError(f"Cannot read the workflow file {path}: {error.strerror}.") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def _parse(self, path: Path, outer: tuple[Path, ...]) -> WorkflowDefinition:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)  # a pipe or a device has no size to ask for
        if len(content) > LARGEST_FILE:
            raise InputError(f"{path} is over {LARGEST_FILE // MB} MB. Pass data with --input, not in the workflow.")
        data = parse_document(content, is_json=path.suffix.lower() == ".json")
        self._read = self._read.plus(size_of(data))
        _check_whole(self._read)
        if isinstance(data, dict):
            data["name"] = data.get("name") or path.stem
            _inline_files(data, lambda name: self.load(path.parent / name, outer))
        size = size_of(data, self._sizes)
        _check_whole(size)
        workflow = parse_workflow(data)
        self._sizes[id(workflow)] = size
        return workflow


def _check_whole(size: Size) -> None:
    if excess := size.excess():
        raise InputError(f"with its sub-workflows written out, it holds {excess}. Include them less often.")


def parse_document(
    content: bytes | str, *, is_json: bool = False, most_characters: int = MOST_CHARACTERS, deepest: int = DEEPEST_VALUE
) -> Any:
    """The last two arguments stop the reading of YAML early. JSON is quick to read, and has no aliases."""
    try:
        data = json.loads(content) if is_json else read_yaml(content, most_characters, deepest)
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"not valid {'JSON' if is_json else 'YAML'}: {_syntax_problem(error)}") from error
    pending, count = [data], 0
    while pending:
        value = pending.pop()
        pending += values_in(value)
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"it holds the number {value}, which cannot be stored. Use null, or put it in quotes.")
        count += 1
        if count + len(pending) > MOST_VALUES:
            raise InputError(f"it holds more than {MOST_VALUES:,} values. Pass data as a file.")
    if is_too_deep(data):
        raise InputError(f"its values are nested more than {DEEPEST_VALUE} deep.")
    return data


def _syntax_problem(error: Exception) -> str:
    if isinstance(error, UnicodeError | yaml.reader.ReaderError):
        return "it holds bytes that are not text. Save it as UTF-8."
    if isinstance(error, json.JSONDecodeError):
        number, text, problem = error.lineno, error.doc, error.msg
    elif isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
        number, text, problem = mark.line + 1, mark.buffer or "", str(error.problem)
    else:
        return str(error)
    nearby = "\n".join(text.split("\n")[max(number - 2, 0) : number])
    hint = next((f" {hint}" for pattern, hint in SYNTAX_HINTS.items() if re.search(pattern, nearby, re.MULTILINE)), "")
    return f"line {number}: {problem}.{hint}"


def parse_workflow(data: Any) -> WorkflowDefinition:
    if not isinstance(data, dict):
        raise InputError("a workflow is a mapping with 'name' and 'steps'.")
    if isinstance(version := data.get("version"), int) and version > 1:
        raise InputError(f"version {version} is for a newer Journeyman. Upgrade to run it.")
    if isinstance(steps := data.get("steps"), list) and len(steps) > MOST_STEPS:
        raise InputError(TOO_LONG)
    try:
        return WorkflowDefinition.model_validate(data)
    except ValidationError as error:
        raise InputError("\n".join(_explain(item, data) for item in error.errors()[:MOST_PROBLEMS])) from error


def dump_workflow(workflow: WorkflowDefinition, *, as_json: bool = False) -> str:
    data = {"version": workflow.version} | workflow.model_dump(mode="json", exclude_defaults=True)
    if as_json:
        return json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    return write_yaml(data)


def _inline_files(workflow: dict[str, Any], load: Callable[[str], WorkflowDefinition]) -> None:
    """Replace each `sub_workflow: FILE` with that file's workflow, so the journal needs no other file."""
    steps = workflow.get("steps")
    if not isinstance(steps, list):
        return
    for step in steps:
        while isinstance(step, dict):
            inner = step.get("sub_workflow")
            if isinstance(inner, str):
                step["sub_workflow"] = load(inner)
            elif isinstance(inner, dict):
                _inline_files(inner, load)
            step = step.get("map_step")


def _owner_of(location: list[Any], data: Any) -> tuple[str, Collection[str]]:
    """The innermost step around a mistake, in words, and the keys that are valid where the mistake is."""
    where, keys = "", WorkflowDefinition.model_fields
    for parent, part in zip([None, *location], location[:-1], strict=False):
        is_index = isinstance(data, list) and isinstance(part, int)
        is_key = isinstance(data, dict) and part in data
        data = data[part] if is_index or is_key else None
        if parent == "steps" and isinstance(part, int) and isinstance(data, dict):
            where, keys = f"Step '{data.get('id') or part + 1}': ", StepDefinition.model_fields
        elif part == "sub_workflow":
            keys = WorkflowDefinition.model_fields
        elif parent == "inputs":
            keys = InputRole.model_fields
    return where, keys


def _explain(error: Any, data: Any) -> str:
    location = list(error["loc"])
    where, valid_keys = _owner_of(location, data)
    key = str(location[-1])
    if error["type"] == "extra_forbidden":
        return f"{where}unknown key '{key}'.{nearest(key, valid_keys)}"
    if error["type"] == "missing":
        return f"{where}'{key}' is missing."
    if error["type"] == "enum":
        return f"{where}unknown type '{error['input']}'.{nearest(str(error['input']), StepType)}"
    return f"{where}'{'.'.join(map(str, location[2 if where else 0 :]))}': {error['msg']}."
