"""Workflows as YAML or JSON files."""

import json
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from agent.engine.codec import DEEPEST_VALUE, is_too_deep
from agent.engine.definitions import InputRole, StepDefinition, StepType, WorkflowDefinition
from agent.engine.validation import DEEPEST_NESTING, MOST_PROBLEMS
from agent.errors import InputError, nearest

LARGEST_FILE = 20 * 2**20
MOST_VALUES = 2_000_000  # after YAML aliases are expanded
SYNTAX_HINTS = {
    r"^```": "Remove the ``` lines around the workflow.",
    r":\s+\{\{": 'Put a value that starts with "{{" in quotes.',
    "\xa0": "Replace the non-breaking space there with a plain one.",
    r"^\s*//": "JSON has no comments.",
    r",\s*[}\]]": "Remove the comma after the last item.",
    r"^ *\t": "If it is YAML, indent with spaces, not tabs.",
}


def load_workflow(path: str | Path) -> WorkflowDefinition:
    return _load(Path(path), outer=(), loaded={})


def _load(path: Path, outer: tuple[Path, ...], loaded: dict[Path, WorkflowDefinition]) -> WorkflowDefinition:
    try:
        if (real := path.resolve()) in outer:
            raise InputError("a workflow cannot include itself.")
        if len(outer) > DEEPEST_NESTING:
            raise InputError(f"sub-workflows nest at most {DEEPEST_NESTING} deep.")
        if real in loaded:
            return loaded[real]
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over {LARGEST_FILE // 2**20} MB. Pass data with --input, not in the workflow.")
        data = parse_document(path.read_bytes(), is_json=path.suffix.lower() == ".json")
        if isinstance(data, dict):
            data["name"] = data.get("name") or path.stem
            _inline_files(data, lambda name: _load(path.parent / name, (*outer, real), loaded))
        return loaded.setdefault(real, parse_workflow(data))
    except OSError as error:
        raise InputError(f"Cannot read the workflow file {path}: {error.strerror}.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def parse_document(content: bytes | str, *, is_json: bool = False) -> Any:
    try:
        data = json.loads(content) if is_json else yaml.load(content, _Loader)
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(f"not valid {'JSON' if is_json else 'YAML'}: {_syntax_problem(error)}") from error
    pending, count = [data], 0
    while pending:
        value = pending.pop()
        pending += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"it holds the number {value}, which cannot be stored. Use null, or put it in quotes.")
        if (count := count + 1) + len(pending) > MOST_VALUES:
            raise InputError(f"it expands to more than {MOST_VALUES:,} values. Use fewer YAML aliases.")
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
    try:
        return WorkflowDefinition.model_validate(data)
    except ValidationError as error:
        raise InputError("\n".join(_explain(item, data) for item in error.errors()[:MOST_PROBLEMS])) from error


def dump_workflow(workflow: WorkflowDefinition, *, as_json: bool = False) -> str:
    data = {"version": workflow.version} | workflow.model_dump(mode="json", exclude_defaults=True)
    if as_json:
        return json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def _inline_files(workflow: dict[str, Any], load: Callable[[str], WorkflowDefinition]) -> None:
    """Replace each `sub_workflow: FILE` with that file's workflow, so the journal needs no other file."""
    steps = workflow.get("steps")
    for step in steps if isinstance(steps, list) else ():
        while isinstance(step, dict):
            inner = step.get("sub_workflow")
            if isinstance(inner, str):
                step["sub_workflow"] = load(inner)
            elif isinstance(inner, dict):
                _inline_files(inner, load)
            step = step.get("map_step")


def _explain(error: Any, data: Any) -> str:
    location, where, owner = list(error["loc"]), "", WorkflowDefinition.model_fields
    for parent, part in zip([None, *location], location[:-1], strict=False):
        is_index = isinstance(data, list) and isinstance(part, int)
        data = data[part] if is_index or (isinstance(data, dict) and part in data) else None
        if parent == "steps" and isinstance(part, int) and isinstance(data, dict):
            where, owner = f"Step '{data.get('id') or part + 1}': ", StepDefinition.model_fields
        elif part == "sub_workflow":
            owner = WorkflowDefinition.model_fields
        elif parent == "inputs":
            owner = InputRole.model_fields
    key = str(location[-1])
    if error["type"] == "extra_forbidden":
        return f"{where}unknown key '{key}'.{nearest(key, owner)}"
    if error["type"] == "missing":
        return f"{where}'{key}' is missing."
    if error["type"] == "enum":
        return f"{where}unknown type '{error['input']}'.{nearest(str(error['input']), StepType)}"
    return f"{where}'{'.'.join(map(str, location[2 if where else 0 :]))}': {error['msg']}."


class _Loader(yaml.SafeLoader):
    """Keeps dates and words such as `no` as the text they are, and refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.YAMLError(f"the key '{key.value}' is repeated on line {key.start_mark.line + 1}.")
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_boolean(self, node: yaml.ScalarNode) -> bool | str:
        return {"true": True, "false": False}.get(node.value.lower(), str(node.value))

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        is_code = ":" in node.value or (node.value.isdigit() and node.value.startswith("0") and node.value != "0")
        return str(node.value) if is_code else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: str(node.value))
_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_boolean)
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)
