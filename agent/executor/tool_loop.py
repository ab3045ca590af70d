"""The loop between a model and its tools."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.files import file_hash, write_atomically
from agent.errors import nearest
from agent.executor.conversation import Conversation, ToolChoice
from agent.executor.opening import Opening
from agent.executor.results import result_text
from agent.executor.services import Services
from agent.executor.sight import Sight
from agent.executor.tool_calls import call_tool
from agent.executor.usable import Due
from agent.executor.window import clip, fits
from agent.models.base import Reply, ToolCall, ToolOutcome, ToolResults, ToolSpec
from agent.run.steps import Rewrite, RoleStep
from agent.run.stored import Json
from agent.run.values import Value
from agent.tools.base import BaseTool
from agent.tools.builtin import BuiltinTool
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import ToolContext
from agent.tools.paging import Position, first_page
from agent.tools.seen import Seen, changes_in, whole_text_in

MOST_TURNS = 100
MOST_REPEATS = 3  # of one failing call
SHORTEST_RESULT = 40  # tokens
SHORTEST_PAGE = 100  # of a file, which must also say where to read on
GIVE_UP = ToolSpec(
    "cannot_continue",
    "Call this if the step cannot be done as planned, for example because the data that it needs is not there.",
    {"type": "object", "properties": {"reason": {"type": "string"}}, "required": ["reason"]},
)
LONG_RESULT: Value[str] = Value("long result", str)  # the file that holds a result which the model saw only part of


@dataclass(frozen=True)
class Finding:
    """What a call found out."""

    output: Any
    conduct: Conduct  # of the tool


class CallKey(NamedTuple):
    """Equal for two calls that do the same."""

    tool: str
    arguments: str


class ToolLoop:
    """Get one with `start_tool_loop`."""

    longest_result = 8_000  # tokens that a model sees of one result
    most_failures_in_a_row = 8

    def __init__(
        self,
        services: Services,
        context: StepContext,
        conversation: Conversation,
        opening: Opening,
        *,
        saves_long_results: bool,
    ) -> None:
        self._services, self._context, self._conversation = services, context, conversation
        self._opening = opening
        self._saves_long_results = saves_long_results
        self.tool_names = [tool.name for tool in opening.tools]
        # What the calls so far have done. On a replay the step's record runs ahead of this, so it cannot stand in.
        self.written: dict[str, str] = {}  # the hash of each file
        self._saved: set[str] = set()  # those, and the files that were made from a reply
        self.findings: list[Finding] = []
        self.before_running: Callable[[], Awaitable[None]] | None = None  # a call that may pass written files on
        self._sight = Sight(context, self.tool_names)
        self._failures: Counter[CallKey] = Counter()
        self._failures_in_a_row = 0
        self._turns = 0

    async def run(self) -> str:
        """Go on until the model answers with no tool call, and return that answer."""
        while True:
            answer = await self.take_turn()
            if answer is not None:
                return answer

    async def take_turn(self) -> str | None:
        """Get one reply and make its calls. Returns the model's answer, if it has made none."""
        self._turns += 1
        if self._turns % (MOST_TURNS + 1) == 0:
            await self._context.fail_once(f"The model took {MOST_TURNS} turns and did not finish. Split the step.")
        reply = await self._conversation.reply(self._tool_choice(), due=self._due())
        if not reply.tool_calls:
            return reply.text
        outcomes = [await self._serve(call, reply) for call in reply.tool_calls]
        self._conversation.history.append(ToolResults(tuple(outcomes)))
        for outcome in outcomes:
            if outcome.is_error:
                await self._count_failure(outcome)
            else:
                self._count_success(outcome.call)
        return None

    async def call_for_model(
        self, tool: BaseTool, arguments: Json, why: str, *, by_rule: bool = False
    ) -> ev.EffectFinished:
        """Make a call whose arguments are the model's.

        It cannot replace a file that the model has not seen whole, unless the new text was made `by_rule` from the old.
        """
        objection = None
        if not by_rule and isinstance(tool, BuiltinTool) and tool.conduct.does is Does.WRITES:
            objection = partial(self._objection, self._sight.seen(self._conversation.history))
        outcome = await call_tool(self._services, self._context, tool, arguments, why, objection=objection)
        self._saved.update(outcome.changed)
        self._sight.note_call(tool.conduct, arguments, outcome)
        return outcome

    def _objection(self, seen: Seen, context: ToolContext, arguments: Json) -> str | None:
        for change in changes_in(arguments):
            text = whole_text_in(change)
            if text and (why := self._conversation.objection_to_file(change["path"], text)):
                return why
        return seen.refusal(context, arguments)

    def _due(self) -> Due:
        """What a reply with no call would be."""
        owed = set(self._context.products())
        if owed - self._saved:
            return Due.DOCUMENT
        works_on_files = bool(owed) or isinstance(self._context.step.spec, RoleStep | Rewrite)
        return Due.LAST_WORD if works_on_files and self._saved else Due.ANSWER

    def _tool_choice(self) -> ToolChoice:
        return "auto"

    async def _serve(self, call: ToolCall, reply: Reply) -> ToolOutcome:
        if call.error or call.name not in self.tool_names:
            mistake = call.error or f"There is no tool '{call.name}' in this step.{nearest(call.name, self.tool_names)}"
            self._context.decide("repair", f"Refuse a call of {call.name}", mistake, call.arguments)
            return ToolOutcome(call, mistake, is_error=True)
        if call.name == GIVE_UP.name:
            await self._context.fail_once(f"The plan cannot work here: {call.arguments.get('reason', '')}")
            return ToolOutcome(call, "The user has asked you to try once more.")
        return await self._make_call(call, reply)

    async def _make_call(self, call: ToolCall, reply: Reply) -> ToolOutcome:
        tool, conduct = self._services.registry.get(call.name), self._services.conduct_of(call.name)
        room = self._room(conduct, sharing=len(reply.tool_calls))
        has_room = partial(fits, tokens=room)
        if isinstance(tool, BuiltinTool):
            tool = tool.for_model(has_room)
        if self.before_running and self.written and _may_run_code(conduct):
            await self.before_running()
        outcome = await self.call_for_model(tool, self._arguments(call), self._why(call, reply))
        self.written |= {name: digest for name, digest in outcome.changed.items() if digest}
        if outcome.error is not None:
            return ToolOutcome(call, await self._bounded(outcome.error, conduct, room), is_error=True)
        if conduct.does is not Does.WRITES and not conduct.only_lists:
            self.findings.append(Finding(outcome.output, conduct))
        content = self._shown(outcome.output, conduct)
        if conduct.gives is not Gives.PAGE or not isinstance(tool, BuiltinTool):
            return ToolOutcome(call, await self._bounded(content, conduct, room))
        # The tool has fitted its page, but a recorded result may be longer: it was read whole, or a key was hidden.
        start = Position.of(call.arguments.get("offset"), call.arguments.get("column"))
        page = ToolOutcome(call, await self._bounded(first_page(content, start, has_room), conduct, room))
        self._sight.note_page(page, start, outcome)
        return page

    def _arguments(self, call: ToolCall) -> Json:
        arguments = dict(call.arguments)
        if call.name in self._opening.explained:
            arguments.pop("why", None)
        return arguments

    def _why(self, call: ToolCall, reply: Reply) -> str:
        stated = call.arguments.get("why") if call.name in self._opening.explained else None
        return str(stated or reply.text or reply.explanation).strip()[:500]

    def _room(self, conduct: Conduct, sharing: int) -> int:
        """The tokens that the model may see of a call's result, when `sharing` calls were made at once."""
        share = self._conversation.traits.window // 6 // sharing
        least = SHORTEST_PAGE if conduct.gives is Gives.PAGE else SHORTEST_RESULT
        return max(min(self.longest_result, share), least)

    def _shown(self, output: Any, conduct: Conduct) -> str:
        return result_text(output, conduct)

    async def _bounded(self, content: str, conduct: Conduct, room: int) -> str:
        preview = clip(content, room)
        if preview == content:
            return content
        if not self._saves_long_results:
            return f"{preview}\n[Ask for less at once.]"
        if conduct.gives is Gives.PAGE:  # a saved copy could only be read with the same tool
            return preview
        return f"{preview}\n[The whole result is in {await self._save(content)}]"

    async def _save(self, content: str) -> str:
        context = self._context
        changed: dict[str, str | None] = {}

        async def write() -> str:
            name = f"tool-output/{context.step.id}-{len(context.step.records)}.log"
            path = context.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, context.storable(content).encode(errors="replace"))
            await context.keep(path)
            changed[name] = file_hash(path)
            return name

        return await context.record(LONG_RESULT, write, changed)

    def _key(self, call: ToolCall) -> CallKey:
        return CallKey(call.name, json.dumps(self._arguments(call), sort_keys=True))

    def _count_success(self, call: ToolCall) -> None:
        self._failures_in_a_row = 0
        if self._services.conduct_of(call.name).does is not Does.WRITES:
            return
        # With a file changed, the same test run may go differently.
        for key in list(self._failures):
            if _may_run_code(self._services.conduct_of(key.tool)):
                del self._failures[key]

    async def _count_failure(self, outcome: ToolOutcome) -> None:
        """Fails the step when the model is getting nowhere."""
        key = self._key(outcome.call)
        self._failures[key] += 1
        self._failures_in_a_row += 1
        if self._failures[key] >= MOST_REPEATS:
            cause = f"The model made the same failing call of {key.tool} {MOST_REPEATS} times"
        elif self._failures_in_a_row >= self.most_failures_in_a_row:
            cause = f"{self.most_failures_in_a_row} tool calls in a row failed"
        else:
            return
        await self._context.fail_once(f"{cause}: {clip(outcome.content, 200)}")
        self._failures.clear()
        self._failures_in_a_row = 0


def _may_run_code(conduct: Conduct) -> bool:
    runs_a_program = conduct.script is not None and not conduct.needs_tables
    return runs_a_program or conduct.does is Does.ACTS


def start_tool_loop(
    services: Services,
    context: StepContext,
    conversation: Conversation,
    opening: Opening,
    *,
    saves_long_results: bool = True,
) -> ToolLoop:
    """`saves_long_results`: whether a result that the model cannot see whole may be put in the run's folder."""
    kind = services.strategy_for(conversation.traits).choose(ToolLoop)
    return kind(services, context, conversation, opening, saves_long_results=saves_long_results)
