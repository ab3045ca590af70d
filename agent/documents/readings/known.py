"""Exports that are known by their header. Each is one file in `exports/`."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from agent.documents.facts import snake_case
from agent.documents.readings.model import REPEATABLE, Reading, Role
from agent.documents.tables import Table

EXPORTS = Path(__file__).with_name("exports")
MONEY_ROLES = (Role.AMOUNT, Role.PRICE, Role.REFUNDED, Role.TAX)


@dataclass(frozen=True)
class KnownExport:
    name: str
    source: str  # the documentation that it was written from
    confirmed: bool  # whether its vendor's documentation gives these very headers
    recognised_by: list[list[str]]  # all the columns of any one list
    reading: Reading
    title: str = ""  # words that must stand above the header, where the columns alone say too little

    def fit(self, table: Table) -> int:
        """How many of its signs the table shows, or 0 if it is another export."""
        if snake_case(self.title) not in snake_case(" ".join(table.layout.title)):
            return 0
        names = {snake_case(column.name) for column in table.columns}
        fitting = [len(wanted) for wanted in self.recognised_by if names.issuperset(map(snake_case, wanted))]
        return max(fitting) + bool(self.title) if fitting else 0

    def reading_of(self, table: Table) -> Reading:
        """Under the table's own spellings. Of two columns for one role, the first that the table has gets it."""
        spelled = {snake_case(column.name): column.name for column in table.columns}
        own = {name: spelled[snake_case(name)] for name in self.reading.columns if snake_case(name) in spelled}
        columns: dict[str, Role] = {}
        for name, spelling in own.items():
            role = self.reading.columns[name]
            if role not in REPEATABLE and role in columns.values():
                role = Role.MONEY if role in MONEY_ROLES else Role.OTHER
            columns.setdefault(spelling, role)
        values = {own[name]: meanings for name, meanings in self.reading.values.items() if name in own}
        pairs = self.reading.currency_of.items()
        currencies = {own[amount]: own[currency] for amount, currency in pairs if amount in own and currency in own}
        return self.reading.model_copy(update={"columns": columns, "values": values, "currency_of": currencies})


@cache
def known_exports() -> tuple[KnownExport, ...]:
    exports = []
    for path in sorted(EXPORTS.glob("*.yaml")):
        fields = yaml.load(path.read_text(encoding="utf-8"), yaml.CBaseLoader)  # all as text, so "No" stays a word
        about = [fields.pop(key) for key in ("name", "source", "confirmed", "recognised_by")]
        name, source, confirmed, recognised_by = about
        title = fields.pop("title", "")
        exports.append(KnownExport(name, source, confirmed == "true", recognised_by, Reading(**fields), title))
    return tuple(exports)


def recognise(table: Table) -> KnownExport | None:
    best = max(known_exports(), key=lambda export: export.fit(table))
    return best if best.fit(table) else None
