"""What the checks say about the working copy, for Debug to act on and for the review to state.

Every sentence here comes from a real result. No model has a say in it.
"""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from agent.coding.checks import Problem, TestRun, compare, new_problems, static_problems
from agent.coding.checks.results import WHOLE_RUN
from agent.coding.checks.testing import tests_now
from agent.coding.context.symbols import language_of
from agent.coding.role_context import RoleContext
from agent.coding.workspace.changes import Change
from agent.engine.effects import Grant, Outcome
from agent.executor.window import clip
from agent.tracer.text import count, names

MOST_SHOWN = 8
NOT_WRITTEN_YET = re.compile(r"module '\S+' has no attribute|cannot import name|No module named|is not a function")
CHECKED = (".py", ".pyi", ".js", ".mjs", ".cjs", ".json", ".toml", ".yaml", ".yml")


@dataclass(frozen=True)
class Findings:
    changes: list[Change]
    problems: list[Problem]  # of syntax and lint, without those that were there before
    tests: TestRun
    before: TestRun
    showing_bug: Sequence[str] = ()
    to_mend: Sequence[str] = ()  # what Debug was set to make pass
    dropped: Sequence[str] = ()  # new files at paths that the project ignores

    @property
    def lost(self) -> list[str]:
        """Failing tests that were removed or skipped, which mends nothing."""
        failed = TestRun(None, "failed", "", dict.fromkeys([*self.showing_bug, *self.to_mend], "failed"))
        return [name for name in compare(failed, self.tests).vanished if name != WHOLE_RUN]

    @property
    def failing(self) -> list[str]:
        """The failures that are the team's to mend."""
        compared = compare(self.before, self.tests)
        return [*(name for name in compared.old_failures if name in self.showing_bug), *compared.new_failures]

    @property
    def is_clean(self) -> bool:
        return not (self.problems or self.failing or self.lost)

    @property
    def blocked(self) -> list[str]:
        """The team's failures that no code mends. A package that only its change needs is the team's to do without."""
        if self.tests.needs == "install" and self.before.needs != "install":
            return []
        blocked = set(self.tests.blocked or ())
        return [name for name in self.failing if name in blocked]

    @property
    def is_mendable(self) -> bool:
        """Whether anything is left that a correction of the code could put right."""
        if self.tests.blocked is None:  # a stored run that did not tell failures apart must replay as it went
            return not (self.is_clean or self.tests.needs == "service" or self.before.needs == "install")
        return bool(self.problems or self.lost or len(self.failing) > len(self.blocked))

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
        blocked = self.blocked
        failing = [name for name in self.failing if name not in blocked]
        shown = failing[:MOST_SHOWN]
        for name in shown:
            parts.append(f"FAILED {name}\n{clip(self.tests.failures.get(name, ''), tokens // (len(shown) + 1))}")
        parts += [f"Also failing: {names(rest)}"] if (rest := failing[MOST_SHOWN:]) else []
        if blocked:
            parts.append(
                f"These cannot pass here, so leave them as they are: {names(blocked)}. {self.tests.needs_text}"
            )
        parts += self._losses()
        if old := [name for name in compare(self.before, self.tests).old_failures if name not in self.failing]:
            parts.append(f"These failed before the change, and are not yours to fix: {names(old)}")
        return "\n\n".join([*parts, f"Tests ({self.tests.command or 'no command'}): {self.tests.summary}"])

    def checks(self) -> list[dict[str, str]]:
        rows = [_row("Tests", self.tests.verdict, self._tests_in_words())]
        paths = [change.path for change in self.changes if change.after]
        unchecked = [path for path in paths if language_of(path) and not path.endswith(CHECKED)]
        if self.problems:
            listed = "\n".join(map(str, self.problems[:MOST_SHOWN]))
            rows.append(_row("Syntax and lint", "failed", f"{count(len(self.problems), 'new problem')}\n{listed}"))
        elif unchecked:
            rest = ", and no new problem in the others" * any(path.endswith(CHECKED) for path in paths)
            rows.append(_row("Syntax and lint", "not run", f"there is no syntax check for {names(unchecked)}{rest}"))
        elif any(path.endswith(CHECKED) for path in paths):
            rows.append(_row("Syntax and lint", "passed", "no new problem"))
        return rows

    def _tests_in_words(self) -> str:
        tests, compared = self.tests, compare(self.before, self.tests)
        lines = [tests.summary + (f" ({tests.command})" if tests.command else "")]
        for name in compared.new_failures[:MOST_SHOWN]:
            lines.append(f"New failure: {name}: {gist(tests.failures.get(name, ''))}".removesuffix(": "))
        lines += [f"and {more:,} more new failures"] if (more := len(compared.new_failures) - MOST_SHOWN) > 0 else []
        lines += [f"Failed before the change too: {names(compared.old_failures)}"] * bool(compared.old_failures)
        return "\n".join(filter(None, [*lines, tests.needs_text, compared.caveat]))

    def _losses(self) -> list[str]:
        return [
            *[f"These tests failed, and were then removed or skipped: {names(self.lost)}"] * bool(self.lost),
            *[f"Left out, because the project ignores these paths: {names(self.dropped)}"] * bool(self.dropped),
        ]

    def warnings(self) -> list[str]:
        vanished = [name for name in compare(self.before, self.tests).vanished if name not in self.lost]
        verb = "runs" if len(vanished) == 1 else "run"
        gone = f"{count(len(vanished), 'test')} that ran before no longer {verb}: {names(vanished)}"
        warnings = [*self._losses(), *[gone] * bool(vanished)]
        if self.blocked:
            warnings.append(f"Debug did not try to mend {names(self.blocked)}. {self.tests.needs_text}")
        return warnings

    def reproduction(self, on_original: TestRun, presumed: Sequence[str] = ()) -> dict[str, str]:
        """`on_original` is today's tests on the code as it was. Mending some other old failure is no proof.

        `presumed` are those of `showing_bug` that nobody named for it, so their failing says nothing about the bug.
        """
        still = [name for name in self.showing_bug if name in self.tests.failures]
        if certain := [name for name in still if name not in presumed]:
            return _row("Bug", "failed", f"Not fixed. These show it, and still fail: {names(certain)}")
        if still:
            text = f"Not shown to be fixed. These still fail, and may or may not be about this bug: {names(still)}"
            return _row("Bug", "not run", text)
        fixed = (n for n in compare(on_original, self.tests).fixed if n in self.tests.tests or not self.tests.tests)
        about_it = [name for name in fixed if name in self.showing_bug or name not in self.before.failures]
        if shown := real_failures(on_original, about_it):
            lines = [f"Reproduced. Failed before the fix, and pass now: {names(shown)}"]
            lines.append(gist(on_original.failures.get(shown[0], "")))
            if presumed:
                lines.append("They failed already, and are only presumed to be about this bug.")
            return _row("Bug", "passed", "\n".join(filter(None, lines)))
        if self.showing_bug:
            text = (
                f"Not shown to be fixed. These showed it, and have been changed or removed: {names(self.showing_bug)}"
            )
            return _row("Bug", "failed", text)
        if about_it:
            text = (
                "Not reproduced. These fail without the change and pass with it, but their errors read as if they only "
                f"use something that it adds: {names(about_it)}\n{gist(on_original.failures.get(about_it[0], ''))}"
            )
            return _row("Bug", "not run", text)
        return _row("Bug", "not run", "Not reproduced: no test fails without the change and passes with it.")


def real_failures(run: TestRun, failing: Sequence[str]) -> list[str]:
    """Without the tests that fail only because they call something that the fix adds."""
    return [name for name in failing if not NOT_WRITTEN_YET.search(gist(run.failures.get(name, "")))]


def gist(failure: str) -> str:
    """The line of a failure that says what went wrong."""
    if node := re.search(r"^error: (?:\|-?\n)?((?s:.*?))(?:^\w+:|\Z)", failure, re.MULTILINE):
        return " ".join(node[1].split()).strip("'")[:200]
    lines = [line for line in failure.splitlines() if line.strip() and not line.lstrip().startswith("at ")]
    marked = [line[1:] for line in lines if line.startswith("E ") and not line[1:].lstrip().startswith(("+", "-", "?"))]
    errors = [line for line in marked or lines[::-1] if "Error" in line]
    return " ".join((errors or marked or lines[-1:] or [""])[0].split())[:200]


def _row(label: str, verdict: str, text: str) -> dict[str, str]:
    return {"label": label, "verdict": verdict, "text": text}


async def examine(
    member: RoleContext, why: str, showing_bug: Sequence[str], earlier: Findings | None = None
) -> Findings:
    copy, changes = member.copy, await member.changes()
    dropped = await member.look("ignored files", copy.drop_ignored)  # the tests must see only what would be applied
    dropped = sorted({*dropped, *(earlier.dropped if earlier else ())} - {change.path for change in changes})
    paths = [change.path for change in changes if change.after]

    async def lint(grant: Grant) -> Outcome:
        after = await static_problems(copy.folder, copy.project, paths)
        before = await static_problems(copy.base, copy.project, {problem.path for problem in after}) if after else []
        return Outcome([*map(asdict, new_problems(before, after))])

    request: dict[str, Any] = {"path": " ".join(paths[:MOST_SHOWN])}
    linted = await member.context.effect(
        "tool", "check_syntax_and_lint", lint, request=request, why=why, repeatable=True
    )
    problems = [Problem(**problem) for problem in linted.output]
    to_mend = (earlier.to_mend or earlier.failing) if earlier else ()
    before = TestRun(**member.briefing["baseline"])
    return Findings(changes, problems, await tests_now(member, why), before, showing_bug, to_mend, dropped)
