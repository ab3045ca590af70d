"""What a graph node with a `context` parameter can do. Each call is recorded, so a node that wakes repeats none."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, overload

from agent.documents.options import ReadingOptions
from agent.engine import events as ev
from agent.engine.codec import as_stored
from agent.engine.effects import StepContext
from agent.engine.moments import checked_seconds
from agent.engine.outcomes import StepError
from agent.engine.threads import call
from agent.engine.timers import sleep_until
from agent.errors import InputError
from agent.executor.conversation import Conversation, start_conversation, traits_of
from agent.executor.services import Services
from agent.executor.tool_calls import call_tool
from agent.run.questions import QuestionKind, node_question
from agent.run.steps import Visit
from agent.run.values import Value
from agent.tools.base import BaseTool, FunctionTool

P = ParamSpec("P")
T = TypeVar("T")


class NodeContext:
    def __init__(self, services: Services, context: StepContext) -> None:
        self._services, self._context = services, context

    @property
    def folder(self) -> Path:
        """Where the run's files go."""
        return self._context.folder

    @property
    def details(self) -> Mapping[str, Any]:
        """What the program that started the run noted about it. Unlike the state, no caller of a graph sets it."""
        return self._context.state.created.details

    @property
    def reading(self) -> ReadingOptions:
        """How the user wants this run's files read."""
        return self._services.reading(self._context.state)

    @property
    def instance_id(self) -> str:
        """The run's id, which can serve as a key that makes a remote call safe to repeat."""
        return self._context.state.run_id

    @overload
    async def call(self, tool: FunctionTool[P, Any], /, *positional: P.args, **arguments: P.kwargs) -> Any: ...
    @overload
    async def call(self, tool: str, /, **arguments: Any) -> Any: ...
    async def call(self, tool: str | FunctionTool[..., Any], /, *positional: Any, **arguments: Any) -> Any:
        """The output, as JSON, of a function with `@tool` or of a registered tool. A failed call fails the visit."""
        if isinstance(tool, str):
            return await self._call(self._services.registry.get(tool), arguments)
        return await self._call(tool, inspect.signature(tool.function).bind(*positional, **arguments).arguments)

    async def write(self, name: str, text: str) -> None:
        """Save a file among the run's results."""
        from agent.tools.edit import WriteFileTool  # loads the file tools, which a workflow starts without

        await self._call(WriteFileTool(), {"path": name, "content": text})

    async def _call(self, tool: BaseTool, arguments: dict[str, Any]) -> Any:
        why = f"Node '{self._context.step.spec.as_kind(Visit).node}' called it."
        arguments, trusted = (
            as_stored(arguments, None, f"An argument of {tool.name}"),
            self._context.state.created.trusted,
        )
        outcome = await call_tool(self._services, self._context, tool, arguments, why, trusted=trusted)
        if outcome.error is not None:
            raise StepError(outcome.error)
        return outcome.output

    async def ask(
        self,
        text: str,
        choices: Sequence[str] = ("approve", "reject"),
        kind: QuestionKind = "approval",
        *,
        needs_text: Sequence[str] = (),
        deadline: float | None = None,
    ) -> ev.QuestionAnswered:
        """A person's `choice` and `text`. The run waits for it, with no process alive if need be.

        After `deadline` seconds with no answer, the choice is "reject".
        """
        if deadline is not None and "reject" not in choices:
            raise InputError('A question with a deadline needs the choice "reject", which is what passing it means.')
        seconds = None if deadline is None else checked_seconds(deadline, "A deadline")
        return await self._context.ask(replace(node_question(kind, text, choices, needs_text), deadline=seconds))

    async def sleep(self, seconds: float) -> None:
        """The run waits for that long, with no process alive if need be."""
        await sleep_until(self._context, ev.now() + checked_seconds(seconds, "A sleep"))

    @overload
    async def complete(self, prompt: str, system: str = "") -> str: ...
    @overload
    async def complete(self, prompt: str, system: str = "", *, output_type: type[T]) -> T: ...
    async def complete(self, prompt: str, system: str = "", *, output_type: type[Any] | None = None) -> Any:
        """The model's reply: its text, or a value of that pydantic type."""
        traits = await traits_of(self._services, self._context)
        conversation = start_conversation(
            self._services, self._context, traits, system, purpose="reply", by_prompt=True
        )
        conversation.say(prompt)
        if output_type is None:
            return (await conversation.reply()).text
        return await self._value(conversation, output_type)

    async def _value(self, conversation: Conversation, kind: type[T]) -> T:
        from agent.executor.output_types import OutputType  # these two load jsonschema, which is slow
        from agent.executor.structured import ask_for_value, how_to_reply

        wanted = OutputType(kind)
        while True:
            conversation.say(how_to_reply(wanted.schema))
            given = await ask_for_value(conversation, wanted.schema, check=wanted.mistake_in)
            problem = wanted.mistake_in(given.data) if given.has_value else f"The model could not answer: {given.doubt}"
            if problem is None:
                return wanted.read(given.data, given.doubt)
            await self._context.fail_once(problem)

    async def read(self, name: str, function: Callable[..., Any], /, *arguments: Any) -> Any:
        """Call a function that only looks at the world, such as a clock or a file, and record what it saw."""
        seen: Value[Any] = Value(f"{ev.NODE_READ}{name}", Any)
        return await self._context.record(seen, partial(call, function, *arguments))
