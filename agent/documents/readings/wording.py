"""A reading in a few lines, for a person to confirm."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence

from agent.documents.readings.draft import Origin, column_named
from agent.documents.readings.model import BLANK, LINE_MEANINGS, MEANINGS, Kind, Meaning, Reading, Role
from agent.documents.readings.propose import Understood
from agent.documents.readings.rows import Rows
from agent.documents.readings.shelf import lasting_name
from agent.words import clipped, counted

UNSAID = (Role.OTHER, Role.MONEY, Role.FIGURES, Role.LINE, Role.ID)
SCALES = {0.01: "in cents", 1000: "in thousands", 1_000_000: "in millions"}
ORIGINS = {Origin.CONFIRMED: "as you confirmed", Origin.MODEL: "as the model proposes"}
VERBS = {
    Meaning.COUNTS: "counted",
    Meaning.RECEIVED: "counted if received",
    Meaning.SUBTRACTS: "subtracted",
    Meaning.ENDED: "counted until they end",
    Meaning.IN: "money in",
    Meaning.OUT: "money out",
}
MOST_VALUES = 6


def headline(understood: Understood) -> str:
    return f"{understood.title}: {summary(understood)}"


def summary(understood: Understood) -> str:
    reading, table = understood.reading, understood.table
    what = understood.export or str(reading.kind)
    if reading.kind is Kind.STATEMENT:
        what = f"P&L, {reading.scenario}" if reading.scenario else "P&L"  # a home-made one may look like a vendor's
    scale = SCALES.get(reading.scale or 1, f"times {reading.scale:g}" if reading.scale not in (None, 1) else None)
    parts = [what, counted(table.rows, "row"), reading.unit, scale, ORIGINS.get(understood.origin)]
    return ", ".join(filter(None, parts))


def details(understood: Understood) -> list[str]:
    lines = [_roles(understood.reading), *_values(understood), _lines(understood.reading), *_arithmetic(understood)]
    return [line for line in lines if line]


def outline(tables: Sequence[Understood]) -> list[tuple[Understood, list[str]]]:
    """Each with its details. Of many files of one shape, as a bank's monthly ones are, only what differs is given."""
    seen: dict[object, set[str]] = {}
    outlined = []
    for understood in tables:
        reading = understood.reading
        shape = (reading.kind, reading.scenario, reading.scale, reading.unit, lasting_name(understood.table))
        lines = details(understood)
        new = [line for line in lines if line not in seen.get(shape, ())]
        if new or shape not in seen:
            outlined.append((understood, new))
        seen.setdefault(shape, set()).update(lines)
    return outlined


def _roles(reading: Reading) -> str:
    by_role: dict[Role, list[str]] = defaultdict(list)
    for name, role in reading.columns.items():
        if role not in UNSAID:
            by_role[role].append(clipped(name, 40))
    ordered = [role for role in Role if role in by_role]
    return "; ".join(f"{role} = {_some(by_role[role])}" for role in ordered)


def _values(understood: Understood) -> list[str]:
    reading = understood.reading
    rows = Rows(understood.table, reading, "")
    lines = []
    for name, role in reading.columns.items():
        said = []
        for meaning in Meaning if name in reading.values else ():
            values = [v for found in rows.selections(meaning, role) if found.column == name for v in found.values]
            if role is Role.INTERVAL:
                values = [value for value in values if value.lower() != meaning]
            if values and meaning is not Meaning.OPERATING:
                said.append(f"{VERBS.get(meaning, meaning)}: {_some(['blank' if v == BLANK else v for v in values])}")
        if said and column_named(understood.table, name).distinct:
            lines.append(f"{name} - {'; '.join(said)}")
    return lines


def _lines(reading: Reading) -> str:
    named = [(meaning, label) for label, meaning in reading.lines.items() if meaning is not Meaning.LINE]
    return "; ".join(f"{meaning} = {clipped(label, 40)}" for meaning, label in named)


def _arithmetic(understood: Understood) -> list[str]:
    reading, said = understood.reading, []
    if reading.signs == "reversed":
        said.append("costs are written as negatives" if reading.kind is Kind.STATEMENT else "a plus is money out")
    if reading.signs == "from the balance":
        said.append("the balance gives each amount its sign")
    if reading.interval is Meaning.ONCE:
        said.append("no amount recurs")
    elif reading.interval and not reading.column(Role.INTERVAL_COUNT):
        said.append(f"each amount is for one {reading.interval}")
    if owned := [name for name in reading.per_order or () if reading.columns.get(name) in (Role.AMOUNT, Role.MONEY)]:
        said.append(f"counted once for each order: {_some(owned)}")
    said += [f"1 {currency} = {rate:g}" for currency, rate in reading.rates.items()]
    left_out = [row.label or "a row with no label" for row in understood.table.layout.special_rows if not row.is_kept]
    left_out += [label for label, kind in reading.rows.items() if kind == "total"]
    if left_out and reading.kind is not Kind.STATEMENT:
        said.append(f"not data: {_some(list(dict.fromkeys(left_out)))}")
    return ["; ".join(said)]


def _some(values: list[str]) -> str:
    more = f" and {len(values) - MOST_VALUES} more" if len(values) > MOST_VALUES else ""
    return ", ".join(clipped(" ".join(value.split()), 50) for value in values[:MOST_VALUES]) + more


def remarks(understood: Understood) -> list[str]:
    """What stands above a reading in its file."""
    lines = [
        f"How {understood.title} is read, and later files with its columns. Change anything that is wrong.",
        f"Roles: {', '.join(Role)}.",
        f"Values: {'; '.join(', '.join(meanings) for meanings in MEANINGS.values())}.",
    ]
    if understood.reading.kind is Kind.STATEMENT:
        lines[2] = f"Lines: {', '.join(LINE_MEANINGS)}."
    lines += [f"Open: {doubt.text}" for doubt in understood.doubts]
    return [part for line in lines for part in textwrap.wrap(line, 110)]
