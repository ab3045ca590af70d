"""Follows each column of a query's result back to the data and the constants that make it. It loads sqlglot."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import Any

from sqlglot import exp

from agent.documents import sql
from agent.documents.figures.typed import flows
from agent.documents.figures.typed.flows import DATA, NOTHING, RANDOM, Flow, Way, blend, either, picked, tested
from agent.documents.figures.typed.sql_relations import Column, Relation, changed, renamed, united
from agent.documents.sql_tree import (
    MOST_COLUMNS,
    Node,
    definition_of,
    source_named,
    sources_in_scope,
    sources_of,
    with_joined,
)

_SIGNS: dict[type, str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.IntDiv: "//",
    exp.Mod: "%",
    exp.Pow: "**",
}
_NAMED_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_KEEPING: dict[type, Callable[[float], float]] = {
    exp.Neg: operator.neg,
    exp.Abs: abs,
    exp.Floor: math.floor,
    exp.Ceil: math.ceil,
}
_WRAPPERS = (exp.Alias, exp.PivotAlias, exp.Paren, exp.Cast, exp.Nullif, exp.Ordered, exp.Explode, exp.Lambda)
_COLLECTIONS = (exp.Array, exp.Tuple, exp.Struct, exp.Distinct, exp.Unnest)
_TEXTS = (exp.DPipe, exp.Concat, exp.ConcatWs, exp.Format)
# Each gives one of the values of its first argument.
_SELECTING = (exp.Min, exp.Max, exp.AnyValue, exp.First, exp.Last, exp.FirstValue, exp.LastValue, exp.NthValue)
_SELECTING_TOO = (exp.ArgMax, exp.ArgMin, exp.Mode, exp.Lag, exp.Lead, exp.ArrayAgg, exp.GroupConcat)
_QUANTILES = (exp.PercentileCont, exp.PercentileDisc, exp.Quantile, exp.ApproxQuantile)
_COUNTING = (exp.Count, exp.CountIf, exp.ApproxDistinct, exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile)
_QUERIES = (exp.Query, exp.Values, exp.Pivot)


@dataclass
class Followed:
    result: Relation
    reads_data: bool
    bounds: list[tuple[str, float]] = field(default_factory=list)


def follow(query: str, params: Any) -> Followed | None:
    """None if it cannot be parsed, or is nested too deeply."""
    query = sql.with_named_parameters(query, "p")
    if (tree := sql.tree_of(query)) is None:
        return None
    if isinstance(params, Mapping):
        given = {name.lower(): value for name, value in params.items()}
    else:
        given = {f"p{number}": value for number, value in enumerate(params or (), 1)}
    follower = _Follower(given)
    try:
        return Followed(follower.relation(tree), bool(sql.tables(query)), list(follower.bounds(tree)))
    except RecursionError:
        return None


class _Follower:
    def __init__(self, params: Mapping[str, Any]) -> None:
        self._params = params
        self._relations: dict[int, Relation] = {}
        self._flows: dict[int, Flow] = {}

    def bounds(self, tree: Node) -> Iterator[tuple[str, float]]:
        for test in tree.find_all(exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between):
            sides = list(test.iter_expressions())
            if column := test.find(exp.Column):
                edges = (flows.value_of(self.flow(side)) for side in sides if not side.is_string)
                yield from ((column.name, edge) for edge in edges if edge is not None)

    # Tables and queries

    def relation(self, node: Node) -> Relation:
        if id(node) not in self._relations:
            self._relations[id(node)] = Relation()  # for a definition that refers to itself
            relation = renamed(self._plain_relation(node), node)
            for pivot in node.args.get("pivots") or ():
                self._relations[id(node)] = relation  # which the pivot's own expressions read
                relation = renamed(self._pivoted(pivot, relation), pivot)
            if node.args.get("sample"):
                relation = replace(relation, rows=blend(relation.rows, RANDOM))
            self._relations[id(node)] = relation
        return self._relations[id(node)]

    def _plain_relation(self, node: Node) -> Relation:
        match node:
            case exp.Table(this=exp.Identifier()):
                definition = definition_of(node)
                return self.relation(definition) if definition else Relation(others=DATA, rows=DATA)
            case exp.CTE(this=exp.SetOperation() as union):
                self._relations[id(node)] = renamed(self.relation(union.this), node)  # where a recursion starts
                return self.relation(union)
            case exp.Subquery() if len(joined := with_joined(node.this)) > 1 and not isinstance(node.this, exp.Select):
                return self._starred(exp.Star(), joined)
            case exp.CTE() | exp.Subquery() | exp.Lateral() | exp.Table() | exp.Summarize() | exp.Describe():
                return self.relation(node.this)
            case exp.Select():
                return self._selected(node)
            case exp.Union():
                return united(self._branch(node.this), self._branch(node.expression), bool(node.args.get("by_name")))
            case exp.SetOperation():
                return self.relation(node.this)
            case exp.Pivot():
                return self._pivoted(node, self.relation(node.this))
            case exp.Values():
                rows = [self._row(row) for row in node.expressions]
                merged = (either(*cells) for cells in zip(*rows, strict=False))
                return Relation(tuple(Column(f"col{place}", flow) for place, flow in enumerate(merged)))
        flow = self.flow(node) or frozenset([Way()])  # a function, such as unnest or range
        return Relation(others=flow, rows=tested(flow))

    def _row(self, row: Node) -> list[Flow]:
        cells = row.expressions if isinstance(row, exp.Tuple) else [row]
        return [flows.labelled(self.flow(cell), _texts(cells)) for cell in cells]

    def _branch(self, query: Node) -> Relation:
        """A side of a union. The texts that it selects tell its rows from the other side's."""
        relation, select = self.relation(query), query.unnest()
        labels = _texts(select.expressions) if isinstance(select, exp.Select) else []
        return changed(relation, lambda flow: flows.labelled(flow, labels))

    def _selected(self, select: exp.Select) -> Relation:
        sources = sources_of(select)
        columns: list[Column] = []
        others = NOTHING
        for item in select.expressions:
            if isinstance(item.unnest(), exp.Star | exp.Columns) or (isinstance(item, exp.Column) and item.is_star):
                starred = self._starred(item.unnest(), sources)
                columns += starred.columns
                others |= starred.others
            elif item.find(exp.Columns):
                others |= self.flow(item)
            elif isinstance(item, exp.Alias | exp.Column):
                columns.append(Column(item.alias_or_name.lower(), self.flow(item)))
            else:
                columns.append(Column(item.sql("duckdb").lower(), self.flow(item), is_named=False))
        relation = Relation(tuple(columns[:MOST_COLUMNS]), either(others), self._rows_of(select))
        return changed(relation, flows.unlabelled) if len(sources) > 1 else relation

    def _starred(self, item: Node, sources: list[Node]) -> Relation:
        """What `*`, `t.*` or `COLUMNS(...)` stands for. Of a pattern, every column that it might match."""
        if isinstance(item, exp.Column) and (source := source_named(item, item.table.lower())):
            sources = [source]
        relations = [self.relation(source) for source in sources]
        rows = tested(*(relation.rows for relation in relations))
        star = item.find(exp.Star) or exp.Star()
        replaced = [Column(new.alias.lower(), self.flow(new)) for new in star.args.get("replace") or ()]
        gone = {name.name.lower() for name in star.args.get("except_") or ()} | {new.name for new in replaced}
        names = {new.this.name.lower(): new.alias.lower() for new in star.args.get("rename") or ()}
        kept = [column for relation in relations for column in relation.columns if column.name not in gone]
        columns = [replace(column, name=names.get(column.name, column.name)) for column in kept]
        return Relation((*columns, *replaced), either(*(one.others for one in relations)), rows)

    def _rows_of(self, query: Node | None) -> Flow:
        if query is None:
            return NOTHING
        where = query.args.get("where")
        by_chance = RANDOM if query.args.get("sample") or (where and where.find(exp.Rand)) else NOTHING
        return tested(by_chance, *(self.relation(source).rows for source in sources_of(query)))

    def _pivoted(self, pivot: Node, source: Relation) -> Relation:
        """Each has two spellings: a statement of its own, or a clause after a table, which has `fields`."""
        fields = pivot.args.get("fields") or []
        if pivot.args.get("unpivot"):
            return self._unpivoted(pivot, fields, source)
        aggregates = pivot.expressions if fields else pivot.args.get("using") or []
        made = [(aggregate.alias.lower(), self.flow(aggregate)) for aggregate in aggregates] or [("", source.rows)]
        listed = [[value.alias_or_name.lower() for value in on.expressions] for on in fields or pivot.expressions]
        columns = [
            Column("_".join(filter(None, (*values, alias))), flow)
            for values in islice(product(*listed), MOST_COLUMNS)
            for alias, flow in made
        ]
        return Relation((*columns, *source.columns), either(source.others, *(flow for _, flow in made)), source.rows)

    def _unpivoted(self, pivot: Node, fields: list[Node], source: Relation) -> Relation:
        if fields:
            stacked, name, values = fields[0].expressions, fields[0].this.name, pivot.expressions
        elif into := pivot.args.get("into"):
            stacked, name, values = pivot.expressions, into.this.name, into.expressions
        else:
            stacked, name, values = pivot.expressions, "name", [exp.to_identifier("value")]
        names = [part.name.lower() for value in values for part in value.find_all(exp.Identifier)]
        cells: list[list[Flow]] = []
        for item in stacked:
            if isinstance(item, exp.Star | exp.Columns):
                starred = self._starred(item, sources_of(pivot) or [pivot.parent or pivot])
                cells += [[flows.labelled(column.flow, [column.name])] * len(names) for column in starred.columns]
                cells.append([starred.others] * len(names))
                continue
            inner = item.this if isinstance(item, exp.Alias) else item
            parts = inner.expressions if isinstance(inner, exp.Tuple) else [inner]
            label = item.args["alias"].name if item.args.get("alias") else "_".join(part.name for part in parts)
            cells.append([flows.labelled(self.flow(part), filter(None, [label])) for part in parts])
        made = [Column(own, either(*stack)) for own, stack in zip(names, zip(*cells, strict=False), strict=False)]
        kept = [column for column in source.columns if column.name not in names]
        return replace(source, columns=(*kept, Column(name.lower(), NOTHING), *made))

    # Expressions

    def flow(self, node: Node | None) -> Flow:
        if node is None:
            return NOTHING
        if id(node) not in self._flows:
            self._flows[id(node)] = NOTHING
            self._flows[id(node)] = self._flow(node)
        return self._flows[id(node)]

    def _flow(self, node: Node) -> Flow:
        match node:
            case exp.Literal():
                return flows.constant(node.name)
            case exp.Placeholder() | exp.Parameter():
                return flows.constant(self._params.get(node.name.lower()))
            case exp.Star() | exp.Columns() | exp.Column(this=exp.Star()):
                return self._starred(node, sources_of(node.parent_select or node)).everything()
            case exp.Column() | exp.Identifier():
                return self._column(node)
            case exp.Interval() | exp.DataType() | exp.WindowSpec():
                return NOTHING
            case exp.Predicate() | exp.Connector() | exp.Not():
                return tested(*self._arguments(node))
            case _ if isinstance(node, _QUERIES):
                return flows.unlabelled(self.relation(node).everything())
            case _ if type(node) in _SIGNS:
                return flows.combined(self.flow(node.this), _SIGNS[type(node)], self.flow(node.expression))
            case _ if type(node) in _KEEPING:
                return flows.mapped(self.flow(node.this), _KEEPING[type(node)])
            case exp.Round():
                return flows.rounded(self.flow(node.this), self.flow(node.args.get("decimals")))
            case exp.PropertyEQ():
                return self.flow(node.expression)
            case _ if isinstance(node, (*_WRAPPERS, exp.Bracket, exp.IgnoreNulls)):
                return self.flow(node.this)
            case _ if isinstance(node, (*_COLLECTIONS, *_TEXTS)):
                return either(*self._arguments(node))
        return self._chosen_or_called(node)

    def _chosen_or_called(self, node: Node) -> Flow:
        match node:
            case exp.Case() | exp.If():
                return self._branched(node)
            case exp.Coalesce() | exp.Greatest() | exp.Least():
                return picked(either(*self._arguments(node)), *self._arguments(node))
            case exp.Rand() | exp.Uuid():
                return RANDOM
            case exp.Window() | exp.Filter():
                by_chance = RANDOM if isinstance(node, exp.Filter) and node.expression.find(exp.Rand) else NOTHING
                return picked(by_chance, self.flow(node.this))
            case exp.WithinGroup():
                return blend(*self._arguments(node.expression))
            case exp.Anonymous(expressions=[left, right]) if node.name.lower() in _NAMED_SIGNS:
                return flows.combined(self.flow(left), _NAMED_SIGNS[node.name.lower()], self.flow(right))
            case exp.Anonymous() if node.name.lower() == "printf":
                return either(*self._arguments(node))
            case exp.Dot(expression=exp.Func() as call):  # as in `amount.round(2)`
                return flows.applied(self.flow(node.this), *self._arguments(call))
            case exp.Anonymous() if not node.expressions:
                return self._rows_around(node) if node.name.lower() == "count_star" else NOTHING
            case exp.AggFunc() | exp.RowNumber():
                return self._aggregated(node)
        return self._applied(node)

    def _branched(self, node: Node) -> Flow:
        branches = node.args.get("ifs") or [node]
        test = tested(self.flow(node.this), *(self.flow(branch.this) for branch in branches))
        last = node.args.get("default") or node.args.get("false")
        return picked(test, *(self.flow(branch.args.get("true")) for branch in branches), self.flow(last))

    def _applied(self, node: Node) -> Flow:
        arguments = [self.flow(argument) for argument in node.iter_expressions() if not argument.is_string]
        return flows.applied(*arguments) if any(map(flows.has_data, arguments)) else blend(*self._arguments(node))

    def _aggregated(self, node: Node) -> Flow:
        rows, first = self._rows_around(node), node.this
        if isinstance(node, _COUNTING) or first is None:
            counted = self.flow(first) if isinstance(node, exp.CountIf) else NOTHING
            return tested(rows, counted) or frozenset([Way()])
        values = flows.unlabelled(self.flow(first.this if isinstance(first, exp.Order) else first))
        if isinstance(node, (*_SELECTING, *_SELECTING_TOO)):
            return picked(values, values, self.flow(node.args.get("default")))
        if flows.value_of(values) is not None and isinstance(node, (exp.Avg, exp.Median, *_QUANTILES)):
            return values
        return blend(rows, values, NOTHING if isinstance(node, _QUANTILES) else self.flow(node.args.get("expression")))

    def _rows_around(self, node: Node) -> Flow:
        query = node.find_ancestor(exp.Select, exp.Pivot)
        if isinstance(query, exp.Pivot) and not query.this and query.parent:
            return self.relation(query.parent).rows
        return self._rows_of(query)

    def _arguments(self, node: Node) -> list[Flow]:
        return [self.flow(argument) for argument in node.iter_expressions()]

    def _column(self, node: Node) -> Flow:
        """No table's columns are known here, so a name that the query itself gives comes first."""
        names = [part.name.lower() for part in node.parts] if isinstance(node, exp.Column) else [node.name.lower()]
        if len(names) > 1 and (source := source_named(node, names[-2])):
            found = self.relation(source).named(names[-1])
            return self.relation(source).flow_of(names[-1]) if found is None else found
        others = NOTHING
        for query, sources in sources_in_scope(node):
            relations = [self.relation(source) for source in sources]
            for name in dict.fromkeys([names[-1], names[0]]):  # `a.b` is a pivot's column, or a field of a struct
                if given := [flow for relation in relations if (flow := relation.named(name)) is not None]:
                    return either(*given)
            if alias := _alias_meant(node, names[0], query):
                return self.flow(alias)
            others = others or either(*(relation.others for relation in relations))
        return others


def _alias_meant(node: Node, name: str, query: Node) -> Node | None:
    """An earlier column of the same SELECT. In `sum(x) * 2 AS x, avg(x)` the second x is still the table's."""
    if not isinstance(query, exp.Select):
        return None
    for item in query.expressions:
        if any(inner is node for inner in item.walk()):
            return None
        if isinstance(item, exp.Alias) and item.alias.lower() == name:
            shadows = any(column.name.lower() == name for column in item.find_all(exp.Column))
            return None if shadows else item
    return None


def _texts(cells: list[Node]) -> list[str]:
    return [cell.unalias().name for cell in cells if cell.unalias().is_string]
