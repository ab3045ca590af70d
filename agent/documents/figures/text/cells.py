"""Reads a cell of the document's own table as claims. Its row and its column are its sentence."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agent.documents.facts import Scenario
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.headers import currency_in, is_percent, scale_in, without_units
from agent.documents.figures.text.layout import Passage
from agent.documents.figures.text.numbers import Quantity, scan
from agent.documents.figures.text.sentences import claims_in
from agent.documents.figures.text.timing import times_in
from agent.documents.figures.text.tokens import tokens_of
from agent.documents.figures.text.values import cell_of
from agent.documents.figures.text.words import spoken, words

_NAMES_THINGS = re.compile(
    r"(?i)\b(?:id|ids|year|date|when|version|line|zip|phone|code|sku|week|quarter|priority|rank)\W*$"
)
_OF_A_TIME = re.compile(r"(?i)\b(?:this|last|next|per|prior|previous|a|by) (?:week|quarter|year)\W*$")


def _labels(passage: Passage) -> str:
    """The cells of its row that name it."""
    first, *others = passage.row.split(" | ")[:2]
    seconds = [cell for cell in others if len(cell.split()) <= 4 and not scan(cell)]
    return "" if passage.first else " ".join([first, *seconds])


def quantities_in_cell(passage: Passage, text: str) -> list[Quantity]:
    """A cell may leave its unit to its header, as in "Churn (%)" or "MRR ($K)"."""
    is_bare, column = text.strip("*_ ").isdecimal(), spoken(passage.column)
    if is_bare and _NAMES_THINGS.search(column) and not _OF_A_TIME.search(column):
        return []
    is_dated = re.search(r"(?i)year|date|founded|since|launch", f"{passage.column} {passage.row}")
    header = f"{passage.column} {_labels(passage)}"
    found = []
    for quantity in scan(text, years=is_bare and not passage.first and not is_dated):
        if cell_of(text.strip("*_ ")) and not passage.first:
            quantity = replace(quantity, unit=quantity.unit or ("%" if is_percent(header) else currency_in(header)))
            scale = scale_in(header) or (scale_in(passage.lead) if quantity.unit != "%" else None)
            if scale and quantity.scale == 1 and quantity.unit != "%":
                quantity = quantity.times(scale)
            if re.match(r"\W*\(", text):
                readings = tuple(replace(reading, value=-abs(reading.value)) for reading in quantity.readings)
                quantity = replace(quantity, readings=readings, signed=True)
        found.append(quantity)
    return found


def claims_in_cell(passage: Passage, text: str, quantities: Sequence[Quantity]) -> list[Claim]:
    claims = claims_in(text, quantities)
    header = f"{spoken(passage.column)}, {_labels(passage)}"
    tokens = tokens_of(header, [])
    said = {token.word for token in tokens_of(passage.column, [])}
    is_change = bool(cues.NAMES_A_CHANGE.search(passage.column) or said & {"against", "versus", "gap", "over", "above"})
    scenario = next((cues.SCENARIOS[word] for word in sorted(said) if word in cues.SCENARIOS), None)
    names = words(without_units(" ".join(token.word for token in tokens)))
    for claim in claims:
        is_signed = bool(claim.quantity and claim.quantity.signed)
        last = text.strip("*_ ").rpartition(" ")[2].lower()
        if is_change or (last in cues.MOVES and claim is claims[-1]):
            claim.role, claim.direction = Role.CHANGE, claim.direction or cues.direction_of(last)
            claim.against = claim.against or (Scenario.PLAN if last in ("above", "below", "over", "under") else None)
        elif claim.role is Role.EITHER and len(text.split()) < 3 and not is_signed:
            claim.role = Role.LEVEL
        if passage.first and len(text.split()) < 6:
            claim.own |= words(passage.column)
        claim.own = claim.own if len(text.split()) > 3 else claim.own | names
        claim.near, claim.wide = claim.near | names, claim.wide | names | words(passage.row[:300])
        claim.names |= words(_labels(passage))
        claim.is_at_the_start = bool(words(_labels(passage)) & words("opening starting beginning"))
        time, since = times_in(tokens, claim)
        claim.time, claim.since = claim.time or time, claim.since or since
        if scenario and claim.role is Role.CHANGE:
            claim.against = scenario
        elif scenario and claim.scenario is Scenario.ACTUAL and not passage.first:
            claim.scenario = scenario
        if said & {"share", "of", "mix"} and claim.quantity and claim.quantity.unit == "%" and not is_change:
            claim.role, claim.whole = Role.SHARE, words(passage.column)
    return claims
