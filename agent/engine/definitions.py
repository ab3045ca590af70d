"""Workflows as people and the planner write them."""

from datetime import date
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from agent.engine.events import StoredStep
from agent.engine.moments import LONGEST_WAIT
from agent.errors import InputError

Names = Annotated[list[str], Field(fail_fast=True)]  # a long list of wrong items is one error, not one for each


class StepType(StrEnum):
    TOOL = "tool"
    LLM = "llm"
    APPROVAL = "approval"
    WAIT = "wait"
    MAP = "map"
    SUBWORKFLOW = "subworkflow"


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, data: Any) -> Any:
        if isinstance(data, dict) and any(value is None for value in data.values()):
            return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}
        return data


class StepDefinition(_Strict):
    id: str = ""  # only the step inside a map may leave it out
    type: StepType
    description: str = ""
    explanation: str = ""  # why the step is there; the trace shows it
    depends_on: Names = []
    when: str | None = None
    tool: str | None = None
    inputs: dict[str, Any] = {}  # a tool's arguments, or a sub-workflow's parameters
    prompt: str | None = None
    tools: Names | None = None
    produces: Names = []
    sections: dict[str, str] = {}  # of the document that a model step produces: each heading, and what goes under it
    standing: dict[str, str] = {}  # sections that are carried over word for word, by heading
    output_schema: dict[str, Any] | None = None  # a JSON Schema for a model step's output, which is then data
    deadline: float | None = Field(default=None, gt=0, le=LONGEST_WAIT)  # seconds after which an approval is rejected
    on_reject: Literal["stop", "continue"] = "stop"
    seconds: float | str | None = None  # that a wait lasts, or a template that gives them
    until: str | None = None  # the ISO time at which a wait ends, or a template that gives it
    map_input: str | list[Any] | None = None
    map_step: "StepDefinition | None" = None
    sub_workflow: "WorkflowDefinition | None" = None
    max_retries: int = Field(default=0, ge=0, le=100)
    retry_delay: float = Field(default=1.0, ge=0)
    retry_backoff: float = Field(default=2.0, ge=1, le=100)
    timeout: float | None = Field(default=None, gt=0)

    @field_validator("depends_on", "produces", "tools", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("type", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @field_validator("when", mode="before")
    @classmethod
    def _yaml_boolean(cls, value: Any) -> Any:
        return str(value) if isinstance(value, bool) else value

    @field_validator("until", mode="before")
    @classmethod
    def _yaml_time(cls, value: Any) -> Any:
        return value.isoformat() if isinstance(value, date) else value

    def as_step(self) -> StoredStep:
        """The form that the journal holds."""
        try:
            return self.model_dump(mode="json", exclude_defaults=True)
        except ValueError as error:
            raise InputError(
                f"Step '{self.id}' cannot be stored as JSON: {error}. Use text, numbers, lists and dicts."
            ) from error


class InputRole(_Strict):
    """A file that a workflow expects, given as `--input ROLE=PATH`."""

    description: str = ""
    last_used: str | None = None  # offered, never assumed, when the role is not given


class WorkflowDefinition(_Strict):
    version: Literal[1] = 1
    name: str = "workflow"
    description: str = ""  # model steps are told this as the task
    parameters: dict[str, Any] = {}
    inputs: dict[str, InputRole] = {}
    steps: list[StepDefinition]


StepDefinition.model_rebuild()
