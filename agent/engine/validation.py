"""Refuses a bad workflow before anything runs, naming the step and the nearest valid name."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from agent.engine.conditions import condition_names
from agent.engine.definitions import StepDefinition, StepType, WorkflowDefinition
from agent.engine.expressions import OWN_NAMES, known_length, templates
from agent.engine.growth import MOST_STEPS_IN_A_RUN, TOO_MANY_STEPS
from agent.engine.moments import checked_seconds, moment_of
from agent.errors import InputError, nearest

MOST_STEPS = 100_000
DEEPEST_NESTING = 16
MOST_PROBLEMS = 10
TOO_LONG = f"A workflow has at most {MOST_STEPS:,} steps, those of its sub-workflows included."
STEP_ID = re.compile(r"\w[\w-]{0,99}")
REQUIRED = {
    StepType.TOOL: ("tool",),
    StepType.LLM: ("prompt",),
    StepType.MAP: ("map_input", "map_step"),
    StepType.SUBWORKFLOW: ("sub_workflow",),
}
TAKE_NO_INPUTS = (StepType.LLM, StepType.APPROVAL, StepType.WAIT, StepType.MAP)  # any other has its arguments there
BELONGS_TO = {
    "tool": (StepType.TOOL,),
    "inputs": tuple(kind for kind in StepType if kind not in TAKE_NO_INPUTS),
    "prompt": (StepType.LLM, StepType.APPROVAL),
    "tools": (StepType.LLM,),
    "sections": (StepType.LLM,),
    "standing": (StepType.LLM,),
    "deadline": (StepType.APPROVAL,),
    "seconds": (StepType.WAIT,),
    "until": (StepType.WAIT,),
    "map_input": (StepType.MAP,),
    "map_step": (StepType.MAP,),
    "sub_workflow": (StepType.SUBWORKFLOW,),
}


def validate(
    workflow: WorkflowDefinition,
    tools: Collection[str],
    parameters: Mapping[str, Any] | None = None,
    finished: Collection[str] = (),
) -> None:
    """`finished` are steps outside the workflow that its steps may depend on."""
    if _size(workflow, {}) > MOST_STEPS:
        raise InputError(TOO_LONG)
    found = _Checker(workflow, tools, {*workflow.parameters, *(parameters or ())}, finished, depth=0).problems()
    if problems := [problem for _, problem in zip(range(MOST_PROBLEMS), found, strict=False)]:
        raise InputError("\n".join(problems))
    known = workflow.parameters | dict(parameters or {})
    if sum(_steps_when_run(step, known) for step in workflow.steps) > MOST_STEPS_IN_A_RUN:
        raise InputError(TOO_MANY_STEPS)


def _steps_when_run(step: StepDefinition, parameters: dict[str, Any]) -> int:
    """The step and its children, as far as the lengths of the maps' lists are known beforehand."""
    if step.map_step:
        items = known_length(step.map_input, parameters)
        return 1 + (1 if items is None else items) * _steps_when_run(step.map_step, parameters)
    if inner := step.sub_workflow:
        known = {name: value for name, value in inner.parameters.items() if name not in step.inputs}
        return 1 + sum(_steps_when_run(child, known) for child in inner.steps)
    return 1


def _size(workflow: WorkflowDefinition, known: dict[int, int]) -> int:
    """A few small files that each include the next several times stand for very many steps."""
    if id(workflow) not in known:
        known[id(workflow)] = total = len(workflow.steps)
        for step in workflow.steps:
            while step.map_step:
                step = step.map_step
            total += _size(step.sub_workflow, known) if step.sub_workflow else 0
        known[id(workflow)] = total
    return known[id(workflow)]


class _Checker:
    def __init__(
        self,
        workflow: WorkflowDefinition,
        tools: Collection[str],
        parameters: Collection[str],
        finished: Collection[str],
        depth: int,
    ) -> None:
        self.workflow, self.tools, self.parameters, self.depth = workflow, tools, parameters, depth
        self.needs: dict[str, dict[str, None]] = {name: {} for name in finished} | {
            step.id: dict.fromkeys(step.depends_on) for step in workflow.steps
        }

    def problems(self) -> Iterator[str]:
        if structural := list(self._structure()):
            yield from structural
            return
        for step in self.workflow.steps:
            yield from (f"Step '{step.id}': {problem}" for problem in self._step(step, step, self.depth))
        yield from self._shared_files()

    def _structure(self) -> Iterator[str]:
        steps = self.workflow.steps
        if not steps:
            yield f"The workflow '{self.workflow.name}' has no steps."
            return
        seen = set()
        for number, step in enumerate(steps, start=1):
            if not STEP_ID.fullmatch(step.id) or step.id in OWN_NAMES:
                yield (
                    f"Step {number} has the id {step.id!r}. Use up to 100 letters, digits, _ and -, "
                    "and neither 'parameters' nor 'item'."
                )
            elif step.id in seen:
                yield f"Two steps have the id '{step.id}'. Rename one."
            seen.add(step.id)
            for name in step.depends_on:
                if name not in self.needs:
                    hint = nearest(name, self.needs.keys() - {step.id})
                    yield f"Step '{step.id}' depends on '{name}', which does not exist.{hint}"
                    return
        try:
            TopologicalSorter(self.needs).prepare()
        except CycleError as error:
            yield f"These steps depend on each other in a cycle: {' -> '.join(error.args[1])}. Remove one dependency."

    def _step(self, step: StepDefinition, owner: StepDefinition, depth: int) -> Iterator[str]:
        """`owner` is the step in the workflow's own list: `step` itself, or the map around it."""
        if depth > DEEPEST_NESTING:
            yield f"maps and sub-workflows nest at most {DEEPEST_NESTING} deep."
            return
        yield from _field_problems(step)
        yield from _time_problems(step)
        yield from _schema_problems(step)
        yield from self._unknown_tools(step)
        for name in step.produces:
            if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts or not name.strip():
                yield f"it produces '{name}', which is not a file name inside the run's folder."
        yield from self._references(step, owner)
        if step.map_step:
            yield from _map_problems(step.map_step)
            yield from self._step(step.map_step, owner, depth + 1)
        if inner := step.sub_workflow:
            yield from _Checker(inner, self.tools, {*inner.parameters, *step.inputs}, (), depth + 1).problems()

    def _unknown_tools(self, step: StepDefinition) -> Iterator[str]:
        named = [step.tool] if step.tool else []
        for name in named + (step.tools or []):
            if name not in self.tools:
                yield f"there is no tool '{name}'.{nearest(name, self.tools)}"

    def _references(self, step: StepDefinition, owner: StepDefinition) -> Iterator[str]:
        used = [
            *templates(step.inputs),
            *templates([step.prompt, step.map_input, step.produces, step.seconds, step.until]),
        ]
        if isinstance(step.map_input, str) and not any(templates(step.map_input)):
            yield "'map_input' is a list, or a template that gives one, such as {{rows.output}}."
        if step.when:
            try:
                used += [(name, []) for name in sorted(condition_names(step.when))]
            except InputError as error:
                yield str(error)
        for name, path in used:
            yield from self._reference(name, path, step, owner)

    def _reference(self, name: str, path: list[str], step: StepDefinition, owner: StepDefinition) -> Iterator[str]:
        if name == "parameters":
            if path and path[0] not in self.parameters:
                yield f"there is no parameter '{path[0]}'.{nearest(path[0], self.parameters)}"
        elif name == "item":
            if step is owner:
                yield "'item' exists only inside a map's 'map_step'."
        elif name not in self.needs:
            yield f"it uses '{name}', which is not a step.{nearest(name, [*self.needs, *OWN_NAMES])}"
        elif not self._precedes(name, owner.id):
            yield f"it uses '{name}' but does not depend on it. Add '{name}' to depends_on."
        elif path and path[0] != "output":
            yield f"a step has only an output. Did you mean {{{{{name}.output.{'.'.join(path)}}}}}?"

    def _shared_files(self) -> Iterator[str]:
        producers: dict[str, list[str]] = {}
        for step in self.workflow.steps:
            for name in {str(PurePosixPath(name)).lower() for name in _produced(step)}:
                producers.setdefault(name, []).append(step.id)
        for name, steps in producers.items():
            if len(steps) == 1:
                continue
            # In an order that respects dependencies, all are in sequence if each follows the one before it.
            for earlier, later in pairwise(sorted(steps, key=self._ancestry[0].__getitem__)):
                if not self._precedes(earlier, later):
                    yield (
                        f"Steps '{earlier}' and '{later}' both produce '{name}' and could run at the same time. "
                        "Make one depend on the other, or use two files."
                    )

    def _precedes(self, earlier: str, later: str) -> bool:
        if earlier in self.needs[later]:
            return True
        bits, ancestors = self._ancestry
        return bool(ancestors[later] >> bits[earlier] & 1)

    @cached_property
    def _ancestry(self) -> tuple[dict[str, int], dict[str, int]]:
        """Each step's bit number, and its ancestors as a bit set."""
        bits = {name: number for number, name in enumerate(TopologicalSorter(self.needs).static_order())}
        ancestors = dict.fromkeys(bits, 0)
        for name in bits:
            for dependency in self.needs[name]:
                ancestors[name] |= ancestors[dependency] | 1 << bits[dependency]
        return bits, ancestors


def _field_problems(step: StepDefinition) -> Iterator[str]:
    for key in REQUIRED.get(step.type, ()):
        if getattr(step, key) is None:
            yield f"a {step.type} step needs '{key}'."
    for key, types in BELONGS_TO.items():
        if getattr(step, key) and step.type not in types:
            yield f"'{key}' belongs to {' and '.join(types)} steps, and this is a {step.type} step."


def _time_problems(step: StepDefinition) -> Iterator[str]:
    if step.on_reject != "stop" and step.type != StepType.APPROVAL:
        yield f"'on_reject' belongs to approval steps, and this is a {step.type} step."
    if step.type != StepType.WAIT:
        return
    if (step.seconds is None) == (step.until is None):
        yield "a wait step needs either 'seconds' or 'until'."
        return
    if any(templates([step.seconds, step.until])):
        return
    try:
        if step.until is None:
            checked_seconds(step.seconds, "'seconds'")
        else:
            moment_of(step.until)
    except InputError as error:
        yield str(error)


def _schema_problems(step: StepDefinition) -> Iterator[str]:
    if step.output_schema is None:
        return
    if step.type != StepType.LLM:
        where = " Put it on the 'map_step'." if step.type == StepType.MAP else ""
        yield f"'output_schema' belongs to llm steps, and this is a {step.type} step.{where}"
        return
    from agent.engine.output_schemas import check_schema  # jsonschema is slow to import

    try:
        check_schema(step.output_schema)
    except InputError as error:
        yield f"'output_schema' cannot be used: {error}"


def _map_problems(inner: StepDefinition) -> Iterator[str]:
    if inner.depends_on:
        yield "'depends_on' goes on the map, not on its 'map_step'."
    for name in _produced(inner):
        if not any(used == "item" for used, _ in templates(name)):
            yield f"every item would produce '{name}'. Put {{{{item}}}} in the file's name."


def _produced(step: StepDefinition) -> Iterator[str]:
    yield from step.produces
    if step.sub_workflow is None:
        return
    for inner in step.sub_workflow.steps:
        yield from (name for name in _produced(inner) if "{{" not in name)
