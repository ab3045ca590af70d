"""What a formula calls a table's columns."""

import keyword
import re
import unicodedata

from agent.documents.tables import Column, Table
from agent.errors import InputError, nearest
from agent.words import name_words

TEXT = r"""'[^']*'|"[^"]*\""""


def identifier(name: str) -> str:
    """In snake case, as Python's parser takes it: "No. of cases" is no_of_cases, and "2026 total" is _2026_total."""
    plain = "_".join(name_words(unicodedata.normalize("NFKC", name)))
    if keyword.iskeyword(plain):
        return f"{plain}_"
    return next((one for one in (plain, f"_{plain}") if plain and one.isidentifier()), "column")


def columns_of(table: Table) -> dict[str, Column]:
    """Two that would be called alike are numbered."""
    named: dict[str, Column] = {}
    for column in table.columns:
        stem = name = identifier(column.name)
        number = 1
        while name in named:
            number += 1
            name = f"{stem}_{number}"
        named[name] = column
    return named


def column_called(name: str, columns: dict[str, Column]) -> Column:
    exact = next((column for column in columns.values() if column.name == name), None)
    if found := exact or columns.get(name) or columns.get(identifier(name)):
        return found
    raise InputError(f"There is no column '{name}'.{nearest(name, columns)}")


def renamed_in_formula(formula: str, old: str, new: str) -> str:
    """With another name for one column. Text in quotes, functions and `by=` stay as they are."""

    def rename(word: re.Match[str]) -> str:
        return identifier(new) if word[1] and identifier(word[1]) == identifier(old) else word[0]

    return re.sub(rf"{TEXT}|\b([^\W\d]\w*)\b(?!\(|=[^=])", rename, formula)
