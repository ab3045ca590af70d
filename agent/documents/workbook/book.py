"""Puts a workbook together: what it is and what is open first, then the numbers, and then what they mean."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agent.documents.facts import Fact, Standing
from agent.documents.metrics.amounts import shown
from agent.documents.metrics.comparisons import is_derived, with_comparisons
from agent.documents.periods import Period
from agent.documents.workbook.calculating import Fault, calculate
from agent.documents.workbook.company import company_sheets
from agent.documents.workbook.derivations import FactCells
from agent.documents.workbook.sheets import Cell, Look, Sheet, heading, in_look, names_of
from agent.documents.workbook.tables import ResultTable, as_given, table_sheet
from agent.documents.workbook.terms import Ref
from agent.documents.workbook.writing import written
from agent.run.documents import Figure
from agent.words import clipped_line, counted

MOST_TABLES = 100
MOST_TABLE_CELLS = 250_000  # of them all
MOST_LISTED = 200  # flags, and faults
LONGEST_SOURCE = 200  # characters, beside a fact
KEY = "A blue number was measured or given, and a black one is a formula."
STANDINGS = {Standing.MEASURED: "measured", Standing.STATED: "stated", Standing.ASSUMED: "rests on an assumption"}


@dataclass(frozen=True)
class Contents:
    title: str
    origin: Mapping[str, str]  # such as the run and its inputs, each under its name
    period: Period | None = None
    company: Sequence[Fact] = ()  # the company's metrics and the lines of its P&L
    models: Sequence[Sheet] = ()  # a forecast's own sheets
    other_facts: Sequence[Fact] = ()  # of those and of the tables
    tables: Sequence[ResultTable] = ()
    notice: str = ""  # that the data is a sample
    flags: Mapping[str, Sequence[Figure]] = field(default_factory=dict)  # the open ones, by document
    notes: Sequence[str] = ()


class Book(NamedTuple):
    content: bytes
    warnings: list[str]


def workbook(contents: Contents) -> Book:
    """Blocking."""
    period = contents.period
    compared = with_comparisons([one for one in contents.company if not is_derived(one)], period) if period else []
    compared = [fact for fact in compared if is_derived(fact) and fact.labels.keys() <= {"currency"}]
    cells = FactCells([*contents.company, *compared])
    tables, left_out = _within_limits(contents.tables)
    sheets = [*contents.models, *company_sheets(cells, period)]
    of_tables = {table_sheet(table, f"table {number}"): table for number, table in enumerate(tables)}
    sheets += of_tables
    facts = _facts(cells, contents.other_facts, sheets)
    sheets += [sheet for sheet in (facts, _definitions(contents, of_tables)) if sheet.rows]

    front = Sheet("About", contents.title, KEY, ["About", "This workbook"], [], frozen=0)
    calculated = calculate([front, *sheets])  # it has no formula, and says how the others came out
    faults = [_fault_in_words(fault) for fault in calculated.faults]
    front = replace(front, rows=list(_front_rows(contents, sheets, faults, left_out)))
    flags = sum(map(len, contents.flags.values()))
    open_points = [
        contents.notice,
        f"The run's documents have {counted(flags, 'open flag')}: see About." if flags else "",
        f"{counted(len(faults), 'formula')} did not give the fact: see About." if faults else "",
    ]
    content = written([front, *sheets], calculated, " ".join(filter(None, open_points)))
    warnings = [f"{counted(len(faults), 'formula')} did not give the fact. {faults[0]}"] if faults else []
    return Book(content, warnings + left_out)


def _within_limits(tables: Sequence[ResultTable]) -> tuple[list[ResultTable], list[str]]:
    """The smallest stay, since they are the summaries."""
    kept, cells = set(), 0
    for number in sorted(range(len(tables)), key=lambda number: tables[number].size)[:MOST_TABLES]:
        cells += tables[number].size
        if cells <= MOST_TABLE_CELLS:
            kept.add(number)
    names = [f"'{clipped_line(table.name, 40)}'" for number, table in enumerate(tables) if number not in kept]
    warning = (
        f"{counted(len(names), 'table')} left out, such as {', '.join(names[:3])}: a workbook has at most "
        f"{MOST_TABLES} tables, with {MOST_TABLE_CELLS:,} cells in all. Have a run write a long one as a CSV file."
    )
    return [tables[number] for number in sorted(kept)], [warning] if names else []


def _facts(cells: FactCells, others: Sequence[Fact], sheets: Sequence[Sheet]) -> Sheet:
    placed = {cell.key for sheet in sheets for _, _, cell in sheet.cells()}
    listed = [(fact, cells.cell(fact)) for fact in cells.by_id.values()]
    for fact in others:
        link = Cell(formula=Ref(fact.id), unit=fact.unit)
        listed.append((fact, link if fact.id in placed else as_given(fact.value, fact.unit)))
    rows = [
        [
            Cell(fact.name or fact.measure),
            Cell(fact.period),
            Cell(fact.scenario.value),
            Cell(", ".join(f"{name}: {value}" for name, value in fact.labels.items())),
            value,
            Cell(fact.unit),
            Cell(STANDINGS[fact.standing]),
            Cell(fact.id),
            Cell(clipped_line(fact.source, LONGEST_SOURCE)),
        ]
        for fact, value in listed
    ]
    header = ["Measure", "Period", "Scenario", "Group", "Value", "Unit", "Standing", "Id", "Source"]
    about = "Every fact as one row, to filter or to pivot. A document cites a fact by its id."
    return Sheet("Facts", "Facts", about, header, rows, is_a_list=True)


def _definitions(contents: Contents, tables: Mapping[Sheet, ResultTable]) -> Sheet:
    sources: dict[tuple[str, str], dict[str, None]] = {}
    for fact in [*contents.company, *contents.other_facts]:
        if fact.definition and not fact.is_a_line:
            sources.setdefault((fact.name, fact.definition), {})[fact.source] = None
    rows = [(Cell(name), definition, ", ".join(own)) for (name, definition), own in sources.items()]
    rows += [(Cell(table.name, leads_to=sheet), table.definition, table.query) for sheet, table in tables.items()]
    cells = [[name, *in_look(Look.PROSE, [Cell(definition), Cell(source)])] for name, definition, source in rows]
    about = "What each measure means, and the files or the query that it comes from."
    return Sheet("Definitions", "Definitions", about, ["Measure or table", "Definition", "Source"], cells)


def _front_rows(
    contents: Contents, sheets: Sequence[Sheet], faults: list[str], left_out: list[str]
) -> Iterator[list[Cell]]:
    def entry(name: str, text: str, look: Look = Look.PLAIN) -> list[Cell]:
        return [Cell(name, look=look), Cell(text, look=Look.PROSE)]

    def section(title: str, rows: list[list[Cell]]) -> list[list[Cell]]:
        more = [entry("", f"And {len(rows) - MOST_LISTED:,} more.")] if len(rows) > MOST_LISTED else []
        return [[], heading(title, 2), *rows[:MOST_LISTED], *more] if rows else []

    yield from (entry(name, text) for name, text in contents.origin.items() if text)
    flags = [
        entry(
            one.text,
            _flag_in_words(one, name),
            Look.WARNING,
        )
        for name, figures in contents.flags.items()
        for one in figures
    ]
    yield from section("Open flags", flags)
    yield from section("Formulas that did not give the fact", [entry("Fault", one, Look.WARNING) for one in faults])
    names = names_of(sheets)
    listed = [[Cell(names[sheet], leads_to=sheet), Cell(sheet.about, look=Look.PROSE)] for sheet in sheets]
    yield from section("Sheets", listed)
    yield from section("Notes on the data", [entry("", note) for note in [*left_out, *contents.notes]])


def _flag_in_words(figure: Figure, document: str) -> str:
    return f"{figure.verdict.capitalize()} in {document}, line {figure.line}: {figure.sentence}\n{figure.reason}"


def _fault_in_words(fault: Fault) -> str:
    address, cell, formula, result = fault
    gives = "an error" if result is None else _amount(result, cell.unit)
    if cell.value is None:
        return f"{address.seen_from()} is left empty, since ={formula} gives {gives}."
    if cell.is_a_check:
        return f"{address.seen_from()} should be {_amount(cell.value, cell.unit)}. ={formula} gives {gives}."
    return f"{address.seen_from()} holds the fact, {_amount(cell.value, cell.unit)}. ={formula} gives {gives}."


def _amount(value: float | str, unit: str) -> str:
    return value if isinstance(value, str) else shown(round(value, 2), unit)
