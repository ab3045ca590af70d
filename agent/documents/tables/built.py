"""A loaded table as the cache keeps it."""

from dataclasses import dataclass, replace
from typing import Any

from agent.documents.tables.model import Column, Layout


@dataclass(frozen=True, slots=True)
class Built:
    """A table before it has a name. Nothing here depends on what the file is called."""

    file: str
    layout: Layout
    rows: int
    columns: list[Column]
    notes: list[str]
    caveats: list[str]

    @classmethod
    def read(cls, entry: dict[str, Any]) -> "Built":
        """From its fields as JSON."""
        columns = [_column(fields) for fields in entry["columns"]]
        return replace(cls(**entry), columns=columns, layout=Layout.read(entry["layout"]))


def _column(fields: dict[str, Any]) -> Column:
    return replace(Column(**fields), common=tuple(fields["common"]))
