"""Tells names from values where the kinds of the cells cannot: in a row of words above a table's figures."""

import re

from agent.documents.tables.grid import Row
from agent.documents.tables.labels import period_days
from agent.documents.tables.rows import filled
from agent.words import name_words

COLUMN_WORD = re.compile(
    r"(account|amount|balance|category|city|client|code|cost|count|country|credit|currency|customer|date|day|debit"
    r"|department|description|due|email|employee|fee|gross|hour|id|invoice|item|line|month|name|net|number|order"
    r"|price|product|qty|quantity|quote|rate|region|rep|revenue|salary|sale|score|sku|start|status|stock|supplier|tax"
    r"|total|type|unit|value|vendor|week|year|actual|budget|plan|forecast|ist|soll|metric|target"
    r"|anzahl|artikel|betrag|datum|konto|kunde|menge|preis|umsatz|montant|nom|prix|quantité|cantidad|cliente|fecha"
    r"|importe|nombre|precio|valor|importo|prezzo|aantal|bedrag|naam|prijs)s?"
)
# Values whose form no name has. Codes of one column share what stands before their number.
FORMS = (
    re.compile(r"[^@\s]+(@)[^@\s]+\.\w+"),
    re.compile(r"(http)s?://\S+"),
    re.compile(r"([A-Za-z]{0,8}[-_#]?)\d{3}[\w-]*"),
    re.compile(r"([a-z]{2,5}_)(?=\w*\d)(?=\w*[A-Z])\w+"),
    re.compile(r"\d\d?(:)\d\d(?::\d\d)?"),
    re.compile(r"(?i:tru|fals)([eE])"),
)


def familiar_names(row: Row) -> int:
    """How many of its cells have a word that columns are often named with, or name a period."""
    cells = [cell for cell in row if cell]
    return sum(bool(period_days(cell)) or has_column_word(cell) for cell in cells)


def has_column_word(cell: str) -> bool:
    return any(map(COLUMN_WORD.fullmatch, name_words(cell)))


def is_like_rows_below(row: Row, below: list[Row], columns: list[int]) -> bool:
    """Whether, in one of these columns, it has an address, a code or the like, of the form that every row below has."""
    for column in columns:
        form = _form(row[column] or "")
        values = [value for other in below if (value := other[column])]
        if form and values and all(_form(value) == form for value in values):
            return True
    return False


def _form(cell: str) -> str | None:
    return next((found[1] for form in FORMS if (found := form.fullmatch(cell))), None)


def holds_remarks(row: Row, named: list[int], header: Row) -> bool:
    """Whether it is a record with words in place of its figures, which stand in the columns `named`."""
    if filled(row)[0] in named or any(header[column] is None for column in named):
        return False
    words = [row[column] or "" for column in named]
    if familiar_names([*words]) or any(character.isdigit() for word in words for character in word):
        return False
    if (row[filled(row)[0]] or "")[0].isupper() and all(word.islower() for word in words):
        return True  # names are written alike
    return len(set(words)) == len(words) and familiar_names(row) < familiar_names(header) > 1
