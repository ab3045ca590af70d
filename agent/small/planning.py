"""Planning by a small model. Asked for free steps it invents impossible ones, so it fills in a form instead.

The form has one step for each file that is wanted, or one in all. The metrics are those that the data supports and
the task's words point to. The model states the goal, picks the headline metric, orders the documents and explains
each step. No valid reply is an invalid plan.
"""

import json
import re
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from agent.documents.metrics.compiler import compile_metric
from agent.documents.update.review import KEY_FIGURES
from agent.engine.definitions import StepDefinition, StepType
from agent.engine.effects import StepContext
from agent.engine.expressions import escape
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.executor.conversation import start_conversation
from agent.executor.prompts import earlier_work, joined, preferences
from agent.executor.schemas import closed
from agent.executor.services import Services
from agent.planner.brief import Brief
from agent.planner.named_files import ruled_out, wants_no_file
from agent.planner.plan import Plan, is_metric_tool, leaving_out
from agent.planner.planner import Planner
from agent.repeat.rewriting import arguments_of
from agent.run.deliverable import Deliverable, Outline
from agent.run.stored import Json
from agent.run.values import Value
from agent.small.forecasting import may_want_a_forecast, wanted_forecast
from agent.small.schemas import phrase, reason
from agent.small.suggestions import suggest
from agent.tools import BUILTIN_NAMES
from agent.tools.chart import MakeChartTool
from agent.tools.forecast import ForecastTool
from agent.tools.http import HttpRequestTool
from agent.tools.measure import MeasureTool
from agent.tools.measure_company import ALL, headline_measures
from agent.tools.query import QueryDataTool
from agent.tools.scripts import RunPythonTool
from agent.writing.briefing import TEXT_FILES, WHOLE_TASK

SYSTEM = "You plan a piece of work. Reply in JSON."
WANTS_A_DOCUMENT = re.compile(r"\W*(?:please\s+)?(?:write|draft|prepare|create|compose|produce|summari[sz]e)\b", re.I)
CALCULATES = re.compile(r"\b(?:calculate|compute|work out)\b|\d\s*[*+^]\s*\d", re.IGNORECASE)
MARKDOWN_FILE = {"type": "string", "pattern": r"^[a-z]{2,12}(?:[-_][a-z]{2,12}){0,2}\.md$"}
NO_TOOL = "none"
FOR_A_SCHEMA = {"title": "Work out the result", "why": "The run was given a schema for its result."}
RESERVED_IDS = ("plan", "review", "learn", "item", "parameters")
FIGURES_OFFERED, CHARTS_OFFERED, OWN_TOOLS_OFFERED = 6, 2, 12

Metrics = dict[str, Json]  # the arguments that measure each, by its name
COMPANY_HEADLINES: Value[list[str]] = Value("company headlines", list[str])


class GuidedPlanner(Planner):
    def __init__(self, services: Services, context: StepContext, brief: Brief) -> None:
        super().__init__(services, context, brief)
        self._asked_for = brief.deliverables
        self._remarks: list[str] = []
        self._taken: set[str] = set()

    async def draft(self, remark: str = "") -> Plan:
        if remark:
            self._remarks.append(remark)
        self._taken = {
            *self._brief.taken,
            *(step.id for step in self._brief.carried),
            *self._brief.finished,
            *RESERVED_IDS,
        }
        if not self._brief.files_are_guessed:
            return await self._several_documents()
        unwanted = ruled_out(self._brief.task, *self._remarks)
        wanted = [deliverable for deliverable in self._asked_for if deliverable.file not in unwanted]
        self._brief = replace(self._brief, deliverables=wanted)
        plan = await (self._several_documents() if len(wanted) > 1 else self._one_step())
        return leaving_out(plan, unwanted)

    def remark_on(self, shown: Plan, wish: str) -> str:
        """Without the plan, since every remark becomes part of the new steps' prompts."""
        return f"The user asks for a change: {wish}"

    async def _ask(self, request: str, form: Json) -> Any:
        brief = self._brief
        failures = [f"An earlier try failed: {error[:200]}" for error in brief.failures.values()]
        known = [f"Task: {brief.task}", preferences(brief.memories), earlier_work(brief.memories), *failures[:1]]
        conversation = start_conversation(
            self._services, self._context, brief.traits, SYSTEM, purpose="plan", hears_remarks=True
        )
        conversation.say(joined(*known, *self._remarks, request, by="\n"))
        return await conversation.reply_as(closed(form))

    def _id(self, text: str) -> str:
        stem = "_".join(re.findall(r"[a-z0-9]+", text.lower())[:4]) or "step"
        name, number = stem, 1
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name

    async def _one_step(self) -> Plan:
        brief = self._brief
        files = [wanted.file for wanted in brief.deliverables]
        form: Json = {"title": phrase(60), "why": reason()}
        request = 'Give the step a short "title" and say "why" it is needed.'
        is_chosen = self._context.state.details.lead.is_a_document
        may_be_a_document = brief.schema is None and (is_chosen or WANTS_A_DOCUMENT.match(brief.task))
        if not files and may_be_a_document and not wants_no_file(brief.task, *self._remarks):
            form["file"] = MARKDOWN_FILE
            request += ' Name the Markdown "file".'
        choices = self._tool_choices(files)
        if len(choices) > 1:
            form["tool"] = {"enum": choices}
            request += f' Pick the "tool" that it needs: {", ".join(choices)}.'
        is_settled = brief.schema is not None and not files and len(choices) == 1  # the schema says what is wanted
        reply = FOR_A_SCHEMA if is_settled else await self._ask(request, form)
        if file := reply.get("file"):
            files = [f"new-{file}" if file in brief.input_names else file]
        tool = reply.get("tool", choices[0])
        if tool == ForecastTool.name:
            return await self._forecast(reply, files)
        step = StepDefinition(
            id=self._id(reply["title"]),
            type=StepType.LLM,
            description=escape(reply["title"].rstrip(".")),
            explanation=reply["why"],
            prompt=escape(" ".join([brief.task, *self._remarks])) if self._remarks else WHOLE_TASK,
            tools=[] if tool == NO_TOOL else [tool],
            produces=files,
        )
        return Plan(reply["title"], [step])

    async def _forecast(self, reply: Json, files: list[str]) -> Plan:
        """A tool step, so that the plan shows its assumptions. With no document, its own statement is the answer."""
        brief, where = self._brief, (self._services, self._context, self._brief.traits)
        converse = partial(start_conversation, *where, "Reply in JSON.", purpose="plan")
        arguments, notes = await wanted_forecast(" ".join([brief.task, *self._remarks]), converse)
        if self._context.state.parameters.get("period"):
            arguments["period"] = "{{parameters.period}}"
        steps = [
            StepDefinition(
                id=self._id("forecast"),
                type=StepType.TOOL,
                description="Cash forecast",
                explanation=reply["why"],
                tool=ForecastTool.name,
                inputs=arguments,
            )
        ]
        for file in files:
            wanted = Deliverable(file, escape(reply["title"].rstrip(".")), escape(brief.task))
            steps.append(self._document(wanted, self._id(PurePosixPath(file).stem), reply["why"], [steps[0].id]))
        return Plan(reply["title"], steps, notes)

    def _tool_choices(self, files: list[str]) -> list[str]:
        """The built-in tool that suits, and the user's own."""
        choices = [name for name in self._brief.tools if name not in BUILTIN_NAMES][:OWN_TOOLS_OFFERED]
        suitable = self._suitable_tool(files)
        if suitable == NO_TOOL or suitable in self._brief.tools:
            choices.insert(0, suitable)
        may_forecast = ForecastTool.name in self._brief.tools and all(name.endswith(".md") for name in files)
        if may_forecast and may_want_a_forecast(self._brief.task) and not self._brief.failures:
            choices.insert(0, ForecastTool.name)
        return choices or [NO_TOOL]

    def _suitable_tool(self, files: list[str]) -> str:
        """By what there is to work on. After a failure, a more general one is tried."""
        brief = self._brief
        if brief.tables and any(name.endswith(".png") for name in files):
            return MakeChartTool.name
        writes_a_table = brief.tables and any(name.endswith(".csv") for name in files)
        if writes_a_table or not all(name.endswith(TEXT_FILES) for name in files):
            return RunPythonTool.name
        if brief.carried:
            return NO_TOOL
        if brief.tables:
            return QueryDataTool.name if brief.failures else MeasureTool.name
        if re.search(r"https?://", brief.task):
            return HttpRequestTool.name
        if CALCULATES.search(brief.task) and not brief.failures:
            return RunPythonTool.name
        return NO_TOOL

    async def _several_documents(self) -> Plan:
        brief, earlier_steps = self._brief, self._context.state.steps
        if headlines := await self._company_headlines():
            return await self._company_documents(headlines)
        figures, charts = self._on_offer()
        ids = {wanted.file: self._id(PurePosixPath(wanted.file).stem) for wanted in brief.deliverables}
        reply = await self._ask_about_documents(figures)
        headline_first = sorted(figures, key=lambda name: name != reply.get("headline"))
        steps = [self._metric(name, figures[name], is_chart=False) for name in headline_first]
        steps += [self._metric(name, spec, is_chart=True) for name, spec in charts.items()]
        metric_ids = [name for name in brief.finished if is_metric_tool(earlier_steps[name].spec.tool_name)]
        metric_ids += [step.id for step in steps]
        lost = [f"Not computed: {why}" for name, why in brief.failures.items() if earlier_steps[name].spec.tool_name]
        if lost and not metric_ids:  # every figure failed: a report on them would be made up
            return Plan("None of the metrics could be computed from the data.", [])
        for wanted in brief.deliverables:
            said = reply[wanted.file]
            after = [ids[file] for file in self._documents_before(wanted, said.get("builds on"))]
            if wanted.reports_metrics:
                after += metric_ids
            steps.append(self._document(wanted, ids[wanted.file], said["why"], after))
        return Plan(reply["goal"], steps, lost)

    async def _company_headlines(self) -> list[str]:
        """The company's own metrics that the inputs give, if any document has an outline for them."""
        brief, state = self._brief, self._context.state
        is_wanted = any(wanted.outline for wanted in brief.deliverables) and MeasureTool.name in brief.tools
        if not (is_wanted and brief.tables) or any(state.steps[name].spec.tool_name for name in brief.failures):
            return []
        look = partial(headline_measures, self._services.tool_context(self._context), state.parameters.get("period"))
        return await self._context.record(COMPANY_HEADLINES, partial(in_thread, look))

    async def _company_documents(self, headlines: list[str]) -> Plan:
        """The figures are settled by the outlines, so the model only explains and orders the documents."""
        brief, state = self._brief, self._context.state
        ids = {wanted.file: self._id(PurePosixPath(wanted.file).stem) for wanted in brief.deliverables}
        reply = await self._ask_about_documents({})
        period = {"period": "{{parameters.period}}"} if state.parameters.get("period") else {}
        review = self._company_step("company_metrics", "The company's metrics", {"metric": ALL} | period)
        charts: dict[str, StepDefinition] = {}
        documents = []
        for wanted in brief.deliverables:
            outline = wanted.outline or Outline(wanted.sections)
            drawn = [measure for measure in outline.charts if measure in headlines]
            for measure in drawn:
                if measure not in charts:
                    spec = {"metric": measure, "per": "month", "chart": f"charts/{measure}_by_month.png"} | period
                    charts[measure] = self._company_step(
                        f"{measure} by month", f"{KEY_FIGURES[measure]} by month", spec
                    )
            said = reply[wanted.file]
            after = [review.id, *(charts[measure].id for measure in drawn)]
            if said.get("builds on") and outline.sections.keys() - outline.parts.keys():  # a model writes part of it
                after.insert(0, ids[said["builds on"]])
            documents.append(
                self._document(replace(wanted, sections=outline.sections), ids[wanted.file], said["why"], after)
            )
        # A series is a source of figures too, so no document is checked before the last one is there.
        review.depends_on = [chart.id for chart in charts.values()]
        return Plan(reply["goal"], [*charts.values(), review, *documents])

    def _company_step(self, name: str, description: str, spec: Json) -> StepDefinition:
        return StepDefinition(
            id=self._id(name),
            type=StepType.TOOL,
            description=description,
            explanation="The documents are written from it.",
            tool=MeasureTool.name,
            inputs=spec,
        )

    async def _ask_about_documents(self, figures: Metrics) -> Any:
        form: Json = {"goal": phrase(200)}
        request = ['State the "goal".']
        if len(figures) > 1:
            form["headline"] = {"enum": list(figures)}
            request.append(f'Pick the "headline" metric: {json.dumps(list(figures))}.')
        request.append(
            'For each document, say in a few words "why" it is needed, and which earlier one it "builds on":'
        )
        earlier: list[str] = []
        for wanted in self._brief.deliverables:
            about: Json = {"why": reason()}
            if earlier:
                about["builds on"] = {"enum": list(earlier)}
            form[wanted.file] = closed(about)
            request.append(f"- {wanted.file}: {wanted.purpose or wanted.title}")
            earlier.append(wanted.file)
        return await self._ask("\n".join(request), form)

    def _documents_before(self, wanted: Deliverable, builds_on: str | None) -> list[str]:
        """Sections under one heading must agree, so the later document also waits for the earlier."""
        deliverables = self._brief.deliverables
        files = [builds_on] if builds_on else []
        headings = wanted.sections.keys() - {"Summary"}
        for earlier in deliverables[: deliverables.index(wanted)]:
            if headings & earlier.sections.keys():
                files.append(earlier.file)
        return files

    def _on_offer(self) -> tuple[Metrics, Metrics]:
        """Single figures, and breakdowns that make a chart."""
        brief = self._brief
        are_wanted = any(wanted.reports_metrics for wanted in brief.deliverables)
        steps = self._context.state.steps
        # An earlier run's plan may have asked for the company's metrics of data that gives none.
        failed = [name for name in brief.failures if "metric" not in arguments_of(steps[name].spec)]
        if failed or MeasureTool.name not in brief.tools or not are_wanted:
            return {}, {}
        about = " ".join([brief.task, str(self._context.state.parameters.get("context", "")), *self._remarks])
        figures, charts = suggest(brief.tables, about)
        return self._computable(figures, FIGURES_OFFERED), self._computable(charts, CHARTS_OFFERED)

    def _computable(self, suggestions: list[Json], most: int) -> Metrics:
        """The first of those that compile. One that can be had for a period is for the run's period, if it has one."""
        period = self._context.state.parameters.get("period")
        metrics: Metrics = {}
        for suggestion in suggestions:
            spec = {key: value for key, value in suggestion.items() if key != "period"}
            arguments = _as_data(spec)
            if period and "period" in suggestion:
                spec["period"] = period
                arguments["period"] = "{{parameters.period}}"
            try:
                name = compile_metric(spec, self._brief.tables).name
            except InputError:
                continue
            metrics.setdefault(name, arguments)
        return dict(list(metrics.items())[:most])

    def _metric(self, name: str, spec: Json, is_chart: bool) -> StepDefinition:
        if is_chart:  # its name ends with what sets it apart, such as "by plan"
            words = name.split()
            step_id = self._id(" ".join([*words[:1], *words[-2:]]))
            spec = spec | {"chart": f"charts/{step_id}.png"}
        else:
            step_id = self._id(name.replace(" of ", " "))
        return StepDefinition(
            id=step_id,
            type=StepType.TOOL,
            description=escape(name),
            explanation=f"Of what {spec['table']} can support, this is among the closest to what the task asks about.",
            tool=MeasureTool.name,
            inputs=spec,
        )

    def _document(self, wanted: Deliverable, step_id: str, why: str, after: list[str]) -> StepDefinition:
        return StepDefinition(
            id=step_id,
            type=StepType.LLM,
            description=wanted.title or escape(wanted.file),
            explanation=why,
            prompt=escape(" ".join([wanted.purpose or f"Write {wanted.file}.", *self._remarks])),
            tools=[MeasureTool.name] if self._brief.tables and not wanted.purpose else [],
            sections={
                heading: " ".join([ask, *map(escape, self._remarks)]) for heading, ask in wanted.sections.items()
            },
            produces=[wanted.file],
            depends_on=list(dict.fromkeys(after)),
        )


def _as_data(value: Any) -> Any:
    """A step's inputs are templates, and the names and values from a table must not be read as such."""
    if isinstance(value, dict):
        return {key: _as_data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_data(item) for item in value]
    return escape(value) if isinstance(value, str) else value
