"""Shows the change and waits. It is the only role that writes to the user's folder, and only on their word."""

from dataclasses import replace

from agent.coding.roles.base.presenting import checks_text, diff_text, diffs_of, review_text, size_of
from agent.coding.roles.base.records import Judgement, RoundResult
from agent.coding.roles.base.role import Role
from agent.coding.workspace.applied import Applied
from agent.coding.workspace.applying import apply, rebase
from agent.coding.workspace.changes import Change
from agent.engine.events import QuestionAnswered
from agent.engine.outcomes import Rejected
from agent.engine.threads import in_thread
from agent.executor.prompts import section
from agent.executor.window import clip
from agent.run.coding import PROJECT_FITTED, TurnResult
from agent.run.questions import ChangeReview, FileDiff
from agent.run.steps import RoleStep
from agent.run.values import Value
from agent.tracer.text import names

LONGEST_SUMMARY = 1_500  # characters
AFTER_CONFLICT = (
    "Nothing was applied. Take your edit out and approve, or request changes: the team then works on yours."
)

CLEARED: Value[None] = Value("cleared", None)


class ReviewerRole(Role):
    prompt = (
        "You present a change to the person who must approve it. In at most three plain sentences, say what the diff "
        "does, and anything in it that was not asked for or looks risky. Say nothing of tests passing or failing: the "
        "real results are shown beside your words."
    )

    async def run(self) -> TurnResult:
        turn = self.turn
        changes = await turn.changes()
        summary = await self.summarise(changes) if changes else ""
        review = await self._prepare(changes, summary)
        conflicts: list[str] = []
        while True:
            answer = await self._ask(replace(review, warnings=review.warnings + conflicts))
            if answer.choice == "reject":
                await self._discard_copy()
                raise Rejected(f"The change was rejected, and {turn.copy.project} is as it was.")
            if answer.choice == "revise":
                return await self._send_back((answer.text or "").strip())
            if (now := await turn.changes()) != changes:  # a yes holds for what was shown
                changes, review = now, await self._prepare(now, review.summary)
                continue
            applied = await apply(turn.context, turn.copy.project, changes)
            if not applied.conflicts:
                await self._discard_copy()
                return self._report(review, applied)
            conflicts = [*applied.conflicts, AFTER_CONFLICT]

    async def summarise(self, changes: list[Change]) -> str:
        """What the change does, in a few sentences."""
        turn = self.turn
        diff = clip(diff_text(await diffs_of(turn, changes)), turn.traits.window // 3)
        conversation = turn.ask_once("summary", f"{turn.request_sections}\n\n{section('The diff', diff)}", self.system)
        return (await conversation.reply(may_be_cut=True)).text.strip()[:LONGEST_SUMMARY]

    def reason_for_no_change(self) -> str:
        results = self.turn.results_of("code", TurnResult)
        return results[-1].statement if results else ""

    async def _prepare(self, changes: list[Change], summary: str) -> ChangeReview:
        turn = self.turn
        if not changes:
            summary = f"The team changed nothing. {self.reason_for_no_change()}".rstrip()
        diffs = await diffs_of(turn, changes)
        return ChangeReview(
            project=str(turn.copy.project),
            summary=summary,
            plan=self._plan(),
            changes=diffs,
            checks=turn.verification.checks,
            warnings=self._warnings(changes, diffs),
        )

    def _plan(self) -> list[str]:
        """The steps of every round. Each round ends with the checks, and those are listed once."""
        rounds = self.turn.results_of("context", RoundResult)
        work = dict.fromkeys(step for one in rounds for step in one.plan[:-1])
        return [*work, rounds[-1].plan[-1]]

    def _warnings(self, changes: list[Change], diffs: list[FileDiff]) -> list[str]:
        turn, verification = self.turn, self.turn.verification
        warnings = list(verification.warnings)
        if edited := [file.path for file in diffs if file.existing_test]:
            warnings.append(f"Existing tests were changed: {names(edited)}")
        if unchecked := sorted({change.path for change in {*changes} ^ {*verification.checked}}):
            warnings.append(f"Edited in the working copy after the checks ran: {names(unchecked)}")
        to_redo = {path for step in turn.turns_of("context") for path in step.spec.as_kind(RoleStep).redo}
        if not_redone := sorted(to_redo - {change.path for change in changes}):
            warnings.append(f"The team's earlier edit clashed with yours, and was not made again: {names(not_redone)}")
        if missing := turn.results_of("orchestrator", Judgement)[-1].missing:
            warnings.append(f"Not complete. {missing}")
        return warnings

    async def _ask(self, review: ChangeReview) -> QuestionAnswered:
        context, question = self.turn.context, review.ask(review_text(review))
        # A project that moves with its home is a new question, unless an apply has begun there and must be finished.
        if context.step.recorded(PROJECT_FITTED):
            question = replace(question, subject=("changes",))
        return await context.ask(question)

    async def _send_back(self, feedback: str) -> TurnResult:
        turn = self.turn
        description, why = "Plan the changes that you asked for", f"You asked for changes: {feedback}"
        if dropped := await rebase(turn.context, turn.copy, await turn.changes()):
            turn.hand_to("context", description, why, redo=dropped)
        else:
            turn.hand_to("context", description, why)
        return TurnResult(statement=f"Changes were requested: {feedback}", feedback=feedback)

    async def _discard_copy(self) -> None:
        """The record says that the copy's files are gone, so that no later resume puts them back."""
        context = self.turn.context
        gone: dict[str, str | None] = dict.fromkeys(context.state.files)

        async def nothing() -> None:
            pass

        await context.record(CLEARED, nothing, gone)
        await context.commit()
        await in_thread(self.turn.copy.discard)

    def _report(self, review: ChangeReview, applied: Applied) -> TurnResult:
        project = self.turn.copy.project
        lines = [f"Applied to {project}: {size_of(review)}.", checks_text(review.checks)]
        lines += [f"Warning: {warning}" for warning in review.warnings]
        if applied.merged:
            lines.append(f"Merged with your own edits, and not tested in that form: {names(applied.merged)}")
        outputs = [str(project / change.path) for change in applied.changes if change.after]
        return TurnResult(statement="\n".join(lines), outputs=outputs)


ROLE = ReviewerRole
