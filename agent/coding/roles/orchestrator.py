"""Routes the request and, once a round is over, decides whether the work is complete."""

from enum import StrEnum

from agent.coding.context import wording
from agent.coding.roles.base.presenting import checks_text, diff_text, diffs_of
from agent.coding.roles.base.records import Judgement, RoundResult, Route
from agent.coding.roles.base.role import Role
from agent.engine.state import RunState
from agent.executor.prompts import section
from agent.executor.schemas import closed
from agent.executor.window import clip
from agent.run.coding import TurnResult

TEXT = {"type": "string"}
ROUTING_TOKENS = 1_000  # of the request
VERDICT = closed({"why": TEXT, "complete": {"type": "boolean"}})


class Wanted(StrEnum):
    FIX = "fix"
    CHANGE = "change"
    QUESTION = "question"


class OrchestratorRole(Role):
    prompt = (
        "You route work, and judge whether it is complete. Go by what the user asked for, and ask for nothing more. "
        "Give your reason in one sentence."
    )
    most_extra_rounds = 1  # between two reviews

    @classmethod
    def needs_copy(cls, state: RunState) -> bool:
        """Not to route the request, as a question needs none."""
        return any(step.status == "completed" for step in state.steps.values())

    async def run(self) -> TurnResult:
        if self.turn.completed_turns_of("orchestrator"):
            return await self._judge_round()
        return await self._route()

    async def _route(self) -> Route:
        details = self.turn.context.state.details
        wanted, why = await self.classify(may_be_a_question=not (details.applies_if_green or details.commits))
        if wanted is Wanted.QUESTION:
            statement = "A question, so nothing is copied or changed."
            self.turn.hand_to("guide", "Answer the question", f"{statement} {why}")
            return Route(statement=statement, fix=False)
        if wanted is Wanted.FIX:
            statement = "A bug fix, so a test must fail without it."
        else:
            statement = "A change, to be planned, written and tested."
        self.turn.hand_to("context", "Read the project, plan, and give out the steps", f"{statement} {why}")
        return Route(statement=statement, fix=wanted is Wanted.FIX)

    async def classify(self, *, may_be_a_question: bool) -> tuple[Wanted, str]:
        """What the request is for, and why."""
        turn = self.turn
        if wording.has_traceback(turn.task) and not (may_be_a_question and wording.has_question_mark(turn.task)):
            return Wanted.FIX, "The request describes a fault."
        kinds = [Wanted.FIX.value, Wanted.CHANGE.value]
        question = "Is this a fix of behaviour that is wrong today, which a test could show?"
        if may_be_a_question:
            kinds.append(Wanted.QUESTION.value)
            question += " Is it a question about the code, which asks for no edit?"
        asked = f"{clip(turn.request_sections, ROUTING_TOKENS)}\n\n{question} Anything else is a change."
        schema = closed({"why": TEXT, "kind": {"type": "string", "enum": kinds}})
        route = await turn.ask_once("route", asked, self.system).reply_as(schema)
        return Wanted(route["kind"]), route["why"]

    async def _judge_round(self) -> Judgement:
        """Failing checks are no reason to go round again: Debug has had its rounds, and the review states them."""
        turn = self.turn
        done = turn.results_of("context", RoundResult)[-1]
        if done.summary is None:
            missing, why = await self.find_missing(" ".join(done.gaps))
        else:
            missing, why = "", "Each step was finished, and changed the files that the plan gave it."
        if missing and turn.spec.extra_rounds < self.most_extra_rounds:
            why, rounds = f"Not complete. {missing}", turn.spec.extra_rounds + 1
            turn.hand_to("context", "Plan what is missing", why, missing=missing, extra_rounds=rounds)
            return Judgement(statement=f"Another round. {missing}")
        statement = f"Not complete, and no round is left. {missing}" if missing else f"Complete. {why}"
        turn.hand_to("reviewer", "Show the change for review", statement)
        return Judgement(statement=statement, missing=missing)

    async def find_missing(self, gaps: str) -> tuple[str, str]:
        """What the work lacks, or "", and the reason. A step may rightly change nothing, so `gaps` is only a hint."""
        turn = self.turn
        diff = diff_text(await diffs_of(turn, await turn.changes()))
        parts = [
            turn.request_sections,
            section("The diff", clip(diff, turn.traits.window // 3)),
            section("Checks", checks_text(turn.verification.checks)),
            gaps,
            "Does the diff do all that was asked? If not, say what is missing. Do not judge the failing checks.",
        ]
        verdict = await turn.ask_once("verdict", "\n\n".join(parts), self.system).reply_as(VERDICT)
        if verdict["complete"]:
            return "", verdict["why"]
        return verdict["why"] or "Part of the request is not done.", verdict["why"]


ROLE = OrchestratorRole
