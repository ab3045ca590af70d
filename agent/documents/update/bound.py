"""Sentences that are written by rule, each with the fact behind every figure in it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from agent.documents.facts import Fact
from agent.documents.metrics.amounts import rounded, whole
from agent.run.documents import Citation


@dataclass(frozen=True)
class Shown:
    text: str
    formula: str  # most often a fact's id


@dataclass(frozen=True)
class BoundSentence:
    """Or a table's row. Field names are stored keys."""

    text: str
    figures: list[Shown] = field(default_factory=list)  # equal ones are in the order of the text


class Citing:
    """Puts facts into the words of one sentence, and keeps their ids."""

    def __init__(self) -> None:
        self._figures: list[Shown] = []

    def value(self, fact: Fact) -> str:
        return self._shown(rounded(fact.value, fact.unit), fact)

    def size(self, fact: Fact) -> str:
        """Without its sign, for words that give the direction."""
        return self._shown(rounded(abs(fact.value), fact.unit), fact)

    def in_full(self, fact: Fact) -> str:
        return self._shown(whole(fact.value, fact.unit), fact)

    def mean(self, usual: Fact, months: list[Fact | None]) -> str:
        """Cited as the mean of the months that the words name. A segment has no fact for a month with nothing."""
        known = [fact for fact in months if fact]
        if not known or abs(sum(fact.value for fact in known) / len(months) - usual.value) > 0.01:
            return self.value(usual)
        terms = [*(fact.id for fact in known), *("0" for fact in months if fact is None)]
        self._figures.append(Shown(text := rounded(usual.value, usual.unit), f"mean({', '.join(terms)})"))
        return text

    def taken_away(self, fact: Fact) -> str:
        """In full, as a step down in a bridge."""
        self._figures.append(Shown(text := f"-{whole(fact.value, fact.unit)}", f"-{fact.id}"))
        return text

    def added(self, fact: Fact) -> str:
        return self._shown(f"+{whole(fact.value, fact.unit)}", fact)

    def _shown(self, text: str, fact: Fact) -> str:
        self._figures.append(Shown(text, fact.id))
        return text

    def sentence(self, text: str) -> BoundSentence:
        return BoundSentence(text, list(self._figures))


def as_one(sentences: list[BoundSentence]) -> BoundSentence:
    figures = [shown for sentence in sentences for shown in sentence.figures]
    return BoundSentence(" ".join(sentence.text for sentence in sentences), figures)


def direction(fact: Fact, up: str = "up", down: str = "down") -> str:
    return up if fact.value > 0 else down


def citations_in(document: str, sentences: Iterable[BoundSentence]) -> list[Citation]:
    """For the figures of those sentences that the document has word for word."""
    citations: dict[int, Citation] = {}
    for sentence in sentences:
        start = document.find(sentence.text)
        for shown in sentence.figures if start >= 0 else ():
            alone = re.compile(rf"(?<![\w.,$€£]){re.escape(shown.text)}(?![\w%]|[.,]\d)")
            places = alone.finditer(document, start, start + len(sentence.text))
            if place := next((place for place in places if place.start() not in citations), None):
                citations[place.start()] = Citation(*place.span(), shown.formula)
    return list(citations.values())
