"""What a tool is. Built-in tools and users' tools are the same thing."""

import inspect
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, ParamSpec, TypeVar, overload

from agent.engine.threads import call
from agent.errors import InputError
from agent.tools.conduct import Conduct

P = ParamSpec("P")
R = TypeVar("R")

TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")  # what every provider accepts


@dataclass(frozen=True)
class ToolResult:
    success: bool
    output: Any = None  # anything that can be stored as JSON
    error: str | None = None


@dataclass(frozen=True)
class Continuation(ToolResult):
    """The call goes on as a new call of the same tool, which is recorded and asks permission like any other."""

    arguments: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class ToolQuestion:
    """What a person must answer before a call is made."""

    text: str  # for a permission: the exact command, URL or diff
    kind: Literal["permission", "approval", "input"] = "permission"
    scope: str | None = None  # what "always" allows, such as "http_request example.com"; None offers no "always"


class BaseTool(ABC):
    name: str
    description: str = ""
    repeatable: bool = False  # whether a call whose outcome is unknown may be made again without asking
    volatile: bool = False  # whether the same call may give another result later, so that a rerun redoes it
    needs_approval: bool = False  # whether a person must approve each call. No flag or saved permission does.
    conduct: Conduct = Conduct()

    @abstractmethod
    def input_schema(self) -> dict[str, Any]:
        """The JSON Schema of the arguments. They are checked against it before `execute`."""

    @abstractmethod
    async def execute(self, *args: Any, **arguments: Any) -> ToolResult:
        """Do the work. An exception counts as a failed result."""

    def narrow_schema(self, request: str) -> dict[str, Any]:
        """The arguments that a small model is held to when it works on this request."""
        schema = self.input_schema()
        required = {
            name: part for name, part in schema.get("properties", {}).items() if name in schema.get("required", ())
        }
        return schema | {"properties": required} if required else schema

    def is_repeatable(self, arguments: dict[str, Any]) -> bool:
        return self.repeatable

    def ask_first(self, arguments: dict[str, Any]) -> ToolQuestion | None:
        """The question that this call needs, if any. It must have no effects."""
        if not self.needs_approval:
            return None
        shown = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
        return ToolQuestion(f"Call {self.name}({shown})?", kind="approval")


class FunctionTool(BaseTool, Generic[P, R]):
    """A typed function as a tool: its signature is the schema and its docstring the description."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        name: str | None = None,
        description: str | None = None,
        repeatable: bool = False,
        needs_approval: bool = False,
    ) -> None:
        from pydantic import ConfigDict, create_model  # slow to import, and the built-in tools do without it

        self.function = function
        self.name = name or function.__name__
        self.description = description or inspect.getdoc(function) or self.name.replace("_", " ")
        self.repeatable, self.needs_approval = repeatable, needs_approval
        fields: dict[str, Any] = {}
        self._names: dict[str, str] = {}
        for index, parameter in enumerate(inspect.signature(function, eval_str=True).parameters.values()):
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise InputError(f"Tool '{self.name}' has the parameter '{parameter}'. Give each argument a name.")
            annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
            default = ... if parameter.default is parameter.empty else parameter.default
            # Neutral field names keep parameters such as `json` or `schema` clear of pydantic's own attributes.
            fields[f"field_{index}"] = (annotation, default)
            self._names[f"field_{index}"] = parameter.name
        config = ConfigDict(extra="forbid", alias_generator=self._names.__getitem__)
        self._arguments = create_model(self.name, __config__=config, **fields)

    def input_schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = self._arguments.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            part.pop("title", None)
        return schema

    def narrow_schema(self, request: str) -> dict[str, Any]:
        return self.input_schema()

    async def execute(self, /, **arguments: Any) -> ToolResult:
        from pydantic import ValidationError

        try:
            parsed = self._arguments.model_validate(arguments)
        except ValidationError as error:
            problems = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
            return ToolResult(False, error=f"Bad arguments for {self.name}: {problems}")
        result = await call(self.function, **{self._names[field]: value for field, value in parsed})
        return result if isinstance(result, ToolResult) else ToolResult(True, result)

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)


@overload
def tool(function: Callable[P, R], /) -> FunctionTool[P, R]: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None, repeatable: bool = False, needs_approval: bool = False
) -> Callable[[Callable[P, R]], FunctionTool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Turn a typed function, sync or async, into a tool: `@tool` or `@tool(repeatable=True)`."""
    if function is None:
        return lambda function: FunctionTool(function, **options)
    return FunctionTool(function, **options)
