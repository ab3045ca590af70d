"""A cohort table: each row is a month's new customers, and each column a number of months since."""

import re

from agent.documents.figures.text.claims import Claim
from agent.documents.figures.text.layout import Passage
from agent.documents.figures.text.times import When, dated
from agent.documents.figures.text.words import Words, words

_AGE = re.compile(r"(?i)\W*(?:month|m)[ _+]*(\d{1,3})\W*")


def cohort_name(month: str) -> Words:
    """One word for a month such as 2026-06, which no sentence has by accident."""
    return frozenset([f"cohort of {month}"])


def place_in_cohort(claim: Claim, passage: Passage, caption: str) -> None:
    """Under "Month 2", the cell of the row "June 2026" is about June's customers in August."""
    if passage.first or not (age := _AGE.fullmatch(passage.column)):
        return
    first, rest = dated(passage.row.split(" | ")[0])
    if isinstance(first, When) and first.year and first.span == 1 and not words(rest) - words("cohort"):
        claim.time, claim.since = first.earlier(-int(age[1])), None
        claim.own = claim.near = claim.wide = words(caption) | cohort_name(first.code)
