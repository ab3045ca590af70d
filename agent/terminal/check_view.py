"""The result of `check`: what to correct, then how much was confirmed."""

from collections.abc import Sequence

from rich.text import Text

from agent.documents.findings import NO_REASON, Findings, reason, sentence, shown
from agent.run.documents import Figure, tally
from agent.terminal.screen import Part, Screen, literal, styled
from agent.words import clipped, counted

LONGEST_SENTENCE = 240
LONGEST_BRIEF = 70
MOST_LISTED = 10  # of the figures that are only found, or assumed


def show_findings(screen: Screen, name: str, findings: Findings, notices: Sequence[str]) -> None:
    corrections = findings.corrections()
    for flags in corrections:
        _show_correction(screen, findings, flags)
    if findings.figures:
        result = (f"{len(corrections):,} to fix", "bold red") if corrections else ("no flags", "bold green")
        counts = f". {counted(len(findings.figures), 'claim')}: {tally(findings.figures)}."
        screen.heading(f"{name}: ", result, (counts, ""))
    else:
        screen.heading(f"{name} has no figures to check.")
    for weak in ("found", "assumed"):
        _show_briefly(screen, findings, [figure for figure in findings.figures if figure.verdict == weak])
    if notices:
        screen.say()
    for notice in notices:
        screen.hang(("! ", "yellow"), notice)


def _show_correction(screen: Screen, findings: Findings, flags: list[Figure]) -> None:
    first = flags[0]
    times = f", in {len(flags)} places" if len(flags) > 1 else ""
    fix: list[Part] = [" → ", (first.correction, "bold green")] if first.correction else []
    screen.say()
    screen.hang(("✗ ", "red"), (shown(first), "bold red"), *fix, (f"  {first.verdict}{times}", "dim"))
    screen.table([((findings.place(flag), "dim"), _quoted(flag, LONGEST_SENTENCE)) for flag in flags], indent="  ")
    for line in dict.fromkeys(map(reason, flags)):
        screen.hang("  ", line)
    if others := findings.other_uses(flags):
        screen.hang("  ", (others, "dim"))


def _show_briefly(screen: Screen, findings: Findings, figures: list[Figure]) -> None:
    if not figures:
        return
    verdict = figures[0].verdict
    screen.say()
    screen.hang("", (verdict.capitalize(), "bold yellow"), f"  {NO_REASON[verdict]}")
    rows = (((findings.place(one), "dim"), shown(one), _quoted(one, LONGEST_BRIEF)) for one in figures[:MOST_LISTED])
    screen.table(rows, indent="  ")
    if rest := figures[MOST_LISTED:]:
        screen.hang("  ", (f"and {len(rest):,} more, which --annotate and --json list", "dim"))


def _quoted(figure: Figure, width: int) -> Text:
    """Its sentence, cut so that the figure stays in view."""
    text = sentence(figure)
    end = text.find(figure.text) + len(figure.text)
    if len(text) > width and end > width * 0.8:
        text = "…" + text[end - width // 2 :].partition(" ")[2]
    quoted = styled(clipped(text, width))
    quoted.highlight_words([literal(figure.text)], "bold")
    return quoted
