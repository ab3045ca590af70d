"""Reads a cell of the document's own table as claims. Its row and its column are its sentence."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agent.documents.facts import Scenario
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.cohorts import place_in_cohort
from agent.documents.figures.text.headers import currency_in, is_percent, scale_in, without_units
from agent.documents.figures.text.layout import Passage
from agent.documents.figures.text.numbers import Quantity, scan
from agent.documents.figures.text.sentences import claims_in
from agent.documents.figures.text.timing import times_in
from agent.documents.figures.text.tokens import tokens_of
from agent.documents.figures.text.values import cell_of
from agent.documents.figures.text.words import Words, spoken, words

_NAMES_THINGS = re.compile(
    r"(?i)\b(?:id|ids|year|date|when|version|line|zip|phone|code|sku|week|quarter|priority|rank)\W*$"
)
_IS_NO_AMOUNT = re.compile(r"(?i)\b(?:customers|users|accounts|employees|headcount|number|months|runway|per|arp[au])\b")
_OF_A_TIME = re.compile(r"(?i)\b(?:this|last|next|per|prior|previous|a|by) (?:week|quarter|year)\W*$")


def _labels(passage: Passage) -> str:
    """The cells of its row that name it."""
    first, *others = passage.row.split(" | ")[:2]
    seconds = [cell for cell in others if len(cell.split()) <= 4 and not scan(cell)]
    return "" if passage.first else " ".join([first, *seconds])


def quantities_in_cell(passage: Passage, text: str, caption: str) -> list[Quantity]:
    """A cell may leave its unit to its header, as in "Churn (%)" or "MRR ($K)", or to what stands over its table."""
    is_bare, column = text.strip("*_ ").isdecimal(), spoken(passage.column)
    if is_bare and _NAMES_THINGS.search(column) and not _OF_A_TIME.search(column):
        return []
    is_dated = re.search(r"(?i)year|date|founded|since|launch", f"{passage.column} {passage.row}")
    found = scan(text, years=is_bare and not passage.first and not is_dated)
    if found and cell_of(text.strip("*_ ")) and not passage.first:
        return [_as_headed(quantity, passage, text, caption) for quantity in found]
    return found


def _as_headed(quantity: Quantity, passage: Passage, text: str, caption: str) -> Quantity:
    """A cell's only number, with its header's unit and scale, and negative if it is in brackets."""
    header = f"{passage.column} {_labels(passage)}"
    quantity = replace(quantity, unit=quantity.unit or ("%" if is_percent(header) else currency_in(header)))
    scale = scale_in(header) or (None if _IS_NO_AMOUNT.search(header) else scale_in(caption))
    if scale and quantity.scale == 1 and quantity.unit != "%":
        quantity = replace(quantity.times(scale), implied=scale)
    if re.match(r"\W*\(", text):
        readings = tuple(replace(reading, value=-abs(reading.value)) for reading in quantity.readings)
        quantity = replace(quantity, readings=readings, signed=True)
    return quantity


def claims_in_cell(passage: Passage, text: str, quantities: Sequence[Quantity], caption: str) -> list[Claim]:
    claims = claims_in(text, quantities)
    header = f"{spoken(passage.column)}, {_labels(passage)}"
    tokens = tokens_of(header, [])
    said = {token.word for token in tokens_of(passage.column, [])}
    is_change = bool(cues.NAMES_A_CHANGE.search(passage.column) or said & {"against", "versus", "gap", "over", "above"})
    scenario = next((cues.SCENARIOS[word] for word in sorted(said) if word in cues.SCENARIOS), None)
    names = words(without_units(" ".join(token.word for token in tokens)))
    is_a_share = bool(said & {"share", "of", "mix"}) and not is_change
    for claim in claims:
        _read_role(claim, text, is_under_a_change=is_change, is_last=claim is claims[-1])
        _take_names(claim, passage, text, names)
        time, since = times_in(tokens, claim)
        claim.time, claim.since = claim.time or time, claim.since or since
        if scenario:
            _take_scenario(claim, passage, scenario)
        if is_a_share and claim.quantity and claim.quantity.unit == "%":
            claim.role, claim.whole = Role.SHARE, words(passage.column)
        place_in_cohort(claim, passage, caption)
    return claims


def _read_role(claim: Claim, text: str, *, is_under_a_change: bool, is_last: bool) -> None:
    """A change by its column or by the cell's last word, as in "5% above". A lone unsigned figure is a level."""
    is_signed = bool(claim.quantity and claim.quantity.signed)
    last = text.strip("*_ ").rpartition(" ")[2].lower()
    if is_under_a_change or (last in cues.MOVES and is_last):
        claim.role, claim.direction = Role.CHANGE, claim.direction or cues.direction_of(last)
        claim.against = claim.against or (Scenario.PLAN if last in ("above", "below", "over", "under") else None)
    elif claim.role is Role.EITHER and len(text.split()) < 3 and not is_signed:
        claim.role = Role.LEVEL


def _take_names(claim: Claim, passage: Passage, text: str, names: Words) -> None:
    """`names` are its row's and its column's words. They are its own if the cell says little itself."""
    length, labels = len(text.split()), words(_labels(passage))
    if passage.first and length < 6:
        claim.own |= words(passage.column)
    if length <= 3:
        claim.own |= names
    claim.near |= names
    claim.wide |= names | words(passage.row[:300])
    claim.names |= labels
    claim.is_at_the_start = bool(labels & words("opening starting beginning"))


def _take_scenario(claim: Claim, passage: Passage, scenario: Scenario) -> None:
    """Under "Plan", a change is against the plan, and a level is the plan's."""
    if claim.role is Role.CHANGE:
        claim.against = scenario
    elif claim.scenario is Scenario.ACTUAL and not passage.first:
        claim.scenario = scenario
