"""One exchange with a model. Every call goes through the engine's door, inside the window and the cost cap."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, replace
from typing import Any, Literal

from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.outcomes import Grant, Outcome, StepError
from agent.executor import usable, window
from agent.executor.download import ensure_downloaded
from agent.executor.schemas import schema_mistake
from agent.executor.services import Services
from agent.executor.usable import OVERFLOW, Due, Flaw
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
from agent.run.steps import Rewrite
from agent.run.stored import Json
from agent.run.values import Value

ToolChoice = Literal["auto", "required", "none"]

LEAST_OUTPUT = 1_000  # a call that cannot afford this many is not worth making
MOST_TRIES = 3
MOST_PAUSES = 8
REMARKS = "While this work was under way, the user said this. Follow it, wherever it bears on your part:"
HEARD = "remarks"  # the key of a call's request that counts them
TRAITS: Value[Traits] = Value("traits", Traits)


class Conversation:
    """Get one with `start_conversation`."""

    longest_reply = 16_000  # tokens, thinking included

    @classmethod
    def output_room(cls, traits: Traits) -> int:
        return min(traits.max_output, traits.window // 4, cls.longest_reply)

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
        hears_remarks: bool = False,
    ) -> None:
        self._by_prompt = by_prompt
        self._hears_remarks, self._heard = hears_remarks, 0
        self.traits = traits
        self.history: list[Message] = []
        self._context, self._model, self._purpose = context, model, purpose
        self._request = Request(system, (), self.output_room(traits), tools, web_search=web_search)
        self._window = traits.window
        self._unrecorded: Json = {"system": system}

    def say(self, text: str, *, recorded: bool = False, is_pinned: bool = False) -> None:
        """`recorded`: the journal already holds this text and the system prompt."""
        self.history.append(UserMessage(text, is_pinned))
        if recorded:
            self._unrecorded = {}
        else:
            self._unrecorded.setdefault("messages", []).append(text)

    def show(self, question: str, answer: str) -> None:
        """An example, as if the model had answered so."""
        self.say(question)
        self.history.append(Reply(answer))
        self._unrecorded["messages"].append(answer)

    async def reply(
        self,
        tool_choice: ToolChoice = "auto",
        schema: Json | None = None,
        max_tokens: int | None = None,
        may_be_cut: bool = False,
        stop_at: Sequence[str] = (),
        varied: bool = False,
        *,
        due: Due | None = None,
    ) -> Reply:
        """The next usable turn, which is also added to the history. Any other goes back, and then fails the step.

        `due` says what the reply is for. With `may_be_cut` that is sentences unless said otherwise, and those that
        were finished are the reply. Anything else that may be cut comes back as it is, with the stop "length".
        """
        due = due or _usually_due(schema, may_be_cut)
        request = replace(self._request, tool_choice=tool_choice, schema=schema, stop_at=stop_at, varied=varied)
        if schema:
            request = replace(request, tools=())
        if max_tokens:
            request = replace(request, max_tokens=max_tokens)
        tries = pauses = 0
        while True:
            reply = await self._call(request, due, may_be_cut)
            flaw = usable.flaw_of(reply)
            if flaw is Flaw.CUT_OFF and may_be_cut:
                return reply
            if flaw is None:
                if reply.text.strip() or reply.tool_calls:
                    self.history.append(reply)
                return reply
            if reply.stop == "pause":
                pauses += 1
                if pauses < MOST_PAUSES:
                    self.history.append(reply)
                    continue
            tries += 1
            cause = usable.cause_of(flaw, reply, request)
            if flaw is Flaw.REFUSAL or tries >= MOST_TRIES:
                await self._context.fail_once(f"{cause} {usable.fix_for(flaw)}")
                tries = 0
            else:
                self._context.decide("retry", "Ask the model again", cause)
            request = self._prepare_retry(request, flaw)

    def _prepare_retry(self, request: Request, flaw: Flaw) -> Request:
        """A reply that was cut off gets more room. A window that overflowed is taken to be smaller than it was said."""
        if flaw in (Flaw.CUT_OFF, Flaw.NO_ROOM):
            wanted = request.max_tokens * 2
            if flaw is Flaw.NO_ROOM:  # thinking took it all, and twice a small cap would go the same way
                wanted = max(wanted, self._request.max_tokens)
            return replace(request, max_tokens=min(wanted, self.traits.max_output, self._window // 2))
        if flaw is Flaw.OVERFLOW:
            self._window = min(self._window, self._size(request) + request.max_tokens) * 3 // 4
        reminder = usable.reminder_of(flaw, request)
        if reminder is None:
            return request
        # The reply itself stays out of the history, or the model would copy it. The reminder is not recorded as a
        # message: it is the same for every prompt, so it must not identify the call.
        if self.history[-1:] != [UserMessage(reminder)]:
            self.history.append(UserMessage(reminder))
        return replace(request, varied=True)

    def objection_to_file(self, name: str, text: str) -> str | None:
        """Why a text that the model gave to a tool must not be written. It holds reasoning, a call or a refusal."""
        request = replace(self._request, messages=tuple(self.history))
        return usable.objection_to_file(name, text, request, is_owed=name in self._context.products())

    async def reply_as(
        self, schema: Json, max_tokens: int | None = None, work: Callable[[], Awaitable[str]] | None = None
    ) -> Any:
        """JSON of this schema. A code fence or a trailing comma is mended; other mistakes go back to the model.

        `work` is a tool loop whose last words are the JSON, since no provider enforces a schema beside tools.
        """
        tries = 0
        while True:
            if work:
                text = await work()
            else:
                text = (await self.reply(schema=schema, max_tokens=max_tokens)).text
            value = json_in(text)
            mistake = schema_mistake(schema, value, "That is not the JSON that was asked for")
            if mistake is None:
                return value
            tries += 1
            if tries % MOST_TRIES == 0:
                await self._context.fail_once(
                    f"The model gave no valid {self._purpose} in {MOST_TRIES} tries. {mistake}"
                )
            self._context.decide("repair", f"Send the {self._purpose} back", mistake)
            self.say(f"{mistake}\nReply again, with the JSON alone.")

    def _size(self, request: Request) -> int:
        """An estimate of its input tokens."""
        # Without native tools, their schemas only constrain the decoding and are not part of the prompt.
        tools = [asdict(tool) if self.traits.native_tools else tool.description for tool in request.tools]
        frame = request.system + json.dumps([tools, self._schema_in_prompt(request)])
        return estimate_tokens(frame) + sum(map(window.size, self.history))

    def _schema_in_prompt(self, request: Request) -> Json | None:
        """The schema of the reply, as far as it takes up room in the window."""
        return request.schema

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

    def _hear_remarks(self) -> None:
        """A call records how many it was told, so that a replay puts each in the same place."""
        context = self._context
        remarks, slot = list(context.state.remarks.items()), context.upcoming
        if context.replaying and slot and slot.effect:
            remarks = remarks[: remarks_heard_by(slot.effect.intent)]
        # What was said before a revision is in the document already, or has been taken out again on purpose.
        revision = context.step.parent if isinstance(context.step.spec, Rewrite) else None
        since = context.state.steps[revision].started_at if revision else 0
        new = [text for position, text in remarks[self._heard :] if position > since]
        self._heard = max(self._heard, len(remarks))
        if new:
            self._add_remarks(UserMessage("\n".join([REMARKS, *new]), is_pinned=True))

    def _add_remarks(self, remarks: UserMessage) -> None:
        self.history.append(remarks)

    async def _call(self, request: Request, due: Due, may_be_cut: bool) -> Reply:
        if self._hears_remarks:
            self._hear_remarks()
        self._fit(request)
        request = replace(request, messages=tuple(self.history))
        cost = None if self._context.replaying else self._cost_range(request)

        async def act(grant: Grant) -> Outcome:
            sent = _affordable(request, cost, grant)
            try:
                reply = await self._model.complete(sent, _LiveText(self._context, due))
            except ContextOverflowError:
                return Outcome(error=OVERFLOW, ending="overflow")
            except ModelError as error:
                return Outcome(error=str(error))
            if reply.notice:
                self._context.notify(reply.notice, "The provider refused it.")
            reply = usable.judged(reply, sent, due, may_be_cut=may_be_cut)
            if reply.stop == "end" and due is not Due.JSON and usable.declines(reply.text, usable.given_in(sent)):
                notice = f"The model seems to have declined in step '{self._context.step.id}'. Read what it said."
                self._context.notify(notice, "Its reply opens as a refusal does.")
            return Outcome(asdict(reply), usage=asdict(reply.usage) | {"cost_usd": self._model.price(reply.usage)})

        recorded = {"purpose": self._purpose, "max_tokens": request.max_tokens} | self._unrecorded
        self._unrecorded = {}
        if self._heard:
            recorded[HEARD] = self._heard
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


def start_conversation(
    services: Services,
    context: StepContext,
    traits: Traits,
    system: str,
    *,
    purpose: str,
    tools: Sequence[ToolSpec] = (),
    web_search: bool = False,
    by_prompt: bool = False,
    hears_remarks: bool = False,
) -> Conversation:
    """`by_prompt`: the words are a user's, so a recorded reply is given back only for the same words.

    Journeyman's own prompts follow from the step's record. A release may reword one, and the reply still stands.
    `hears_remarks`: it does the work itself, so it is told what the user says meanwhile.
    """
    kind = services.strategy_for(traits).choose(Conversation)
    return kind(
        context,
        services.model,
        traits,
        system,
        purpose=purpose,
        tools=tools,
        web_search=web_search,
        by_prompt=by_prompt,
        hears_remarks=hears_remarks,
    )


def remarks_heard_by(call: ev.EffectStarted) -> int:
    """How many of the run's remarks, counted from its first."""
    return int(call.request.get(HEARD, 0)) if call.kind == "model" else 0


def _usually_due(schema: Json | None, may_be_cut: bool) -> Due:
    if schema:
        return Due.JSON
    return Due.SENTENCES if may_be_cut else Due.ANSWER


def json_in(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        from json_repair import repair_json

        return repair_json(text, return_objects=True)


def _affordable(request: Request, cost: tuple[float, float] | None, grant: Grant) -> Request:
    """The request with no more output than is left of the cost cap."""
    if cost is None or grant.allowance is None or grant.allowance >= cost[1]:
        return request
    share = (grant.allowance - cost[0]) / (cost[1] - cost[0])
    return replace(request, max_tokens=LEAST_OUTPUT + int(share * (request.max_tokens - LEAST_OUTPUT)))


class _LiveText:
    def __init__(self, context: StepContext, due: Due) -> None:
        self._context = context
        self._is_for_people = due is not Due.JSON and context.step.spec.schema_of_output is None
        context.stream(None)

    def text(self, delta: str) -> None:
        if self._is_for_people:
            self._context.stream(delta)

    def retry(self, reason: str, delay: float) -> None:
        self._context.stream(None)
        self._context.note("retry", f"Call the model again in {delay:.0f} s", reason)


async def traits_of(services: Services, context: StepContext) -> Traits:
    """They are recorded, since a resume may bring another model."""

    async def look_up() -> Traits:
        await ensure_downloaded(services, context)
        traits = await services.model.traits()
        if traits.caveat:
            context.note("notice", traits.caveat, "Input beyond a server's window may be dropped in silence.")
        return traits

    return await context.record(TRAITS, look_up)
