"""What the checks say about the working copy, for Debug to act on and for the review to state.

Every sentence here comes from a real result. No model has a say in it.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from agent.coding.changes import Change
from agent.coding.checks import Problem, TestRun, compare, new_problems, static_problems
from agent.coding.seat import Seat
from agent.coding.testing import tests_now
from agent.engine.effects import Grant, Outcome
from agent.executor.window import clip
from agent.tracer.text import count, names

MOST_SHOWN = 8
CHECKED = (".py", ".pyi", ".js", ".mjs", ".cjs", ".json", ".toml", ".yaml", ".yml")


@dataclass(frozen=True)
class Findings:
    changes: list[Change]
    problems: list[Problem]  # of syntax and lint, without those that were there before
    tests: TestRun
    before: TestRun
    showing_bug: Sequence[str] = ()

    @property
    def failing(self) -> list[str]:
        """The failures that are the team's to mend."""
        compared = compare(self.before, self.tests)
        return [*(name for name in compared.old_failures if name in self.showing_bug), *compared.new_failures]

    @property
    def is_clean(self) -> bool:
        return not (self.problems or self.failing)

    @property
    def score(self) -> tuple[bool, int, int, int]:
        """Higher is better. Passes count before failures: one broken import hides many failures."""
        passed = sum(outcome == "passed" for outcome in self.tests.tests.values())
        return (
            self.is_clean,
            passed,
            -sum(p.kind == "syntax" for p in self.problems),
            -len(self.problems + self.failing),
        )

    @property
    def in_brief(self) -> str:
        parts = [f"{count(len(self.problems), 'new problem')} of syntax or lint"] * bool(self.problems)
        return "; ".join([*parts, f"tests: {self.tests.summary}"])

    def report(self, tokens: int) -> str:
        """The real output, for a model."""
        parts = [str(problem) for problem in self.problems[: 4 * MOST_SHOWN]]
        shown = self.failing[:MOST_SHOWN]
        for name in shown:
            parts.append(f"FAILED {name}\n{clip(self.tests.failures.get(name, ''), tokens // (len(shown) + 1))}")
        parts += [f"Also failing: {names(rest)}"] if (rest := self.failing[MOST_SHOWN:]) else []
        if old := [name for name in compare(self.before, self.tests).old_failures if name not in self.failing]:
            parts.append(f"These failed before the change, and are not yours to fix: {names(old)}")
        return "\n\n".join([*parts, f"Tests ({self.tests.command or 'no command'}): {self.tests.summary}"])

    def checks(self) -> list[dict[str, str]]:
        rows = [_row("Tests", self.tests.verdict, self._tests_in_words())]
        is_checked = any(change.after and change.path.endswith(CHECKED) for change in self.changes)
        if self.problems:
            listed = "\n".join(map(str, self.problems[:MOST_SHOWN]))
            rows.append(_row("Syntax and lint", "failed", f"{count(len(self.problems), 'new problem')}\n{listed}"))
        elif is_checked:
            rows.append(_row("Syntax and lint", "passed", "no new problem"))
        else:
            rows.append(_row("Syntax and lint", "not run", "there is no checker for these files"))
        return rows

    def _tests_in_words(self) -> str:
        tests, compared = self.tests, compare(self.before, self.tests)
        lines = [tests.summary + (f" ({tests.command})" if tests.command else "")]
        for name in compared.new_failures[:MOST_SHOWN]:
            lines.append(f"New failure: {name}: {gist(tests.failures.get(name, ''))}".removesuffix(": "))
        lines += [f"and {more:,} more new failures"] if (more := len(compared.new_failures) - MOST_SHOWN) > 0 else []
        lines += [f"Failed before the change too: {names(compared.old_failures)}"] * bool(compared.old_failures)
        return "\n".join(filter(None, [*lines, tests.needs_text, compared.caveat]))

    def warnings(self) -> list[str]:
        vanished = compare(self.before, self.tests).vanished
        verb = "runs" if len(vanished) == 1 else "run"
        return [f"{count(len(vanished), 'test')} that ran before no longer {verb}: {names(vanished)}"] * bool(vanished)

    def reproduction(self, on_original: TestRun) -> dict[str, str]:
        """`on_original` is today's tests on the code as it was."""
        if fixed := compare(on_original, self.tests).fixed:
            shown = [name for name in fixed if name in self.tests.tests or not self.tests.tests]
            if shown:
                why = gist(on_original.failures.get(shown[0], ""))
                return _row(
                    "Bug", "passed", f"Reproduced. Failed before the fix, and pass now: {names(shown)}\n{why}".strip()
                )
        if still := [name for name in self.failing if name in on_original.failures]:
            return _row("Bug", "failed", f"Not fixed. These fail with and without the change: {names(still)}")
        return _row("Bug", "not run", "Not reproduced: no test fails without the change and passes with it.")


def gist(failure: str) -> str:
    """The line of a failure that says what went wrong."""
    lines = [line for line in failure.splitlines() if line.strip()]
    marked = [line[1:] for line in lines if line.startswith("E ") and not line[1:].lstrip().startswith(("+", "-", "?"))]
    errors = [line for line in marked if "Error" in line]
    return " ".join((errors or marked or lines[-1:] or [""])[0].split())[:200]


def _row(label: str, verdict: str, text: str) -> dict[str, str]:
    return {"label": label, "verdict": verdict, "text": text}


async def examine(seat: Seat, showing_bug: Sequence[str], why: str) -> Findings:
    copy, changes = seat.copy, await seat.changes()
    paths = [change.path for change in changes if change.after]

    async def lint(grant: Grant) -> Outcome:
        after = await static_problems(copy.folder, copy.project, paths)
        before = await static_problems(copy.base, copy.project, {problem.path for problem in after}) if after else []
        return Outcome([*map(asdict, new_problems(before, after))])

    request: dict[str, Any] = {"path": " ".join(paths[:MOST_SHOWN])}
    linted = await seat.context.effect("tool", "check_syntax_and_lint", lint, request=request, why=why, repeatable=True)
    problems = [Problem(**problem) for problem in linted.output]
    return Findings(changes, problems, await tests_now(seat, why), TestRun(**seat.briefing["baseline"]), showing_bug)
