"""Which questions a flag or a saved permission answers without a person."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from agent.engine.driver import Answer
from agent.engine.state import Question

AUTO_PLAN = ("plan",)
YES = ("plan", "permission", "input", "review")  # never an approval, a limit or an unknown outcome


@dataclass(frozen=True)
class Policy:
    kinds: Collection[str] = ()
    by: str = ""  # the flag, as the trace names it
    is_granted: Callable[[str], bool] = lambda scope: False

    def __call__(self, question: Question) -> Answer | None:
        if question.kind == "permission" and "scope" in question.data and self.is_granted(question.data["scope"]):
            return Answer("approve", by="a saved permission")
        if question.kind not in self.kinds:
            return None
        if question.kind == "input":  # no answer, so the work goes on with a stated assumption
            return Answer("reject", by=self.by)
        if question.kind == "review" and not question.data.get("documents"):  # a code review
            return None
        return Answer("approve", by=self.by)
