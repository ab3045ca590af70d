"""The planning step: ask, recall, plan, check, get approval, add the steps."""

from dataclasses import replace
from functools import partial

from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.outcomes import Rejected
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.engine.workflow_file import parse_document, parse_workflow
from agent.errors import InputError
from agent.executor.prompts import assumptions_in
from agent.executor.services import Services
from agent.planner.brief import Brief, gather_brief
from agent.planner.giving_data import ending_in_data
from agent.planner.plan import ApprovedPlan, Plan, as_lines, check, definitions, with_carried
from agent.planner.planner import Planner
from agent.planner.precedent import PRECEDENT, find_precedent
from agent.planner.readings import Shown
from agent.run.questions import Ask, Clarification, PlanApproval, topic_of
from agent.run.stored import Json, to_json
from agent.words import counted

MOST_DRAFTS = 3


async def run_plan_step(services: Services, context: StepContext) -> Json | None:
    brief = await gather_brief(services, context)
    planning = _Planning(services, context, brief)
    plan = await planning.precedent() or await planning.first_draft()
    kind = "replan" if brief.failures else "plan"
    if not plan.steps:
        context.decide(kind, "Stop: no other way was found", plan.goal, brief.failures)
        return None
    plan, approved_by = await planning.get_approval(plan)
    if brief.meanings and not brief.failures:
        await brief.meanings.agree(by_a_person=approved_by in ev.PEOPLE)
    workflow = plan.stored_workflow
    what = f"{kind.capitalize()} with {counted(len(plan.steps), 'step')}"
    why = " ".join(filter(None, [plan.goal, plan.source]))
    context.decide(kind, what, why, brief.failures or brief.task, workflow["steps"])
    context.add_steps(_addition(context.state, plan))
    output: Json = to_json(ApprovedPlan(plan.goal, workflow, planning.feedback, approved_by))
    return output


def _addition(state: RunState, plan: Plan) -> ev.StepsAdded:
    """The plan's steps, in place of what is left of an earlier plan."""
    new = {step.id for step in plan.steps}
    planned = (step for step in state.steps.values() if step.origin == "model")
    unfinished = [step.id for step in planned if step.status in ("pending", "failed")]
    assumptions = list(dict.fromkeys([*assumptions_in(state.parameters), *plan.assumptions]))
    return ev.StepsAdded(
        steps=[step.as_step() for step in plan.steps],
        origin="model",
        supersedes=[name for name in unfinished if name not in new],
        parameters={"assumptions": assumptions} if assumptions else {},
        why=plan.goal,
    )


class _Planning:
    def __init__(self, services: Services, context: StepContext, brief: Brief) -> None:
        self._services, self._context, self._brief = services, context, brief
        self._planner = services.strategy_for(brief.traits).choose(Planner)(services, context, brief)
        self.feedback: list[str] = []

    def _checked(self, plan: Plan, *, complete: bool = True) -> Plan:
        gives_up = not plan.steps and self._brief.failures and complete
        if not gives_up:
            check(plan, self._brief, self._services.registry, self._context.state.parameters, complete=complete)
        return ending_in_data(plan, self._brief)

    async def precedent(self) -> Plan | None:
        if self._brief.failures or self._context.state.details.lead.background:  # then the task's words are not all
            return None
        task = self._brief.task
        found = await self._context.record(PRECEDENT, partial(in_thread, find_precedent, self._services, task))
        if found is None:
            return None
        try:
            plan = found.as_plan(task)
            if plan.steps and plan.steps[-1].output_schema not in (None, self._brief.schema):
                raise InputError("It ends in a value of a schema that this run was not given.")
            return self._checked(plan)
        except InputError as error:
            self._context.decide("plan", f"Set aside the plan of run {found.run_id}", f"It no longer fits: {error}")
            return None

    async def first_draft(self) -> Plan:
        plan = await self._draft()
        if not (plan.question and self._brief.may_ask):
            return plan
        answer = await self._context.ask(Clarification().ask(plan.question))
        if answer.choice == "approve" and answer.text:
            self._context.add_steps(self._clarified(plan.question, answer.text))
            return await self._draft(f"The user answered: {answer.text}\nGive the whole plan again.")
        return replace(plan, assumptions=plan.assumptions or [f"Left open, so to be confirmed: {plan.question}"])

    def _clarified(self, question: str, answer: str) -> ev.StepsAdded:
        """The context is a source of figures, so it gets the user's words alone, and not the model's question."""
        parameters = self._context.state.parameters
        told = {
            "context": f"{parameters.get('context', '')} {answer}".strip(),
            "assumptions": [*assumptions_in(parameters), f"{question} The user said: {answer}"],
        }
        return ev.StepsAdded(steps=[], origin="system", parameters=told)

    async def _draft(self, remark: str = "") -> Plan:
        """A valid plan. An invalid one goes back with what is wrong, a bounded number of times."""
        drafts = 0
        while True:
            try:
                plan = with_carried(await self._planner.draft(remark), self._brief)
                return self._checked(plan, complete=not self.feedback)
            except InputError as error:
                drafts += 1
                if drafts % MOST_DRAFTS == 0:
                    await self._context.fail_once(f"The model gave no valid plan in {MOST_DRAFTS} tries. {error}")
                self._context.decide("repair", "Send the plan back", str(error))
                remark = f"That plan cannot run:\n{error}\nGive the whole plan again, corrected."

    async def get_approval(self, plan: Plan) -> tuple[Plan, str]:
        """The plan as it was approved, and by whom."""
        problem = draft = None  # of an edit that could not be used
        while True:
            plan = self._as_shown(plan)
            answer = await self._context.ask(self._question(plan, problem, draft))
            problem = draft = None
            text = answer.text or ""
            if answer.choice == "approve":
                return plan, answer.by
            if answer.choice == "reject":
                raise Rejected("The plan was rejected.")
            if answer.choice == "revise":
                self.feedback.append(text)
                plan = await self._draft(self._planner.remark_on(plan, text))
                continue
            try:
                plan = self._edited(plan, text)
            except InputError as error:
                problem, draft = str(error), text

    def _edited(self, plan: Plan, text: str) -> Plan:
        workflow = parse_workflow(parse_document(text))
        edited = Plan(workflow.description or plan.goal, workflow.steps, plan.assumptions, source="Edited by you.")
        return self._checked(edited, complete=False)

    def _as_shown(self, plan: Plan) -> Plan:
        """The plan in the question on record, if there is one. Today's code may make another of the same reply."""
        slot = self._context.upcoming
        if slot is None or PlanApproval.kind not in slot.questions:
            return plan
        shown = topic_of(slot.questions[PlanApproval.kind])
        assert isinstance(shown, PlanApproval)
        return replace(plan, goal=shown.goal, steps=parse_workflow(shown.workflow).steps)

    def _question(self, plan: Plan, problem: str | None, draft: str | None) -> Ask:
        parameters = self._context.state.parameters
        defined = definitions(plan, self._brief, parameters)
        doubts = [f"{table.name}: {unclear}" for table in self._brief.tables for unclear in table.ambiguities]
        shown = self._brief.meanings.shown if self._brief.meanings else Shown()
        doubts = [
            *shown.doubts,
            *(doubt for doubt in doubts if not any(doubt.partition(": ")[2] in d for d in shown.doubts)),
        ]
        notes = list(dict.fromkeys([*assumptions_in(parameters), *plan.assumptions, *doubts]))
        text = as_lines(plan, defined, notes, shown.readings)
        if problem is not None:
            text = f"Your edit was not used: {problem}\n{text}"
        approval = PlanApproval(
            goal=plan.goal,
            workflow=plan.stored_workflow,
            definitions=defined,
            notes=[plan.source, *notes] if plan.source else notes,
            readings=shown.readings or None,
            problem=problem,
            draft=draft,
        )
        return approval.ask(text)
