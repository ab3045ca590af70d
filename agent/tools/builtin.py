"""What the built-in tools have in common."""

import copy
from abc import abstractmethod
from typing import Any, ClassVar, Self

from agent.errors import JourneymanError, OutcomeUnknownError
from agent.tools.base import BaseTool, ToolResult
from agent.tools.paging import Fits


class BuiltinTool(BaseTool):
    """Declares its arguments as a table, and turns the errors that a caller can fix into a failed result."""

    properties: ClassVar[dict[str, dict[str, Any]]]
    required: ClassVar[tuple[str, ...]] = ()
    fits: Fits | None = None  # set when a model reads the result: whether it has room for a text

    def for_model(self, fits: Fits) -> Self:
        """This tool for one call in a conversation. A workflow's step uses the tool itself, and gets plain data."""
        tool = copy.copy(self)
        tool.fits = fits
        return tool

    def input_schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {name: dict(schema) for name, schema in self.properties.items()},
            "required": list(self.required),
            "additionalProperties": False,
        }

    @abstractmethod
    async def perform(self, *args: Any, **arguments: Any) -> Any:
        """The output, or a whole `ToolResult`."""

    async def execute(self, *args: Any, **arguments: Any) -> ToolResult:
        try:
            output = await self.perform(*args, **arguments)
        except OutcomeUnknownError:
            raise  # not a failure, which would be retried: the run asks
        except JourneymanError as error:
            return ToolResult(False, error=str(error))
        except OSError as error:
            where = arguments.get("path") or error.filename
            return ToolResult(False, error=f"{error.strerror or error}: {where}" if where else str(error))
        return output if isinstance(output, ToolResult) else ToolResult(True, output)


def text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}
