"""What a step with an `output_schema` records beside its output. Field names are stored keys."""

from dataclasses import dataclass

from agent.run.values import Value


@dataclass(frozen=True)
class Assessment:
    has_value: bool  # False: the model said that it cannot answer, and the step failed
    doubt: str | None  # why not to rely on the value, or why there is none


ASSESSMENT: Value[Assessment] = Value("assessment", Assessment)
