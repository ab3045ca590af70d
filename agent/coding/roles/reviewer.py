"""Shows the change and waits. It is the only role that writes to the user's folder, and only on their word."""

from dataclasses import replace

from agent.coding.checks.findings import Findings
from agent.coding.roles.base.checking import tests_on_original
from agent.coding.roles.base.presenting import (
    checks_text,
    diff_text,
    diffs_of,
    entries_of,
    is_only_added_to,
    review_text,
    size_of,
)
from agent.coding.roles.base.records import Judgement, RoundResult
from agent.coding.roles.base.role import Role
from agent.coding.workspace.applied import Applied
from agent.coding.workspace.applying import apply, rebase
from agent.coding.workspace.changes import Change
from agent.coding.workspace.working_copy import discard_copy
from agent.engine.events import QuestionAnswered, StepsAdded
from agent.engine.outcomes import Rejected
from agent.executor.prompts import section
from agent.executor.window import clip
from agent.run.coding import PROJECT_FITTED, TurnResult
from agent.run.questions import TAKE, ChangeReview
from agent.run.steps import CommitStep, RoleStep
from agent.tracer.text import names
from agent.words import clipped

LONGEST_SUMMARY = 1_500  # characters, also of a caveat
AFTER_CONFLICT = (
    "Nothing was applied. Take your edit out and approve, or request changes: the team then works on yours."
)
NOT_GREEN = "It was not applied unasked, as the checks do not show that nothing is worse than before."


class ReviewerRole(Role):
    prompt = (
        "You present a change to the person who must approve it. In at most three plain sentences, say what the diff "
        "does, and anything in it that was not asked for or looks risky. Say nothing of tests passing or failing: the "
        "real results are shown beside your words."
    )

    async def run(self) -> TurnResult:
        turn = self.turn
        changes = await turn.changes()
        review = await self._prepare(changes, await self._summary(changes))
        asked = self._first_question(review, changes)
        doubted: list[list[Change]] = []  # parts whose failing tests the user has been told of
        while True:
            answer = await self._ask(asked)
            if answer.choice == "reject":
                await discard_copy(turn.context, turn.copy)
                raise Rejected(f"The change was rejected, and {turn.copy.project} is as it was.")
            if answer.choice == "revise":
                return await self._send_back((answer.text or "").strip())
            if (now := await turn.changes()) != changes:  # a yes holds for what was shown
                changes, review = now, await self._prepare(now, review.summary)
                asked = review
                continue

            taken, outcome = changes, review
            if answer.choice == TAKE and len(files := review.taking(answer.text or "")) < len(changes):
                taken = [change for change in changes if change.path in {file.path for file in files}]
                found = await self._test_alone(taken)
                if found.new_failures and taken not in doubted:
                    doubted.append(taken)
                    asked = _with_warnings(review, _doubt_about(found))
                    continue
                left_out = names([file.path for file in review.changes if file not in files])
                outcome = replace(review, changes=files, checks=found.checks()[:1], warnings=[f"Left out: {left_out}"])
            applied = await apply(turn.context, turn.copy.project, taken)
            if not applied.conflicts:
                await self._close()
                return self._report(outcome, applied, is_unseen=asked.is_cleared)
            asked = _with_warnings(review, *applied.conflicts, AFTER_CONFLICT)

    def _first_question(self, review: ChangeReview, changes: list[Change]) -> ChangeReview:
        """Once a person has asked for changes, only a person approves."""
        turn = self.turn
        if not turn.context.state.details.applies_if_green or turn.feedback or not changes:
            return review
        is_whole = not turn.results_of("orchestrator", Judgement)[-1].missing
        if turn.verification.is_green and turn.verification.checked == changes and is_whole:
            return replace(review, is_cleared=True)
        return _with_warnings(review, NOT_GREEN)

    async def _test_alone(self, taken: list[Change]) -> Findings:
        """The checks were about the whole change."""
        tests = await tests_on_original(self.turn, taken, "To check the files that you took, without the others.")
        return Findings(taken, [], tests, self.turn.briefing.baseline)

    async def _close(self) -> None:
        context = self.turn.context
        await discard_copy(context, self.turn.copy)
        if context.state.details.commits:
            step = CommitStep(id="commit.1", description="Commit the change", depends_on=[context.step.id])
            context.add_steps(StepsAdded(steps=[step.stored()], origin="loop", why="You asked for a commit."))

    async def _summary(self, changes: list[Change]) -> str:
        """After one round the steps' own words serve, and save a call."""
        if not changes:
            return ""
        first, *later = self.turn.results_of("context", RoundResult)
        if first.summary and not later:
            return clipped(first.summary, LONGEST_SUMMARY)
        return await self.summarise(changes)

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
        entries = await entries_of(turn, changes)
        extended = [file.path for file, _ in entries if file.existing_test and is_only_added_to(file)]
        altered = [file.path for file, _ in entries if file.existing_test and file.path not in extended]
        return ChangeReview(
            project=str(turn.copy.project),
            summary=summary,
            plan=self._plan(),
            changes=[file for file, _ in entries],
            checks=turn.verification.checks,
            warnings=self._warnings(changes, altered),
            caveats=[caveat for caveat in self._caveats() if caveat not in summary],
            remarks={file.path: remarks for file, remarks in entries if remarks},
            extended_tests=extended,
        )

    def _caveats(self) -> list[str]:
        """Those from before the last review are marked, as the changes that were asked for may have settled them."""
        turn = self.turn
        reviewed_at = max((step.ended_at for step in turn.completed_turns_of("reviewer")), default=0)
        caveats: dict[str, str] = {}
        for step in turn.completed_turns_of("context"):
            when = "In an earlier round: " if step.ended_at < reviewed_at else ""
            caveats |= {text: when + clipped(text, LONGEST_SUMMARY) for text in RoundResult.read(step.output).caveats}
        return list(caveats.values())

    def _plan(self) -> list[str]:
        """The steps of every round. Each round ends with the checks, and those are listed once."""
        rounds = self.turn.results_of("context", RoundResult)
        work = dict.fromkeys(step for one in rounds for step in one.plan[:-1])
        return [*work, rounds[-1].plan[-1]]

    def _warnings(self, changes: list[Change], altered_tests: list[str]) -> list[str]:
        turn, verification = self.turn, self.turn.verification
        warnings = list(verification.warnings)
        if altered_tests:
            warnings.append(f"Existing tests were changed: {names(altered_tests)}")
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

    def _report(self, review: ChangeReview, applied: Applied, *, is_unseen: bool) -> TurnResult:
        project = self.turn.copy.project
        lines = [f"Applied to {project}: {size_of(review)}.", checks_text(review.checks)]
        if is_unseen:
            lines += [f"The team notes: {caveat}" for caveat in review.caveats]
        lines += [f"Warning: {warning}" for warning in review.warnings]
        if applied.merged:
            lines.append(f"Merged with your own edits, and not tested in that form: {names(applied.merged)}")
        outputs = [str(project / change.path) for change in applied.changes if change.after]
        return TurnResult(statement="\n".join(lines), outputs=outputs)


def _with_warnings(review: ChangeReview, *warnings: str) -> ChangeReview:
    return replace(review, warnings=[*review.warnings, *warnings])


def _doubt_about(found: Findings) -> str:
    paths = names([change.path for change in found.changes])
    return (
        f"Nothing was applied. With only {paths}, these fail: {names(found.new_failures)}. "
        "Take the same files again to apply them all the same."
    )


ROLE = ReviewerRole
