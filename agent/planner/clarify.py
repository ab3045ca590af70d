"""Asks, before any plan is made, for the essentials that the task and the files leave open."""

import re
from datetime import date
from functools import partial
from typing import Any

from agent.documents.metrics.compiler import date_column
from agent.documents.metrics.periods import latest_period, period_parameters, periods_in
from agent.documents.metrics.traps import all_traps
from agent.documents.tables import Table
from agent.engine import events as ev
from agent.engine.effects import Ask, StepContext

ABOUT_MONEY = re.compile(r"revenue|amount|sales|mrr|arr\b|total|income|earn|paid|pay|money|investor|charge|sum\b", re.I)


async def clarify(context: StepContext, tables: list[Table]) -> bool:
    """Settles the run's parameters. Returns whether the user has now been asked for what was missing."""
    gaps = await context.value("gaps", partial(_find_gaps, context, tables))
    settled: dict[str, Any] = {}
    assumptions = []
    if gaps["missing"]:
        said = ""
        if questions := "\n".join(f"- {question}" for question in gaps["missing"].values() if question):
            answer = await context.ask(Ask("input", f"Before I plan:\n{questions}"))
            said = (answer.text or "").strip() if answer.choice == "approve" else ""
        named = set(periods_in(said).values())
        if said:
            settled["context"] = f"{gaps['context']} {said}".strip()
        if "period" in gaps["missing"] and len(named) == 1:
            settled |= period_parameters(named.pop())
        elif "period" in gaps["missing"] and gaps["last_day"]:
            settled |= period_parameters(latest_period(date.fromisoformat(gaps["last_day"]), months=3))
            assumptions.append(
                f"No period was given, so this is for the data's last full quarter, {settled['period']}."
            )
    if unit := gaps["unit"]:
        question = f"Is {unit['column']} in cents? Its values are whole numbers from {unit['range']}."
        answer = await context.ask(Ask("input", question, ("cents", "units", "reject")))
        if answer.choice == "reject":
            assumptions.append(f"{unit['column']} is read as {unit['likely']}; change that with --set amounts_in=...")
        else:
            settled["amounts_in"] = answer.choice
    if assumptions:
        settled["assumptions"] = assumptions
    if settled:
        context.add_steps(ev.StepsAdded(steps=[], origin="system", parameters=settled))
    return bool(gaps["missing"])


async def _find_gaps(context: StepContext, tables: list[Table]) -> dict[str, Any]:
    state = context.state
    essentials = state.created.details.get("essentials", {})
    last_days = [str(column.maximum)[:10] for table in tables if (column := date_column(table)) and column.maximum]
    unsettled = (
        {
            "column": f"{traps.money.name} in {table.source.name}",
            "range": f"{traps.money.minimum} to {traps.money.maximum}",
            "likely": "cents" if traps.likely_cents else "whole units",
        }
        for table in tables
        for traps in all_traps(table)
        if traps.cents is None
    )
    asks_unit = "amounts_in" not in state.parameters and ABOUT_MONEY.search(state.created.task)
    return {
        "missing": {name: question for name, question in essentials.items() if not state.parameters.get(name)},
        "context": state.parameters.get("context", ""),
        "last_day": max(last_days, default=None),
        "unit": next(unsettled, None) if asks_unit else None,
    }
