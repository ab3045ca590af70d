"""The planner's looks at the inputs. Its reply asks for them, since no provider enforces a schema beside tools."""

import json
from typing import TypedDict

from agent.engine.effects import StepContext
from agent.executor.looking import for_looking, looking_tools
from agent.executor.prompts import joined, section
from agent.executor.results import result_text
from agent.executor.schemas import closed
from agent.executor.services import Services
from agent.executor.tool_calls import call_tool
from agent.executor.window import clip
from agent.models.base import Traits

MOST_ROUNDS = 2
MOST_LOOKS = 6
LONGEST_RESULT = 1_500  # tokens
LOOKS = {"type": "array", "items": closed({key: {"type": "string"} for key in ("why", "tool", "arguments")})}


class WantedLook(TypedDict):
    why: str
    tool: str
    arguments: str  # a JSON object


class Looks:
    """One planning step's budget."""

    def __init__(self, services: Services, context: StepContext, traits: Traits) -> None:
        self._services, self._context = services, context
        self._room = min(LONGEST_RESULT, traits.window // (5 * MOST_LOOKS))
        self._tools = looking_tools(services)
        self._rounds, self._left = MOST_ROUNDS, MOST_LOOKS if context.state.inputs else 0

    @property
    def are_left(self) -> bool:
        return bool(self._rounds and self._left and self._tools)

    @property
    def offer(self) -> str:
        if not self.are_left:
            return "Give the plan now, with no `looks`."
        return (
            "If the plan turns on something in the inputs that you cannot see here, look first: give `looks` and no "
            f"steps, and you get the results. {self._left} looks are left, with {', '.join(self._tools)}. Never ask "
            "the user what a look can tell. Steps do not see a look, so any figure that they need is a step too."
        )

    async def take(self, wanted: list[WantedLook]) -> str:
        """What the planner is told next."""
        taken = wanted[: self._left]
        self._rounds, self._left = self._rounds - 1, self._left - len(taken)
        results = [section(f"Look: {look['why']}", clip(await self._result(look), self._room)) for look in taken]
        return joined(*results, self.offer)

    async def _result(self, look: WantedLook) -> str:
        if look["tool"] not in self._tools:
            return f"Only these can look: {', '.join(self._tools)}."
        try:
            arguments = json.loads(look["arguments"] or "{}")
        except ValueError:
            arguments = None
        if not isinstance(arguments, dict):
            return "Its arguments are not a JSON object."
        tool, conduct = self._services.registry.get(look["tool"]), self._services.conduct_of(look["tool"])
        outcome = await call_tool(self._services, self._context, tool, for_looking(arguments, conduct), look["why"])
        return outcome.error or result_text(outcome.output, conduct)
