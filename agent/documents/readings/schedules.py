"""A list with a column for each month, such as a sheet of each customer's MRR."""

import math
from datetime import timedelta
from functools import cached_property
from itertools import pairwise

from agent.documents.readings.columns import best_named, is_key
from agent.documents.readings.draft import Draft, is_number
from agent.documents.readings.headings import read_heading, surroundings
from agent.documents.readings.lines import periods_of_columns
from agent.documents.readings.model import Kind, Reading, Role
from agent.documents.readings.rows import Rows
from agent.documents.readings.vocabulary import has_phrase
from agent.documents.tables.sql import quoted

MOST_REMARKS = 20  # rows
STEADY = 0.6  # of a customer's months are like the one before


def lay_out_months_across(draft: Draft) -> None:
    figures = [column.name for column in draft.open_columns() if is_number(column)]
    months = [name for name in figures if (period := read_heading(name).period) and period.months == 1]
    if len(months) < 2:
        return
    draft.offer(columns=dict.fromkeys(months, Role.FIGURES))
    _leave_out_rows_below_the_total(draft, months[-1])
    customers = best_named(draft.table.columns, "customer", is_key)
    if draft.settled.kind or not customers:
        return
    draft.offer(columns={customers[0].name: Role.CUSTOMER})
    if any(has_phrase(text, "phrases", "schedule") for text in surroundings(draft.table)):
        draft.offer(kind=Kind.SCHEDULE)
    elif _is_steady(draft, months):
        answers = {"MRR": Reading(kind=Kind.SCHEDULE), "something else": Reading(kind=Kind.LIST)}
        draft.doubt(
            "It has a figure for each customer and month. Is that their MRR, or something else?", answers, "MRR"
        )


def _leave_out_rows_below_the_total(draft: Draft, month: str) -> None:
    """What follows the sum of all the rows above it is more about them, such as a count or a rate of growth."""
    totals = [row for row in draft.table.layout.special_rows if month in dict(row.figures) and not row.is_kept]
    labels = next((column for column in draft.table.columns if column.kind == "text"), None)
    if not totals or labels is None or not 0 < draft.table.rows - totals[-1].at <= MOST_REMARKS:
        return
    total = totals[-1]
    ((above,),) = draft.query(f"SELECT sum({quoted(month)}) FROM (FROM {draft.source} LIMIT {total.at})")
    if math.isclose(above or 0, dict(total.figures)[month], rel_tol=1e-3):
        below = draft.query(f"SELECT {quoted(labels.name)} FROM {draft.source} OFFSET {total.at}")
        draft.offer(rows={label: "total" for (label,) in below if label})


def _is_steady(draft: Draft, months: list[str]) -> bool:
    pairs = [(quoted(before), quoted(after)) for before, after in pairwise(months[-13:])]
    alike = " + ".join(f"count_if({before} = {after} AND {after} > 0)" for before, after in pairs)
    paying = " + ".join(f"count_if({after} > 0)" for _, after in pairs)
    ((share,),) = draft.query(f"SELECT ({alike}) / nullif({paying}, 0) FROM {draft.source}")
    return bool((share or 0) >= STEADY)


class ScheduleRows(Rows):
    """Each figure as a row of its own, dated on its month's last day."""

    @cached_property
    def source(self) -> str:
        periods = {name: period for name, period in periods_of_columns(self.table, self.reading).items() if period}
        days = ", ".join(f"DATE '{period.end - timedelta(1)}'" for period in periods.values())
        figures = ", ".join(f"{quoted(name)}::DOUBLE" for name in periods)
        each = f"SELECT *, unnest([{days}]) AS _day, unnest([{figures}]) AS _mrr FROM {self.stored}"
        return f"(FROM ({each}) WHERE _mrr <> 0)"

    @property
    def has_amount(self) -> bool:
        return any(periods_of_columns(self.table, self.reading).values())

    def day(self, role: Role = Role.DATE) -> str | None:
        return "_day" if role is Role.DATE else None

    def signed_amount(self) -> str:
        return "_mrr"

    def months(self) -> str | None:
        return "1"
