"""Asks, before any plan is made, for the essentials that the task and the files leave open."""

import re
from dataclasses import dataclass
from datetime import date
from functools import partial

from agent.documents.metrics.dating import dates_of
from agent.documents.periods import latest_period, parse_period, period_parameters, periods_in
from agent.documents.readings.draft import column_named
from agent.documents.readings.propose import Understood
from agent.documents.readings.scales import is_like_a_payment
from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.planner.readings import TableMeanings
from agent.run.questions import Clarification
from agent.run.stored import Json
from agent.run.values import Value

ABOUT_MONEY = re.compile(r"revenue|amount|sales|mrr|arr\b|total|income|earn|paid|pay|money|investor|charge|sum\b", re.I)


@dataclass(frozen=True)
class UnclearUnit:
    """A column of money that may be in cents."""

    column: str
    range: str
    likely: str


@dataclass(frozen=True)
class Gaps:
    missing: dict[str, str]  # the question for each parameter; "" if the user has declined it already
    context: str  # what the user has said so far
    last_day: str | None  # of the data
    unit: UnclearUnit | None
    month: str | None = None  # the latest that the data gives a company's metrics for


GAPS: Value[Gaps] = Value("gaps", Gaps)


async def clarify(context: StepContext, meanings: TableMeanings | None) -> bool:
    """Settles the run's parameters. Returns whether the user has now been asked for what was missing."""
    gaps = await context.record(GAPS, partial(in_thread, _find_gaps, context.state, meanings))
    settled: Json = {}
    assumptions = []
    said = await _ask_for_missing(context, gaps)
    if said:
        settled["context"] = f"{gaps.context} {said}".strip()
    if "period" in gaps.missing:
        named = set(periods_in(said).values())
        if len(named) == 1:
            settled |= period_parameters(named.pop())
        elif gaps.month:
            settled |= period_parameters(parse_period(gaps.month))
            assumptions.append(f"No period was given, so this is for the data's last full month, {settled['period']}.")
        elif gaps.last_day:
            settled |= period_parameters(latest_period(date.fromisoformat(gaps.last_day), months=3))
            assumptions.append(
                f"No period was given, so this is for the data's last full quarter, {settled['period']}."
            )
    if gaps.unit:
        if unit := await _ask_for_unit(context, gaps.unit):
            settled["amounts_in"] = unit
        else:
            assumptions.append(
                f"{gaps.unit.column} is read as {gaps.unit.likely}; change that with --set amounts_in=..."
            )
    if assumptions:
        settled["assumptions"] = assumptions
    if settled:
        context.add_steps(ev.StepsAdded(steps=[], origin="system", parameters=settled))
    return bool(gaps.missing)


async def _ask_for_missing(context: StepContext, gaps: Gaps) -> str:
    """What the user said, if anything."""
    questions = "\n".join(f"- {question}" for question in gaps.missing.values() if question)
    if not questions:
        return ""
    answer = await context.ask(Clarification().ask(f"Before I plan:\n{questions}"))
    if answer.choice != "approve":
        return ""
    return (answer.text or "").strip()


async def _ask_for_unit(context: StepContext, unit: UnclearUnit) -> str | None:
    question = f"Is {unit.column} in cents? Its values are whole numbers from {unit.range}."
    answer = await context.ask(Clarification().ask(question, ("cents", "units", "reject")))
    return None if answer.choice == "reject" else answer.choice


def _find_gaps(state: RunState, meanings: TableMeanings | None) -> Gaps:
    missing = {name: question for name, question in state.details.essentials.items() if not state.parameters.get(name)}
    tables = meanings.read() if meanings else []
    last_days = [str(column.maximum)[:10] for table in tables if (column := dates_of(table)) and column.maximum]
    # A person at a terminal is asked about the unit with every other doubt. A script may count on this question.
    unit_matters = not state.details.is_attended and ABOUT_MONEY.search(state.created.task)
    month = meanings.latest_month() if meanings and "period" in missing else None
    return Gaps(
        missing=missing,
        context=state.parameters.get("context", ""),
        last_day=max(last_days, default=None),
        unit=_first_unclear_unit(tables) if unit_matters and "amounts_in" not in state.parameters else None,
        month=month.code if month else None,
    )


def _first_unclear_unit(tables: list[Understood]) -> UnclearUnit | None:
    for understood in tables:
        for doubt in understood.doubts:
            if "cents" in doubt.answers and is_like_a_payment(understood.reading):
                money = column_named(understood.table, doubt.columns[0])
                return UnclearUnit(
                    column=f"{money.name} in {understood.table.source.name}",
                    range=f"{money.minimum} to {money.maximum}",
                    likely="cents" if doubt.assumed == "cents" else "whole units",
                )
    return None
