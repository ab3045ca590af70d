"""A model step by a small model: a document a section at a time, and an answer from formulas."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

from agent.engine import events as ev
from agent.executor.schemas import closed
from agent.executor.structured import Structured
from agent.executor.tool_loop import Finding
from agent.run.documents import Figure, FiguresByFile
from agent.run.stored import Json, from_json
from agent.small import sections
from agent.small.analysis.analyst import Analysis, Analyst
from agent.small.analysis.fields import MOST_FIELDS, Field, Wants, assembled, fields_of
from agent.small.analysis.sources import Sources
from agent.small.briefing import SOURCES, SYSTEM
from agent.small.sorting import sort_notes
from agent.tools.measure import MeasureTool
from agent.writing.briefing import request_of
from agent.writing.model_step import Writer
from agent.writing.replies import SHORT_DOCUMENT

OWN_SCRIPT = "A small model wrote its own query or code for this, and nothing has checked that it fits the question."


class CompactWriter(Writer):
    can_renew = False

    @property
    def _analyses(self) -> bool:
        return SOURCES in (self._opening.material or {})

    @property
    def _writes_by_section(self) -> bool:
        return bool(self._opening.material) and not self._analyses and not self._loop.tool_names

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
        converse = partial(self._new_conversation, "section", SYSTEM, hears_remarks=True)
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
        if self._analyses:
            analysis = await self._analyse(None)
            while analysis.unanswered:
                await self._context.fail_once(f"The model could not answer: {analysis.unanswered}")
                analysis = await self._analyse(None)
            for doubt in [*analysis.doubts, *analysis.cautions]:
                self._context.notify(f"Check this answer. {doubt}", "A small model chose what to measure.")
            if not self._context.products() and any(result["groups"] for result in analysis.results.values()):
                return analysis.listing  # it would give one group's value as the whole
            how = "Use only these." if self._context.products() else "Answer briefly, from these alone."
            self._conversation.say(f"Measured:\n{analysis.statements}\n{how}")
        return await super()._draft()

    async def _give_data(self, schema: Json) -> Structured:
        if not self._analyses:
            given = await super()._give_data(schema)
            has_own_script = any(finding.conduct.script for finding in self._loop.findings)
            return replace(given, doubt=given.doubt or OWN_SCRIPT) if has_own_script else given
        fields = fields_of(schema, request_of(self._context))
        measured = [one for one in fields if one.wants is not Wants.PROSE]
        if len(measured) > MOST_FIELDS:
            return Structured.no_value(f"A small model works out {MOST_FIELDS} values at most. Split the schema.")
        analysis = await self._analyse(measured or None)
        if analysis.unanswered:
            return Structured.no_value(analysis.unanswered)
        values = analysis.values | await self._phrased(
            [one for one in fields if one.name not in analysis.values], analysis
        )
        doubt = " ".join(dict.fromkeys([*analysis.doubts, *analysis.cautions]))
        return Structured(assembled({one.place: values[one.name] for one in fields}), doubt or None)

    async def _phrased(self, fields: list[Field], analysis: Analysis) -> Any:
        """The fields that no single result fills."""
        if not fields:
            return {}
        form = closed({one.name: {k: v for k, v in one.schema.items() if k != "$defs"} for one in fields})
        self._conversation.say(f"Measured:\n{analysis.statements}\nFrom these alone, give JSON of: {json.dumps(form)}")
        return await self._conversation.reply_as(form | {"$defs": fields[0].schema.get("$defs", {})})

    async def _analyse(self, fields: list[Field] | None) -> Analysis:
        sources = from_json(Sources, (self._opening.material or {})[SOURCES])
        converse = partial(self._new_conversation, "formula")
        return await Analyst(self._context, sources, request_of(self._context), converse, self._measure).analyse(fields)

    async def _measure(self, arguments: Json, why: str) -> ev.EffectFinished:
        tool = self._services.registry.get(MeasureTool.name)
        outcome = await self._loop.call_for_model(tool, arguments, why)
        if outcome.error is None:
            self._loop.findings.append(Finding(outcome.output, tool.conduct))
        return outcome

    def _can_write_again(self, document: str) -> bool:
        return super()._can_write_again(document) and len(document) <= SHORT_DOCUMENT
