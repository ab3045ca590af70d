"""What the checks say about the working copy, for Debug to act on and for the review to state.

Every sentence here comes from a real result. No model has a say in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.coding.checks.gists import gist, real_failures
from agent.coding.checks.results import WHOLE_RUN, StaticProblem, TestRun, compare
from agent.coding.context.symbols import language_of
from agent.coding.workspace.changes import Change
from agent.executor.window import clip
from agent.run.questions import CheckRow
from agent.tracer.text import names
from agent.words import counted

MOST_SHOWN = 8
CHECKED = (".py", ".pyi", ".js", ".mjs", ".cjs", ".json", ".toml", ".yaml", ".yml")


@dataclass(frozen=True)
class Findings:
    changes: list[Change]
    problems: list[StaticProblem]  # of syntax and lint, without those that were there before
    tests: TestRun
    before: TestRun
    showing_bug: Sequence[str] = ()
    to_mend: Sequence[str] = ()  # what Debug was set to make pass
    dropped: Sequence[str] = ()  # new files at paths that the project ignores
    flaky: Sequence[str] = ()  # tests that used to pass, and now both passed and failed on the same code

    @property
    def lost(self) -> list[str]:
        """Failing tests that were removed or skipped, which mends nothing."""
        failed = TestRun(None, "failed", "", dict.fromkeys([*self.showing_bug, *self.to_mend], "failed"))
        return [name for name in compare(failed, self.tests).vanished if name != WHOLE_RUN]

    @property
    def failing(self) -> list[str]:
        """The failures that are the team's to mend."""
        old = compare(self.before, self.tests).old_failures
        return [*(name for name in old if name in self.showing_bug), *self.new_failures]

    @property
    def new_failures(self) -> list[str]:
        return [name for name in compare(self.before, self.tests).new_failures if name not in self.flaky]

    @property
    def regressions(self) -> list[str]:
        return [name for name in self.new_failures if self.before.tests.get(name) == "passed"]

    @property
    def is_green(self) -> bool:
        """Whether the whole suite ran, and shows beyond doubt that nothing is worse than before."""
        tests, compared = self.tests, compare(self.before, self.tests)
        if tests.verdict == "not run" or not tests.complete or tests.only or WHOLE_RUN in tests.failures:
            return False
        has_passes = "passed" in tests.tests.values() or not tests.tests
        return has_passes and self.is_clean and not compared.vanished

    @property
    def is_clean(self) -> bool:
        return not (self.problems or self.failing or self.lost)

    @property
    def needs_new_install(self) -> bool:
        """Whether the tests lack a package that only the team's change needs."""
        return self.tests.needs == "install" and self.before.needs != "install"

    @property
    def blocked(self) -> list[str]:
        """The team's failures that no code mends. A package that only its change needs is the team's to do without."""
        if self.needs_new_install:
            return []
        blocked = set(self.tests.blocked or ())
        return [name for name in self.failing if name in blocked]

    @property
    def mendable_failures(self) -> list[str]:
        blocked = set(self.blocked)
        return [name for name in self.failing if name not in blocked]

    @property
    def is_mendable(self) -> bool:
        """Whether anything is left that a correction of the code could put right."""
        if self.tests.blocked is None:  # a stored run that did not tell failures apart must replay as it went
            return not (self.is_clean or self.tests.needs == "service" or self.before.needs == "install")
        return bool(self.problems or self.lost or self.mendable_failures)

    @property
    def score(self) -> tuple[bool, int, int, int]:
        """Higher is better. Passes count before failures: one broken import hides many failures."""
        passed = sum(outcome == "passed" for outcome in self.tests.tests.values())
        syntax_errors = sum(problem.kind == "syntax" for problem in self.problems)
        return self.is_clean, passed, -syntax_errors, -(len(self.problems) + len(self.failing))

    @property
    def in_brief(self) -> str:
        tests = f"tests: {self.tests.summary}"
        if self.problems:
            return f"{counted(len(self.problems), 'new problem')} of syntax or lint; {tests}"
        return tests

    def problems_in(self, path: str) -> list[StaticProblem]:
        return [problem for problem in self.problems if problem.path == path]

    def report(self, tokens: int) -> str:
        """The real output, for a model."""
        parts = [str(problem) for problem in self.problems[: 4 * MOST_SHOWN]]
        failing = self.mendable_failures
        shown, others = failing[:MOST_SHOWN], failing[MOST_SHOWN:]
        for name in shown:
            parts.append(f"FAILED {name}\n{clip(self.tests.failures.get(name, ''), tokens // (len(shown) + 1))}")
        if others:
            parts.append(f"Also failing: {names(others)}")
        if blocked := self.blocked:
            parts.append(
                f"These cannot pass here, so leave them as they are: {names(blocked)}. {self.tests.needs_text}"
            )
        parts += self._losses()
        ours = set(self.failing)
        if old := [name for name in compare(self.before, self.tests).old_failures if name not in ours]:
            parts.append(f"These failed before the change, and are not yours to fix: {names(old)}")
        scope = f", only {names(self.tests.only)}" if self.tests.only else ""
        return "\n\n".join([*parts, f"Tests ({self.tests.command or 'no command'}{scope}): {self.tests.summary}"])

    def checks(self) -> list[CheckRow]:
        results = [CheckRow("Tests", self.tests.verdict, self._tests_in_words())]
        if static := self._syntax_and_lint():
            results.append(static)
        return results

    def _syntax_and_lint(self) -> CheckRow | None:
        """None if no file of code or data was changed."""
        label = "Syntax and lint"
        if self.problems:
            listed = "\n".join(map(str, self.problems[:MOST_SHOWN]))
            return CheckRow(label, "failed", f"{counted(len(self.problems), 'new problem')}\n{listed}")
        paths = [change.path for change in self.changes if change.after]
        are_any_checked = any(path.endswith(CHECKED) for path in paths)
        if unchecked := [path for path in paths if language_of(path) and not path.endswith(CHECKED)]:
            text = f"there is no syntax check for {names(unchecked)}"
            if are_any_checked:
                text += ", and no new problem in the others"
            return CheckRow(label, "not run", text)
        return CheckRow(label, "passed", "no new problem") if are_any_checked else None

    def _tests_in_words(self) -> str:
        tests, compared = self.tests, compare(self.before, self.tests)
        lines = [f"{tests.summary} ({tests.command})" if tests.command else tests.summary]
        for name in self.new_failures[:MOST_SHOWN]:
            lines.append(f"New failure: {name}: {gist(tests.failures.get(name, ''))}".removesuffix(": "))
        if others := self.new_failures[MOST_SHOWN:]:
            lines.append(f"and {len(others):,} more new failures")
        if compared.old_failures:
            lines.append(f"Failed before the change too: {names(compared.old_failures)}")
        if self.flaky:
            lines.append(f"Flaky, as they both passed and failed on the same code: {names(self.flaky)}")
        return "\n".join(filter(None, [*lines, tests.needs_text, compared.caveat]))

    def _losses(self) -> list[str]:
        losses = []
        if lost := self.lost:
            losses.append(f"These tests failed, and were then removed or skipped: {names(lost)}")
        if self.dropped:
            losses.append(f"Left out, because the project ignores these paths: {names(self.dropped)}")
        return losses

    def warnings(self) -> list[str]:
        warnings, lost = self._losses(), set(self.lost)
        if vanished := [name for name in compare(self.before, self.tests).vanished if name not in lost]:
            verb = "runs" if len(vanished) == 1 else "run"
            warnings.append(f"{counted(len(vanished), 'test')} that ran before no longer {verb}: {names(vanished)}")
        if self.blocked:
            warnings.append(f"Debug did not try to mend {names(self.blocked)}. {self.tests.needs_text}")
        return warnings

    def reproduction(self, on_original: TestRun, presumed: Sequence[str]) -> CheckRow:
        """`on_original` is today's tests on the code as it was.

        `presumed` are those of `showing_bug` that nobody named for it, so their failing says nothing about the bug.
        """
        if unfixed := self._still_failing(presumed):
            return unfixed
        fixed = self._fixed_with_the_bug(on_original)
        if shown := real_failures(on_original, fixed):
            lines = [f"Reproduced. Failed before the fix, and pass now: {names(shown)}"]
            lines.append(gist(on_original.failures.get(shown[0], "")))
            if presumed:
                lines.append("They failed already, and are only presumed to be about this bug.")
            return CheckRow("Bug", "passed", "\n".join(filter(None, lines)))
        if self.showing_bug:
            text = (
                f"Not shown to be fixed. These showed it, and have been changed or removed: {names(self.showing_bug)}"
            )
            return CheckRow("Bug", "failed", text)
        if fixed:
            text = (
                "Not reproduced. These fail without the change and pass with it, but their errors read as if they only "
                f"use something that it adds: {names(fixed)}\n{gist(on_original.failures.get(fixed[0], ''))}"
            )
            return CheckRow("Bug", "not run", text)
        return CheckRow("Bug", "not run", "Not reproduced: no test fails without the change and passes with it.")

    def _still_failing(self, presumed: Sequence[str]) -> CheckRow | None:
        failing = [name for name in self.showing_bug if name in self.tests.failures]
        if certain := [name for name in failing if name not in presumed]:
            return CheckRow("Bug", "failed", f"Not fixed. These show it, and still fail: {names(certain)}")
        if failing:
            text = f"Not shown to be fixed. These still fail, and may or may not be about this bug: {names(failing)}"
            return CheckRow("Bug", "not run", text)
        return None

    def _fixed_with_the_bug(self, on_original: TestRun) -> list[str]:
        """The tests that fail without the change and pass with it. Mending some other old failure is no proof."""
        fixed = compare(on_original, self.tests).fixed
        if self.tests.tests:  # where tests are named, a whole file or command proves nothing
            fixed = [name for name in fixed if name in self.tests.tests]
        return [name for name in fixed if name in self.showing_bug or name not in self.before.failures]
