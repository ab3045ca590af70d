"""Settles what a task's tables mean: the model proposes, the user answers, and a yes to the plan confirms."""

from dataclasses import dataclass, field, replace
from functools import partial

from agent.documents.metrics.company import company_of
from agent.documents.periods import Period
from agent.documents.readings import by_model, wording
from agent.documents.readings.draft import Doubt, Origin
from agent.documents.readings.model import Kind, Reading
from agent.documents.readings.propose import Decided, Understood, read_tables
from agent.documents.tables import Table
from agent.engine.effects import StepContext
from agent.engine.threads import in_thread
from agent.executor.agreed import AGREED, Agreed
from agent.executor.conversation import start_conversation
from agent.executor.services import Services
from agent.models.base import Traits
from agent.run.questions import Clarification, TableReading
from agent.run.stored import Json
from agent.run.values import Value

MOST_PROPOSALS = 4
MOST_QUESTIONS = 12
MOST_SHOWN = 20


@dataclass(frozen=True)
class OpenQuestion:
    table: str
    text: str
    answers: dict[str, Json]


@dataclass(frozen=True)
class Shown:
    readings: list[TableReading] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


UNDESCRIBED: Value[list[str]] = Value("undescribed", list[str])
OPEN_QUESTIONS: Value[list[OpenQuestion]] = Value("open questions", list[OpenQuestion])
SHOWN: Value[Shown] = Value("readings", Shown)


class TableMeanings:
    def __init__(self, services: Services, context: StepContext, tables: list[Table]) -> None:
        self._services, self._context, self._tables = services, context, tables
        self._told = services.told(context.state)
        self._reports_metrics = any(wanted.reports_metrics for wanted in context.state.details.deliverables)
        self.shown = Shown()

    @property
    def decided(self) -> Decided:
        return self._told.decided(self._context.state.parameters.get("amounts_in"))

    def read(self) -> list[Understood]:
        """Blocking."""
        return read_tables(self._tables, self.decided)

    def latest_month(self) -> Period | None:
        """Blocking. None if the tables give none of a company's monthly metrics."""
        with company_of(self._tables, self.decided) as company:
            month = company.latest_period()
            return month if month and company.facts([month], ["mrr", "net_burn", "net_income"]) else None

    async def propose(self, traits: Traits) -> None:
        """Only a document about the company's metrics is worth a model's call for this."""
        if not self._reports_metrics:
            return
        proposed: dict[str, Json] = {}
        for name in await self._context.record(UNDESCRIBED, self._undescribed):
            tables = [table for table in self._tables if table.name == name]
            for understood in await in_thread(read_tables, tables, replace(self.decided, shelf=None, agreed={})):
                proposal = await by_model.propose(understood, self.decided, partial(self._ask_model, traits))
                proposed |= {name: proposal.stored()} if proposal.stored() else {}
        self._told = replace(self._told, proposed=proposed)

    async def _undescribed(self) -> list[str]:
        if self._context.replaying:  # the step's record is past this point
            return []
        return [one.table.name for one in await in_thread(self.read) if by_model.is_undescribed(one)][:MOST_PROPOSALS]

    async def _ask_model(self, traits: Traits, prompt: str, schema: Json) -> Json:
        conversation = start_conversation(self._services, self._context, traits, by_model.SYSTEM, purpose="reading")
        conversation.say(prompt)
        reply: Json = await conversation.reply_as(schema, max_tokens=400)
        return reply

    async def ask(self) -> None:
        """A script is asked nothing: it finds each assumption among the notices."""
        answers: dict[str, Reading] = {}
        self._told = replace(self._told, agreed={})
        if self._context.state.details.is_attended:
            for question in await self._context.record(OPEN_QUESTIONS, partial(in_thread, self._open_questions)):
                answer = await self._context.ask(Clarification().ask(question.text, (*question.answers, "reject")))
                if answer.choice in question.answers:
                    settled = Reading(**question.answers[answer.choice])
                    answers[question.table] = settled.over(answers.get(question.table, Reading()))
        self._told = replace(self._told, agreed={name: reading.stored() for name, reading in answers.items()})
        self.shown = await self._context.record(SHOWN, partial(in_thread, self._to_show))

    def _doubts(self, tables: list[Understood]) -> list[Doubt]:
        """Those between files too, if the work is about the whole company."""
        doubts = [doubt for understood in tables for doubt in understood.doubts]
        if self._reports_metrics and any(understood.reading.kind is not Kind.LIST for understood in tables):
            with company_of(self._tables, self.decided) as company:
                doubts += [doubt for doubt in company.doubts if doubt not in doubts]
        return doubts

    def _open_questions(self) -> list[OpenQuestion]:
        asked = [doubt for doubt in self._doubts(self.read()) if doubt.answers][:MOST_QUESTIONS]
        return [
            OpenQuestion(doubt.name, doubt.question, {name: part.stored() for name, part in doubt.answers.items()})
            for doubt in asked
        ]

    def _to_show(self) -> Shown:
        tables = self.read()
        readings = []
        for understood, lines in wording.outline([one for one in tables if one.has_meaning])[:MOST_SHOWN]:
            news = [] if understood.origin is Origin.CONFIRMED else lines
            readings.append(
                TableReading(wording.headline(understood), news, str(self._told.keep_draft(understood) or ""))
            )
        return Shown(readings, [doubt.notice for doubt in self._doubts(tables)][:MOST_SHOWN])

    async def agree(self, *, by_a_person: bool) -> None:
        """After the plan's approval, so that an edit of a reading's file in the meantime counts."""
        await self._context.record(AGREED, partial(in_thread, self._agreed, by_a_person))
        for notice in self.shown.doubts:
            self._context.notify(notice, "The table leaves it open, and nobody has answered.")

    def _agreed(self, by_a_person: bool) -> Agreed:
        tables = [understood for understood in self.read() if understood.has_meaning]
        if by_a_person:
            for understood in tables:
                self._told.confirm(understood)
        readings = {understood.table.name: understood.settled.stored() for understood in tables}
        scales = {one.table.name: one.reading.scale for one in tables if one.reading.scale and not one.settled.scale}
        return Agreed(dict(self._told.proposed), readings, scales)
