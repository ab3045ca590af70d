"""Ways to change the text and the arguments of a step, whatever its kind."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from agent.engine.expressions import TEMPLATE
from agent.run.steps import Approval, MapStep, ModelStep, StepSpec, SubWorkflow, ToolStep
from agent.run.stored import Json, Stored

TextChange = Callable[[str], str]
StepChange = Callable[[StepSpec], StepSpec]


def parameter(name: str) -> str:
    """The template for a parameter."""
    return f"{{{{parameters.{name}}}}}"


def outside_templates(text: str, change: TextChange) -> str:
    parts, position = [], 0
    for match in TEMPLATE.finditer(text):
        parts += [change(text[position : match.start()]), match[0]]
        position = match.end()
    return "".join([*parts, change(text[position:])])


def each_text(value: Any, change: TextChange) -> Any:
    """A JSON value with each of its strings changed. Keys stay."""
    if isinstance(value, dict):
        return {key: each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def rewrite(spec: StepSpec, change: StepChange) -> StepSpec:
    """Changes a step, and the step inside a map. A sub-workflow's steps have parameters of their own, and stay."""
    changed = change(spec)
    if isinstance(changed, MapStep):
        return replace(changed, map_step=rewrite(changed.map_step, change))
    return changed


def with_prompt_changed(spec: StepSpec, change: TextChange) -> StepSpec:
    """Changes what a model or a person is asked, or the items of a map."""
    if isinstance(spec, ModelStep | Approval):
        return replace(spec, prompt=each_text(spec.prompt, change))
    if isinstance(spec, MapStep):
        return replace(spec, map_input=each_text(spec.map_input, change))
    return spec


@dataclass(frozen=True, kw_only=True)
class _WithInputs(StepSpec):
    """A step of any kind, seen only for its arguments. Kinds that `run/` does not define have them under that key."""

    inputs: Json = field(default_factory=dict)


def arguments_of(spec: StepSpec) -> Json:
    if isinstance(spec, ToolStep | SubWorkflow):
        return spec.inputs
    return spec.as_kind(_WithInputs).inputs


def with_arguments(spec: StepSpec, arguments: Json) -> StepSpec:
    if isinstance(spec, ToolStep | SubWorkflow):
        return replace(spec, inputs=arguments)
    changed: StepSpec = StepSpec.read(replace(spec.as_kind(_WithInputs), inputs=arguments).stored())
    return changed


def stored_like(original: Json, changed: Stored) -> Json:
    """The JSON of a changed step or of changed details, with all that did not change as it was stored.

    A step's fingerprint is a hash of its JSON, defaults included, and details may hold a program's own keys.
    """
    reader = StepSpec if isinstance(changed, StepSpec) else type(changed)
    before, after = reader.read(original).stored(), changed.stored()
    kept = {key: value for key, value in original.items() if key in after or key not in before}
    return kept | {key: value for key, value in after.items() if key not in before or before[key] != value}
