"""A workspace's readings, one YAML file each. A file is a draft until a person confirms it or edits it."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePath

from pydantic import ValidationError

from agent.documents.readings.headings import period_of, read_heading
from agent.documents.readings.model import LINE_MEANINGS, MEANINGS, Kind, Reading, Role
from agent.documents.tables import Table
from agent.engine.files import write_atomically
from agent.engine.yaml_text import read_yaml, write_yaml
from agent.errors import InputError

FORMAT = 1
MOST_CHARACTERS = 2_000_000
SHARED = 0.7  # of the columns, for a table to be a later export of the same thing
DISPENSABLE = (Role.OTHER, Role.LABEL, Role.MONEY, Role.FIGURES)


@dataclass(frozen=True)
class Kept:
    path: Path
    table: str  # what its files are called, without their dates
    reading: Reading
    is_draft: bool

    def fit(self, table: Table) -> float:
        """The share of columns that the two have in common, or 0 if this is not a reading of that table."""
        own, present = self.reading.columns, {column.name for column in table.columns}
        is_statement = self.reading.kind is Kind.STATEMENT  # a plan has the columns of the actuals beside it
        if is_statement and self.table != lasting_name(table):
            return 0
        if any(role not in DISPENSABLE and name not in present for name, role in own.items()):
            return 0
        before, now = {name for name in own if not read_heading(name).period}, lasting_columns(table)
        share = len(now & before) / len(now | before) if now | before else 1
        if is_statement or (self.table == lasting_name(table) and before <= now):
            return max(share, SHARED)  # the same export, with more columns
        return share if share >= SHARED else 0


def lasting_name(table: Table) -> str:
    """What next month's export will be called too: `bank_2026-10.csv` and `Bank Nov 2026.csv` are both `bank`."""
    layout = table.layout
    words = re.findall(r"[^\W\d_]+", f"{PurePath(table.source.name).stem} {layout.part or ''}".lower())
    kept = [word for word in words if not period_of(word) and word != "q"]
    return "_".join([*kept, *([str(layout.number)] if layout.number > 1 else [])])[:60] or "table"


def lasting_columns(table: Table) -> set[str]:
    """Without those that are periods, of which next month has one more."""
    return {column.name for column in table.columns if not read_heading(column.name).period}


@dataclass(frozen=True)
class Shelf:
    folder: Path

    def all(self) -> list[Kept]:
        return [_read(path, path.read_bytes()) for path in sorted(self.folder.glob("*.yaml"))]

    def own(self, table: Table) -> Kept | None:
        """The file that this table's reading is kept in."""
        fitting = [kept for kept in self.all() if kept.table == lasting_name(table) and kept.fit(table)]
        return max(fitting, key=lambda kept: kept.fit(table), default=None)

    def confirmed(self, table: Table) -> Kept | None:
        """Its own file or, for the same columns under another name, what of that holds for any such file."""
        if (kept := self.own(table)) and not kept.is_draft:
            return kept
        alike = [kept for kept in self.all() if not kept.is_draft and kept.fit(table)]
        if (kept := max(alike, key=lambda kept: kept.fit(table), default=None)) is None:
            return None
        general = kept.reading.model_copy(update={"overlap": None, "balance_on": {}})
        return Kept(kept.path, kept.table, general, is_draft=False)

    def data_rows(self) -> tuple[str, ...]:
        return tuple(label for kept in self.all() for label, kind in kept.reading.rows.items() if kind == "data")

    def put(self, table: Table, reading: Reading, *, is_draft: bool, remarks: list[str]) -> Path:
        """A draft never replaces what a person has confirmed."""
        kept = self.own(table)
        if is_draft and (confirmed := self.confirmed(table)):
            return confirmed.path
        path = kept.path if kept else self._free_path(lasting_name(table))
        lasting = lasting_columns(table) if reading.column(Role.FIGURES) else reading.columns
        columns = {column.name: reading.columns.get(column.name) for column in table.columns if column.name in lasting}
        reading = reading.model_copy(update={"columns": {name: role for name, role in columns.items() if role}})
        fields = {"format": FORMAT, "table": lasting_name(table)} | ({"draft": _seal(reading)} if is_draft else {})
        comments = "".join(f"# {' '.join(_printable(remark).split())}\n" for remark in remarks)
        content = (comments + write_yaml(fields | reading.stored())).encode(errors="replace")
        if not path.exists() or path.read_bytes() != content:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
        return path

    def _free_path(self, name: str) -> Path:
        path, number = self.folder / f"{name}.yaml", 1
        while path.exists():
            number += 1
            path = self.folder / f"{name}-{number}.yaml"
        return path


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def _seal(reading: Reading) -> str:
    """It no longer matches once the reading is edited."""
    return "x" + hashlib.sha256(json.dumps(reading.stored(), sort_keys=True).encode()).hexdigest()[:12]


@lru_cache(maxsize=512)
def _read(path: Path, content: bytes) -> Kept:
    import yaml

    try:
        fields = read_yaml(content, MOST_CHARACTERS, deepest=5)
        if not isinstance(fields, dict):
            raise InputError("it holds no reading.")
        if fields.pop("format", FORMAT) != FORMAT:
            raise InputError("a later release wrote it. Upgrade Journeyman.")
        table, seal = str(fields.pop("table", path.stem)), fields.pop("draft", None)
        reading = Reading.model_validate(_with_text_keys(fields))
        check(reading)
    except ValidationError as error:
        first = error.errors()[0]
        raise _unusable(path, f"{' > '.join(map(str, first['loc']))}: {first['msg']}.") from None
    except (InputError, yaml.YAMLError) as error:
        raise _unusable(path, " ".join(str(error).split())) from None
    return Kept(path, table, reading, is_draft=seal == _seal(reading))


def _with_text_keys(value: object) -> object:
    """YAML reads a value such as `true` or `12` as something else, where a person meant the cell's text."""
    if not isinstance(value, dict):
        return value
    return {str(key).lower() if isinstance(key, bool) else str(key): _with_text_keys(v) for key, v in value.items()}


def _unusable(path: Path, why: str) -> InputError:
    return InputError(f"The reading {path} cannot be used: {why} Correct it, or delete it to start afresh.")


def check(reading: Reading) -> None:
    """Raises InputError for a meaning that does not go with its place."""
    for name, values in reading.values.items():
        allowed = MEANINGS.get(reading.columns.get(name, Role.OTHER))
        for value, meaning in values.items():
            if allowed and meaning not in allowed:
                raise InputError(f"values > {name} > {value} is '{meaning}'. Choose from: {', '.join(allowed)}.")
    for label, meaning in reading.lines.items():
        if meaning not in LINE_MEANINGS:
            raise InputError(f"lines > {label} is '{meaning}'. Choose from: {', '.join(LINE_MEANINGS)}.")
    if reading.interval not in (None, *MEANINGS[Role.INTERVAL]):
        raise InputError(f"interval is '{reading.interval}'. Choose from: {', '.join(MEANINGS[Role.INTERVAL])}.")
