"""sqlglot's tree of a statement, and the tables in it. For `sql.py`, which imports it on first use."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.tokenizer_core import Token, TokenType

# sqlglot logs what it only half understands, and with no handler Python would print that on the user's terminal.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())

MOST_NODES = 5_000  # those that the parser tries and drops count too: on some nesting their number is exponential
MOST_DEPTH = 200
MOST_COLUMNS, MOST_JOINS = 2_000, 100  # each mention of a column is looked for in each source
AMOUNTS = (TokenType.STRING, TokenType.NUMBER, TokenType.L_PAREN, TokenType.PARAMETER, TokenType.PLACEHOLDER)
DATE_PARTS = ("year", "quarter", "month")

Node = exp.Expr


def parse(text: str) -> list[Node] | None:
    """Each statement. None if the text is not SQL that sqlglot knows, or is too large or too deeply nested."""
    dialect = DuckDB()
    try:
        tokens = dialect.tokenize(text)
        _mark_columns_named_interval(tokens)
        parsed = dialect.parser(max_nodes=MOST_NODES).parse(tokens, text)
    except Exception:  # on malformed text its builders raise IndexError, ValueError and more, beside its own errors
        return None
    trees = [tree for tree in parsed if tree is not None and not isinstance(tree, exp.Semicolon)]
    if not trees or any(isinstance(tree, exp.Command) or _is_too_intricate(tree) for tree in trees):
        return None
    return trees


def _mark_columns_named_interval(tokens: list[Token]) -> None:
    """Billing exports have such a column, and sqlglot would read `ORDER BY interval DESC` as a length of time."""
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_a_type = before.token_type in (TokenType.DCOLON, TokenType.ALIAS)
        if token.token_type is TokenType.INTERVAL and not is_a_type and after.token_type not in AMOUNTS:
            token.token_type = TokenType.VAR


def _is_too_intricate(tree: Node) -> bool:
    counts = Counter(map(type, tree.walk()))
    if counts[exp.Column] > MOST_COLUMNS or counts[exp.Join] > MOST_JOINS:
        return True
    level = [tree]
    for _ in range(MOST_DEPTH):
        level = [child for node in level for child in node.iter_expressions()]
        if not level:
            return False
    return True


def span(node: Node) -> tuple[int, int] | None:
    """Where a name or a literal is in the text. None for one that the parser made up."""
    if "start" not in node.meta:
        return None
    return node.meta["start"], node.meta["end"] + 1


def ancestors(node: Node) -> list[Node]:
    """The node, its parent, and so on."""
    found = [node]
    while (parent := found[-1].parent) is not None:
        found.append(parent)
    return found


def stored_tables(tree: Node) -> list[exp.Table]:
    """Each mention of a table that is neither a function nor defined by WITH."""
    named = (table for table in tree.find_all(exp.Table) if isinstance(table.this, exp.Identifier))
    return [table for table in named if definition_of(table) is None]


def definition_of(table: exp.Table) -> exp.CTE | None:
    return None if table.db else definition_in_scope(table, table.name.lower())


def definition_in_scope(node: Node, name: str) -> exp.CTE | None:
    """A name that WITH defines hides a table after its definition, and within it only if it is recursive."""
    for child, parent in pairwise(ancestors(node)):
        visible: list[exp.CTE] = []
        if isinstance(parent, exp.With):
            own = 1 if parent.recursive and isinstance(child.this, exp.SetOperation) else 0
            visible = parent.expressions[: (child.index or 0) + own]
        elif (clause := parent.args.get("with_")) and clause is not child:
            visible = clause.expressions
        for definition in visible:
            if definition.alias.lower() == name:
                return definition
    return None


def sources_of(query: Node) -> list[Node]:
    """The tables, subqueries and functions that a SELECT or a PIVOT reads, in order."""
    if isinstance(query, exp.Pivot) and query.this:
        return with_joined(query.this)
    if not isinstance(query, exp.Select) or not (clause := query.args.get("from_")):
        return []
    listed = [clause.this, *(join.this for join in query.args.get("joins") or ())]
    return [source for item in listed for source in with_joined(item)]


def with_joined(source: Node) -> list[Node]:
    """A join in brackets is stored as one source that holds the others."""
    found = [source]
    if isinstance(source, exp.Subquery) and not source.alias and isinstance(source.this, exp.Table):
        found = with_joined(source.this)
    for join in source.args.get("joins") or ():
        found += with_joined(join.this)
    return found


def sources_in_scope(node: Node) -> Iterator[tuple[Node, list[Node]]]:
    """Each query around the node, from the innermost, with those of its sources that the node can see."""
    path = ancestors(node)
    around = {id(ancestor) for ancestor in path}
    for child, query in pairwise(path):
        if isinstance(child, exp.With):
            continue
        sources = sources_of(query)
        for place, source in enumerate(sources):
            if id(source.this) in around or (id(source) in around and isinstance(source, exp.Unnest)):
                sources = sources[:place]  # a subquery or function in FROM sees only the sources before it
                break
        yield query, sources


def source_named(node: Node, name: str) -> Node | None:
    for _, sources in sources_in_scope(node):
        for source in sources:
            if source.alias_or_name.lower() == name:
                return source
    return None


def qualifiers_of(table: exp.Table, tree: Node) -> Iterator[exp.Identifier]:
    """Where the table's name stands before a column's."""
    name = table.alias_or_name.lower()
    for parts in dotted_names(tree):
        for part in parts[:-1]:
            if isinstance(part, exp.Identifier) and part.name.lower() == name and source_named(part, name) is table:
                yield part


def dotted_names(tree: Node) -> Iterator[list[Node]]:
    """The parts of each `a`, `t.a` or `t.*`, and of the name before a chained call such as `t.a.lower()`."""
    for node in tree.find_all(exp.Column, exp.Dot):
        if isinstance(node, exp.Column):
            yield list(node.parts)
        elif isinstance(node.this, exp.Identifier) and isinstance(node.expression, exp.Identifier):
            yield [node.this, node.expression]
        elif isinstance(node.this, exp.Identifier):
            yield [node.this]


def aliases(tree: Node) -> Iterator[exp.Identifier]:
    """The names that the statement gives to columns."""
    for node in tree.find_all(exp.Alias, exp.TableAlias):
        if isinstance(node, exp.TableAlias):
            yield from (name for name in node.columns if isinstance(name, exp.Identifier))
        elif node.arg_key != "replace" and isinstance(name := node.args.get("alias"), exp.Identifier):
            yield name


def summed(tree: Node) -> set[str]:
    """The names inside each SUM and, where one is an alias, the names in its definition."""
    pending: list[Node] = list(tree.find_all(exp.Sum))
    if pending and _names_columns_by_place(tree):
        return _names_in(tree)
    definitions: dict[str, list[Node]] = {}
    for alias in tree.find_all(exp.Alias):
        definitions.setdefault(alias.alias.lower(), []).append(alias.this)
    found: set[str] = set()
    while pending:
        for name in _names_in(pending.pop()):
            found.add(name)
            pending += definitions.pop(name, [])
    return found


def _names_columns_by_place(tree: Node) -> bool:
    """As a UNION and `t(a, b)` do, so that any column may be behind a name."""
    return bool(tree.find(exp.SetOperation)) or any(alias.columns for alias in tree.find_all(exp.TableAlias))


def _names_in(node: Node) -> set[str]:
    names = {part.name for parts in dotted_names(node) for part in parts}
    names |= {text.name for chosen in node.find_all(exp.Columns) for text in chosen.find_all(exp.Literal)}
    return {name.lower() for name in names}


def date_part_tests(tree: Node) -> Iterator[tuple[str, exp.Literal]]:
    for test in tree.find_all(exp.EQ):
        number = test.expression
        if isinstance(number, exp.Literal) and number.is_int and (part := _date_part(test.this)):
            yield part, number


def _date_part(node: Node) -> str | None:
    if isinstance(node, exp.Column):  # such as `fiscal_year`
        return next((part for part in DATE_PARTS if node.name.lower().endswith(part)), None)
    name = node.key
    if isinstance(node, exp.Extract):
        name = node.name.lower()
    elif isinstance(node, exp.Anonymous) and node.name.lower() in ("date_part", "datepart") and node.expressions:
        name = node.expressions[0].name.lower()
    return name if name in DATE_PARTS else None


def neighbours_of(table: exp.Table) -> set[str]:
    """The names that the other sources of its query go by."""
    sources = sources_of(table.parent_select) if table.parent_select else []
    return {source.alias_or_name.lower() for source in sources if source is not table}
