"""A model step by a small model: a document a section at a time, and an answer by filling in a form."""

from functools import partial

from agent.engine.expressions import TEMPLATE
from agent.run.documents import Figure, FiguresByFile
from agent.run.stored import from_json
from agent.small import sections
from agent.small.answer_form import fill_in, form_in
from agent.small.briefing import SYSTEM
from agent.small.sorting import sort_notes
from agent.writing.briefing import request_of
from agent.writing.model_step import Writer
from agent.writing.replies import SHORT_DOCUMENT


class CompactWriter(Writer):
    can_renew = False

    @property
    def _writes_by_section(self) -> bool:
        return bool(self._opening.material) and not self._loop.tool_names

    async def _draft(self) -> str:
        if not self._writes_by_section:
            return await super()._draft()
        material = from_json(sections.Material, self._opening.material)
        finished = {}
        if draft := self._company_draft:
            finished = {heading: section.text for heading, section in draft.written.items()}
            finished |= await sort_notes(
                draft.notes, draft.to_sort, partial(self._new_conversation, "sorting", system="")
            )
        converse = partial(self._new_conversation, "section", SYSTEM)
        return await sections.write_sections(self._context, material, finished, converse)

    def _why_saved(self) -> str:
        if self._writes_by_section:
            return "The document was put together from its sections."
        return super()._why_saved()

    async def _send_back(self, answer: str, flagged: FiguresByFile) -> str | None:
        """It cannot cite, or place a sentence by its number. It writes a short text again, or sorts its sentences."""
        if not self._saved or self._can_write_again(self._saved):
            return await self._go_on_with(answer, flagged)
        (name,) = self._context.products()
        if name not in flagged:
            return await self._go_on_with(answer, flagged)
        own = [figure for figure in flagged[name] if not self._is_by_rule(self._saved, figure)]
        if not own:
            return None
        repaired = await sections.repair(self._new_conversation("repair", SYSTEM), self._saved, own)
        await self._save_reply(repaired, "Unsupported figures were removed, or marked as assumptions.")
        return repaired

    def _is_by_rule(self, document: str, figure: Figure) -> bool:
        """What the facts or the user's notes put there is not the model's to remove. It stays, with its flag."""
        if self._company_draft is None:
            return False
        line = document.split("\n")[figure.line - 1]
        texts = [section.text for section in self._company_draft.written.values()]
        return any(line in text for text in [*texts, *(f"- {note.text}" for note in self._company_draft.notes)])

    def _can_write_again(self, document: str) -> bool:
        """Whether the model can be trusted to give the whole document back, corrected."""
        return not self._writes_by_section


class SteeredWriter(CompactWriter):
    async def _draft(self) -> str:
        form = form_in(TEMPLATE.sub("", request_of(self._context, filled_in=False)))
        if form is None or not self._loop.tool_names:
            return await super()._draft()
        answer = None
        while answer is None and not self._loop.findings:
            answer = await self._loop.take_turn()
        return answer or await fill_in(self._conversation, form, self._tables())

    def _can_write_again(self, document: str) -> bool:
        return super()._can_write_again(document) and len(document) <= SHORT_DOCUMENT
