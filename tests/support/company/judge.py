"""Hold what `metrics --json` printed for a saved company against the truth."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from .simulation import Company
from .truth import ASKED_FOR, truth
from .way import Way

TOLERANCE = 0.00501  # money, percentages and months are all shown to two decimals


class Verdict(StrEnum):
    SAME = "SAME"
    SAME_ASKED = "SAME, ASKED"
    ASKED = "ASKED"
    WRONG = "WRONG"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    details: list[str]  # the faults of a WRONG, and otherwise the questions


def judge(way: Way, company: Company, metrics: Callable[[str], dict[str, Any]]) -> Outcome:
    """`metrics` takes a period and gives the JSON for the folder in which `way` saved `company`."""
    differing, unexplained, asked = [], [], []
    withheld = False
    for period, before in ASKED_FOR.items():
        printed = metrics(period)
        questions = printed.get("questions", [])
        asked += [f"{question['table']}: {question['text']} (assumed: {question['assumed']})" for question in questions]
        facts = _whole_company(printed["facts"])
        for shown in (period, before):
            for (area, measure, scenario), expected in truth(company, shown).items():
                name = f"{measure} {shown} {scenario}"
                found = facts[way.measures.get(measure, measure), shown, scenario]
                differing += [
                    f"{name} is {fact['value']} {fact['unit']}, not {expected:.2f}"
                    for fact in found
                    if _differs(fact, expected, way.currency)
                ]
                if found:
                    continue
                withheld = True
                if not _names_cause(questions, way.causes.get(area)):
                    unexplained.append(f"{name} is missing")
    asked = list(dict.fromkeys(asked))
    if differing or unexplained:
        return Outcome(Verdict.WRONG, differing + unexplained)
    if withheld:
        return Outcome(Verdict.ASKED, asked)
    return Outcome(Verdict.SAME_ASKED if asked else Verdict.SAME, asked)


def _whole_company(facts: list[dict[str, Any]]) -> dict[tuple[str, str, str], list[dict[str, Any]]]:
    found = defaultdict(list)
    for fact in facts:
        if not fact["labels"] and fact["value"] is not None:
            found[fact["measure"], fact["period"], fact["scenario"]].append(fact)
    return found


def _differs(fact: dict[str, Any], expected: float, currency: str) -> bool:
    """A file need not name its currency, so a fact may have none. It may not have another."""
    other_currency = re.fullmatch("[A-Z]{3}", fact["unit"] or "") and fact["unit"] != currency
    return bool(other_currency) or abs(fact["value"] - expected) > TOLERANCE


def _names_cause(questions: list[dict[str, Any]], cause: str | None) -> bool:
    return cause is not None and any(re.search(cause, question["text"], re.IGNORECASE) for question in questions)
