"""Which questions a flag or a saved permission answers without a person."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from agent.engine.driver import Answer
from agent.engine.step_state import Question
from agent.run.questions import ChangeReview, Clarification, DocumentReview, ToolPermission, topic_of

IF_GREEN = "--apply-if-green"
AUTO_PLAN = ("plan",)
YES = ("plan", "permission", "input", "review")  # never an approval, a limit or an unknown outcome


@dataclass(frozen=True)
class Policy:
    kinds: Collection[str] = ()
    by: str = ""  # the flag, as the trace names it
    is_granted: Callable[[str], bool] = lambda scope: False

    def __call__(self, question: Question) -> Answer | None:
        if (scope := scope_of(question)) and self.is_granted(scope):
            return Answer("approve", by="a saved permission")
        topic = topic_of(question)
        if isinstance(topic, ChangeReview) and topic.is_cleared:
            return Answer("approve", by=IF_GREEN)
        if question.kind not in self.kinds:
            return None
        if isinstance(topic, Clarification):  # no answer, so the work goes on with a stated assumption
            return Answer("reject", by=self.by)
        is_about_documents = isinstance(topic, DocumentReview) and topic.documents
        if question.kind == "review" and not is_about_documents:  # only a person accepts a change to their code
            return None
        return Answer("approve", by=self.by)


def policy_of_flags(*, yes: bool, auto_plan: bool) -> Policy:
    if yes:
        return Policy(YES, "--yes")
    if auto_plan:
        return Policy(AUTO_PLAN, "--auto-plan")
    return Policy()


def scope_of(question: Question) -> str | None:
    """What a saved permission would have to allow, if the question asks for one."""
    topic = topic_of(question)
    return topic.scope if isinstance(topic, ToolPermission) else None
