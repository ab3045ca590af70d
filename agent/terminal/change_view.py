"""The review of a code change, on the screen."""

from typing import Any

from agent.terminal.screen import ACCENT, Screen
from agent.tracer.text import count

DIFF_STYLES = {"+": "green", "-": "red", "@": ACCENT}
VERDICTS = {"passed": ("✓", "green"), "failed": ("✗", "red"), "not run": ("–", "yellow")}
MOST_DIFF_LINES, LEAST_OF_EACH = 300, 40  # until the person asks for all


def show_review(screen: Screen, review: dict[str, Any], *, whole: bool) -> None:
    """The results come last, so that they are in view at the prompt."""
    from agent.coding.presenting import outcome_of

    screen.heading(("? ", "yellow"), "Review", (f"  {review['project']}", "dim"))
    if review["summary"]:
        screen.hang("  ", review["summary"])
    screen.heading("Plan")
    for number, step in enumerate(review["plan"], start=1):
        screen.hang((f"  {number}. ", "dim"), step)
    show_diffs(screen, review["changes"], None if whole else MOST_DIFF_LINES)
    screen.heading("Checks")
    for check in review["checks"]:
        symbol, colour = VERDICTS[check["verdict"]]
        screen.hang((f"  {symbol} ", colour), (f"{check['label']}: ", f"bold {colour}"), outcome_of(check))
    for warning in review["warnings"]:
        screen.hang(("  ! ", "yellow"), (warning, "yellow"))


def show_diffs(screen: Screen, changes: list[dict[str, Any]], room: int | None = None) -> None:
    """If the diffs do not fit in `room` lines, each file gets a share."""
    room = room if room and sum(change["diff"].count("\n") for change in changes) > room else None
    with screen.console:  # one write
        for change in changes:
            lines = change["diff"].removesuffix("\n").split("\n")
            shown = lines[: None if room is None else max(room // len(changes), LEAST_OF_EACH)]
            facts = (
                (f"  {change['status']} ", "dim"),
                (f"+{change['added']} ", "green"),
                (f"-{change['removed']}", "red"),
            )
            screen.heading(change["path"], *facts, ("  an existing test" * change["existing_test"], "bold yellow"))
            for line in shown:
                screen.say("  ", (line.removesuffix("\r"), DIFF_STYLES.get(line[:1], "")))
            if hidden := len(lines) - len(shown):
                screen.say((f"  … {count(hidden, 'more line')}: v shows the whole diff", "yellow"))
