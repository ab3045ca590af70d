"""One exchange with a model. Every call goes through the engine's door, inside the window and the cost cap."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, replace
from typing import Any, Literal

from agent.engine.effects import Grant, Outcome, StepContext, StepError
from agent.executor import window
from agent.executor.download import ensure_downloaded
from agent.executor.services import Services
from agent.executor.tool_calls import schema_mistake
from agent.models.base import (
    ContextOverflowError,
    Message,
    Model,
    ModelError,
    Reply,
    Request,
    ToolSpec,
    Traits,
    Usage,
    UserMessage,
    estimate_tokens,
)

USUAL_OUTPUT = 16_000  # tokens, thinking included
COMPACT_OUTPUT = 700
LEAST_OUTPUT = 1_000  # a call that cannot afford this many is not worth making
MOST_TRIES = 3
MOST_PAUSES = 8
OVERFLOW = "The request did not fit the model's window."


def output_room(traits: Traits) -> int:
    return min(traits.max_output, traits.window // 4, COMPACT_OUTPUT if traits.compact else USUAL_OUTPUT)


class Conversation:
    def __init__(
        self,
        context: StepContext,
        model: Model,
        traits: Traits,
        system: str,
        *,
        purpose: str,
        tools: Sequence[ToolSpec] = (),
        web_search: bool = False,
        by_prompt: bool = False,
    ) -> None:
        """`by_prompt`: the words are a user's, so a recorded reply is given back only for the same words.

        Journeyman's own prompts follow from the step's record. A release may reword one, and the reply still stands.
        """
        self._by_prompt = by_prompt
        self.traits = traits
        self.history: list[Message] = []
        self._context, self._model, self._purpose = context, model, purpose
        self._request = Request(system, (), output_room(traits), tools, web_search=web_search)
        self._window = traits.window
        self._unrecorded: dict[str, Any] = {"system": system}

    def say(self, text: str, *, recorded: bool = False) -> None:
        """`recorded`: the journal already holds this text and the system prompt."""
        self.history.append(UserMessage(text))
        if recorded:
            self._unrecorded = {}
        else:
            self._unrecorded.setdefault("messages", []).append(text)

    async def reply(
        self,
        tool_choice: Literal["auto", "required", "none"] = "auto",
        schema: dict[str, Any] | None = None,
        max_tokens: int | None = None,
        may_be_cut: bool = False,
        stop_at: Sequence[str] = (),
        varied: bool = False,
    ) -> Reply:
        """The next usable turn, which is also added to the history."""
        request = replace(self._request, tool_choice=tool_choice, schema=schema, stop_at=stop_at, varied=varied)
        request = replace(request, tools=()) if schema and request.tools else request
        request = replace(request, max_tokens=max_tokens or request.max_tokens)
        tries = pauses = 0
        while True:
            reply = await self._call(request)
            if may_be_cut and reply.stop == "length":
                return reply
            if reply.stop in ("end", "tool_calls") or (reply.stop == "pause" and (pauses := pauses + 1) < MOST_PAUSES):
                if reply.text.strip() or reply.tool_calls or reply.stop == "pause":
                    self.history.append(reply)
                if reply.stop != "pause":
                    return reply
                continue
            cause = {
                "length": f"The reply was cut off at {request.max_tokens:,} tokens.",
                "overflow": OVERFLOW,
                "refusal": f"The model declined to do this. {reply.explanation}".strip(),
            }.get(reply.stop, "The model's reply was unusable.")
            if reply.stop == "refusal" or (tries := tries + 1) >= MOST_TRIES:
                await self._context.fail_once(f"{cause} Reword or split the task, or use another model.")
                tries = 0
            else:
                self._context.decide("retry", "Ask the model again", cause)
            if reply.stop == "length":
                request = replace(
                    request, max_tokens=min(request.max_tokens * 2, self.traits.max_output, self._window // 2)
                )
            elif reply.stop == "overflow":
                self._window = min(self._window, self._size(request) + request.max_tokens) * 3 // 4

    async def reply_as(
        self, schema: dict[str, Any], max_tokens: int | None = None, work: Callable[[], Awaitable[str]] | None = None
    ) -> Any:
        """JSON of this schema. A code fence or a trailing comma is mended; other mistakes go back to the model.

        `work` is a tool loop whose last words are the JSON, since no provider enforces a schema beside tools.
        """
        from json_repair import repair_json

        tries = 0
        while True:
            text = await work() if work else (await self.reply(schema=schema, max_tokens=max_tokens)).text
            try:
                value = json.loads(text)
            except ValueError:
                value = repair_json(text, return_objects=True)
            if not (mistake := schema_mistake(schema, value, "That is not the JSON that was asked for")):
                return value
            if (tries := tries + 1) % MOST_TRIES == 0:
                await self._context.fail_once(
                    f"The model gave no valid {self._purpose} in {MOST_TRIES} tries. {mistake}"
                )
            self._context.decide("repair", f"Send the {self._purpose} back", mistake)
            self.say(f"{mistake}\nReply again, with the JSON alone.")

    def _size(self, request: Request) -> int:
        # Schemas that only constrain a small model's decoding are not part of its prompt.
        tools = [asdict(t) if self.traits.native_tools else t.description for t in request.tools]
        frame = request.system + json.dumps([tools, None if self.traits.compact else request.schema])
        return estimate_tokens(frame) + sum(map(window.size, self.history))

    def _fit(self, request: Request) -> None:
        before = self._size(request)
        room = self._window - request.max_tokens - (before - sum(map(window.size, self.history)))
        fitted = window.fit(self.history, room)
        if fitted is None:
            raise StepError(
                f"This step needs about {before + request.max_tokens:,} tokens, and the model's window holds "
                f"{self._window:,}. Shorten the task, give it fewer tools, or use a model with a larger window."
            )
        if fitted is not self.history:
            self.history = fitted
            if not self._context.replaying:
                why = f"The history reached about {before:,} tokens, and the window holds {self._window:,}."
                self._context.note("trim", "Shorten the earliest turns", why)

    async def _call(self, request: Request) -> Reply:
        self._fit(request)
        request = replace(request, messages=tuple(self.history))
        cost = None if self._context.replaying else self._cost_range(request)

        async def act(grant: Grant) -> Outcome:
            try:
                reply = await self._model.complete(_affordable(request, cost, grant), _Progress(self._context))
            except ContextOverflowError:
                return Outcome(error=OVERFLOW, ending="overflow")
            except ModelError as error:
                return Outcome(error=str(error))
            return Outcome(asdict(reply), usage=asdict(reply.usage) | {"cost_usd": self._model.price(reply.usage)})

        recorded = {"purpose": self._purpose, "max_tokens": request.max_tokens} | self._unrecorded
        self._unrecorded = {}
        outcome = await self._context.effect(
            "model",
            self._model.spec,
            act,
            request=recorded,
            repeatable=True,
            cost=cost,
            arguments=("system", "messages") if self._by_prompt else ("purpose",),
            follows=not (self._by_prompt and "messages" in recorded),
        )
        if outcome.ending == "overflow":
            return Reply(stop="overflow")
        if outcome.error is not None:
            raise ModelError(outcome.error)
        return Reply.from_json(outcome.output)

    def _cost_range(self, request: Request) -> tuple[float, float] | None:
        if "max_cost" not in self._context.state.limits or not self.traits.hosted:
            return None
        tokens = self._size(request)
        least, most = (
            self._model.price(Usage(tokens, output, cache_write_tokens=tokens))
            for output in (min(LEAST_OUTPUT, request.max_tokens), request.max_tokens)
        )
        return None if least is None or most is None else (least, most)


def _affordable(request: Request, cost: tuple[float, float] | None, grant: Grant) -> Request:
    """The request with no more output than is left of the cost cap."""
    if cost is None or grant.allowance is None or grant.allowance >= cost[1]:
        return request
    share = (grant.allowance - cost[0]) / (cost[1] - cost[0])
    return replace(request, max_tokens=LEAST_OUTPUT + int(share * (request.max_tokens - LEAST_OUTPUT)))


class _Progress:
    def __init__(self, context: StepContext) -> None:
        self._context = context
        context.stream(None)

    def text(self, delta: str) -> None:
        self._context.stream(delta)

    def retry(self, reason: str, delay: float) -> None:
        self._context.stream(None)
        self._context.note("retry", f"Call the model again in {delay:.0f} s", reason)


async def traits_of(services: Services, context: StepContext) -> Traits:
    """They are recorded, since a resume may bring another model."""

    async def look_up() -> dict[str, Any]:
        await ensure_downloaded(services, context)
        traits = await services.model.traits()
        if traits.caveat:
            context.note("notice", traits.caveat, "Input beyond a server's window may be dropped in silence.")
        return asdict(traits)

    return Traits(**await context.value("traits", look_up))
