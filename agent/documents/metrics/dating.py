"""Which column of a table a period goes by."""

from dataclasses import replace

from agent.documents.readings.draft import column_named, is_day
from agent.documents.readings.model import Role
from agent.documents.readings.propose import Decided, Understood, read_tables
from agent.documents.tables import Column, Table


def date_column(table: Table) -> Column | None:
    """By the table's default reading."""
    if not any(map(is_day, table.columns)):
        return None
    return dates_of(read_tables([table], Decided())[0])


def dates_of(understood: Understood, per: str | None = None) -> Column | None:
    """A column of months is given as dates, which range from the first month's start to the last one's end."""
    table, name = understood.table, understood.reading.column(Role.DATE)
    days = [column for column in table.columns if is_day(column)]
    column = column_named(table, name) if name else next(iter(days), None)
    if column and column.as_date and per == "week":
        column = next((other for other in days if not other.as_date), column)
    return as_dates(column) if column and is_day(column) else None


def as_dates(column: Column) -> Column:
    return replace(column, kind="date", minimum=column.first_day, maximum=column.last_day) if column.as_date else column
