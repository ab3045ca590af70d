"""What a use case is to the menu, the command line and the service."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent.documents.options import ReadingOptions
    from agent.orchestrator.assignment import Assignment, Inputs

Build = Callable[["Inputs", dict[str, Any], bool], "Assignment"]


@dataclass(frozen=True)
class UseCase:
    name: str
    title: str
    summary: str
    build: Build  # from the inputs, the parameters, and whether to use the sample data
    has_sample: bool = False
    asks: dict[str, str] = field(default_factory=dict)  # essential parameters, each with its question
    wants: str = ""  # the files that it works from
    # In place of `build`, if that reads a file itself and so needs the user's encoding.
    build_reading: Callable[["Inputs", dict[str, Any], bool, "ReadingOptions"], "Assignment"] | None = None
    key: str = ""  # a letter for the menu, in place of a number

    def assignment(
        self, inputs: "Inputs", parameters: dict[str, Any], sample: bool, reading: "ReadingOptions"
    ) -> "Assignment":
        if self.build_reading:
            return self.build_reading(inputs, parameters, sample, reading)
        return self.build(inputs, parameters, sample)
