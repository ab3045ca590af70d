"""Reads and edits SQL in DuckDB's dialect. An edit changes single tokens, and leaves the rest as it was written.

No function here raises on bad SQL. Each says what it answers for text that cannot be read, which has two degrees:

- Text *cannot be parsed* if sqlglot does not know its syntax, or if it is too intricate or too deeply nested.
- Text *has no tokens* if a quote or a comment is left open, or if it is over `LONGEST`. It cannot be parsed either.

Names come back in lower case, as DuckDB ignores case. sqlglot is slow to load, so it is imported on first use.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, pairwise
from typing import TYPE_CHECKING, Any

from agent.documents.sql_tokens import Token, TokenKind, tokenize
from agent.documents.tables.sql import quoted, sql_name

if TYPE_CHECKING:
    from agent.documents.sql_columns import ColumnOrigin, Reference
    from agent.documents.sql_tree import Node

LONGEST = 100_000  # characters
DESCRIBING = ("describe", "summarize", "show", "pragma")
QUERYING = ("select", "values", "pivot", "unpivot", "pivot_wider", "pivot_longer")
_FENCED = re.compile(r"\s*```(?:sql)?(.*)```\s*", re.DOTALL | re.IGNORECASE)

Schema = Mapping[str, Collection[str]]  # the columns of each table
Params = Sequence[Any] | Mapping[str, Any] | None


@dataclass(frozen=True, order=True)
class Replacement:
    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[Replacement]) -> str:
    """The edits must not overlap, though one may be given twice."""
    parts, position = [], 0
    for edit in sorted(set(edits)):
        parts += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*parts, text[position:]])


def without_fence(text: str) -> str:
    """A model may wrap its query in a Markdown code block."""
    fenced = _FENCED.fullmatch(text)
    return fenced[1] if fenced else text


@lru_cache(maxsize=32)
def _tokens(text: str) -> Sequence[Token]:
    if len(text) > LONGEST:
        return ()
    return tokenize(_unfenced_in_place(text)) or ()


@lru_cache(maxsize=16)
def _trees(text: str) -> "Sequence[Node] | None":
    from agent.documents.sql_tree import parse  # loads sqlglot

    return parse(_unfenced_in_place(text)) if _tokens(text) else None


def _unfenced_in_place(text: str) -> str:
    """Spaces stand for the opening of a code block, so that each token keeps its place."""
    fenced = _FENCED.fullmatch(text)
    return " " * fenced.start(1) + fenced[1] if fenced else text


# What the tokens tell


def is_query(text: str) -> bool:
    """Whether a script is SQL, valid or not, rather than Python or a shell command. With no tokens, its start tells."""
    tokens = [token for token in _tokens(text) if not token.is_sign("(")]
    if len(tokens) < 2:
        return re.match(r"[\s(]*(?:select\s|with\s+\w+\s+as\s*\()", text[:1000], re.IGNORECASE) is not None
    first, second = tokens[:2]
    if first.is_word("with"):
        return any(one.is_word("as", "materialized") and other.is_sign("(") for one, other in pairwise(_tokens(text)))
    if first.is_word("from"):
        return not any(token.is_word("import") for token in tokens)
    is_a_variable = any(map(second.is_sign, "=,:."))
    return first.is_word(*QUERYING) and not is_a_variable


def only_looks(text: str) -> bool:
    """Whether it describes a table or shows its first rows, and so works nothing out. With no tokens, it does not."""
    match [token for token in _tokens(text) if not token.is_sign(";")]:
        case [first, *_] if first.is_word(*DESCRIBING):
            return True
        case [select, star, from_, _, limit, rows]:
            is_every_column = select.is_word("select") and star.is_sign("*") and from_.is_word("from")
            return is_every_column and limit.is_word("limit") and rows.kind is TokenKind.NUMBER
    return False


def words(text: str) -> list[str]:
    """Its keywords and names, in order. With no tokens, every run of letters and digits."""
    if not (tokens := _tokens(text)):
        return re.findall(r"\w+", text.lower())
    return [token.value.lower() for token in tokens if token.is_name]


def might_name(text: str, name: str) -> bool:
    """Whether a name or a keyword in it is spelt so. With no tokens, whether those letters are anywhere in it."""
    return name.lower() in (_distinct_words(text) if _tokens(text) else text.lower())


@lru_cache(maxsize=4)
def _distinct_words(text: str) -> frozenset[str]:
    return frozenset(words(text))


def unquoted(text: str) -> str:
    """Each string, quoted name and comment becomes a space. Text with no tokens stays as it is."""
    in_quotes = [token for token in _tokens(text) if token.kind in (TokenKind.STRING, TokenKind.QUOTED_NAME)]
    return edited(text, [*_comments(text), *(Replacement(token.start, token.end, " ") for token in in_quotes)])


def _comments(text: str) -> Iterator[Replacement]:
    """Whatever lies between two tokens and is not white space is a comment."""
    if not (tokens := _tokens(text)):
        return
    starts = [0, *(token.end for token in tokens)]
    ends = [*(token.start for token in tokens), len(text)]
    for start, end in zip(starts, ends, strict=True):
        if text[start:end].strip():
            yield Replacement(start, end, " ")


@dataclass(frozen=True)
class Literal:
    value: str  # with no quotes
    is_text: bool
    start: int
    end: int
    type: str | None = None  # of `DATE '2026-07-01'` or a `TIMESTAMP`, whose place includes that word


def literals(text: str) -> list[Literal]:
    """Its strings and numbers, in order. Text with no tokens has none."""
    found = []
    for before, token in pairwise(_tokens(text)):
        if token.kind is TokenKind.STRING and before.is_word("date", "timestamp"):
            found.append(Literal(token.value, True, before.start, token.end, before.value.upper()))
        elif token.kind in (TokenKind.STRING, TokenKind.NUMBER):
            found.append(Literal(token.value, token.kind is TokenKind.STRING, token.start, token.end))
    return found


def parameters(text: str) -> set[str]:
    """The name of each `$name`. With no tokens, even one in a string or a comment counts."""
    if not (tokens := _tokens(text)):
        return set(re.findall(r"\$(\w+)", text.lower()))
    return {token.value.lower() for token in tokens if token.kind is TokenKind.PARAMETER and token.value}


def with_named_parameters(text: str, prefix: str) -> str:
    """Each `?` and `$1` as `$`, the prefix and its number. Text with no tokens stays as it is."""
    numbered = [(name, token) for name, token in _parameters(text) if name.isdecimal()]
    return edited(text, (Replacement(token.start, token.end, f"${prefix}{name}") for name, token in numbered))


def _parameters(text: str) -> Iterator[tuple[str, Token]]:
    """Each parameter by its name. That of a `?` is its number."""
    numbers = count(1)
    for token in _tokens(text):
        if token.kind is TokenKind.PARAMETER:
            yield token.value.lower() or str(next(numbers)), token


def differ_only_in_names(one: str, other: str, renames: Collection[tuple[str, str]]) -> bool:
    """Whether the second has the first's tokens, but for some new names in place of old ones. Not with no tokens."""
    ours, theirs = _tokens(one), _tokens(other)
    if not ours or len(ours) != len(theirs):
        return False
    pairs = {(old.lower(), new.lower()) for old, new in renames}
    for old, new in zip(ours, theirs, strict=True):
        is_renamed = old.is_name and new.is_name and (old.value.lower(), new.value.lower()) in pairs
        if not is_renamed and (old.kind, old.value) != (new.kind, new.value):
            return False
    return True


# What the tree tells


def tree_of(text: str) -> "Node | None":
    """sqlglot's tree of its last statement, which is shared and must not be changed. None if it cannot be parsed."""
    trees = _trees(text)
    return trees[-1] if trees else None


def tables(text: str) -> set[str] | None:
    """The stored tables that it reads: no function, and no name that WITH defines. None if it cannot be parsed."""
    from agent.documents.sql_tree import stored_tables  # loads sqlglot

    if (trees := _trees(text)) is None:
        return None
    return {table.name.lower() for tree in trees for table in stored_tables(tree)}


def columns(text: str, schema: Schema) -> set[tuple[str, str]]:
    """Each table and column of the schema that it names. If it cannot be parsed, each that it might name."""
    schema = _in_lower_case(schema)
    if (references := _references(text, schema)) is not None:
        return {(origin.table, origin.column) for found in references for origin in found.origins if origin.table}
    named = [table for table in schema if might_name(text, table)]
    return {(table, column) for table in named for column in schema[table] if might_name(text, column)}


def summed(text: str) -> set[str]:
    """The columns that go into a SUM, directly or under an alias. If it cannot be parsed, each word after a `sum`."""
    from agent.documents import sql_tree  # loads sqlglot

    if (trees := _trees(text)) is not None:
        return {name for tree in trees for name in sql_tree.summed(tree)}
    found = words(text)
    return set(found[found.index("sum") + 1 :]) if "sum" in found else set()


def date_part_tests(text: str) -> list[tuple[str, Literal]]:
    """Each test such as `month(day) = 9`, as "year", "quarter" or "month" and the number. None is found unparsed."""
    from agent.documents import sql_tree  # loads sqlglot

    tests = [test for tree in _trees(text) or () for test in sql_tree.date_part_tests(tree)]
    found = [(part, Literal(number.name, False, *place)) for part, number in tests if (place := sql_tree.span(number))]
    return sorted(found, key=lambda test: test[1].start)


def aliases(text: str) -> list[str]:
    """The names that it gives to columns, in order and as they are spelt. None is found if it cannot be parsed."""
    return list(dict.fromkeys(name for _, name in _aliases(text)))


def _aliases(text: str) -> list[tuple[tuple[int, int], str]]:
    from agent.documents import sql_tree  # loads sqlglot

    names = [name for tree in _trees(text) or () for name in sql_tree.aliases(tree)]
    return sorted((place, name.name) for name in names if (place := sql_tree.span(name)))


def _references(text: str, schema: Schema) -> "list[Reference] | None":
    from agent.documents.sql_columns import Resolver  # loads sqlglot

    if (trees := _trees(text)) is None:
        return None
    try:
        return [reference for tree in trees for reference in Resolver(schema).references(tree)]
    except RecursionError:
        return None


def _in_lower_case(schema: Schema) -> dict[str, set[str]]:
    return {table.lower(): {name.lower() for name in names} for table, names in schema.items()}


# Renaming


def rename_columns(text: str, schema: Schema, renames: Mapping[str, Mapping[str, str]]) -> str | None:
    """The same query for tables whose columns have new names. `renames` has each table's old names and new ones.

    None if it cannot be parsed, or if a name would come to mean something else, as when an alias hides a new name.
    """
    before = _in_lower_case(schema)
    new_names = {(table.lower(), old.lower()): new for table, names in renames.items() for old, new in names.items()}
    if (references := _references(text, before)) is None:
        return None

    def name_now(origin: "ColumnOrigin") -> str:
        return new_names.get((origin.table, origin.column), origin.column)

    edits, meant = [], []
    for reference in references:
        names = sorted(map(name_now, reference.origins))
        meant.append({(origin.table, name_now(origin).lower()) for origin in reference.origins})
        if reference.span and names and names[0] != reference.name:
            edits.append(Replacement(*reference.span, sql_name(names[0])))
    changed = edited(text, edits)
    after = {table: {new_names.get((table, name), name).lower() for name in names} for table, names in before.items()}
    return changed if _meanings(changed, after) == meant else None


def _meanings(text: str, schema: Schema) -> list[set[tuple[str, str]]] | None:
    """The tables and columns that each of its names refers to."""
    if (references := _references(text, schema)) is None:
        return None
    return [{(origin.table, origin.column) for origin in reference.origins} for reference in references]


def rename_alias(text: str, old: str, new: str) -> str:
    """Gives a column that the query names another name. It stays if that is unsafe, or it cannot be parsed."""
    references = _references(text, _guessed_schema(text))
    if references is None or new.lower() in words(text):
        return text
    places = [place for place, name in _aliases(text) if name.lower() == old.lower()]
    for reference in references:
        if reference.span is None:  # columns are matched by name, so a new name might part them
            return text
        is_stored = [bool(origin.table) for origin in reference.origins]
        if reference.name != old.lower() or all(is_stored):
            continue
        if any(is_stored):  # USING joins it with a table's column
            return text
        places.append(reference.span)
    return edited(text, (Replacement(start, end, _quoted_alike(text[start:end], new)) for start, end in places))


def _guessed_schema(text: str) -> Schema:
    """A name that is used where no alias can be meant is taken for a column of every table."""
    names = {reference.name for reference in _references(text, {}) or () if not reference.origins}
    return dict.fromkeys(tables(text) or (), names)


def rename_tables(text: str, renames: Mapping[str, str]) -> str:
    """The same query for tables that have new names. If it cannot be parsed, each token that spells one changes."""
    new_names = {old.lower(): new for old, new in renames.items()}
    if not any(old in text.lower() for old in new_names):
        return text
    if (trees := _trees(text)) is not None:
        return edited(text, (edit for tree in trees for edit in _table_edits(text, tree, new_names)))
    named = [token for token in _tokens(text) if token.is_name and token.value.lower() in new_names]
    return edited(
        text, (Replacement(token.start, token.end, sql_name(new_names[token.value.lower()])) for token in named)
    )


def _table_edits(text: str, tree: "Node", new_names: Mapping[str, str]) -> Iterator[Replacement]:
    # Loads sqlglot.
    from agent.documents.sql_tree import definition_in_scope, neighbours_of, qualifiers_of, span, stored_tables

    for table in stored_tables(tree):
        new, place = new_names.get(table.name.lower()), span(table.this)
        if new is None or place is None:
            continue
        written = text[slice(*place)]
        name = spelt = _quoted_alike(written, new)
        if not table.db and definition_in_scope(table, new.lower()):  # WITH would hide it
            name = f"main.{spelt}"
        if table.alias:
            yield Replacement(*place, name)
        elif new.lower() in neighbours_of(table):
            yield Replacement(*place, f"{name} AS {written}")
        else:
            yield Replacement(*place, name)
            yield from (Replacement(*place, spelt) for place in filter(None, map(span, qualifiers_of(table, tree))))


def _quoted_alike(written: str, name: str) -> str:
    return quoted(name) if written.startswith('"') else sql_name(name)
