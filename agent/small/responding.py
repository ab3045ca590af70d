"""A small model responds to a message. It chooses first, and each choice then has a short way of its own."""

from dataclasses import replace
from functools import partial
from typing import Any

from agent.conversation.actions import settled
from agent.conversation.history import INTERRUPTED, History, said
from agent.conversation.record import Act, Action, Call, Exchange, Response, Round
from agent.conversation.responding import Responder
from agent.documents.metrics import wording
from agent.documents.metrics.result import MetricResult
from agent.documents.overview import overview
from agent.engine import events as ev
from agent.engine.threads import in_thread
from agent.executor.prompts import joined, preferences
from agent.executor.recalling import Recalled, recall_for
from agent.executor.schemas import closed
from agent.executor.tool_calls import call_tool
from agent.executor.usable import Due
from agent.executor.window import clip
from agent.models.base import Message, Reply
from agent.run.stored import Json, from_json, to_json
from agent.run.values import Value
from agent.small import choosing
from agent.small.analysis.analyst import Analysis, Analyst
from agent.small.analysis.sources import Sources, company_source, table_sources
from agent.small.choosing import Chosen, Want, last_answer
from agent.small.coding.wording import is_question
from agent.small.forecasting import may_want_a_forecast
from agent.tools.measure import MeasureTool
from agent.writing.checking import checked_documents, is_document
from agent.writing.mending import Fault
from agent.writing.run_facts import reported_period
from agent.writing.versions import earlier_versions

SYSTEM = (
    "You are Journeyman, a careful colleague. Reply to the user's latest message in one to three sentences, in their "
    "language. Use only the facts that you are given, and say so if they do not tell. Never invent a number."
)
LONGEST_HISTORY = 2_000  # tokens; after a shortening most of that is read again, at half a minute a thousand
LONGEST_REPLY = 120
PERIOD = {"type": "string", "pattern": r"^(?:20[0-9]{2}(?:-[01][0-9]|-Q[1-4])?|same)$"}
WANT: Value[str] = Value("want", str)
SOURCES: Value[Json] = Value("sources", Json)
REPLACED: Value[list[str]] = Value("replaced", list[str])


class CompactResponder(Responder):
    async def respond(self) -> Response:
        if self._comes_again() and (last := last_answer(self._scene)):
            return await self._ask_again(*last)
        if replacing := await self._replacing():
            return Response(actions=[settled(replacing, self._scene)])
        chosen = await choosing.choose(self._converse("choice", choosing.SYSTEM), self._scene)
        await self._context.record(WANT, partial(in_thread, str, chosen.want))
        self._context.decide("choice", f"Take it as: {chosen.want}", f"The model read it so: {chosen.request}")
        response = await self._follow(chosen)
        return replace(response, understood=response.understood or chosen.request)

    def _comes_again(self) -> bool:
        """Whether this message has just had files set aside, and now wants its answer from the rest."""
        actions = [action for _, response in self._scene.earlier[-1:] for action in response.actions]
        return any(action.act == Act.SET_ASIDE for action in actions)

    async def _ask_again(self, exchange: Exchange, response: Response, change: str = "") -> Response:
        request = joined(response.understood or exchange.message, change, by=" ")
        return replace(await self._calculate(request), understood=request)

    async def _follow(self, chosen: Chosen) -> Response:
        message = self._scene.exchange.message
        match chosen.want:
            case Want.CALCULATE | Want.EXPLAIN if may_want_a_forecast(chosen.request):
                action = Action(act=Act.PLAN, text=message if may_want_a_forecast(message) else chosen.request)
            case Want.CODE | Want.EXPLAIN if self._asks_about_code(chosen):
                action = Action(act=Act.EXPLAIN_CODE, text=chosen.request)
            case Want.CALCULATE:
                return await self._calculate(chosen.request)
            case Want.EXPLAIN | Want.CHAT:
                return await self._reply()
            case Want.AGAIN:
                return await self._again(chosen)
            case Want.EDIT:
                action = Action(act=Act.REVISE, text=message)
            case Want.UNDO:
                action = await self._going_back(chosen)
            case Want.WRITE:
                action = await self._new_work(chosen)
            case Want.CODE:
                action = Action(act=Act.CODE, text=message)
            case Want.REMEMBER:
                action = Action(act=Act.REMEMBER, text=message, is_lasting=True, needs_yes=True)
        return Response(actions=[settled(action, self._scene)])

    def _asks_about_code(self, chosen: Chosen) -> bool:
        """It has no choice of its own for that, and takes such a question for programming or for any other."""
        scene = self._scene
        is_about_code = scene.transcript.project is not None and not (scene.revisable or last_answer(scene))
        return is_question(chosen.request) and (chosen.want is Want.CODE or is_about_code)

    async def mend(self, faults: list[Fault], response: Response) -> dict[int, str]:
        """It cannot cite, and asked again it says the same."""
        return {}

    async def _ask(self, question: str, name: str, form: Json) -> Any:
        conversation = self._converse("choice", "Reply in JSON.")
        conversation.say(question)
        return (await conversation.reply_as(closed({name: form}), max_tokens=40))[name]

    async def _reply(self) -> Response:
        history = History(self._scene, min(LONGEST_HISTORY, self._traits.window // 2), _in_words)
        told = await self._tell(history)
        conversation = self._converse("response", SYSTEM)
        conversation.history += history.before(told)
        conversation.say(said(self._scene.exchange, told), is_pinned=True)
        reply = await conversation.reply(max_tokens=LONGEST_REPLY, may_be_cut=True, due=Due.ANSWER)
        return Response(told=told, answer=reply.text if reply.stop == "end" else f"{reply.text}…")

    def _situation(self, memories: list[Recalled], room: int) -> dict[str, str]:
        last = last_answer(self._scene)
        defined = "\n".join(call.result or "" for call in last[1].looks) if last else ""
        return super()._situation(memories, room) | {"What the last figures are": clip(defined, room // 3)}

    async def _calculate(self, request: str) -> Response:
        """The answer is written by rule, which takes no call and cannot misquote."""
        scene = self._scene
        if not (scene.earlier or scene.runs) and scene.exchange.message.isascii():  # nothing to join or to translate
            request = scene.exchange.message
        memories = await recall_for(self._services, self._context, self._traits, request, [])
        known = joined(preferences(memories), *scene.transcript.decisions, by="\n")
        stored = await self._context.record(SOURCES, partial(in_thread, self._sources, request, known))
        sources: Sources = from_json(Sources, stored)
        if not sources.tables:
            return await self._reply()
        converse = partial(self._converse, "formula")
        analysis = await Analyst(self._context, sources, request, converse, partial(self._measure, request)).analyse(
            None
        )
        if analysis.unanswered:
            return Response(answer=f'I could not work that out. I took it as "{request}" {analysis.unanswered}')
        doubts = [*analysis.doubts, *analysis.cautions]
        return Response(rounds=[self._round_of(analysis)], answer=analysis.listing, doubts=doubts)

    def _sources(self, request: str, known: str) -> Json:
        seen = self._services.tool_context(self._context)
        tables = overview(seen.inputs, seen.cache, seen.reading, request).tables
        stored: Json = to_json(Sources(table_sources(tables, request), company_source(seen), known))
        return stored

    async def _measure(self, request: str, arguments: Json, why: str) -> ev.EffectFinished:
        tool = self._services.registry.get(MeasureTool.name)
        return await call_tool(self._services, self._context, tool, arguments, request)

    def _round_of(self, analysis: Analysis) -> Round:
        """As a capable model would have called for it, in case one takes the conversation over."""
        results = list(analysis.results.values())
        made = [call for call in self._context.step.effects("tool") if call.outcome and call.outcome.output in results]
        calls = [
            Call(
                id=f"call_{self._scene.exchange.turn}_{call.intent.pos}",
                tool=call.intent.name,
                arguments=call.intent.request,
                result=_defined(call.outcome.output),
            )
            for call in made
            if call.outcome
        ]
        return Round(calls=calls)

    async def _new_work(self, chosen: Chosen) -> Action:
        """It often leaves a "that" in its request, so the task names the question that it builds on."""
        if last := last_answer(self._scene):
            asked = last[1].understood or last[0].message
            question = (
                f"Earlier question: {asked}\nTask: {chosen.request}\n"
                'Is the "topic" of the task the same as that of the earlier question, or different?'
            )
            if await self._ask(question, "topic", {"enum": ["same", "different"]}) == "same":
                task = f'{chosen.request} It is about the answer to "{asked}"'
                return Action(act=Act.PLAN, text=task, is_a_document=True, builds_on=[str(last[0].number)])
        return Action(act=Act.PLAN, text=chosen.request, is_a_document=True)

    async def _going_back(self, chosen: Chosen) -> Action:
        state = self._scene.revisable
        assert state is not None
        by_name = {name: earlier_versions(state, name) for name in filter(is_document, checked_documents(state))}
        name, versions = next((pair for pair in reversed(by_name.items()) if pair[1]), ("", [1]))
        version = versions[-1]
        if len(versions) > 1:
            question = f'{chosen.request}\nWhich "version" is that: the first, or the previous one?'
            if await self._ask(question, "version", {"enum": ["first", "previous"]}) == "first":
                version = versions[0]
        return Action(act=Act.RESTORE, version=version, files=[name] if name else [])

    async def _again(self, chosen: Chosen) -> Response:
        scene, last = self._scene, last_answer(self._scene)
        if last:
            return await self._ask_again(*last, chosen.request)
        period = ""
        if not scene.exchange.attached and (before := reported_period(scene.runs[-1])):
            question = f'The work was for {before.code}. {chosen.request}\nWhich "period" is wanted now?'
            period = await self._ask(question, "period", PERIOD)
        action = Action(act=Act.REPEAT, files=scene.exchange.attached, period="" if period == "same" else period)
        return Response(actions=[settled(action, scene)])

    async def _replacing(self) -> Action | None:
        """If the message brings a file to take an earlier one's place."""
        scene, last = self._scene, last_answer(self._scene)
        if not (scene.exchange.attached and (last or scene.runs)):
            return None
        replaced = await self._context.record(REPLACED, partial(in_thread, self._replaced))
        conversation = self._converse("choice", choosing.FILE_SYSTEM)
        if not (replaced and await choosing.is_meant_instead(conversation, scene.exchange.message)):
            return None
        if last:
            return Action(act=Act.SET_ASIDE, files=replaced)
        return Action(act=Act.REPEAT, files=scene.exchange.attached)

    def _replaced(self) -> list[str]:
        """Blocking. The earlier files that have the columns of one that came with this message."""
        seen, attached = self._services.tool_context(self._context), self._scene.exchange.attached
        tables = overview(seen.inputs, seen.cache, seen.reading).tables
        shapes = [(table.source.name, {column.name.casefold() for column in table.columns}) for table in tables]
        new = [columns for name, columns in shapes if name in attached]
        return list(dict.fromkeys(name for name, columns in shapes if name not in attached and columns in new))


def _defined(metric: MetricResult) -> str:
    return joined(
        f"{metric['statement']}.", *wording.company_definitions(metric) or [wording.definition(metric)], by=" "
    )


def _in_words(exchange: Exchange, response: Response) -> list[Message]:
    """Without the calls: it has no tools, and it would copy their results out."""
    return [Reply(joined(response.answer, exchange.outcome, by="\n") or INTERRUPTED)]
