"""Turns DuckDB's errors into ones that say what to write instead."""

import os
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import pairwise

from agent.documents.sql import literals, might_name, unquoted, words
from agent.documents.tables import Column, Table, likely_names, load_files, sql_name, table_files
from agent.engine.files import InputFile
from agent.tools.context import ToolContext

# What other dialects call a function, and how it is written here.
FUNCTIONS = {
    "date_format to_char format_date": "strftime(day, '%Y-%m')",
    "str_to_date to_date parse_date": "strptime(text, '%d/%m/%Y')",
    "getdate curdate sysdate": "current_date",
    "dateadd date_add adddate": "day + INTERVAL 1 MONTH",
    "datediff date_diff timestampdiff julianday": "date_diff('day', earlier, later)",
    "from_unixtime": "to_timestamp(seconds)",
    "isnull nvl": "coalesce(x, 0)",
    "iif countif": "CASE WHEN condition THEN a ELSE b END, or count(*) FILTER (condition)",
    "average": "avg(x)",
    "std stdev sd": "stddev(x)",
    "var": "variance(x)",
    "correlation correl pearson pearsonr cor": "corr(x, y)",
    "skew": "skewness(x)",
    "percentile percentile_cont percentile_approx quartile": "quantile_cont(x, 0.25)",
    "count_distinct nunique": "count(DISTINCT x)",
    "safe_divide div0": "a / nullif(b, 0)",
    "convert to_number": "CAST(x AS DOUBLE)",
}
# What to write, by a pattern in DuckDB's message.
ADVICE = {
    "must appear in the GROUP BY": "Add GROUP BY ALL, or put the column inside an aggregate such as avg().",
    "WHERE clause cannot contain|aggregate function calls cannot be nested": (
        "Compute the aggregate in a subquery, as in WHERE x > (SELECT avg(x) FROM t)."
    ),
    "(?i)parameter": "Write ? for each value of a params list, or $name for each key of a params object.",
}
WRONG_TYPE = "Could not convert|Could not choose|No function matches|Cannot compare|Cannot mix|invalid date"
MAX_LISTED = 40
MOST_OPENED = 12
SMALL_BYTES = 2 * 2**20


def explain_failure(error: str, sql: str, used: Sequence[Table], context: ToolContext) -> str:
    """Blocking. For its hints it loads the files that the query names and a few small ones. The rest go by name."""
    stems, likely = table_files(context.inputs), likely_names(context.inputs)
    unnumbered = [given for given, name in likely.items() if name == stems[given]]
    small = [given for given in unnumbered if _is_small(given)][:MOST_OPENED]
    alike = [given for given in unnumbered if might_name(sql, stems[given])][:MOST_OPENED]
    opened = {*small, *alike, *(table.source for table in used)}
    tables, _ = load_files(context.inputs, context.cache, context.reading, opened)
    names = [*(table.name for table in tables), *(name for given, name in likely.items() if given not in opened)]
    message = re.sub(r"^\w+( \w+)* Error: ", "", error.strip().splitlines()[0])[:300]
    hints = list(dict.fromkeys(_hints(message, sql, list(dict.fromkeys(names)), tables, used or tables)))
    if not hints and (suggestion := re.search(r"Did you mean .*", error)):
        hints = [suggestion[0]]
    return " ".join([message if message.endswith((".", "!", "?")) else f"{message}.", *hints[:3]])


def _is_small(given: InputFile) -> bool:
    return os.path.isfile(given.path) and os.path.getsize(given.path) <= SMALL_BYTES


def values_of(values: Sequence[object]) -> str:
    return ", ".join("'" + str(value)[:80].replace("'", "''") + "'" for value in values)


def _hints(message: str, sql: str, names: list[str], tables: Sequence[Table], used: Sequence[Table]) -> Iterator[str]:
    """The likeliest first. `names` are of all tables, and `tables` those that are loaded."""
    columns = [column for table in used for column in table.columns]
    if found := re.match(r"Table with name (.*) does not exist", message):
        yield _missing_table(found[1], names)
        return
    if "is not allowed. Name a table" in message and names:
        yield f"The tables are: {_listed(names)}."
    if message.startswith("PIVOT must list"):
        yield _pivot(sql, columns)
    if "TIMESTAMP" in message and _has_epoch_times(sql):
        yield "Times are already timestamps: compare them with a day, as in >= '2026-07-01'."
    yield from _misspelt_names(message, sql, tables, columns)
    yield from (hint for pattern, hint in ADVICE.items() if re.search(pattern, message))
    if re.search(WRONG_TYPE, message):
        yield from _wrong_type(sql, columns)
    yield from _foreign_function(message)


def _missing_table(name: str, names: list[str]) -> str:
    if not names:
        return "No input is a table."
    return f"{_nearest(name, names)}The tables are: {_listed(names)}."


def _has_epoch_times(sql: str) -> bool:
    converts = any("to_timestamp" in word or "epoch" in word for word in words(sql))
    return converts or any(re.search(r"\d{9}", literal.value) for literal in literals(sql))


def _misspelt_names(message: str, sql: str, tables: Sequence[Table], columns: list[Column]) -> Iterator[str]:
    """Such a query has no tree, and a name with spaces is several tokens, so names are looked for in its text."""
    bare = unquoted(sql)
    if re.search(r"\[[A-Za-z]", bare):
        yield 'Quote a name with double quotes, as in "Unit Price", not with brackets.'
    missing = re.search(r'(?:[Cc]olumn(?: named)?|Referenced table) "(.+?)"(?: not found| does not exist|$)', message)
    if not missing and "syntax error" not in message:
        return
    for name in [*(table.name for table in tables), *(column.name for column in columns)]:
        if _needs_quotes(name, message) and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", bare, re.IGNORECASE):
            yield f"Write {sql_name(name)} with its double quotes."
    if ("select", "top") in pairwise(words(sql)):
        yield "Use LIMIT at the end in place of TOP."
    if missing:
        yield from _missing_column(missing[1], columns, tables)


def _needs_quotes(name: str, message: str) -> bool:
    """A name that is a keyword may be in the query as that keyword, so it counts only if the error is about it."""
    if sql_name(name) == name:
        return False
    return not name.isalpha() or name.lower() in message.lower()


def _foreign_function(message: str) -> Iterator[str]:
    if called := re.search(r"Function with name (\w+)|given name and argument types '(\w+)", message):
        for names_elsewhere, usage in FUNCTIONS.items():
            if (called[1] or called[2]).lower() in names_elsewhere.split():
                yield f"This is DuckDB: write {usage}."


def _pivot(sql: str, columns: list[Column]) -> str:
    turned = {name for before, name in pairwise(words(sql)) if before in ("on", "for")}
    for column in columns:
        if column.name.lower() in turned and 0 < column.distinct == len(column.common):
            return f"Write ON {sql_name(column.name)} IN ({values_of(sorted(column.common))})."
    return "Write ON column IN ('a', 'b'). SELECT DISTINCT gives the values."


def _missing_column(name: str, columns: list[Column], tables: Sequence[Table]) -> Iterator[str]:
    if holder := next((column for column in columns if name in column.common), None):
        yield f"It is a value of {sql_name(holder.name)}, so it takes single quotes: {values_of([name])}."
        return
    names = [column.name for column in columns]
    if name.lower() not in map(str.lower, names):
        for table in tables:
            if any(column.name.lower() == name.lower() for column in table.columns):
                yield f"It is a column of {sql_name(table.name)}."
    yield f"{_nearest(name, names)}The columns are: {_listed(names)}."


def _wrong_type(sql: str, columns: list[Column]) -> Iterator[str]:
    strings = {literal.value for literal in literals(sql) if literal.is_text}
    for column in columns:
        name = sql_name(column.name)
        if column.name in strings:
            yield f"Single quotes make text: for the column, write {name}."
        elif column.kind == "text" and might_name(sql, column.name):
            if column.ambiguity:
                yield column.ambiguity
            elif column.common:
                example = values_of(column.common[:1])
                yield (
                    f"{name} is text, with values such as {values_of(column.common[:6])}. "
                    f"To count one, write count(*) FILTER ({name} = {example})."
                )


def _nearest(name: str, valid: Sequence[str]) -> str:
    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text.lower())

    by_letters = {letters(option): option for option in valid}
    close = get_close_matches(letters(name), by_letters, n=1, cutoff=0.6)
    return f"Did you mean {sql_name(by_letters[close[0]])}? " if close else ""


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(sql_name, names[:MAX_LISTED])) + (", ..." if len(names) > MAX_LISTED else "")
