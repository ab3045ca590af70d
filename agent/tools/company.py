"""A call's inputs as tables that are understood, and as a company."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from agent.documents.metrics.company import Company, company_of
from agent.documents.readings.propose import Understood, read_tables
from agent.documents.tables import Table, load_readable
from agent.errors import InputError
from agent.tools.context import ToolContext

__all__ = ["Company", "note_readings", "open_company", "understand"]


def understand(tables: Sequence[Table], context: ToolContext) -> list[Understood]:
    """Blocking."""
    understood = read_tables(tables, context.told.decided(context.amounts_in))
    note_readings(understood, context)
    return understood


@contextmanager
def open_company(context: ToolContext) -> Iterator[Company]:
    """Blocking. It counts as having read every table, its reading, and the workspace's own metrics."""
    tables, problems = load_readable(context.inputs, context.cache, context.reading)
    if problems and not tables:
        raise InputError(" ".join(problems.values()))
    with company_of(tables, context.told.decided(context.amounts_in), context.told.metrics) as company:
        company.unread = list(problems.values())
        for table in tables:
            context.note_input(table.source)
        note_readings(company.tables, context)
        for measure in company.measures.values():
            if measure.path.parent == context.told.metrics:
                context.note_read(measure.path)
        yield company


def note_readings(tables: Sequence[Understood], context: ToolContext) -> None:
    """So that a rerun does the step again once one of them has been edited."""
    for understood in tables:
        if path := context.told.keep_draft(understood):
            context.note_read(path)
