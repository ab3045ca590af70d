"""The evidence in a set of files, with no run and no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from agent.documents.figures.sources.evidence import GIVEN, LONGEST_DOCUMENT, Evidence
from agent.documents.figures.sources.grid import Sheet
from agent.documents.figures.text.headers import currency_in
from agent.documents.figures.text.times import When
from agent.documents.metrics.company import Company, company_of
from agent.documents.options import ReadingOptions
from agent.documents.periods import Period
from agent.documents.readings.model import Kind
from agent.documents.tables import Table, load_readable
from agent.documents.tables.grid import parquet
from agent.documents.tables.sql import connect
from agent.documents.text import read_visible
from agent.documents.told import Told
from agent.documents.update.charts import cohorts_of
from agent.engine.files import InputFile
from agent.errors import InputError

MONTHS = 24  # before the report's, for which the company's facts are worked out
SPLIT_MONTHS = 12  # the same, by each label
MOST_LABELS = 4
MOST_CELLS = 200_000  # of all tables together that are read one by one


@dataclass(frozen=True)
class Gathered:
    evidence: Evidence
    notices: list[str]  # what was assumed, and what could not be read


def gather(
    inputs: Sequence[InputFile],
    cache: Path,
    reading: ReadingOptions,
    told: Told,
    *,
    context: str = "",
    period: Period | None = None,
    amounts_in: str | None = None,
) -> Gathered:
    """Blocking. `context` is the user's own words on the inputs, such as a table's caption."""
    evidence = Evidence(period=period)
    tables, problems = load_readable(inputs, cache, reading)
    notices, kinds = list(problems.values()), dict[str, Kind]()
    if tables:
        with company_of(tables, told.decided(amounts_in), told.metrics) as company:
            if (latest := company.latest_period()) and _is_a_company(company, latest):
                _add_company(evidence, company, period, latest)
                notices += [*(doubt.notice for doubt in company.doubts), *company.warnings(period or latest)]
                kinds = {
                    one.table.name: one.reading.kind or Kind.LIST
                    for one in company.tables
                    if one.reading.kind is not Kind.LIST
                }
    notices += _add_tables(
        evidence, [one for one in tables if kinds.get(one.name) is not Kind.STATEMENT], kinds, context
    )
    if context:
        evidence.add_text(context, label=GIVEN, origin="your context")
    for given in inputs:
        if given not in problems and all(table.source != given for table in tables):
            try:
                text = read_visible(Path(given.path), reading).text[:LONGEST_DOCUMENT]
                evidence.add_text(text, label=given.name, origin=f"the file {given.name}")
            except InputError as error:
                notices.append(str(error))
    return Gathered(evidence, notices)


def _is_a_company(company: Company, latest: Period) -> bool:
    """A lone table with a date or two, such as a quarter's results, is better read as it is printed."""
    if sum(one.reading.kind is not Kind.LIST for one in company.tables) > 1:
        return True
    return bool(company.facts([latest.previous]))


def _add_company(evidence: Evidence, company: Company, period: Period | None, latest: Period) -> None:
    """Every month, and every whole quarter and year. The latest months are also split by each label."""
    last = max(latest, period.last_month) if period else latest
    months = [last.month(-back) for back in range(MONTHS, -1, -1)]
    longer = [
        Period(month.start, length) for length in (3, 12) for month in months if (month.start.month - 1) % length == 0
    ]
    longer = [one for one in longer if one.end <= last.end]
    evidence.measures, evidence.latest = company.measures, When.of(latest)
    evidence.add_facts(company.facts([*months, *longer]), families=company.sections())
    evidence.add_facts(cohorts_of(company.facts, last))
    recent = [one for one in (*months, *longer) if one.start >= last.shifted(-SPLIT_MONTHS)]
    labels = company.labels[:MOST_LABELS]
    for by in [*combinations(labels, 1), *combinations(labels, 2)]:
        evidence.add_facts(company.facts(recent if len(by) == 1 else months[-3:], None, by))


def _add_tables(evidence: Evidence, tables: list[Table], kinds: dict[str, Kind], context: str) -> list[str]:
    """Of an export that the metrics have summed, only single rows are added, such as one payment."""
    notices, room = [], MOST_CELLS
    for table in sorted(tables, key=lambda table: table.rows * len(table.columns)):
        room -= table.rows * len(table.columns)
        name = table.source.name + (f" ({table.layout.part})" if table.layout.part else "")
        if room < 0 and table.name not in kinds:
            notices.append(
                f"{name} was not used: the check reads up to {MOST_CELLS:,} cells of plain tables. "
                "Give a summary of it, or have a run query it."
            )
        elif room >= 0 and table.rows:
            sheet = _as_printed(table, context)
            evidence.add_table(sheet, label=name, origin=f"the file {name}", is_summed=table.name in kinds)
    return notices


def _as_printed(table: Table, context: str) -> Sheet:
    """With the headings, totals and balances that loading took out."""
    with connect(table.path.parent) as database:
        rows: list[Any] = database.execute(f"FROM {parquet(table.path)}").fetchall()
    names, layout = [column.name for column in table.columns], table.layout
    is_grouped = "group" in names[:1] and any(row.kind == "heading" for row in layout.special_rows)
    if is_grouped:  # loading made a column of the headings
        names, rows = names[1:], [row[1:] for row in rows]
    columns = table.columns[is_grouped:]
    label_at = next((index for index, column in enumerate(columns) if column.kind == "text"), 0)
    marked = [(row, False) for row in rows]
    for special in reversed(layout.special_rows):
        is_total = special.kind in ("total", "subtotal")
        if special.is_kept and special.at < len(marked):
            marked[special.at] = (marked[special.at][0], is_total)
        elif special.figures or is_grouped:
            row: list[Any] = [dict(special.figures).get(name) for name in names]
            row[label_at] = special.label
            marked.insert(special.at, (row, is_total))
    units = [_unit(column.unit or "") for column in columns]
    caption = " ".join([*layout.title, *layout.footer, context])
    totals = frozenset(number for number, (_, is_total) in enumerate(marked) if is_total)
    return Sheet(names, [row for row, _ in marked], units, caption, totals)


def _unit(sign: str) -> str:
    return "%" if sign == "%" else currency_in(sign)
