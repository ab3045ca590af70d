"""Which statistics, columns and values of a table a question names. The rules are for English."""

import re
from typing import Any

from agent.documents.readings.columns import flag_value
from agent.documents.tables import Column, Table
from agent.words import name_words

MOST_COLUMNS = 60
CUES = {
    "count_missing": r"(?:how many|number of|count)\b[^.?]*\b(?:missing|null|blank|empty)",
    "count_distinct": r"\b(?:distinct|unique|different)\b",
    "count": r"\bhow many\b|\bcount\b|\bnumber of\b",
    "share": r"\b(?:share|percent\w*|proportion|fraction|rate)\b",
    "mean": r"\b(?:mean|average)\b",
    "median": r"\bmedian\b",
    "sum": r"\b(?:sum|total|revenue|how much)\b",
    "min": r"\b(?:min|minimum|lowest|smallest|least|cheapest)\b",
    "max": r"\b(?:max|maximum|highest|largest|most|biggest)\b",
    "std": r"\b(?:standard deviation|std)\b",
    "skewness": r"\bskew",
    "correlation": r"\bcorrelat",
}
FILLER = {"of", "no", "the", "in", "is", "number"}
NUMBER_WORDS = {"zero": 0, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
NEARBY = 30  # characters between a column's name and a number that it is compared with


def is_number(column: Column) -> bool:
    return column.kind in ("integer", "number")


def statistics_in(question: str) -> list[str]:
    """Those of the first sentence, since later ones tend to explain; else any that are named; else all."""
    first = re.split(r"(?<=[a-z\"')][.?])\s+(?=[A-Z])", question.strip())[0]
    for text in (first, question):
        if named := [name for name, cue in CUES.items() if re.search(cue, text, re.IGNORECASE)]:
            if "count" in named and re.search(r"\bhow many\b", text, re.IGNORECASE):
                return [name for name in named if name.startswith("count_")] or ["count"]
            return [name for name in named if name != "count"] or named  # "the mean number of cases" is no count
    return list(CUES)


def _share_named(column: Column, said: list[str]) -> float:
    def is_said(part: str) -> bool:
        return any(
            w == part or (min(len(w), len(part)) > 3 and (w.startswith(part) or part.startswith(w))) for w in said
        )

    parts = [part for part in name_words(column.name) if part not in FILLER] or name_words(column.name)
    return sum(map(is_said, parts)) / len(parts) if parts else 0


def columns_in(table: Table, question: str) -> list[Column]:
    """Those whose name, or one of whose values, the question has. With no number among them, also the half named."""
    said = name_words(question)
    columns = [column for column in table.columns if not _is_key(column) or _is_spelled_out(column, said)]
    quoted = [column for column in columns if re.search(rf"[\"'`]{re.escape(column.name)}[\"'`]", question)]
    columns = [column for column in columns if not _is_ruled_out(column, quoted)]
    named = [column for column in columns if _is_named(column, question, quoted)]
    if not any(map(is_number, named)):
        named += [column for column in columns if column not in named and _share_named(column, said) >= 0.5]
    return named[:MOST_COLUMNS]


def _is_key(column: Column) -> bool:
    """An id, or a column that had no name, is never meant by half of its name."""
    return name_words(column.name)[-1:] == ["id"] or bool(re.fullmatch(r"column\d+", column.name))


def _is_spelled_out(column: Column, said: list[str]) -> bool:
    return f" {' '.join(name_words(column.name))} " in f" {' '.join(said)} "


def _is_ruled_out(column: Column, quoted: list[Column]) -> bool:
    """A name in quotes rules out its look-alikes."""
    if column in quoted:
        return False
    own_words = set(name_words(column.name))
    return any(other.kind == column.kind and own_words & set(name_words(other.name)) for other in quoted)


def _is_named(column: Column, question: str, quoted: list[Column]) -> bool:
    if _share_named(column, name_words(question)) == 1:
        return True
    if column.kind == "text" and flag_value(column) is None and values_in(column, question):
        return True
    return any(column.name.startswith(other.name) for other in quoted)


def values_in(column: Column, question: str) -> list[Any]:
    """The values that the question could mean, of a column that has a few."""
    if not 1 < column.distinct <= len(column.common) or column.kind == "number":
        return []
    if flag_value(column) is not None:
        return list(column.common)
    said = f" {' '.join(name_words(question))} "

    def is_said(value: str) -> bool:
        if len(value) < 3:  # "S", "a" and "No" are everywhere, so they count only in quotes
            return bool(re.search(rf"[\"']{re.escape(value)}[\"']", question))
        return bool(name_words(value)) and bool(re.search(rf" {' '.join(name_words(value))}s? ", said))

    return [value for value in column.common if column.kind == "text" and is_said(value)]


def bounds_in(column: Column, question: str) -> list[float]:
    """The numbers that stand close to a number column's name."""
    text = re.sub(r"\w+ decimal|^\d+\. |between -?[\d.]+ and -?[\d.]+", " ", question)
    found = []
    for number in re.finditer(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?\b", text):
        before = re.split(r"[.?]\s|\n", text[max(0, number.start() - NEARBY) : number.start()])[-1]
        after = re.split(r"[.?]\s|\n", text[number.end() : number.end() + NEARBY // 2])[0]
        if _share_named(column, name_words(f"{before} {after}")) >= 0.5:
            digits = number[0].replace(",", "")
            found.append(float(digits) if "." in digits else int(digits))
    return list(dict.fromkeys(found))


def groups_in(columns: list[Column], question: str) -> list[str]:
    """The columns that follow "by", "per", "each" or "which"."""
    after = re.findall(r"\b(?:by|per|each|which)\s+(\W?\w+\W+\w*)", f"{question} ", re.IGNORECASE)
    said = name_words(" ".join(after))
    return [
        c.name for c in columns if (c.kind == "text" or c.distinct <= len(c.common)) and _share_named(c, said) >= 0.5
    ]


def decimals_in(question: str) -> int | None:
    if rounding := re.search(r"(\w+) decimal", question):
        return min(int(rounding[1]), 6) if rounding[1].isdecimal() else NUMBER_WORDS.get(rounding[1].lower())
    return 0 if re.search(r"\b(?:an?|positive|nearest) (?:integer|whole number)", question) else None
