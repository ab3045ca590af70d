"""Asks, before any plan is made, for the essentials that the task and the files leave open."""

import re
from dataclasses import dataclass
from datetime import date
from functools import partial

from agent.documents.metrics.compiler import date_column
from agent.documents.metrics.periods import latest_period, period_parameters, periods_in
from agent.documents.metrics.traps import all_traps
from agent.documents.tables import Table
from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.state import RunState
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


GAPS: Value[Gaps] = Value("gaps", Gaps)


async def clarify(context: StepContext, tables: list[Table]) -> bool:
    """Settles the run's parameters. Returns whether the user has now been asked for what was missing."""
    gaps = await context.record(GAPS, partial(_find_gaps, context.state, tables))
    settled: Json = {}
    assumptions = []
    said = await _ask_for_missing(context, gaps)
    if said:
        settled["context"] = f"{gaps.context} {said}".strip()
    if "period" in gaps.missing:
        named = set(periods_in(said).values())
        if len(named) == 1:
            settled |= period_parameters(named.pop())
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


async def _find_gaps(state: RunState, tables: list[Table]) -> Gaps:
    essentials = state.details.essentials
    last_days = [str(column.maximum)[:10] for table in tables if (column := date_column(table)) and column.maximum]
    unit_matters = "amounts_in" not in state.parameters and ABOUT_MONEY.search(state.created.task)
    return Gaps(
        missing={name: question for name, question in essentials.items() if not state.parameters.get(name)},
        context=state.parameters.get("context", ""),
        last_day=max(last_days, default=None),
        unit=_first_unclear_unit(tables) if unit_matters else None,
    )


def _first_unclear_unit(tables: list[Table]) -> UnclearUnit | None:
    for table in tables:
        for traps in all_traps(table):
            if traps.cents is None:
                return UnclearUnit(
                    column=f"{traps.money.name} in {table.source.name}",
                    range=f"{traps.money.minimum} to {traps.money.maximum}",
                    likely="cents" if traps.likely_cents else "whole units",
                )
    return None
