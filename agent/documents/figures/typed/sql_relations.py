"""What each column of a table or a query is made of. For `sql_flows.py`, and like it, it loads sqlglot."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from agent.documents.figures.text.words import plain
from agent.documents.figures.typed import flows
from agent.documents.figures.typed.flows import NOTHING, Flow, either, tested
from agent.documents.sql_tree import MOST_COLUMNS, Node


@dataclass(frozen=True)
class Column:
    name: str  # in lower case. For an expression with no alias, its SQL.
    flow: Flow
    is_named: bool = True


@dataclass(frozen=True)
class Relation:
    columns: tuple[Column, ...] = ()
    others: Flow = NOTHING  # of the columns whose names the query does not tell, such as a stored table's
    rows: Flow = NOTHING  # what decides how many rows it has

    def named(self, name: str) -> Flow | None:
        found = [column.flow for column in self.columns if column.name == name]
        return either(*found) if found else None

    def everything(self) -> Flow:
        return either(self.others, *(column.flow for column in self.columns))

    def flow_of(self, heading: str) -> Flow:
        """DuckDB heads an expression with its own spelling of it, which is recognised by its numbers and words."""
        alike = [column.flow for column in self.columns if plain(column.name) == plain(heading)]
        if alike:
            return either(*alike) if (exact := self.named(heading.lower())) is None else exact
        unnamed = [column for column in self.columns if not column.is_named]
        numbers = flows.numbers_in_text(heading)
        if same := [column for column in unnamed if flows.numbers_in_text(column.name) == numbers]:
            gaps = [len(set(plain(column.name).split()) ^ set(plain(heading).split())) for column in same]
            return either(self.others, *(one.flow for one, gap in zip(same, gaps, strict=True) if gap == min(gaps)))
        return self.others if self.others and "(" not in heading else self.everything()


def changed(relation: Relation, change: Callable[[Flow], Flow]) -> Relation:
    columns = tuple(replace(column, flow=change(column.flow)) for column in relation.columns)
    return replace(relation, columns=columns, others=change(relation.others))


def renamed(relation: Relation, node: Node) -> Relation:
    """As `t(a, b)` does. After a `*` the places are not known, so a name may stand for any column."""
    if not (names := [name.lower() for name in node.alias_column_names]):
        return relation
    if relation.others:
        return replace(relation, columns=(*(Column(name, relation.everything()) for name in names), *relation.columns))
    columns = [Column(name, column.flow) for name, column in zip(names, relation.columns, strict=False)]
    return replace(relation, columns=(*columns, *relation.columns[len(names) :]))


def united(first: Relation, second: Relation, by_name: bool) -> Relation:
    rows = tested(first.rows, second.rows)
    if by_name:
        columns = [replace(column, flow=either(column.flow, second.others)) for column in first.columns]
        columns += [replace(column, flow=either(column.flow, first.others)) for column in second.columns]
        return Relation(tuple(columns[:MOST_COLUMNS]), either(first.others, second.others), rows)
    if first.others or second.others:
        merged = changed(first, lambda flow: either(flow, second.everything()))
        return replace(merged, others=merged.others if first.others else NOTHING, rows=rows)
    pairs = zip(first.columns, second.columns, strict=False)
    return Relation(tuple(replace(one, flow=either(one.flow, other.flow)) for one, other in pairs), rows=rows)
