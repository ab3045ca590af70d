"""What a small model is told. It copies out whatever it is shown, so it sees no more than it can use."""

from dataclasses import replace
from pathlib import Path

from agent.documents import blocks
from agent.documents.metrics import wording
from agent.documents.metrics.result import MetricResult
from agent.documents.overview import overview
from agent.documents.update import changes
from agent.documents.update.notes import News, news_in
from agent.documents.update.review import Review
from agent.engine.step_state import StepState
from agent.engine.threads import in_thread
from agent.executor.opening import StepOpening
from agent.executor.prompts import background, given_facts, joined, preferences, section
from agent.executor.recalling import Recalled
from agent.executor.window import clip
from agent.models.base import ToolSpec
from agent.run.steps import Rewrite
from agent.run.stored import to_json
from agent.small.analysis.sources import Sources, company_source, table_sources
from agent.small.offer import takes_formulas
from agent.small.sections import Material
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.measure import MeasureTool
from agent.writing.briefing import (
    Briefing,
    Excerpt,
    ShownInputs,
    is_chart,
    request_of,
    saves_reply,
    text_or_problem,
)
from agent.writing.company_draft import is_notes, read_notes, review_before
from agent.writing.metric_steps import metrics_before

SYSTEM = "You are a careful business analyst. Use only the facts that you are given. Never invent a number."
NOTES_TOKENS = 400
MOST_TEXTS = 3
SOURCES = "sources"  # the key of the material of a step that analyses


class CompactBriefing(Briefing):
    system = SYSTEM
    may_cite = False
    largest_budget = 1_100  # a thousand tokens cost half a minute on a CPU

    def _last_time(self) -> str:
        """It would copy the old news."""
        return ""

    async def opening(self, memories: list[Recalled]) -> StepOpening:
        opening = await super().opening(memories)
        if isinstance(self._spec, Rewrite):  # anything else in the prompt would become part of the revised document
            return replace(
                opening,
                system=joined(self.system, preferences(memories), by="\n"),
                prompt=self._instruction([tool.name for tool in opening.tools]),
                inputs_shown=[],
                has_profile=False,
            )
        if not self._spec.sections:
            return opening
        if (review := review_before(self._context)) is None:
            return replace(opening, material=to_json(self._material(memories)))
        documents = await in_thread(read_notes, self._context.state, self._reading)
        material = self._company_material(memories, review, news_in(documents.texts, review.period))
        return replace(opening, material=to_json(material), inputs_shown=list(documents.texts))

    def _ways_out(self) -> list[ToolSpec]:
        return []

    def _useful(self, memories: list[Recalled], tool_names: list[str]) -> list[Recalled]:
        kinds = ("preference", "note", "lesson") if tool_names else ("preference", "note")
        return [entry for entry in memories if entry["kind"] in kinds]

    def _facts(self) -> str:
        """Without today's date."""
        state = self._context.state
        return joined(section("Known facts", "\n".join(given_facts(state))), background(state))

    async def _inputs(self, tool_names: list[str]) -> ShownInputs:
        return replace(await super()._inputs(tool_names), texts=await self._input_texts())

    async def _input_texts(self) -> list[Excerpt]:
        """The inputs that are not tables, since it will not think of opening them."""
        inputs = self._context.state.inputs
        documents = (await in_thread(overview, inputs, self._services.cache, self._reading)).documents[:MOST_TEXTS]
        texts = []
        for given in documents:
            text = await in_thread(text_or_problem, Path(given.path), self._reading)
            texts.append(Excerpt(given.name, clip(text, self._budget // 2 // len(documents))))
        return texts

    def _results_budget(self) -> int:
        return self._budget // 4

    def _output_of(self, other: StepState, *, beside_documents: bool) -> list[Excerpt]:
        if beside_documents or is_chart(other):
            return []
        return super()._output_of(other, beside_documents=False)

    def _material(self, memories: list[Recalled]) -> Material:
        state = self._context.state
        paths = [Path(given.path) for given in state.inputs if is_notes(given.name)]
        notes = [text_or_problem(path, self._reading) for path in paths]
        noted = section("Notes", clip("\n".join(notes), NOTES_TOKENS))
        metrics = metrics_before(state, self._context.step)
        return Material(
            facts=joined(self._facts(), preferences(memories), noted, by="\n"),
            figures=section("Figures", _few_figures(metrics)),
            stated=wording.summary(metrics),
            earlier=self._earlier_sections(),
            is_checked=True,
        )

    def _company_material(self, memories: list[Recalled], review: Review, news: News) -> Material:
        """The period's own notes, and what the figures mean in place of the figures, which it would misquote."""
        noted = section("Notes", clip("\n".join(note.text for note in news.notes), NOTES_TOKENS))
        found = section("Findings", "\n".join(changes.findings(review)))
        stated = wording.summary(metrics_before(self._context.state, self._context.step))
        facts = joined(self._facts(), preferences(memories), noted, found, by="\n")
        by_rule = {
            heading for one in self._context.state.details.deliverables if one.outline for heading in one.outline.parts
        }
        earlier = {heading: text for heading, text in self._earlier_sections().items() if heading not in by_rule}
        return Material(facts, section("Figures", stated), stated, earlier, is_checked=True)

    def _earlier_sections(self) -> dict[str, str]:
        steps = self._context.state.steps
        names = [name for other in self._context.step.depends_on for name in steps[other].spec.produces]
        earlier: dict[str, str] = {}
        for name in names:
            if not name.lower().endswith(".md"):
                continue
            sections = blocks.sections(self._body_of(name))
            # A report on the metrics is left out: away from the figures, a small model makes nonsense of their names.
            if not any("figures" in heading for heading in sections):
                earlier |= sections
        return earlier


class SteeredBriefing(CompactBriefing):
    async def opening(self, memories: list[Recalled]) -> StepOpening:
        opening = await super().opening(memories)
        if self._only_measures():
            return replace(opening, material={SOURCES: to_json(await in_thread(self._sources, memories))})
        names_its_tools = self._spec.tools is not None
        return replace(opening, must_compute=names_its_tools and bool(opening.tools))

    def _only_measures(self) -> bool:
        """Then it is asked for formulas in a conversation of its own, and needs no tool in this one."""
        names = [name for name in super()._tool_names() if self._is_of_use(self._services.conduct_of(name))]
        if names != [MeasureTool.name] or self._spec.sections or isinstance(self._spec, Rewrite):
            return False
        return takes_formulas(self._services.registry.get(MeasureTool.name))

    def _sources(self, memories: list[Recalled]) -> Sources:
        """Blocking."""
        known = joined(self._facts(), preferences(memories), by="\n")
        company = company_source(self._services.tool_context(self._context))
        return Sources(table_sources(self._tables, request_of(self._context)), company, known)

    def _tool_names(self) -> list[str]:
        """It calls whatever it is offered, so it is offered only what can be of use."""
        if self._only_measures():
            return []
        return [name for name in super()._tool_names() if self._is_of_use(self._services.conduct_of(name))]

    def _is_of_use(self, conduct: Conduct) -> bool:
        if conduct.needs_tables:
            return bool(self._tables)
        if conduct.does is Does.WRITES:  # a long text is better written as a reply than inside a JSON string
            return not saves_reply(self._context)
        if conduct.gives is Gives.PAGE:  # it is shown the texts anyway, so it reads only if a person chose that
            return self._spec.tools is not None or self._services.default_tools is None
        return True


def _few_figures(metrics: list[MetricResult]) -> str:
    """What a small model can hold without mixing it up: a few figures, and the top of one ranking."""
    figures, rankings = [], []
    for metric in metrics:
        line = wording.gist(metric)
        if line and metric["groups"]:
            rankings.append(line.partition(" and lowest for ")[0])
        elif line:
            figures.append(line)
    return "\n".join(f"- {line}" for line in [*figures[: wording.FIGURES_IN_A_SUMMARY], *rankings[:1]])
