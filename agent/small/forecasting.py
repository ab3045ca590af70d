"""A forecast by a small model. It only says what each of the request's own numbers is, so it can invent none."""

import re
from collections.abc import Callable
from typing import NamedTuple

from agent.documents.figures.text.numbers import scan
from agent.documents.forecast.limits import MOST_MONTHS
from agent.executor.conversation import Conversation
from agent.executor.schemas import closed
from agent.run.stored import Json

LOOKS_AHEAD = re.compile(r"\b(?:forecast\w*|projections?|projected|(?:project|model) (?:our|my)|what if)\b", re.I)
OF_CASH = re.compile(r"\b(?:cash\w*|runway|burn)\b", re.IGNORECASE)
HORIZON = re.compile(r"\b(?:(?:next|for|over) (\d{1,3}) (month|year)s?|(\d{1,3})-(month|year))\b", re.IGNORECASE)
YEARLY = re.compile(r"\W*(?:\w+ ){0,2}(?:(?:a|per|each|every|over) year|annual|yearly|yoy|p\.a)", re.IGNORECASE)
OTHER = "other"
# What a number may be, in a model's words, with the tool's argument for it.
RATES = {"revenue growth": "revenue_growth_percent", "cost growth": "cost_growth_percent"}
AMOUNTS = {
    "cash in the bank": "cash",
    "monthly revenue": "revenue",
    "monthly costs": "costs",
    "monthly burn": "net_burn",
}
MOST_NUMBERS = 8
SMALLEST_BARE_AMOUNT = 1_000  # with no currency


class Wanted(NamedTuple):
    arguments: Json  # of the tool
    notes: list[str]  # for the plan


def may_want_a_forecast(request: str) -> bool:
    """It only puts the tool on offer, and the plan shows what was picked."""
    return bool(LOOKS_AHEAD.search(request) and OF_CASH.search(request))


async def wanted_forecast(request: str, converse: Callable[[], Conversation]) -> Wanted:
    """Of two numbers for one thing the later stands, since a remark on the plan comes after the task."""
    arguments: Json = {}
    notes = []
    for match in HORIZON.finditer(request):
        count, unit = filter(None, match.groups())
        arguments["months"] = min(max(int(count) * (12 if unit.lower() == "year" else 1), 1), MOST_MONTHS)
    without_horizon = HORIZON.sub(lambda match: " " * len(match[0]), request)
    for number, quantity in enumerate(scan(without_horizon)):
        text, value = request[quantity.start : quantity.end], quantity.readings[0].value
        meanings = RATES if quantity.unit == "%" else AMOUNTS
        is_a_count = not quantity.unit and abs(value) < SMALLEST_BARE_AMOUNT
        is_asked = number < MOST_NUMBERS and not is_a_count
        meaning = await _meaning(text, request, list(meanings), converse()) if is_asked else OTHER
        if meaning == OTHER:
            notes.append(f"The forecast does not use the {text} in the task.")
            continue
        if quantity.unit == "%" and value > -100 and YEARLY.match(request, quantity.end):
            value = round(100 * ((1 + value / 100) ** (1 / 12) - 1), 2)
            notes.append(f"{text} a year is taken as {value:g}% a month.")
        arguments[meanings[meaning]] = value
        if re.fullmatch("[A-Z]{3}", quantity.unit):
            arguments["currency"] = quantity.unit
    return Wanted(arguments, notes)


async def _meaning(number: str, request: str, meanings: list[str], conversation: Conversation) -> str:
    conversation.say(f'A founder wrote: "{request}"\nWhat is {number} there: {", ".join(meanings)}, or {OTHER}?')
    reply = await conversation.reply_as(closed({"it is": {"enum": [*meanings, OTHER]}}), max_tokens=30)
    return str(reply["it is"])
