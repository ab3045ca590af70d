"""Templates, and what a name in one means to a step."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from agent.engine.sizes import Size, size_of
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.errors import InputError, nearest
from agent.run.steps import SubWorkflow

FIELD = r"""\.[\w-]+|\[-?\d{1,18}\]|\['[^'{}]*'\]|\["[^"{}]*"\]"""
TEMPLATE = re.compile(r"\\\{\{|\{\{\s*([\w-]+)((?:" + FIELD + r")*)\s*\}\}")
NEVER_EXPANDED = frozenset({"sql", "code", "command"})  # values reach these through `params`, so they stay values
OWN_NAMES = ("parameters", "item")

Lookup = Callable[[str], Any]


def escape(text: str) -> str:
    """Text that renders as itself."""
    return text.replace("{{", "\\{{")


def render(value: Any, lookup: Lookup, literal: Collection[str] = NEVER_EXPANDED) -> Any:
    """Fill in templates, once. A string that is exactly one template keeps the value's type.

    `literal` applies to the outermost keys, which are a tool's arguments: `params: {code: ...}` is just a value.
    """
    return _Filling(lookup).fill(value, literal)


class _Inserted:
    """Adds up what templates put into one field. The largest piece is free, so that any result can be passed on."""

    def __init__(self) -> None:
        self._total = self._largest = Size()

    def add(self, value: Any) -> Any:
        size = size_of(value)
        self._total = self._total.plus(size)
        self._largest = Size(*map(max, self._largest, size))
        if excess := self._total.plus(self._largest, times=-1).excess():
            raise InputError(
                f"The templates insert {excess} besides their largest value. Use each once, or pass a file's name."
            )
        return value


class _Filling:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup, self._inserted = lookup, _Inserted()

    def fill(self, value: Any, literal: Collection[str] = ()) -> Any:
        if isinstance(value, dict):
            return {key: item if key in literal else self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        if not isinstance(value, str) or "{{" not in value:
            return value
        if (whole := TEMPLATE.fullmatch(value)) and whole[1]:
            return _copied(self._value(whole))
        return TEMPLATE.sub(lambda match: as_text(self._value(match)) if match[1] else "{{", value)

    def _value(self, match: re.Match[str]) -> Any:
        return self._inserted.add(_resolve(match, self._lookup))


def _copied(value: Any) -> Any:
    """Several times quicker than `copy.deepcopy`, for data that came from JSON."""
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_copied(item) for item in value]
    return value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _path(match: re.Match[str]) -> list[str]:
    return [_key_in(field) for field in re.findall(FIELD, match[2])]


def _key_in(field: str) -> str:
    """A field is written as .key, ['key'] or [0]."""
    if field.startswith("."):
        return field[1:]
    is_quoted = field[1] in "'\""
    return field[2:-2] if is_quoted else field[1:-1]


def _resolve(match: re.Match[str], lookup: Lookup) -> Any:
    value, path = lookup(match[1]), _path(match)
    if match[1] not in OWN_NAMES:
        path = path[1:]  # a step's first field is "output", which the lookup gave
    for key in path:
        if value is None:  # a skipped step has no fields
            break
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and re.fullmatch(r"-?\d{1,18}", key) and -len(value) <= int(key) < len(value):
            value = value[int(key)]
        else:
            hint = nearest(key, value) if isinstance(value, dict) else f" The value there is {as_text(value)[:80]}."
            raise InputError(f"{match[0]} has no '{key}'.{hint}")
    return value


def known_length(value: Any, parameters: dict[str, Any]) -> int | None:
    """The length of a list that is written out or is a parameter. None if only the run can tell."""
    if isinstance(value, str) and (whole := TEMPLATE.fullmatch(value)) and whole[1] == "parameters":
        with suppress(InputError):
            value = _resolve(whole, lambda _: parameters)
    return len(value) if isinstance(value, list) else None


def templates(value: Any, literal: Collection[str] = NEVER_EXPANDED) -> Iterator[tuple[str, list[str]]]:
    """The name and the path of each template in a value."""
    return ((match[1], _path(match)) for match in _matches(value, literal))


def shared_size(fields: list[Any], lookup: Lookup) -> Size:
    """What templates insert alike into these fields for every item of a map."""
    size = Size()
    for match in (match for field in fields for match in _matches(field) if match[1] != "item"):
        with suppress(InputError):  # the item's own step reports it
            size = size.plus(size_of(_resolve(match, lookup)))
        if size.excess():  # counting on could take as long as filling them in
            break
    return size


def _matches(value: Any, literal: Collection[str] = NEVER_EXPANDED) -> Iterator[re.Match[str]]:
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in literal]
    if isinstance(value, list):
        for item in value:
            yield from _matches(item, ())
    elif isinstance(value, str):
        yield from (match for match in TEMPLATE.finditer(value) if match[1])


def scope_of(state: RunState, step: StepState) -> Lookup:
    """What a name means to a step: the nearest `item`, `parameters` or sibling, looking outwards."""

    def lookup(name: str) -> Any:
        current = step
        while True:
            if name in current.spec.bind:
                return current.spec.bind[name]
            if current.parent is None:
                return state.parameters if name == "parameters" else state.steps[name].output
            parent = state.steps[current.parent]
            if isinstance(parent.spec, SubWorkflow):  # a closed scope: only its parameters come from outside
                if name == "parameters":
                    return parameters_of(state, parent)
                return state.steps[f"{parent.id}.{name}"].output
            current = parent

    return lookup


def parameters_of(state: RunState, step: StepState) -> dict[str, Any]:
    """A sub-workflow's parameters. They follow from recorded results, so they need no record of their own."""
    if step.parameters is None:
        spec = step.spec.as_kind(SubWorkflow)
        step.parameters = spec.sub_workflow.parameters | render(spec.inputs, scope_of(state, step))
    return step.parameters


def task_of(state: RunState) -> str:
    return with_parameters(state.created.task, state.parameters)


def with_parameters(text: str, parameters: Mapping[str, Any]) -> str:
    """Any other template stays as it is."""
    inserted = _Inserted()

    def fill(match: re.Match[str]) -> str:
        if match[1] != "parameters":
            return match[0]
        return as_text(inserted.add(parameters.get(match[2][1:], match[0])))

    return TEMPLATE.sub(fill, text)
