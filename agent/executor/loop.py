"""The loop between a model and its tools."""

import json
import re
from collections import Counter
from functools import partial
from typing import Any, Literal

from agent.engine.effects import StepContext
from agent.engine.expressions import as_text
from agent.engine.files import file_hash, write_atomically
from agent.errors import nearest
from agent.executor.conversation import Conversation
from agent.executor.services import Services
from agent.executor.tool_calls import call_tool
from agent.executor.window import clip, fits
from agent.models.base import Reply, ToolCall, ToolOutcome, ToolResults, ToolSpec
from agent.tools.builtin import BuiltinTool
from agent.tools.paging import Position, first_page

MOST_TURNS = 100
MOST_COMPACT_CALLS = 4
MOST_REPEATS = 3  # of one failing call
MOST_FAILURES_IN_A_ROW = 8
LONGEST_RESULT = 8_000  # tokens that a model sees of one result
LONGEST_COMPACT_RESULT = 400
SHORTEST_RESULT = 40
SHORTEST_PAGE = 100  # of a file, which must also say where to read on
WRITING = ("write_file", "edit_file", "change_files")
WHY = {"type": "string", "description": "One short sentence for the user: what this call is for."}
GIVE_UP = ToolSpec(
    "cannot_continue",
    "Call this if the step cannot be done as planned, for example because the data that it needs is not there.",
    {"type": "object", "properties": {"reason": {"type": "string"}}, "required": ["reason"]},
)


class ToolLoop:
    def __init__(self, services: Services, context: StepContext, conversation: Conversation, opening: dict[str, Any]):
        self._services, self._context, self._conversation = services, context, conversation
        self._names = [tool["name"] for tool in opening["tools"]]
        self._explained = opening["explained"]  # the tools whose `why` is ours, not an argument
        self._must_compute = opening["must_compute"]
        self.has_tools, self.can_write = bool(self._names), "write_file" in self._names
        # What the calls so far have done. On a replay the step's record runs ahead of this, so it cannot stand in.
        self.written: set[str] = set()
        self.results: list[Any] = []
        self._failures: Counter[str] = Counter()
        self._successes: Counter[str] = Counter()
        self._failures_in_a_row = self._turns = 0

    async def run(self, until_result: bool = False) -> str:
        """Go on until the model answers with no tool call, and return that answer; or only until a call works."""
        while not (until_result and self.results):
            self._turns += 1
            if self._turns % (MOST_TURNS + 1) == 0:
                await self._context.fail_once(f"The model took {MOST_TURNS} turns and did not finish. Split the step.")
            reply = await self._conversation.reply(self._tool_choice())
            if not reply.tool_calls:
                return reply.text
            outcomes = [await self._serve(call, reply) for call in reply.tool_calls]
            self._conversation.history.append(ToolResults(tuple(outcomes)))
            for outcome in outcomes:
                await self._watch(outcome)
        return ""

    def _tool_choice(self) -> Literal["auto", "required", "none"]:
        """A small model would answer from thin air before it has looked, and call tools for ever afterwards."""
        if not self._conversation.traits.needs_steering or not self._names:
            return "auto"
        if self._must_compute and not self._successes:
            return "required"
        circling = max(self._successes.values(), default=0) > 1 or self._successes.total() >= MOST_COMPACT_CALLS
        return "none" if circling else "auto"

    def _arguments(self, call: ToolCall) -> dict[str, Any]:
        return {key: value for key, value in call.arguments.items() if key != "why" or call.name not in self._explained}

    async def _serve(self, call: ToolCall, reply: Reply) -> ToolOutcome:
        if call.name not in self._names or call.error:
            mistake = call.error or f"There is no tool '{call.name}' in this step.{nearest(call.name, self._names)}"
            self._context.decide("repair", f"Refuse a call of {call.name}", mistake, call.arguments)
            return ToolOutcome(call, mistake, is_error=True)
        if call.name == GIVE_UP.name:
            await self._context.fail_once(f"The plan cannot work here: {call.arguments.get('reason', '')}")
            return ToolOutcome(call, "The user has asked you to try once more.")
        stated = call.arguments.get("why") if call.name in self._explained else None
        why = str(stated or reply.text or reply.explanation).strip()[:500]
        tool, room = self._services.registry.get(call.name), self._room(call, len(reply.tool_calls))
        if isinstance(tool, BuiltinTool):
            tool = tool.for_model(partial(fits, tokens=room))
        outcome = await call_tool(self._services, self._context, tool, self._arguments(call), why)
        self.written |= {name for name, digest in outcome.changed.items() if digest}
        if outcome.error is None and call.name not in (*WRITING, "list_files"):
            self.results.append(outcome.output)
        content = outcome.error if outcome.error is not None else self._shown(call, outcome.output)
        if call.name == "read_file" and isinstance(tool, BuiltinTool) and outcome.error is None:
            # The tool has fitted its page, but a recorded result may be longer: it was read whole, or a key was hidden.
            start = Position.of(call.arguments.get("offset"), call.arguments.get("column"))
            content = first_page(content, start, partial(fits, tokens=room))
        return ToolOutcome(call, await self._bounded(call, content, room), outcome.error is not None)

    def _room(self, call: ToolCall, sharing: int) -> int:
        """The tokens that the model may see of this call's result, when `sharing` calls were made at once."""
        traits = self._conversation.traits
        room = min(LONGEST_COMPACT_RESULT if traits.needs_steering else LONGEST_RESULT, traits.window // 6 // sharing)
        return max(room, SHORTEST_PAGE if call.name == "read_file" else SHORTEST_RESULT)

    def _shown(self, call: ToolCall, output: Any) -> str:
        if (
            self._conversation.traits.compact
            and call.name == "measure"
            and isinstance(output, dict)
            and "statement" in output
        ):
            return re.sub(r"(?<=\d),(?=\d{3})", "", output["statement"])
        return as_text(output) if output not in (None, "") else "(no output)"

    async def _bounded(self, call: ToolCall, content: str, room: int) -> str:
        if (preview := clip(content, room)) == content:
            return content
        if self._context.state.created.kind == "code":  # a file here would become part of the change
            return f"{preview}\n[Ask for less at once.]"
        if call.name == "read_file":  # a saved copy could only be read with the same tool
            return preview
        changed: dict[str, str | None] = {}

        async def save() -> str:
            name = f"tool-output/{self._context.step.id}-{len(self._context.step.records)}.log"
            path = self._context.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, self._context.storable(content).encode(errors="replace"))
            await self._context.keep(path)
            changed[name] = file_hash(path)
            return name

        return f"{preview}\n[The whole result is in {await self._context.value('long result', save, changed)}]"

    async def _watch(self, outcome: ToolOutcome) -> None:
        call = outcome.call
        key = json.dumps([call.name, self._arguments(call)], sort_keys=True)
        if not outcome.is_error:
            self._successes[key] += 1
            self._failures_in_a_row = 0
            if call.name in WRITING:  # the same test run may now go differently
                self._failures = Counter({k: n for k, n in self._failures.items() if not k.startswith('["run_')})
            return
        self._failures[key] += 1
        self._failures_in_a_row += 1
        most_in_a_row = MOST_COMPACT_CALLS if self._conversation.traits.needs_steering else MOST_FAILURES_IN_A_ROW
        if self._failures[key] >= MOST_REPEATS:
            cause = f"The model made the same failing call of {call.name} {MOST_REPEATS} times"
        elif self._failures_in_a_row >= most_in_a_row:
            cause = f"{most_in_a_row} tool calls in a row failed"
        else:
            return
        await self._context.fail_once(f"{cause}: {clip(outcome.content, 200)}")
        self._failures.clear()
        self._failures_in_a_row = 0
