"""Finishes the documents that a step carried over: the writer's one call if it is needed, the files, and the check."""

from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from agent.documents.update.bound import citations_in
from agent.documents.update.review import is_review
from agent.documents.update.sheet import ids_line
from agent.engine.effects import StepContext
from agent.engine.outcomes import StepError
from agent.engine.threads import in_thread
from agent.executor.conversation import Conversation, start_conversation, traits_of
from agent.executor.prompts import joined, preferences, section
from agent.executor.recalling import Recalled
from agent.executor.services import Services
from agent.executor.tool_calls import call_tool
from agent.repeat import material, renewing
from agent.repeat.earlier_work import CannotCarry
from agent.repeat.refreshing import Refreshed
from agent.repeat.shifting import Shift
from agent.run.alterations import ALTERATIONS, UNCONFIRMED, Alteration, Unconfirmed
from agent.run.documents import ANSWER, DOCUMENTS, Citation
from agent.run.values import Value
from agent.tools.edit import WriteFileTool
from agent.writing import checking, mending
from agent.writing.citations import CITATIONS
from agent.writing.company_draft import CompanyDraft
from agent.writing.evidence import checker
from agent.writing.last_time import LAST_TIME, LastTime
from agent.writing.markup import take_out
from agent.writing.mending import Fault
from agent.writing.metric_steps import metrics_before
from agent.writing.placeholders import Placeholders, blanks
from agent.writing.settling import Settler

T = TypeVar("T")


@dataclass(frozen=True)
class Carried:
    """A document, or the step's answer, as far as it comes with no model. Field names are stored keys."""

    refreshed: Refreshed
    facts: str  # for the writer
    news: str


async def note(context: StepContext, value: Value[T], content: T) -> T:
    """Records what follows from the step's record so far."""

    async def given() -> T:
        return content

    return await context.record(value, given)


class Edition:
    def __init__(
        self, services: Services, context: StepContext, carried: dict[str, Carried], draft: CompanyDraft | None
    ) -> None:
        self._services, self._context, self._carried, self._draft = services, context, carried, draft
        self._reading = services.reading(context.state)
        self._names = [name for name in carried if name != ANSWER]
        self._source = context.state.details.carries_from
        self._settler = Settler(services, context, self._save)

    async def write(self) -> str | None:
        """The step's answer, if that is what it carried over."""
        services, context = self._services, self._context
        texts = await self._texts()
        await note(context, CITATIONS, {name: carried.refreshed.cited for name, carried in self._carried.items()})
        for name in self._names:
            await self._save(name, texts[name])
        await note(context, DOCUMENTS, self._names)
        await self._settler.files(self._names, lambda _, same: same, self._by_rule)
        await self._repair()
        await context.record(ALTERATIONS, partial(in_thread, self._alterations))
        await context.record(UNCONFIRMED, partial(in_thread, self._unconfirmed))
        await checking.seal(services, context, self._names)
        if ANSWER not in texts:
            return None
        answer = await self._settler.answer(texts[ANSWER])
        await checking.check_answer(services, context, answer, about_files=False)
        return answer

    async def _texts(self) -> dict[str, str]:
        """With what the writer has changed, in which there may be markup."""
        raise NotImplementedError

    async def _repair(self) -> None:
        """Once the files are written."""

    def _alterations(self) -> dict[str, list[Alteration]]:
        raise NotImplementedError

    def _unconfirmed(self) -> dict[str, list[Unconfirmed]]:
        raise NotImplementedError

    async def _save(self, name: str, text: str) -> None:
        why = f"The document of run {self._source}, brought up to date."
        outcome = await call_tool(self._services, self._context, WriteFileTool(), {"path": name, "content": text}, why)
        if outcome.error is not None:
            raise StepError(outcome.error)

    def _read(self, name: str) -> str:
        return checking.read_document(self._context.folder, name, self._reading)

    def _by_rule(self, text: str) -> list[Citation]:
        return citations_in(text, self._draft.bound) if self._draft else []

    async def _converse(self, system: str, purpose: str) -> Conversation:
        traits = await traits_of(self._services, self._context)
        return start_conversation(self._services, self._context, traits, system, purpose=purpose)

    async def _mend(self, faults: list[Fault], why: str) -> dict[int, str]:
        if not faults:
            return {}
        sentences = [fault.text for fault in faults]
        self._context.decide("repair", "Send the sentences that are not true to the model", why, sentences)
        conversation = await self._converse(mending.SYSTEM, "repair")
        return await mending.ask_to_mend(conversation, faults, self._sources(), has_tools=False) or {}

    def _sources(self) -> str:
        """What a mended sentence may cite."""
        return joined(*(carried.facts for carried in self._carried.values()), by="\n")


class CorrectedEdition(Edition):
    """Of the same period. `unconfirmed` is what the earlier run listed as such."""

    def __init__(
        self,
        services: Services,
        context: StepContext,
        carried: dict[str, Carried],
        draft: CompanyDraft | None,
        unconfirmed: list[Unconfirmed],
    ) -> None:
        super().__init__(services, context, carried, draft)
        self._listed_before = unconfirmed
        self._faults = [fault for one in carried.values() for fault in one.refreshed.faults]
        self._mended: dict[int, str] = {}

    async def _texts(self) -> dict[str, str]:
        self._mended = await self._mend(self._faults, "The new data no longer bears them out.")
        mend = partial(mending.mended, self._faults, self._mended)
        return {name: mend(name, carried.refreshed.text) for name, carried in self._carried.items()}

    def _alterations(self) -> dict[str, list[Alteration]]:
        altered = {name: [*self._carried[name].refreshed.alterations] for name in self._names}
        if not self._mended:
            return altered
        check = checker(self._context.state, self._services.cache, self._reading, self._context.step)
        for at, new in self._mended.items():
            fault = self._faults[at]
            why = f"The writer changed it. {fault.flagged[0].reason}".strip()
            altered.setdefault(fault.file, []).append(
                Alteration(fault.text, take_out(new, check.evidence_for).text, why)
            )
        return altered

    def _unconfirmed(self) -> dict[str, list[Unconfirmed]]:
        """The check flags most sentences that the writer left as they were. The others must not pass unseen."""
        left = [fault for at, fault in enumerate(self._faults) if at not in self._mended]
        listed = self._listed_before + [
            Unconfirmed(fault.file, figure.text, fault.text, figure.reason)
            for fault in left
            for figure in fault.flagged
            if not figure.is_unsupported
        ]
        return {name: [one for one in listed if one.file == name] for name in self._names}


class NextEdition(Edition):
    """Of another period."""

    def __init__(
        self,
        services: Services,
        context: StepContext,
        carried: dict[str, Carried],
        draft: CompanyDraft | None,
        shift: Shift,
        memories: list[Recalled],
    ) -> None:
        super().__init__(services, context, carried, draft)
        self._shift, self._memories = shift, memories
        self._gaps = {name: renewing.gaps_in(one.refreshed, has_news=bool(one.news)) for name, one in carried.items()}

    async def _texts(self) -> dict[str, str]:
        return {name: await self._renewed(carried, self._gaps[name]) for name, carried in self._carried.items()}

    async def _renewed(self, carried: Carried, gaps: list[renewing.Gap]) -> str:
        text, shift = carried.refreshed.text, self._shift
        if not gaps:
            return text
        conversation = await self._converse(renewing.SYSTEM.format(before=shift.before, now=shift.now), "update")
        conversation.say(
            joined(
                material.purpose_of(self._context, shift),
                preferences(self._memories),
                section(f"Facts of {shift.now}", carried.facts),
                (self._context.step.recorded(LAST_TIME) or LastTime()).goals_section(),
                section(f"Notes on {shift.now}", carried.news or "There are none."),
                f"<document>\n{renewing.with_tags(text, gaps)}\n</document>",
            )
        )
        answers = renewing.answers_in((await conversation.reply()).text)
        if not answers:
            raise CannotCarry("The model did not fill in the document's gaps.")
        return renewing.filled(text, gaps, answers)

    def _sources(self) -> str:
        """Each flag comes with its values, so the company's facts are only named."""
        reviews = filter(is_review, metrics_before(self._context.state, self._context.step))
        return joined(*map(ids_line, reviews), by="\n") or super()._sources()

    async def _repair(self) -> None:
        """Only what the writer has just written or kept is its to mend."""
        names = [name for name in self._names if self._gaps[name]]
        if not names:
            return
        settled = {name: renewing.without_gaps(self._carried[name].refreshed.text, self._gaps[name]) for name in names}
        flagged = await checking.unsupported(self._services, self._context, names)
        faults = await checking.faults(self._services, self._context, flagged)
        faults = [fault for fault in faults if fault.text not in settled[fault.file]]
        if texts := await self._mend(faults, "No fact or note of this period supports them."):
            await self._settler.files(names, partial(mending.mended, faults, texts), self._by_rule)

    def _alterations(self) -> dict[str, list[Alteration]]:
        why = f"It starts from the document of run {self._source}, with this period's figures and news."
        return {name: [Alteration(str(self._shift.before), str(self._shift.now), why)] for name in self._names}

    def _unconfirmed(self) -> dict[str, list[Unconfirmed]]:
        state, found = self._context.state, {}
        checks_dates = state.details.use_case and any(self._gaps.values())
        placeholders = Placeholders.of_run(state, self._services.cache, self._reading) if checks_dates else None
        for name in self._names:
            text = self._read(name)
            made_up = placeholders.made_up(name, text) if placeholders else []
            found[name] = [*renewing.repeated(name, text, self._gaps[name], self._shift), *blanks(name, text), *made_up]
        return found
