"""Planning by a small model. Asked for free steps it invents impossible ones, so it fills in a form instead.

The form has one step for each file that is wanted, or one in all. The metrics are those that the data supports and
the task's words point to. The model states the goal, picks the headline metric, orders the documents and explains
each step. No valid reply is an invalid plan.
"""

import json
import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from agent.documents.metrics.compiler import compile_metric
from agent.engine.definitions import StepDefinition, StepType
from agent.engine.effects import StepContext
from agent.engine.expressions import escape
from agent.errors import InputError
from agent.executor.briefing import TEXT_FILES, WHOLE_TASK, remembered
from agent.executor.conversation import Conversation
from agent.executor.services import Services
from agent.planner.brief import Brief
from agent.planner.named_files import ruled_out, wants_no_file
from agent.planner.plan import Plan, leaving_out
from agent.run.details import Deliverable
from agent.small.suggestions import suggest
from agent.tools import BUILTIN_NAMES
from agent.tools.narrow import closed, phrase

SYSTEM = "You plan a piece of work. Reply in JSON."
WANTS_A_DOCUMENT = re.compile(r"\W*(?:please\s+)?(?:write|draft|prepare|create|compose|produce|summari[sz]e)\b", re.I)
FIGURES_OFFERED, CHARTS_OFFERED = 6, 2


class GuidedPlanner:
    def __init__(self, services: Services, context: StepContext, brief: Brief) -> None:
        self._services, self._context, self._brief = services, context, brief
        self._asked_for = brief.deliverables
        self._remarks: list[str] = []

    async def draft(self, remark: str = "") -> Plan:
        self._remarks += filter(None, [remark])
        self._taken = {*self._brief.taken, *self._brief.finished}
        if self._context.state.created.details.get("deliverables"):
            return await self._several_documents()
        unwanted = ruled_out(self._brief.task, *self._remarks)
        self._brief = replace(self._brief, deliverables=[d for d in self._asked_for if d.file not in unwanted])
        plan = await (self._several_documents() if len(self._brief.deliverables) > 1 else self._one_step())
        return leaving_out(plan, unwanted)

    async def _ask(self, request: str, schema: dict[str, Any]) -> Any:
        brief = self._brief
        conversation = Conversation(self._context, self._services.model, brief.traits, SYSTEM, purpose="plan")
        failures = [f"An earlier try failed: {error[:200]}" for error in list(brief.failures.values())[:1]]
        conversation.say(
            "\n".join(
                filter(None, [f"Task: {brief.task}", *remembered(brief.memories), *failures, *self._remarks, request])
            )
        )
        return await conversation.reply_as(schema)

    def _id(self, text: str) -> str:
        stem = name = "_".join(re.findall(r"[a-z0-9]+", text.lower())[:4]) or "step"
        number = 1
        while name in self._taken or name in ("plan", "review", "learn", "item", "parameters"):
            name = f"{stem}_{(number := number + 1)}"
        self._taken.add(name)
        return name

    async def _one_step(self) -> Plan:
        brief = self._brief
        files = [wanted.file for wanted in brief.deliverables]
        form: dict[str, Any] = {"title": phrase(60), "why": phrase(200, "To [a-z]")}
        request = 'Give the step a short "title" and say "why" it is needed.'
        if not files and WANTS_A_DOCUMENT.match(brief.task) and not wants_no_file(brief.task, *self._remarks):
            form["file"] = {"type": "string", "pattern": r"^[a-z]{2,12}(?:[-_][a-z]{2,12}){0,2}\.md$"}
            request += ' Name the Markdown "file".'
        choices = self._tools(files)
        if len(choices) > 1:
            form["tool"] = {"enum": choices}
            request += f' Pick the "tool" that it needs: {", ".join(choices)}.'
        reply = await self._ask(request, closed(form))
        if "file" in reply:
            files = [reply["file"] if reply["file"] not in brief.input_names else f"new-{reply['file']}"]
        tool = reply.get("tool", choices[0])
        step = StepDefinition(
            id=self._id(reply["title"]),
            type=StepType.LLM,
            description=escape(reply["title"].rstrip(".")),
            explanation=reply["why"],
            prompt=escape(" ".join([brief.task, *self._remarks])) if self._remarks else WHOLE_TASK,
            tools=[] if tool == "none" else [tool],
            produces=files,
        )
        return Plan(reply["title"], [step])

    def _tools(self, files: list[str]) -> list[str]:
        """The tools that could suit, by what there is to work on. After a failure, a more general one is tried."""
        brief = self._brief
        if any(name.endswith(".png") for name in files) and brief.tables:
            fitting = ["make_chart"]
        elif any(not name.endswith(TEXT_FILES) or (brief.tables and name.endswith(".csv")) for name in files):
            fitting = ["run_python"]
        elif brief.tables:
            fitting = ["query_data" if brief.failures else "measure"]
        elif re.search(r"https?://", brief.task):
            fitting = ["http_request"]
        else:
            calculates = re.search(r"\b(?:calculate|compute|work out)\b|\d\s*[*+^]\s*\d", brief.task, re.IGNORECASE)
            fitting = ["run_python" if calculates and not brief.failures else "none"]
        own = [name for name in brief.tools if name not in BUILTIN_NAMES][:12]
        return [name for name in fitting if name in (*brief.tools, "none")] + own or ["none"]

    async def _several_documents(self) -> Plan:
        brief = self._brief
        figures, charts = self._on_offer()
        ids = {wanted.file: self._id(PurePosixPath(wanted.file).stem) for wanted in brief.deliverables}
        form: dict[str, Any] = {"goal": phrase(200)}
        request = ['State the "goal".']
        if len(figures) > 1:
            form["headline"] = {"enum": list(figures)}
            request.append(f'Pick the "headline" metric: {json.dumps(list(figures))}.')
        for index, wanted in enumerate(brief.deliverables):
            earlier = {"builds on": {"enum": [d.file for d in brief.deliverables[:index]]}} if index else {}
            form[wanted.file] = closed({"why": phrase(200, "To [a-z]")} | earlier)
        request.append('For each document, say "why" it is needed and which earlier one it "builds on":')
        request += [f"- {wanted.file}: {wanted.purpose or wanted.title}" for wanted in brief.deliverables]
        reply = await self._ask("\n".join(request), closed(form))
        ranked = sorted(figures, key=lambda name: name != reply.get("headline"))
        steps = [self._metric(name, figures[name], is_chart=False) for name in ranked]
        steps += [self._metric(name, spec, is_chart=True) for name, spec in charts.items()]
        state = self._context.state
        metrics = [name for name in brief.finished if state.steps[name].stored_spec.get("tool") == "measure"] + [
            s.id for s in steps
        ]
        for wanted in brief.deliverables:
            after = [ids[name] for name in (reply[wanted.file].get("builds on"),) if name]
            # Sections under one heading must agree, so the later document waits for the earlier.
            earlier_ones = brief.deliverables[: brief.deliverables.index(wanted)]
            after += [ids[d.file] for d in earlier_ones if d.sections.keys() & wanted.sections.keys() - {"Summary"}]
            after += metrics if wanted.reports_metrics else []
            steps.append(self._document(wanted, ids[wanted.file], reply[wanted.file]["why"], after))
        lost = [
            f"Not computed: {error}"
            for name, error in brief.failures.items()
            if state.steps[name].stored_spec.get("tool")
        ]
        if lost and not metrics:  # every figure failed: a report on them would be made up
            return Plan("None of the metrics could be computed from the data.", [])
        return Plan(reply["goal"], steps, lost)

    def _on_offer(self) -> tuple[dict[str, dict[str, Any]], dict[str, dict[str, Any]]]:
        brief, parameters = self._brief, self._context.state.parameters
        if brief.failures or "measure" not in brief.tools or not any(d.reports_metrics for d in brief.deliverables):
            return {}, {}
        about = " ".join([brief.task, str(parameters.get("context", "")), *self._remarks])
        offers: list[dict[str, dict[str, Any]]] = []
        for specs, most in zip(suggest(brief.tables, about), (FIGURES_OFFERED, CHARTS_OFFERED), strict=True):
            offered: dict[str, dict[str, Any]] = {}
            for spec in specs:
                dated = {"period": parameters["period"]} if "period" in spec and parameters.get("period") else {}
                spec = {key: value for key, value in spec.items() if key != "period"}
                try:
                    name = compile_metric(spec | dated, brief.tables).name
                except InputError:
                    continue
                offered.setdefault(name, _as_data(spec) | dict.fromkeys(dated, "{{parameters.period}}"))
            offers.append(dict(list(offered.items())[:most]))
        return offers[0], offers[1]

    def _metric(self, name: str, spec: dict[str, Any], is_chart: bool) -> StepDefinition:
        step_id = self._id(" ".join(name.split()[:1] + name.split()[-2:]) if is_chart else name.replace(" of ", " "))
        return StepDefinition(
            id=step_id,
            type=StepType.TOOL,
            description=escape(name),
            explanation=f"Of what {spec['table']} can support, this is among the closest to what the task asks about.",
            tool="measure",
            inputs=spec | ({"chart": f"charts/{step_id}.png"} if is_chart else {}),
        )

    def _document(self, wanted: Deliverable, step_id: str, why: str, after: list[str]) -> StepDefinition:
        return StepDefinition(
            id=step_id,
            type=StepType.LLM,
            description=wanted.title or escape(wanted.file),
            explanation=why,
            prompt=escape(" ".join([wanted.purpose or f"Write {wanted.file}.", *self._remarks])),
            tools=["measure"] if self._brief.tables and not wanted.purpose else [],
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
