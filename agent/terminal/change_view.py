"""The review of a code change, on the screen."""

from agent.run.card import ChangeBody
from agent.run.questions import FileDiff
from agent.terminal.screen import ACCENT, Part, Screen
from agent.words import counted

DIFF_STYLES = {"+": "green", "-": "red", "@": ACCENT}
VERDICTS = {"passed": ("✓", "green"), "failed": ("✗", "red"), "not run": ("–", "yellow")}
MOST_DIFF_LINES, LEAST_OF_EACH = 300, 40  # until the person asks for all


def show_change(screen: Screen, title: str, change: ChangeBody, *, whole: bool) -> None:
    """The results come last, so that they are in view at the prompt."""
    screen.heading(("? ", "yellow"), title, (f"  {change.project}", "dim"))
    if change.summary:
        screen.hang("  ", change.summary)
    screen.heading("Plan")
    for number, step in enumerate(change.plan, start=1):
        screen.hang((f"  {number}. ", "dim"), step)
    show_diffs(screen, change.changes, None if whole else _lines_for_each(change.changes))
    if change.caveats:
        screen.heading("The team notes")
    for caveat in change.caveats:
        screen.hang(("  · ", "dim"), caveat)
    screen.heading("Checks")
    for check in change.checks:
        symbol, colour = VERDICTS[check.verdict]
        screen.hang((f"  {symbol} ", colour), (f"{check.label}: ", f"bold {colour}"), check.outcome)
    for warning in change.warnings:
        screen.hang(("  ! ", "yellow"), (warning, "yellow"))


def _lines_for_each(files: list[FileDiff]) -> int | None:
    """Each file's share of the room, or None if all the diffs fit."""
    if sum(file.diff.count("\n") for file in files) <= MOST_DIFF_LINES:
        return None
    return max(MOST_DIFF_LINES // len(files), LEAST_OF_EACH)


def show_diffs(screen: Screen, files: list[FileDiff], most_lines: int | None = None) -> None:
    with screen.console:  # one write
        for number, file in enumerate(files, start=1):
            screen.heading((f"{number}. " if len(files) > 1 else "", "dim"), file.path, *_facts(file))
            lines = file.diff.removesuffix("\n").split("\n")
            shown = lines[:most_lines]
            for line in shown:
                screen.say("  ", (line.removesuffix("\r"), DIFF_STYLES.get(line[:1], "")))
            if hidden := len(lines) - len(shown):
                screen.say((f"  … {counted(hidden, 'more line')}: v shows the whole diff", "yellow"))


def _facts(file: FileDiff) -> list[Part]:
    facts: list[Part] = [(f"  {file.status} ", "dim"), (f"+{file.added} ", "green"), (f"-{file.removed}", "red")]
    if file.existing_test:
        facts.append(("  an existing test", "bold yellow"))
    return facts
