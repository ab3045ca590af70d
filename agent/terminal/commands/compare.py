"""The `compare` command."""

from argparse import Namespace
from collections.abc import Sequence

from agent.documents.facts import Fact, Scenario
from agent.documents.metrics.amounts import shown, shows_as_zero, whole
from agent.documents.metrics.comparisons import period_of
from agent.documents.periods import Period
from agent.repeat import comparison
from agent.repeat.comparison import Pair
from agent.run.ids import short_id
from agent.terminal.app import App
from agent.terminal.screen import ACCENT, Part, Screen
from agent.words import clipped_line, counted


async def compare(app: App, arguments: Namespace) -> None:
    first, second = [await app.state(reference) for reference in arguments.runs]
    found, screen = comparison.compare(first, second), app.screen
    runs = list(zip((first.run_id, second.run_id), found.periods, strict=True))
    screen.data(
        {
            "runs": [{"run_id": run_id, "period": period and period.code} for run_id, period in runs],
            "facts": [pair.stored() for pair in found.pairs],
            "restated": [pair.stored() for pair in found.restated],
        }
    )
    ids = [short_id(run_id) for run_id, _ in runs]
    if found.is_of_one_period:
        period = found.periods[0]
        screen.heading(f"Runs {ids[0]} and {ids[1]}{f', both for {period}' if period else ''}")
        _show(screen, ids, found.pairs, periods=found.periods)
        elsewhen = [pair for pair in found.restated if pair not in found.pairs]
    else:
        screen.heading(f"Runs {ids[0]} and {ids[1]}, each in its own period")
        _show(screen, [str(period or "All rows") for period in found.periods], found.pairs, periods=found.periods)
        elsewhen = found.restated
    if elsewhen:
        screen.heading("Also restated" if found.is_of_one_period else "Restated")
        _show(screen, ids, elsewhen)
    screen.say()
    screen.say(f"Restated: {counted(len(found.restated), 'fact')}." if found.restated else "Nothing was restated.")


def _show(screen: Screen, titles: list[str], pairs: list[Pair], periods: Sequence[Period | None] = ()) -> None:
    """A fact's own period is given unless it is among `periods`."""
    codes = {period.code for period in periods if period}
    rows: list[Sequence[Part]] = [[(title, f"bold {ACCENT}") for title in ["", *titles, "Difference", "", ""]]]
    for pair in pairs:
        percent = f"{pair.percent:+,.1f}%" if pair.percent and abs(pair.percent) >= 0.05 else ""
        values = [_value(pair.first, pair), _value(pair.second, pair)]
        rows.append([_label(pair.either, codes), *values, (_difference(pair), "bold"), (percent, "dim"), ""])
    screen.table(rows, right=range(1, 5))


def _label(fact: Fact, usual: set[str]) -> str:
    parts = [fact.name, *fact.labels.values()]
    if fact.period and fact.period not in usual:
        parts.append(str(period_of(fact)))
    if fact.scenario is not Scenario.ACTUAL:
        parts.append(fact.scenario.value)
    return clipped_line(", ".join(parts), 44)


def _written(value: float, pair: Pair) -> str:
    """In full where rounding would hide the difference, or most of a small number."""
    unit = pair.either.unit
    is_hidden = pair.difference and shows_as_zero(pair.difference, unit)
    return shown(round(value, 4), unit) if is_hidden or (not unit and abs(value) < 100) else whole(value, unit)


def _value(fact: Fact | None, pair: Pair) -> str:
    if fact is None:
        return "-"
    return _written(fact.value, pair) if fact.unit == pair.either.unit else whole(fact.value, fact.unit)


def _difference(pair: Pair) -> str:
    if not pair.difference:
        return ""
    return f"{'+' if pair.difference > 0 else ''}{_written(pair.difference, pair)}".replace("%", " pt")
