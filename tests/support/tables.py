"""Input files for tests of tables and queries."""

import duckdb

from agent.documents.options import options_or_variables
from agent.documents.tables import load_readable
from agent.engine.files import InputFile, file_hash
from agent.errors import InputError


def given(folder, name, content=None, role=None):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return InputFile(name, str(path), file_hash(path), role)


def load_tables(inputs, cache, reading):
    tables, problems = load_readable(inputs, cache, reading)
    if problems:
        raise InputError("\n".join(problems.values()))
    return tables


def load(folder, content, name="data.csv"):
    (table,) = load_tables([given(folder, name, content)], folder / "cache", options_or_variables())
    return table


def contents(table):
    """The header and the rows, with dates as ISO text."""
    with duckdb.connect() as database:
        rows = database.execute("FROM read_parquet(?)", [str(table.path)]).fetchall()
    plain = [[cell.isoformat() if hasattr(cell, "isoformat") else cell for cell in row] for row in rows]
    return [[column.name for column in table.columns], *plain]
