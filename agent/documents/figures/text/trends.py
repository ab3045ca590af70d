"""Recognises plain claims that the business's numbers moved over time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agent.documents.figures.text.layout import passages
from agent.documents.figures.text.words import kin, words

_METRIC = re.compile(
    r"\b(?:revenues?|sales|mrr|arr|arpu|churn|retention|customers?|users?"
    r"|subscri\w+|margins?|profit\w*|costs?|burn|cash"
    r"|sign-?ups?|orders?|bookings|usage|engagement|conversions?|accounts?|base|business|company|charges|tenure"
    r"|nps|satisfaction|traffic|headcount|team|pipeline|cac|ltv|adoption|attrition|cancellations|numbers|metrics|income"
    r"|expenses|volume|growth|quarter|month|year)\b",
    re.IGNORECASE,
)
_UP = r"grew|grown|rose|risen|increased|climbed|doubled|tripled|surged|jumped|soared|expanded|accelerated|skyrocketed"
_DOWN = r"fell|fallen|dropped|declined|decreased|shrank|shrunk|dipped|slipped|halved|slowed|plummeted|reduced"
_MOVING = (
    r"growing|rising|increasing|climbing|expanding|accelerating|improving|falling"
    r"|declining|decreasing|dropping|shrinking"
)
_THEN = r"(?:the\s+)?(?:last|previous|prior|a)\s+(?:week|month|quarter|year|period)|Q[1-4]\b|(?:19|20)\d\d\b"
_CHANGE = r"growth|increase|rise|uptick|improvement|decline|decrease|drop|reduction|gains?|expansion"
_CLAIM = re.compile(
    rf"""\b(?:
    (?<!\ban\s)(?<!\bthe\s)(?<!\ba\s)(?<!\bof\s)(?<!\bfor\s)(?<!\bto\s)(?<!\bbe\s)(?<!\bwith\s)(?<!\bthrough\s)
        (?:{_UP}|{_DOWN}|improved|worsened)
    |(?:is|are|was|were|been|keeps?|kept|'re|’re)\s+(?:\w+ly\s+|still\s+)?(?:{_MOVING}|trending)
    |(?:our|a)\s+(?:\w+ly\s+|fast-)?(?:growing|shrinking|expanding)\s+(?:\w+\s+)?(?:base|revenue|business|number)
    |continue[sd]?\s+to\s+(?:grow|rise|climb|increase|improve|expand|fall|decline|drop)
    |(?:is|are|was|were)\s+(?:up|down)\b(?!\s+(?:to|for|and)\b)
    |(?:up|down|higher|lower|better|worse|{_CHANGE})\s+(?:\S+\s+){{0,3}}?(?:from|on|over|since|than|vs\.?|versus|compared\s+(?:to|with))\s+
        (?:\S+\s+){{0,2}}?(?:{_THEN})
    |(?<![mt]ake\s)(?<![mt]akes\s)(?<![mt]aking\s)(?<!made\s)(?<!took\s)(?:up|down)\s+(?:from\s+)?[$€£]?\d
    |(?:saw|seen|seeing|experienc\w+|achieved|delivered|posted|recorded|report|announce|represents|marks
        |show(?:s|ed|n|ing)?|had|enjoyed)\s+(?:\S+\s+){{0,4}}?(?:{_CHANGE})
    |(?:strong|steady|consistent|solid|significant|rapid|healthy|record|impressive|robust|sustained)\s+(?:\w+\s+)?growth
        (?!\s+(?:potential|opportunit|plan|strateg|lever))
    |[\d.]+%\s+(?:\w+\s+)?growth|growth(?:\s+rate)?(?:\s+(?:of|was|is|has\s+been)|\W*:)
    |(?:is|was)\s+an?\s+(?:\S+\s+)?(?:improvement|increase|decrease|decline)\b
    |(?:up|down)ward\s+(?:trend|trajectory)|(?:all-time|record)\s+(?:high|low)
    |(?:month|quarter|year)[- ](?:over|on)[- ](?:month|quarter|year)|(?-i:YoY|MoM|QoQ)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_NO_CLAIM_BEFORE = re.compile(
    r"\b(?:will|would|could|should|may|might|can|if|whether|once|when|unless|until|aims?|plan(?:s"
    r"|ning)?\s+(?:to|for|on|is)|hopes?|expects?|want"
    r"|goals?|targets?|intend|assum\w+|project(?:ed|ing|ions?)|forecast\w*|anticipate|no|not(?!\s+only)|cannot|never|without|nor"
    r"|unable|who|whose|market|industry|competitors?|sector|track|measure"
    r"|to\s+(?:drive|achieve|support|deliver|see|show"
    r"|sustain|ensure)|for(?=\s+\S+\s+growth)|need\w*)\b(?!\s+(?:the|this)\s+(?:month|quarter|year))|n['’]t\b|['’]ll\b",
    re.IGNORECASE,
)
_NO_CLAIM_AFTER = re.compile(
    r"\b(?:cannot|can['’]t|not\s+(?:be\s+)?(?:available|known|shown|measur|comput|calculat|report|possible)\w*|unknown"
    r"|unavailable|n/a|is\s+(?:our|the)\s+(?:goal|target|aim|priority)|requires?|needs?|next\s+(?:month|quarter|year)"
    r"|(?:with|as|by)\s+(?:\w+\s+)?(?:tenure|contract|age|size|plan)|among)\b",
    re.IGNORECASE,
)
_WE_GREW = re.compile(r"(?i)\bwe\b.{0,20}\b(?:gr[eo]w|doubled|tripled|(?:up|down) \W?\d)")
_FALLING = re.compile(rf"(?i)\b(?:{_DOWN}|down|lower|fall|declin|decreas|drop|shrink|reduction)")
_CLAUSE_END = re.compile(r";|,\s+(?:and|but|while|so|though)\s|\s(?:but|while)\s|\s[—–]\s")
_GENERAL = words("business company growth quarter month year numbers metrics")


@dataclass(frozen=True, slots=True)
class Trend:
    start: int
    end: int
    verb: int  # where the words that make the claim begin
    subjects: frozenset[str]
    falling: bool

    def supports(self, claim: "Trend") -> bool:
        return self.falling == claim.falling and bool(
            self.subjects.union(*map(kin, self.subjects)) & claim.subjects or not claim.subjects
        )


def trends(sentence: str) -> Iterator[Trend]:
    """At most one claim for each clause. It spans the clause, so that a correction can reword it."""
    if sentence.rstrip().endswith("?"):
        return
    edges = [0, *(edge for match in _CLAUSE_END.finditer(sentence) for edge in match.span()), len(sentence)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        clause = sentence[start:end].rstrip(".!: ")
        claim = _CLAIM.search(clause)
        if not claim or not (_METRIC.search(sentence, 0, end) or _WE_GREW.search(clause)):
            continue
        # An opening phrase, as in "With no new hires, revenue grew", does not qualify the claim. A condition does.
        opening = 0 if clause.lower().startswith(("if", "once", "when")) else clause.rfind(", ", 0, claim.start()) + 1
        if _NO_CLAIM_BEFORE.search(clause[opening : claim.end()]) or _NO_CLAIM_AFTER.search(clause, claim.end()):
            continue
        subjects = words(" ".join(_METRIC.findall(clause))) - _GENERAL
        yield Trend(start, start + len(clause), start + claim.start(), subjects, bool(_FALLING.search(claim[0])))


def trends_in(text: str) -> Iterator[Trend]:
    for passage in passages(text, is_source=True):
        yield from trends(text[passage.start : passage.end])
