"""Draws a period's facts: each against the period before and the plan."""

from collections.abc import Sequence

from agent.documents.facts import Fact, Scenario, Standing
from agent.documents.metrics.amounts import whole
from agent.documents.periods import Period
from agent.terminal.screen import ACCENT, Part, Screen
from agent.words import clipped

Key = tuple[str, tuple[tuple[str, str], ...]]  # a measure and its labels
ASSUMED = "*"


def show_facts(screen: Screen, period: Period, facts: Sequence[Fact], *, with_definitions: bool) -> None:
    cells = {(_key(fact), fact.period, fact.scenario): fact for fact in facts}
    now = [fact for fact in facts if fact.period == period.code]
    if not now:
        screen.heading((str(period), f"bold {ACCENT}"))
        return
    first = {_key(fact): fact for fact in reversed(now)}
    order = list(dict.fromkeys(fact.measure for fact in now))
    has_plan = any(fact.scenario is Scenario.PLAN for fact in now)
    titles = ["", str(period), str(period.previous), "Change", *(["Plan", "Against plan"] if has_plan else []), ""]
    rows: list[Sequence[Part]] = [[(title, f"bold {ACCENT}") for title in titles]]
    has_begun_lines = False
    for key in sorted(first, key=lambda key: (order.index(key[0]), key[1])):
        fact = first[key]
        if fact.is_a_line and not has_begun_lines:
            rows += [[""] * len(titles), [("P&L", "bold"), *[""] * (len(titles) - 1)]]
            has_begun_lines = True
        actual, before = (cells.get((key, code, Scenario.ACTUAL)) for code in (period.code, period.previous.code))
        plan = cells.get((key, period.code, Scenario.PLAN))
        row: list[Part] = [_label(fact, (key[0], ()) in first), (_value(actual), "bold"), _value(before)]
        row.append((_change(actual, before), "dim"))
        if has_plan:
            row += [_value(plan), (_change(actual, plan), "dim")]
        rows.append([*row, (ASSUMED if fact.standing is Standing.ASSUMED else "", "yellow")])
    screen.say()
    screen.table(rows, right=range(1, len(titles) - 1))
    if any(fact.standing is Standing.ASSUMED for fact in now):
        screen.say((f"{ASSUMED} rests on an assumption, given below", "yellow"))
    if with_definitions:
        screen.say()
        for fact in {fact.measure: fact for fact in now}.values():
            screen.hang("", (f"{fact.name}: {fact.definition} From {fact.source}.", "dim"))


def show_missing(screen: Screen, by_reason: dict[str, list[str]]) -> None:
    if by_reason:
        screen.heading("Not given")
    for why, titles in by_reason.items():
        screen.hang("  ", f"{', '.join(titles)}. ", (why, "dim"))


def _key(fact: Fact) -> Key:
    return fact.measure, tuple(fact.labels.items())


def _label(fact: Fact, is_under_its_whole: bool) -> str:
    labels = ", ".join(fact.labels.values())
    if not labels:
        return clipped(fact.name, 32)
    return clipped(f"  {labels}" if is_under_its_whole else f"{fact.name}, {labels}", 40)


def _value(fact: Fact | None) -> str:
    return "" if fact is None else whole(fact.value, fact.unit)


def _change(fact: Fact | None, base: Fact | None) -> str:
    """As a difference, which stays true across zero where a percentage does not."""
    if fact is None or base is None:
        return ""
    difference = round(fact.value - base.value, 2)
    if fact.unit in ("%", "months"):
        return f"{difference:+,.1f}{' pt' if fact.unit == '%' else ''}"
    return f"{'+' if difference > 0 else ''}{whole(difference, fact.unit)}"
