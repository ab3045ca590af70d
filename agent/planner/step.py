"""The planning step: ask, recall, plan, check, get approval, add the steps."""

from dataclasses import replace
from functools import partial
from typing import Any

from agent.documents.tables import load_readable
from agent.engine import events as ev
from agent.engine.effects import Ask, Rejected, StepContext
from agent.engine.expressions import as_text, task_of
from agent.engine.threads import in_thread
from agent.engine.workflow_file import parse_document, parse_workflow
from agent.errors import InputError
from agent.executor.conversation import traits_of
from agent.executor.recalling import recall_for
from agent.executor.services import Services
from agent.executor.window import clip
from agent.planner.brief import Brief, deliverables_of
from agent.planner.clarify import clarify
from agent.planner.free import FreePlanner
from agent.planner.plan import Plan, as_lines, check, definitions
from agent.planner.precedent import as_plan, find_precedent
from agent.small.planning import GuidedPlanner

MOST_DRAFTS = 3
CHOICES = ("approve", "revise", "edit", "reject")


async def run_plan_step(services: Services, context: StepContext) -> dict[str, Any] | None:
    planning = _Planning(services, context, await _gather(services, context))
    plan = await planning.precedent() or await planning.first_draft()
    kind = "replan" if planning.brief.failures else "plan"
    if not plan.steps:
        context.decide(kind, "Stop: no other way was found", plan.goal, planning.brief.failures)
        return None
    plan, approved_by = await planning.get_approval(plan)
    workflow = plan.workflow.model_dump(mode="json", exclude_defaults=True)
    count = f"{len(plan.steps)} step{'s' * (len(plan.steps) > 1)}"
    why = " ".join(filter(None, [plan.goal, plan.source]))
    context.decide(
        kind,
        f"{kind.capitalize()} with {count}",
        why,
        planning.brief.failures or planning.brief.task,
        workflow["steps"],
    )
    state, new = context.state, {step.id for step in plan.steps}
    unfinished = [s.id for s in state.steps.values() if s.origin == "model" and s.status in ("pending", "failed")]
    assumptions = list(dict.fromkeys([*_assumed(state.parameters), *plan.assumptions]))
    context.add_steps(
        ev.StepsAdded(
            steps=[step.as_step() for step in plan.steps],
            origin="model",
            supersedes=[name for name in unfinished if name not in new],
            parameters={"assumptions": assumptions} if assumptions else {},
            why=plan.goal,
        )
    )
    return {"goal": plan.goal, "workflow": workflow, "feedback": planning.feedback, "approved_by": approved_by}


def _assumed(parameters: dict[str, Any]) -> list[str]:
    given = parameters.get("assumptions") or []
    return [as_text(item) for item in (given if isinstance(given, list) else [given])]


async def _gather(services: Services, context: StepContext) -> Brief:
    state = context.state
    tables = (await in_thread(load_readable, state.inputs, services.cache))[0] if state.inputs else []

    async def progress() -> dict[str, Any]:
        steps = [step for step in state.steps.values() if step.origin == "model" and step.parent is None]
        done = [step for step in steps if step.status in ("completed", "skipped")]
        return {
            "finished": {s.id: f"{clip(as_text(s.output), 150)} {', '.join(s.changed_files())}".strip() for s in done},
            "failures": {step.id: step.error for step in steps if step.status == "failed"},
            "taken": list(state.steps),
            "made": [name for step in done for name in step.changed_files()],
            "tools": services.registry.names(),
        }

    so_far = await context.value("progress", progress)
    traits = await traits_of(services, context)
    asked = bool(so_far["failures"]) or await clarify(context, tables)
    task = task_of(state)
    return Brief(
        task,
        traits,
        tables,
        [given.name for given in state.inputs],
        so_far["tools"],
        [wanted for wanted in deliverables_of(state) if wanted.file not in so_far["made"]],
        await recall_for(services, context, traits, task[:4_000], ["task", "decision", "lesson", "metric", "note"]),
        so_far["finished"],
        so_far["failures"],
        so_far["taken"],
        may_ask=not asked,
    )


class _Planning:
    def __init__(self, services: Services, context: StepContext, brief: Brief) -> None:
        self._services, self._context, self.brief = services, context, brief
        self._planner = (GuidedPlanner if brief.traits.compact else FreePlanner)(services, context, brief)
        self.feedback: list[str] = []

    def _checked(self, plan: Plan, *, complete: bool = True) -> Plan:
        if plan.steps or not (self.brief.failures and complete):
            check(plan, self.brief, self._services.registry, self._context.state.parameters, complete=complete)
        return plan

    async def precedent(self) -> Plan | None:
        if self.brief.failures:
            return None
        found = await self._context.value(
            "precedent", partial(in_thread, find_precedent, self._services, self.brief.task)
        )
        try:
            return self._checked(as_plan(found, self.brief.task)) if found else None
        except InputError as error:
            self._context.decide("plan", f"Set aside the plan of run {found['run_id']}", f"It no longer fits: {error}")
            return None

    async def first_draft(self) -> Plan:
        plan = await self._draft()
        if plan.question and self.brief.may_ask:
            answer = await self._context.ask(Ask("input", plan.question))
            if answer.choice == "approve" and answer.text:
                self._context.add_steps(self._clarified(plan.question, answer.text))
                return await self._draft(f"The user answered: {answer.text}\nGive the whole plan again.")
            return replace(plan, assumptions=plan.assumptions or [f"Left open, so to be confirmed: {plan.question}"])
        return plan

    def _clarified(self, question: str, answer: str) -> ev.StepsAdded:
        """The context is a source of figures, so it gets the user's words alone, and not the model's question."""
        parameters = self._context.state.parameters
        told = {
            "context": f"{parameters.get('context', '')} {answer}".strip(),
            "assumptions": [*_assumed(parameters), f"{question} The user said: {answer}"],
        }
        return ev.StepsAdded(steps=[], origin="system", parameters=told)

    async def _draft(self, remark: str = "") -> Plan:
        """A valid plan. An invalid one goes back with what is wrong, a bounded number of times."""
        drafts = 0
        while True:
            try:
                return self._checked(await self._planner.draft(remark), complete=not self.feedback)
            except InputError as error:
                if (drafts := drafts + 1) % MOST_DRAFTS == 0:
                    await self._context.fail_once(f"The model gave no valid plan in {MOST_DRAFTS} tries. {error}")
                self._context.decide("repair", "Send the plan back", str(error))
                remark = f"That plan cannot run:\n{error}\nGive the whole plan again, corrected."

    async def get_approval(self, plan: Plan) -> tuple[Plan, str]:
        refused: dict[str, str] = {}
        while True:
            plan = self._as_shown(plan)
            answer = await self._context.ask(self._question(plan, refused))
            refused = {}
            if answer.choice == "approve":
                return plan, answer.by
            if answer.choice == "reject":
                raise Rejected("The plan was rejected.")
            if answer.choice == "revise":
                self.feedback.append(answer.text or "")
                shown = (
                    ""
                    if self.brief.traits.compact
                    else f"\nThe plan that they saw: {as_text([s.as_step() for s in plan.steps])}"
                )
                plan = await self._draft(f"The user asks for a change: {answer.text}{shown}")
                continue
            try:
                edited = parse_workflow(parse_document(answer.text or ""))
                plan = self._checked(
                    Plan(edited.description or plan.goal, edited.steps, plan.assumptions, source="Edited by you."),
                    complete=False,
                )
            except InputError as error:
                refused = {"problem": str(error), "draft": answer.text or ""}

    def _as_shown(self, plan: Plan) -> Plan:
        """The plan in the question on record, if there is one. Today's code may make another of the same reply."""
        slot = self._context.upcoming
        if slot is None or (asked := slot.questions.get("plan")) is None:
            return plan
        return replace(plan, goal=asked.data["goal"], steps=parse_workflow(asked.data["workflow"]).steps)

    def _question(self, plan: Plan, refused: dict[str, str]) -> Ask:
        parameters = self._context.state.parameters
        defined = definitions(plan, self.brief, parameters)
        notes = [f"{table.name}: {unclear}" for table in self.brief.tables for unclear in table.ambiguities]
        notes = list(dict.fromkeys([*_assumed(parameters), *plan.assumptions, *notes]))
        text = as_lines(plan, defined, notes)
        data = {
            "goal": plan.goal,
            "workflow": plan.workflow.model_dump(mode="json", exclude_defaults=True),
            "definitions": defined,
            "notes": [*filter(None, [plan.source]), *notes],
            "needs_text": ["revise", "edit"],
        }
        return Ask(
            "plan",
            f"Your edit was not used: {refused['problem']}\n{text}" if refused else text,
            CHOICES,
            data | refused,
            subject=("workflow", "definitions"),
        )
