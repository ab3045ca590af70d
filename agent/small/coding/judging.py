"""The roles that judge, without asking the model: a small one's opinion of a request or a diff cannot be trusted."""

from agent.coding.roles.orchestrator import OrchestratorRole, Wanted
from agent.coding.roles.reviewer import ReviewerRole
from agent.coding.workspace.changes import Change
from agent.small.coding import wording


class SmallOrchestrator(OrchestratorRole):
    most_extra_rounds = 0  # each file has had several tries already

    async def classify(self, *, may_be_a_question: bool) -> tuple[Wanted, str]:
        if may_be_a_question and wording.is_question(self.turn.task):
            return Wanted.QUESTION, "The request is worded as one."
        if wording.is_bug_fix(self.turn.task):
            return Wanted.FIX, "The request describes a fault."
        return Wanted.CHANGE, "The request describes no fault."

    async def find_missing(self, gaps: str) -> tuple[str, str]:
        return gaps, "Every step of the plan was done."


class SmallReviewer(ReviewerRole):
    async def summarise(self, changes: list[Change]) -> str:
        return ""

    def reason_for_no_change(self) -> str:
        return ""
