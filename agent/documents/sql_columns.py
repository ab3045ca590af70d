"""Which column each name in a statement refers to. For `sql.py`, which imports it on first use."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from sqlglot import exp

from agent.documents.sql_tree import (
    Node,
    ancestors,
    definition_of,
    dotted_names,
    source_named,
    sources_in_scope,
    sources_of,
    span,
    with_joined,
)

Schema = Mapping[str, Collection[str]]  # the columns of each table, all in lower case


@dataclass(frozen=True)
class ColumnOrigin:
    """Where a column comes from. With no table, the statement itself gave it its name."""

    table: str
    column: str


Origins = frozenset[ColumnOrigin]
UNKNOWN: Origins = frozenset()


@dataclass(frozen=True)
class Reference:
    name: str  # in lower case
    span: tuple[int, int] | None  # None where a join or a union matches columns by name without spelling it
    origins: Origins  # several where columns are matched by name, or where the name is ambiguous


class Resolver:
    """Follows each column's name to its origin, by DuckDB's rules. A long chain of WITH raises RecursionError."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._known: dict[tuple[int, str], Origins] = {}
        self._aliases: dict[int, dict[str, int]] = {}  # of each SELECT, with the place where each is first given

    def references(self, tree: Node) -> list[Reference]:
        return [*self._written(tree), *self._in_stars(tree), *self._in_joins(tree), *self._in_unions(tree)]

    def _written(self, tree: Node) -> Iterator[Reference]:
        for parts in dotted_names(tree):
            part, origins = self._resolve(parts)
            if isinstance(part, exp.Identifier) and span(part):
                yield Reference(part.name.lower(), span(part), origins)

    def _in_stars(self, tree: Node) -> Iterator[Reference]:
        """In `* REPLACE (x AS name)` the name is not a new one, but a column's."""
        for star in tree.find_all(exp.Star):
            for replaced in star.args.get("replace") or ():
                if isinstance(name := replaced.args.get("alias"), exp.Identifier):
                    yield Reference(name.name.lower(), span(name), self._unqualified(name))

    def _in_joins(self, tree: Node) -> Iterator[Reference]:
        for join in tree.find_all(exp.Join):
            for name in join.args.get("using") or ():
                if isinstance(name, exp.Identifier):
                    yield Reference(name.name.lower(), span(name), self._unqualified(name))
            if join.method == "NATURAL" and join.parent_select:
                yield self._matched_by_name(sources_of(join.parent_select))

    def _in_unions(self, tree: Node) -> Iterator[Reference]:
        for union in tree.find_all(exp.SetOperation):
            if union.args.get("by_name"):
                yield self._matched_by_name([union.this, union.expression])

    def _matched_by_name(self, sides: list[Node]) -> Reference:
        """One reference for all the columns that the sides have in common."""
        shared = UNKNOWN
        for name in {column for columns in self._schema.values() for column in columns}:
            found = [origins for side in sides if (origins := self._output(side, name))]
            if len(found) > 1:
                shared = shared.union(*found)
        return Reference("", None, shared)

    def _resolve(self, parts: list[Node]) -> tuple[Node, Origins]:
        """The part that names the column, and its origins. Parts after it are fields of a struct."""
        for qualifier, part in pairwise(parts):
            if source := source_named(part, qualifier.name.lower()):
                return part, self._output(source, part.name.lower())
        return parts[0], self._unqualified(parts[0])

    def _unqualified(self, node: Node) -> Origins:
        name = node.name.lower()
        if _is_a_variable(node):
            return UNKNOWN
        for query, sources in sources_in_scope(node):
            is_alias = self._sees_an_alias(node, query)
            orders = _orders_the_result(node, query)
            if is_alias and (orders or _tests_a_group(node, query)):
                return _own(name)
            if orders and (origins := self._output(query, name)):
                return origins
            if origins := self._in_any(sources, name):
                return origins
            if is_alias:
                return _own(name)
        return UNKNOWN

    def _sees_an_alias(self, node: Node, query: Node) -> bool:
        """Whether the query gives that name to a column. In the select list itself, only an earlier one counts."""
        if not isinstance(query, exp.Select):
            return False
        if id(query) not in self._aliases:
            named = [(item.alias.lower(), item.index or 0) for item in query.expressions if isinstance(item, exp.Alias)]
            self._aliases[id(query)] = dict(reversed(named))
        place, clause = self._aliases[id(query)].get(node.name.lower()), _path_within(node, query)[0]
        if place is None or clause.arg_key in ("from_", "joins"):
            return False
        return clause.arg_key != "expressions" or place < (clause.index or 0)

    def _in_any(self, sources: list[Node], name: str) -> Origins:
        return UNKNOWN.union(*(self._output(source, name) for source in sources))

    def _output(self, relation: Node, name: str) -> Origins:
        """The origins of the column of this name that a table or a query gives."""
        key = id(relation), name
        if key not in self._known:
            self._known[key] = UNKNOWN  # for a definition that refers to itself
            self._known[key] = self._find_output(relation, name)
        return self._known[key]

    def _find_output(self, relation: Node, name: str) -> Origins:
        if name in map(str.lower, relation.alias_column_names):
            return _own(name)
        if isinstance(relation, exp.Table):
            if definition := definition_of(relation):
                return self._output(definition, name)
            table = relation.name.lower()
            return frozenset([ColumnOrigin(table, name)]) if name in self._schema.get(table, ()) else UNKNOWN
        if isinstance(relation, exp.Select):
            selected = (self._selected(item, relation, name) for item in relation.expressions)
            return next(filter(None, selected), UNKNOWN)
        if isinstance(relation, exp.SetOperation) and relation.args.get("by_name"):
            return self._in_any([relation.this, relation.expression], name)
        if isinstance(relation, exp.SetOperation | exp.Subquery | exp.CTE | exp.Lateral | exp.Pivot):
            return self._in_any(with_joined(relation.this), name)
        return UNKNOWN

    def _selected(self, item: Node, select: exp.Select, name: str) -> Origins:
        item = item.unnest() if isinstance(item, exp.Paren) else item
        if isinstance(item, exp.Alias) and item.alias.lower() == name:
            return _own(name)
        if isinstance(item, exp.Star):
            return self._through_star(item, sources_of(select), name)
        if isinstance(item, exp.Column) and isinstance(item.this, exp.Star):
            source = source_named(item, item.table.lower())
            return self._through_star(item.this, [source], name) if source else UNKNOWN
        if isinstance(item, exp.Column) and item.name.lower() == name:
            part, origins = self._resolve(list(item.parts))
            return origins if part is item.this else _own(name)
        return UNKNOWN

    def _through_star(self, star: exp.Star, sources: list[Node], name: str) -> Origins:
        renamed = star.args.get("rename") or []
        if any(item.alias.lower() == name for item in renamed):
            return _own(name)
        left_out = [*(star.args.get("except_") or ()), *(item.unalias() for item in renamed)]
        if any(item.name.lower() == name for item in left_out):
            return UNKNOWN
        return self._in_any(sources, name)


def _own(name: str) -> Origins:
    return frozenset([ColumnOrigin("", name)])


def _is_a_variable(node: Node) -> bool:
    """Whether a lambda or a list comprehension around it binds the name."""
    for child, parent in pairwise(ancestors(node)):
        bound: list[Node] = []
        if isinstance(parent, exp.Lambda):
            bound = parent.expressions
        elif isinstance(parent, exp.Comprehension) and child.arg_key != "iterator":
            bound = [parent.expression]
        if any(variable.name.lower() == node.name.lower() for variable in bound):
            return True
    return False


def _path_within(node: Node, query: Node) -> list[Node]:
    """From the query's clause down to the node."""
    path = ancestors(node)[::-1]
    place = next(index for index, ancestor in enumerate(path) if ancestor is query)
    return path[place + 1 :]


def _orders_the_result(node: Node, query: Node) -> bool:
    """A name that stands alone in ORDER BY or DISTINCT ON is first looked for among the result's columns."""
    if not isinstance(query, exp.Query):
        return False
    clause, *within = _path_within(node, query)
    stands_alone = all(isinstance(part, exp.Ordered | exp.Tuple | exp.Paren | exp.Column) for part in within[:-1])
    return clause.arg_key in ("order", "distinct") and stands_alone


def _tests_a_group(node: Node, query: Node) -> bool:
    """In HAVING an alias comes before a column, unless the name is aggregated there or the rows are grouped by it."""
    path = _path_within(node, query)
    if path[0].arg_key != "having" or any(isinstance(part, exp.AggFunc | exp.Filter) for part in path):
        return False
    keys = group.expressions if (group := query.args.get("group")) else []
    return not any(isinstance(key, exp.Column) and key.name.lower() == node.name.lower() for key in keys)
