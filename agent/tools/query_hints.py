"""Turns DuckDB's errors into ones that say what to write instead."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from agent.documents.tables import Column, Table, sql_name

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
MAX_LISTED = 40


def explain(error: str, sql: str, tables: Sequence[Table], used: Sequence[Table]) -> str:
    message = re.sub(r"^\w+( \w+)* Error: ", "", error.strip().splitlines()[0])[:300]
    hints = list(dict.fromkeys(_hints(message, sql, tables, used or tables)))
    if not hints and (suggestion := re.search(r"Did you mean .*", error)):
        hints = [suggestion[0]]
    return " ".join([message if message.endswith((".", "!", "?")) else f"{message}.", *hints[:3]])


def values_of(values: Sequence[object]) -> str:
    return ", ".join("'" + str(value)[:80].replace("'", "''") + "'" for value in values)


def _hints(message: str, sql: str, tables: Sequence[Table], used: Sequence[Table]) -> Iterator[str]:
    columns = [column for table in used for column in table.columns]
    if found := re.match(r"Table with name (.*) does not exist", message):
        names = [table.name for table in tables]
        yield _nearest(found[1], names) + f"The tables are: {_listed(names)}." if names else "No input is a table."
        return
    if "is not allowed. Name a table" in message and tables:
        yield f"The tables are: {_listed([table.name for table in tables])}."
    if message.startswith("PIVOT must list"):
        yield _pivot(sql, columns)
    if "TIMESTAMP" in message and re.search(r"(?i)to_timestamp|epoch|\d{9}", sql):
        yield "Times are already timestamps: compare them with a day, as in >= '2026-07-01'."
    if re.search(r"\[[A-Za-z]", sql):
        yield 'Quote a name with double quotes, as in "Unit Price", not with brackets.'
    missing = re.search(r'(?:[Cc]olumn(?: named)?|Referenced table) "(.+?)"(?: not found| does not exist|$)', message)
    if missing or "syntax error" in message:
        bare = re.sub(r"\"[^\"]*\"|'[^']*'", " ", sql)
        for name in [*(table.name for table in tables), *(column.name for column in columns)]:
            needs_quotes = sql_name(name) != name and not (name.isalpha() and name.lower() not in message.lower())
            if needs_quotes and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", bare, re.IGNORECASE):
                yield f"Write {sql_name(name)} with its double quotes."
        if re.search(r"select\s+top\b", sql, re.IGNORECASE):
            yield "Use LIMIT at the end in place of TOP."
    if missing:
        yield from _missing_column(missing[1], columns, tables)
    if "must appear in the GROUP BY" in message:
        yield "Add GROUP BY ALL, or put the column inside an aggregate such as avg()."
    if re.search("WHERE clause cannot contain|aggregate function calls cannot be nested", message):
        yield "Compute the aggregate in a subquery, as in WHERE x > (SELECT avg(x) FROM t)."
    if "parameter" in message.lower():
        yield "Write ? for each value of a params list, or $name for each key of a params object."
    if re.search(
        "Could not convert|Could not choose|No function matches|Cannot compare|Cannot mix|invalid date", message
    ):
        yield from _wrong_type(sql, columns)
    if called := re.search(r"Function with name (\w+)|given name and argument types '(\w+)", message):
        for names_elsewhere, usage in FUNCTIONS.items():
            if (called[1] or called[2]).lower() in names_elsewhere.split():
                yield f"This is DuckDB: write {usage}."


def _pivot(sql: str, columns: list[Column]) -> str:
    for column in columns:
        turned = re.search(rf'(?:\bON|\bFOR)\s+"?{re.escape(column.name)}(?!\w)', sql, re.IGNORECASE)
        if turned and 0 < column.distinct == len(column.common):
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
    for column in columns:
        name = sql_name(column.name)
        if f"'{column.name}'" in sql:
            yield f"Single quotes make text: for the column, write {name}."
        elif column.kind == "text" and re.search(rf"(?<!\w){re.escape(column.name)}(?!\w)", sql, re.IGNORECASE):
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
