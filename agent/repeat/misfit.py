"""Which columns a tool step needs and new data lacks, and how the step would read with their likely new names."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.documents import sql
from agent.documents.metrics.compiler import compile_metric, one_each
from agent.documents.metrics.formula.names import renamed_in_formula
from agent.documents.tables import Table
from agent.documents.tables.grid import parquet, write_parquet
from agent.documents.tables.sql import connect, quoted
from agent.engine.expressions import NEVER_EXPANDED, escape
from agent.errors import InputError
from agent.run.details import Details
from agent.run.steps import ToolStep
from agent.run.stored import Json, Stored
from agent.run.values import Value
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Gives

ALIKE = 0.6
COLUMN_ARGUMENTS = ("column", "other", "by", "date_column")  # of a metric

Schema = dict[str, list[str]]  # the columns of each table
Renames = dict[str, str]  # each old name, and the new one


@dataclass(frozen=True)
class Misfit(Stored):
    """Empty if the step fits the data. With `renames` and no `inputs`, the repair would change what is measured."""

    gone: list[str] = field(default_factory=list)  # the columns
    file: str = ""  # the first that lacks one
    columns: str = ""  # those that it has
    renames: Renames = field(default_factory=dict)
    inputs: Json | None = None  # the repaired arguments
    shown: list[list[str]] = field(default_factory=list)  # the lines that the repair removes, and those that it adds


MISFIT: Value[Misfit] = Value("fit", Misfit)


def misfit_of(spec: ToolStep, details: Details, tables: list[Table], fill: Callable[[Json], Json]) -> Misfit:
    """Blocking. `fill` fills in the templates of the step's arguments."""
    written_for = {table.name: _names(table) for table in tables}
    for shape in details.columns.values():
        written_for |= shape
    uses = details.uses.get(spec.id, [])
    in_use = [table for table in tables if _may_read(spec.inputs, table, is_alone=len(tables) == 1)]
    lacking = [(table, gone) for table in in_use if (gone := _gone_from(table, spec.inputs, written_for, uses))]
    if not lacking:
        return Misfit()
    first = lacking[0][0]
    misfit = Misfit([name for _, gone in lacking for name in gone], first.source.name, ", ".join(_names(first)))

    by_table = _guessed_renames(lacking, spec.inputs, written_for)
    if by_table is None or (repaired := _renamed(spec.inputs, written_for, by_table)) is None:
        return misfit
    shown = [_lines_only_in(spec.inputs, repaired), _lines_only_in(repaired, spec.inputs)]
    misfit = replace(misfit, renames=_merged(by_table), shown=shown)
    is_metric = conduct_of(spec.tool).gives is Gives.METRIC
    if is_metric and not _measures_the_same(fill(spec.inputs), written_for, by_table, tables):
        return misfit
    return replace(misfit, inputs=repaired)


def _names(table: Table) -> list[str]:
    return [column.name for column in table.columns]


def _merged(by_table: dict[str, Renames]) -> Renames:
    return {old: new for renames in by_table.values() for old, new in renames.items()}


# What is gone


def _may_read(arguments: Json, table: Table, *, is_alone: bool) -> bool:
    if "code" in arguments:
        return True
    if isinstance(query := arguments.get("sql"), str):
        return sql.might_name(query, table.name)
    if named := arguments.get("table"):
        return str(named).lower() == table.name.lower()
    return is_alone


def _lost(table: Table, arguments: Json, written_for: Schema) -> list[str]:
    """A name that has only changed its letter case is lost to code, but not to SQL."""
    old, new = written_for[table.name], _names(table)
    if "code" in arguments:
        return [name for name in old if name not in new]
    return [name for name in old if name.lower() not in map(str.lower, new)]


def _gone_from(table: Table, arguments: Json, written_for: Schema, uses: list[str]) -> list[str]:
    """The lost columns that the step needs."""
    lost = _lost(table, arguments, written_for)
    return [name for name in lost if name in uses or _is_named(table.name, name, arguments, written_for)]


def _is_named(table: str, column: str, arguments: Json, written_for: Schema) -> bool:
    query = arguments.get("sql")
    if isinstance(query, str) and (table.lower(), column.lower()) in sql.columns(query, written_for):
        return True
    return _renamed_outside_sql(arguments, column, f"{column}?") != arguments


# What it is called now


def _guessed_renames(
    lacking: list[tuple[Table, list[str]]], arguments: Json, written_for: Schema
) -> dict[str, Renames] | None:
    """None unless there is a guess for every column that is gone."""
    by_table = {}
    for table, gone in lacking:
        guessed = _guess(_lost(table, arguments, written_for), written_for[table.name], _names(table))
        if not guessed.keys() >= set(gone):
            return None
        by_table[table.name] = {name: guessed[name] for name in gone}
    return by_table


def _guess(lost: list[str], old: list[str], new: list[str]) -> Renames:
    """For each lost column, the new one with a like name or, failing that, in its place."""
    added = [name for name in new if name not in old]
    found = {}
    for name in lost:
        if (best := _most_alike(name, added)) is not None:
            found[name] = best
            added.remove(best)
    for name in lost:
        if name in found:
            continue
        place = old.index(name)
        if place < len(new) and new[place] in added:
            found[name] = new[place]
        elif len(lost) == len(added) == 1:
            found[name] = added[0]
    return found


def _most_alike(name: str, choices: list[str]) -> str | None:
    scores = {choice: _likeness(name, choice) for choice in choices}
    if not scores or max(scores.values()) < ALIKE:
        return None
    return max(scores, key=scores.__getitem__)


def _likeness(one: str, other: str) -> float:
    one, other = (re.sub(r"[\W_]+", "", name.lower()) for name in (one, other))
    ratio = SequenceMatcher(None, one, other).ratio()
    is_part_of_it = len(one) > 2 and one in other
    return max(ratio, ALIKE) if is_part_of_it else ratio


# The repair


def _renamed(arguments: Json, written_for: Schema, by_table: dict[str, Renames]) -> Json | None:
    """None if its query cannot be changed safely."""
    for old, new in _merged(by_table).items():
        arguments = _renamed_outside_sql(arguments, old, new)
    if not isinstance(query := arguments.get("sql"), str):
        return arguments
    if (changed := sql.rename_columns(query, written_for, by_table)) is None:
        return None
    return arguments | {"sql": changed}


def _renamed_outside_sql(arguments: Json, old: str, new: str) -> Json:
    def rename(name: object) -> object:
        return escape(new) if name == escape(old) else name

    changed = arguments | {key: rename(arguments[key]) for key in COLUMN_ARGUMENTS if key in arguments}
    if isinstance(code := arguments.get("code"), str):
        changed["code"] = _renamed_in_code(code, old, new)
    if isinstance(formula := arguments.get("formula"), str):
        changed["formula"] = renamed_in_formula(formula, old, new)
    if isinstance(tests := arguments.get("where"), list):
        changed["where"] = [
            test | {"column": rename(test["column"])} if isinstance(test, dict) and "column" in test else test
            for test in tests
        ]
    return changed


def _renamed_in_code(code: str, old: str, new: str) -> str:
    """As a string, and as an attribute such as `frame.amount`."""
    code = re.sub(rf"""(["']){re.escape(old)}\1""", lambda _: repr(new), code)
    return re.sub(rf"(?<=[\w\])])\.{re.escape(old)}\b(?!\()", lambda _: f"[{new!r}]", code)


def _measures_the_same(arguments: Json, written_for: Schema, by_table: dict[str, Renames], tables: list[Table]) -> bool:
    """Whether the metric's query under the new names is the one that the old names would have given."""
    if (repaired := _renamed(arguments, written_for, by_table)) is None:
        return False
    try:
        with TemporaryDirectory(prefix="journeyman-renamed-") as folder:
            as_before = [_with_old_names(table, by_table.get(table.name, {}), Path(folder)) for table in tables]
            before = ";".join(compile_metric(part, as_before).sql for part in one_each(arguments))
        after = ";".join(compile_metric(part, tables).sql for part in one_each(repaired))
    except InputError:
        return False
    return sql.differ_only_in_names(before, after, [pair for names in by_table.values() for pair in names.items()])


def _with_old_names(table: Table, renames: Renames, folder: Path) -> Table:
    """A copy, since a reading looks at the rows too."""
    old_names = {new: old for old, new in renames.items()}
    if not old_names:
        return table
    columns = [replace(column, name=old_names.get(column.name, column.name)) for column in table.columns]
    cells = [f"{quoted(new.name)} AS {quoted(old.name)}" for new, old in zip(table.columns, columns, strict=True)]
    path = folder / f"{len(list(folder.iterdir()))}.parquet"
    with connect(folder) as database:
        write_parquet(database, f"SELECT {', '.join(cells)} FROM {parquet(table.path)}", len(cells), path)
    return replace(table, path=path, columns=tuple(columns))


def _lines_only_in(arguments: Json, other: Json) -> list[str]:
    theirs = _lines(other)
    return [line for line in _lines(arguments) if line not in theirs]


def _lines(arguments: Json) -> list[str]:
    lines: list[str] = []
    for key, value in arguments.items():
        is_script = key in NEVER_EXPANDED and isinstance(value, str)
        lines += value.splitlines() if is_script else [f"{key}: {json.dumps(value)}"]
    return lines
