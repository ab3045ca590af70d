"""A model step in a repeat: it brings its earlier documents up to date, and asks the writer only what it must."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from agent.documents.periods import parse_period
from agent.engine.effects import StepContext
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.errors import JourneymanError
from agent.executor.conversation import traits_of
from agent.executor.prompts import joined
from agent.executor.recalling import RECALLED, Recalled, recall_for
from agent.executor.services import Services
from agent.executor.tool_calls import call_tool, has_no_rows
from agent.repeat import material
from agent.repeat.by_rule import RuleTexts
from agent.repeat.earlier_work import (
    CannotCarry,
    EarlierWork,
    Redo,
    is_edited_by_hand,
    is_of_same_company,
    texts_left_by,
)
from agent.repeat.editions import Carried, CorrectedEdition, Edition, NextEdition, note
from agent.repeat.final_steps import CARRIED
from agent.repeat.refreshing import Basis, EarlierText, Refresher
from agent.repeat.shifting import Shift
from agent.run.alterations import Unconfirmed
from agent.run.documents import CONFIRMED, CORRECTED
from agent.run.steps import Revision
from agent.run.values import Value
from agent.words import counted
from agent.writing.altered import unconfirmed_in
from agent.writing.company_draft import company_draft
from agent.writing.evidence import checker
from agent.writing.last_time import LAST_TIME, LastTime
from agent.writing.model_step import Writer
from agent.writing.run_facts import facts_of_run, reported_period
from agent.writing.vouching import VOUCHED

VOUCHING = (CONFIRMED, CORRECTED, VOUCHED)


@dataclass(frozen=True)
class Prospect:
    """What a step knows before it starts on its earlier work. Field names are stored keys, here and below."""

    afresh: str = ""  # why it cannot be carried over
    periods: list[str] = field(default_factory=list)  # then and now, if they differ
    calls: list[Redo] = field(default_factory=list)
    recalled: list[Recalled] = field(default_factory=list)
    vouched: dict[str, list[Any]] = field(default_factory=dict)  # what its reviews recorded, by the value's name
    unconfirmed: list[Unconfirmed] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)  # the documents that a person changed


@dataclass(frozen=True)
class Progress:
    afresh: str = ""
    texts: dict[str, Carried] = field(default_factory=dict)  # by file


PROSPECT: Value[Prospect] = Value("earlier work", Prospect)
PROGRESS: Value[Progress] = Value("refreshed", Progress)


async def carry_over(services: Services, context: StepContext) -> str | None:
    """The step's answer. None says that it must be done afresh, and then no file has been written."""
    if context.step.parent:
        return None
    saved, carrier = context.state.details.saved_steps, _Carrier(services, context)
    if context.products() and not isinstance(context.step.spec, Revision):
        await context.record(LAST_TIME, carrier.last_time)
    if context.step.spec.schema_of_output is not None:  # only text keeps the facts behind its figures
        return None
    if saved is not None and context.step.id not in saved:
        return None
    prospect = await context.record(PROSPECT, carrier.look_back)
    try:
        return await carrier.carry(prospect)
    except CannotCarry as cause:
        context.decide("carry", f"Do the step afresh, and not from run {carrier.source}", str(cause))
        if prospect.edited and context.state.details.brings_edits:
            lost = f"What you changed in {', '.join(prospect.edited)} stays in run {carrier.source}, and is not copied."
            context.notify(f"{lost} {cause}", "The document is written afresh.")
        return None


class _Carrier:
    def __init__(self, services: Services, context: StepContext) -> None:
        self._services, self._context, self._state = services, context, context.state
        self._reading = services.reading(context.state)
        self.source = str(context.state.details.carries_from)
        self._earlier: RunState | None = None

    async def _earlier_run(self) -> RunState:
        try:
            self._earlier = self._earlier or await self._context.other_run(self.source)
        except JourneymanError:
            raise CannotCarry("That run is not in this store.") from None
        return self._earlier

    async def _work(self) -> EarlierWork:
        return EarlierWork(self._state, self._context.step, await self._earlier_run())

    async def last_time(self) -> LastTime:
        """Empty unless that run was on this company's own data, for an earlier period."""
        try:
            earlier = await self._earlier_run()
        except CannotCarry:
            return LastTime()
        before, now = reported_period(earlier), reported_period(self._state)
        if not (before and now and before.end <= now.start and is_of_same_company(earlier, self._state)):
            return LastTime()
        texts = await texts_left_by(earlier, partial(self._context.content, run_id=self.source), self._reading)
        step = earlier.steps.get(self._context.step.id)
        return material.last_time(texts, [*step.changed_files()] if step else [], before, now)

    async def look_back(self) -> Prospect:
        found = Prospect()
        try:
            work = await self._work()
            earlier, shift = work.earlier, work.shift
            edited = [name for name in work.before.changed_files() if is_edited_by_hand(earlier, name)]
            found = Prospect(edited=edited, periods=[shift.before.code, shift.now.code] if shift else [])
            work.check()
            calls = work.calls(work.documents(), are_steps_now=self._state.details.saved_steps is not None)
        except CannotCarry as cause:
            return replace(found, afresh=str(cause))
        found = replace(found, calls=calls, recalled=work.before.recorded(RECALLED) or [])
        if shift:
            return found
        vouched = {value.name: items for value in VOUCHING if (items := _all_recorded(earlier, value.name))}
        return replace(found, vouched=vouched, unconfirmed=unconfirmed_in(earlier))

    async def carry(self, prospect: Prospect) -> str:
        if prospect.afresh:
            raise CannotCarry(prospect.afresh)
        context = self._context
        shift = Shift(*map(parse_period, prospect.periods)) if prospect.periods else None
        memories = await self._recall(prospect, shift) if shift else await self._keep_sources(prospect)
        for call in prospect.calls:
            await self._redo(call)
        draft = None if isinstance(context.step.spec, Revision) else await company_draft(self._services, context)
        progress = await context.record(PROGRESS, self._refresh)
        if progress.afresh:
            raise CannotCarry(progress.afresh)
        if shift:
            edition: Edition = NextEdition(self._services, context, progress.texts, draft, shift, memories)
        else:
            edition = CorrectedEdition(self._services, context, progress.texts, draft, prospect.unconfirmed)
        answer = await edition.write()
        await note(context, CARRIED, {name: carried.refreshed.by_hand for name, carried in progress.texts.items()})
        summary = _summary(self.source, progress)
        context.decide("carry", summary, "Only the data, or the period, differs from what the model was given then.")
        return answer or summary

    async def _recall(self, prospect: Prospect, shift: Shift) -> list[Recalled]:
        """For a new period. The earlier text knows of no preference that came after it."""
        traits = await traits_of(self._services, self._context)
        if not self._services.strategy_for(traits).choose(Writer).can_renew:
            raise CannotCarry("A small model writes a new period a section at a time.")
        query = material.purpose_of(self._context, shift)
        memories = await recall_for(self._services, self._context, traits, query, ["figure", "note"])
        known = {entry["id"] for entry in prospect.recalled}
        for entry in memories:
            if entry["kind"] == "preference" and entry["id"] not in known and entry["origin"] != f"run:{self.source}":
                raise CannotCarry(f'A preference is newer than that run: "{entry["text"]}"')
        return memories

    async def _keep_sources(self, prospect: Prospect) -> list[Recalled]:
        """For the same period, what memory and the review gave the earlier text is still its source."""
        for name, items in prospect.vouched.items():
            await note(self._context, Value(name, Any), items)
        period = str(reported_period(self._state))  # what was approved for it is now measured again
        kept = [entry for entry in prospect.recalled if entry["data"].get("period") != period]
        return await note(self._context, RECALLED, kept)

    async def _redo(self, call: Redo) -> None:
        if call.tool not in self._services.registry:
            raise CannotCarry(f"There is no tool {call.tool} now.")
        tool = self._services.registry.get(call.tool)
        outcome = await call_tool(self._services, self._context, tool, call.arguments, call.why)
        if outcome.error is not None:
            raise CannotCarry(f"A call of {call.tool} no longer works: {outcome.error}")
        if has_no_rows(call.tool, outcome.output) and not call.had_no_rows:
            raise CannotCarry(f"A call of {call.tool} now finds no rows.")

    async def _refresh(self) -> Progress:
        try:
            work = await self._work()
            content = partial(self._context.content, run_id=self.source)
            texts = {now: await work.text(then, content, self._reading) for now, then in work.documents().items()}
            if missing := set(self._context.unwritten()) - texts.keys():
                raise CannotCarry(f"It has no earlier {min(missing)} to start from.")
            return Progress(texts=await in_thread(self._refreshed, work, texts))
        except CannotCarry as cause:
            return Progress(afresh=str(cause))

    def _refreshed(self, work: EarlierWork, texts: dict[str, EarlierText]) -> dict[str, Carried]:
        """Blocking."""
        context, state = self._context, self._state
        if not texts:
            return {}
        old = Basis(facts_of_run(work.earlier, with_history=True), RuleTexts.of(work.earlier, work.before))
        new = Basis(facts_of_run(state, with_history=True), RuleTexts.of(state, context.step))
        check = checker(state, self._services.cache, self._reading, context.step)
        news = material.news(context, work.earlier, work.shift.now, self._reading) if work.shift else ""
        carried = {}
        for name, text in texts.items():
            refreshed = Refresher(old, new, check, work.shift).refresh(name, text)
            findings = material.findings(context, refreshed.text) if work.shift else ""
            facts = joined(material.facts_for(refreshed, check.evidence_for("")), findings, by="\n")
            carried[name] = Carried(refreshed, facts, news)
        return carried


def _all_recorded(state: RunState, name: str) -> list[Any]:
    as_stored: Value[list[Any]] = Value(name, Any)
    return [item for step in state.steps.values() for _, items in step.each_recorded(as_stored) for item in items]


def _summary(source: str, progress: Progress) -> str:
    if not progress.texts:
        return f"The documents already have this revision, from run {source}."
    names = ", ".join(name or "the answer" for name in progress.texts)
    opened = sum(len(carried.refreshed.open) for carried in progress.texts.values())
    by_model = f"{counted(opened, 'sentence')} went to the writer" if opened else "No sentence needed the writer"
    return f"Brought {names} up to date from run {source}. {by_model}."
