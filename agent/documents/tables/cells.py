"""Gives each column its type. A type is chosen only if every cell of the column has it."""

import re
from dataclasses import dataclass, field

from agent.documents.options import ReadingOptions
from agent.documents.tables.dates import ISO, ORDERS, parse_date, timestamp
from agent.documents.tables.model import STORED, Kind, shown
from agent.documents.tables.months import are_dotted_months
from agent.documents.tables.numbers import (
    CURRENCY,
    MARKS,
    PLAIN,
    depends_on_mark,
    number_text,
    number_value,
    parse_number,
)
from agent.documents.tables.sides import are_labels, read_sides
from agent.documents.tables.slices import batches, stacked
from agent.documents.tables.sql import Database, literal, one
from agent.words import counted

MISSING = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "<na>", "\\n", "-", "--", "–", "—", "?", ".", ".."}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "$-", "$ -", f"{STORED}nan"}
)
WIDE, NARROW = "０１２３４５６７８９．，－＋／：％（）", "0123456789.,-+/:%()"  # as East Asian keyboards type them
NARROWED = str.maketrans(WIDE, NARROW)
MAX_SHAPES = 5000
SAMPLE_ROWS = 300
MOSTLY = 0.75  # a column with this share of numbers or dates was meant to hold nothing else

Shape = tuple[str, str, int]  # of the cells that are spelled alike: the least, the greatest, and how many


def kind_of(text: str) -> str:
    """What one cell looks like: "missing", "boolean", "number", "date" or "text"."""
    if text.isascii() and text.isdigit() and len(text) < 20:  # by far the commonest, and quick to tell
        return "number"
    text = text.translate(NARROWED)
    if text.lower() in MISSING:
        return "missing"
    if text.lower() in ("true", "false"):
        return "boolean"
    if parse_number(text):
        return "number"
    return "date" if parse_date(text) else "text"


@dataclass(slots=True)
class Typed:
    """A column on its way from text to a type."""

    name: str
    source: str  # SQL for the rows to examine it in
    cell: str  # SQL for the text, with NULL for a missing value
    sql: str  # SQL for the final value
    kind: Kind = "text"
    unit: str | None = None
    ambiguity: str | None = None
    caveat: str | None = None
    notes: list[str] = field(default_factory=list)
    family: str = "text"
    examples: list[str] = field(default_factory=list)  # of every spelling in the column
    readings: list[str] = field(default_factory=list)  # the decimal marks or date orders that fit every cell
    doubtful: str | None = None  # a value that depends on the reading
    is_sampled: bool = False  # whether `source` holds only some of its rows

    def leave(self, problem: str, fix: str) -> None:
        self.family, self.notes = "text", []
        self.ambiguity = f"Column {shown(self.name)} stays text: {problem}. {fix}."


def type_columns(
    database: Database, columns: list[Typed], rows: int, reading: ReadingOptions, usual_mark: str | None
) -> None:
    for batch in batches(_not_plainly_text(database, columns), rows):
        for column, shapes in zip(batch, _shapes(database, batch), strict=True):
            _survey(database, column, shapes)
    certain = {(column.family, column.readings[0]) for column in columns if len(column.readings) == 1}
    for column in columns:
        if column.family == "number":
            if mark := _choose(column, certain, reading.decimal, usual_mark):
                _as_number(database, column, mark)
        elif column.family == "date":
            usual = "dmy" if all("." in text[:3] for text in column.examples) else None
            if order := _choose(column, certain, reading.date_order, usual):
                _as_date(database, column, order)
        elif column.family == "boolean":
            column.kind, column.sql = "boolean", f"lower({column.cell}) = 'true'"


def _not_plainly_text(database: Database, columns: list[Typed]) -> list[Typed]:
    """The columns whose first cells are not mostly words."""
    found = []
    for batch in batches(columns, SAMPLE_ROWS):
        cells = ", ".join(column.cell for column in batch)
        sample = database.execute(f"SELECT {cells} FROM {batch[0].source} LIMIT {SAMPLE_ROWS}").fetchall()
        for index, column in enumerate(batch):
            kinds = [kind for row in sample if row[index] and (kind := kind_of(row[index])) != "missing"]
            if kinds.count("text") * 2 <= len(kinds):
                found.append(column)
    return found


def _shapes(database: Database, batch: list[Typed]) -> list[list[Shape]]:
    """Each column's commonest shapes: cells that differ only in their digits are spelled alike."""
    cells = stacked(batch[0].source, [column.cell for column in batch])
    commonest = database.execute(
        f"SELECT k, min({{rank: -n, low: low, high: high}}, {MAX_SHAPES}) FROM ("
        f"SELECT k, min(v) AS low, max(v) AS high, sum(n)::BIGINT AS n "
        f"FROM (SELECT k, v, count(*) AS n FROM {cells} WHERE v IS NOT NULL GROUP BY k, v) "
        "GROUP BY k, translate(v, '012345678', '999999999')) GROUP BY k"
    ).fetchall()
    shapes: list[list[Shape]] = [[] for _ in batch]
    for index, entries in commonest:
        shapes[index] = [(entry["low"], entry["high"], -entry["rank"]) for entry in entries]
    return shapes


def _survey(database: Database, column: Typed, shapes: list[Shape]) -> None:
    """Find the column's family from its shapes."""
    if any(low != low.translate(NARROWED) for low, _, _ in shapes):
        column.cell = f"translate({column.cell}, '{WIDE}', '{NARROW}')"
        (shapes,) = _shapes(database, [column])
    found = _by_kind(shapes)
    missing = found.pop("missing", {})
    if not found or len(shapes) == MAX_SHAPES:
        return
    sizes = {kind: sum(values.values()) for kind, values in found.items()}
    family = max(sizes, key=lambda kind: (sizes[kind], kind != "text"))
    column.examples = list(found.pop(family))
    if family == "text":
        return
    if family == "number" and (code := next(filter(_is_code, column.examples), None)):
        column.notes.append(f"Column {shown(column.name)} stays text, so that codes such as {shown(code)} stay whole.")
        return
    if family == "number" and (are_dotted_months(column.name, column.examples) or are_labels(column.examples)):
        return
    if found:
        _explain_mixture(column, family, sizes, odd=next(text for values in found.values() for text in values))
        return
    if missing:
        _read_as_empty(column, missing)
    column.family = family
    if family == "number":
        _survey_numbers(column)
    elif family == "date":
        _survey_dates(database, column)


def _by_kind(shapes: list[Shape]) -> dict[str, dict[str, int]]:
    """The examples of each kind, each with the number of cells that it stands for."""
    found: dict[str, dict[str, int]] = {}
    for low, high, count in shapes:
        found.setdefault(kind_of(low), {})[low] = count
        found.setdefault(kind_of(high), {}).setdefault(high, 0)
    return found


def _is_code(text: str) -> bool:
    number = parse_number(text)
    return number is not None and number.code


def _explain_mixture(column: Typed, family: str, sizes: dict[str, int], odd: str) -> None:
    """A column of several kinds stays text. That needs a word only if it was meant to hold numbers or dates."""
    total = sum(sizes.values())
    if family not in ("number", "date") or sizes[family] < min(MOSTLY * total, total - 1):
        return
    others = max(1, total - sizes[family])
    column.leave(
        f"it holds {family}s, except for {counted(others, 'cell')} such as {shown(odd)}",
        "Correct or empty those cells, or convert the column in the query",
    )


def _read_as_empty(column: Typed, missing: dict[str, int]) -> None:
    column.cell = f"(CASE WHEN {column.cell} NOT IN ({', '.join(map(literal, missing))}) THEN {column.cell} END)"
    cells = "cells" if column.is_sampled else counted(sum(missing.values()), "cell")
    marks = " or ".join(map(shown, list(missing)[:3]))
    column.notes.append(f"Column {shown(column.name)}: {cells} with {marks} read as empty.")


def _survey_numbers(column: Typed) -> None:
    numbers = {text: number for text in column.examples if (number := parse_number(text))}
    column.readings = [mark for mark in MARKS if all(mark in number.marks for number in numbers.values())]
    column.doubtful = next(filter(depends_on_mark, numbers), None)
    units = {number.unit: text for text, number in numbers.items() if number.unit or text.strip("0.,")}
    if "%" not in units:  # beside percentages, a bare 0.5 could be a half or half a percent
        units.pop(None, None)
    if len(units) > 1:
        first, second, *_ = map(shown, units.values())
        are_currencies = all(re.fullmatch(CURRENCY, unit or "") for unit in units)
        several, one_of_them = ("currencies", "currency") if are_currencies else ("units", "unit")
        column.leave(f"it mixes {several}, as in {first} and {second}", f"Put the {one_of_them} in a column of its own")
    elif not column.readings:
        first, second = (shown(next(t for t, n in numbers.items() if mark not in n.marks)) for mark in MARKS)
        column.leave(f"it mixes decimal marks, as in {first} and {second}", "Write them all in one way")
    else:
        column.unit = next(iter(units), None)


def _survey_dates(database: Database, column: Typed) -> None:
    cell = column.cell
    dmy, mdy = (timestamp(cell, column.examples, order) for order in ORDERS)
    not_dmy, not_mdy, column.doubtful = one(
        database,
        "SELECT min(v) FILTER (dmy IS NULL), min(v) FILTER (mdy IS NULL), min(v) FILTER (dmy IS DISTINCT FROM mdy) "
        f"FROM (SELECT {cell} AS v, {dmy} AS dmy, {mdy} AS mdy FROM {column.source} WHERE {cell} IS NOT NULL)",
    )
    column.readings = [order for order, failure in zip(ORDERS, (not_dmy, not_mdy), strict=True) if failure is None]
    if not column.readings and not_dmy == not_mdy:
        column.leave(f"{shown(not_dmy)} is not a real date", "Correct or empty that cell")
    elif not column.readings:
        column.leave(f"no order of day and month fits both {shown(not_dmy)} and {shown(not_mdy)}", "Write YYYY-MM-DD")


def _choose(column: Typed, certain: set[tuple[str, str]], setting: str | None, usual: str | None) -> str | None:
    """The reading that the column's own values, the user, the other columns or the format settle, in that order.

    `certain` has the family and the reading of each column that can be read in only one way.
    """
    if len(column.readings) == 1 or column.doubtful is None:
        return column.readings[0]
    numeric = column.family == "number"
    variable = "JOURNEYMAN_DECIMAL" if numeric else "JOURNEYMAN_DATE_ORDER"
    others = {reading for family, reading in certain if family == column.family}
    settled = len(others) == 1
    if setting:
        choice, reason = setting, f"as {variable} says"
    elif settled:
        choice, reason = others.pop(), f"like the other columns (set {variable} to change that)"
    elif usual and not others:
        choice, reason = usual, f"as is usual in such a file (set {variable} to change that)"
    else:
        doubt = "have a decimal mark or a thousands mark" if numeric else "be day first or month first"
        column.unit = None
        column.leave(f"{shown(column.doubtful)} could {doubt}", f"Set {variable} to {' or '.join(column.readings)}")
        return None
    how = f"with a decimal {choice}" if numeric else ORDERS[choice]
    note = f"Column {shown(column.name)}: {shown(column.doubtful)} was read {how}, {reason}."
    column.notes.append(note)
    if not setting and not settled:
        column.caveat = note
    return choice


def _as_number(database: Database, column: Typed, mark: str) -> None:
    text = number_text(column.cell, column.examples, mark)
    value = f"CAST({text} AS DOUBLE)"
    if all(example.lstrip("-").isdigit() for example in column.examples):
        column.kind, column.sql = "integer", f"CAST({text} AS BIGINT)"
        return
    if sides := read_sides(column.name, column.cell, column.examples, mark):
        value = f"({value} * {sides.factor})" if sides.factor else value
        column.notes.append(sides.note)
        if not sides.is_certain:
            column.caveat = " ".join(filter(None, (column.caveat, sides.note)))
    if _has_decimals(database, column, mark, value):
        column.kind, column.sql = "number", value
    else:
        column.kind, column.sql = "integer", f"CAST({value} AS BIGINT)"
    _note_how_numbers_were_read(column, mark)


def _has_decimals(database: Database, column: Typed, mark: str, value: str) -> bool:
    """`value` is SQL for the cell as a number."""
    for example in column.examples:
        sign = "." if mark == "point" or example[0] == STORED else ","
        is_price = re.search(rf"[{sign}]00(?!\d)", example)  # "49.00" says that it is not in cents, and 49 would not
        if is_price or (number_value(example, mark) or 0) % 1:
            return True
    fraction = f"SELECT 1 FROM {column.source} WHERE {value} <> trunc({value}) OR abs({value}) >= 1e15 LIMIT 1"
    return bool(database.execute(fraction).fetchall())


def _note_how_numbers_were_read(column: Typed, mark: str) -> None:
    dressed = [t for t in column.examples if t[0] != STORED and (not PLAIN.fullmatch(t) or mark == "comma")]
    if dressed:
        example = max(dressed, key=len)
        how = f", with a decimal {mark}" if {"point": ".", "comma": ","}[mark] in example else ""
        unit = f", in {column.unit}" if column.unit else ""
        column.notes.append(
            f"Column {shown(column.name)} was read as numbers{unit}{how}, from text like {shown(example)}."
        )
    elif column.unit:
        column.notes.append(f"Column {shown(column.name)} was read in {column.unit}, as its cells are formatted.")


def _as_date(database: Database, column: Typed, order: str) -> None:
    value = timestamp(column.cell, column.examples, order)
    past_midnight = f"SELECT 1 FROM {column.source} WHERE CAST({value} AS TIME) <> TIME '00:00' LIMIT 1"
    if (
        any(re.search(r":|\d{6}", example) for example in column.examples)
        and database.execute(past_midnight).fetchall()
    ):
        column.kind, column.sql = "timestamp", value
    else:
        column.kind, column.sql = "date", f"CAST({value} AS DATE)"
    if example := next((text for text in column.examples if not ISO.fullmatch(text)), None):
        spellings = [spelling for spelling in map(parse_date, column.examples) if spelling]
        formats = " ".join(spelling.dmy for spelling in spellings)
        is_zoned = any(spelling.zoned for spelling in spellings)
        details = (
            (f", {ORDERS[order]}" if column.doubtful else "")
            + (", with two-digit years in 1969 to 2068" if "%y" in formats else "")
            + (", with each day and time as written, whatever its zone" if is_zoned else "")
        )
        column.notes.append(f"Column {shown(column.name)} was read as dates{details}, from text like {shown(example)}.")
