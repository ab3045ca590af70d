"""Finds what a small model has made up: a thing, a cause or an event that none of its inputs has.

The lists are English. What they find goes back to the model, and the user is told of any sentence that it costs.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from agent.words import words

GENERAL_WORDS = Path(__file__).with_name("general_words.txt")
ENDINGS = ("s", "es", "ed", "ing", "ly", "er", "est", "ment", "able", "ness", "ally")
BECAUSE = r"(?:due|owing|thanks|led|attribut\w+) to|(?:caused|driven) by|because|result(?: of|ed in)|stemming from"
CAUSE = re.compile(rf"\b(?:{BECAUSE}) ((?:\w+ ?){{1,4}})", re.IGNORECASE)
STATED_CAUSE = re.compile(rf"\b(?:{BECAUSE}|reason)\b(.*)", re.IGNORECASE)  # a thing that is only mentioned is no cause
EVENT = re.compile(
    r"\b(?:the|our|its|their|recent|last|latest) "
    r"((?:\w+ )?\w+ (?:increase|change|cut|rise|drop|campaign|program|deal)s?)\b"
    r"|\b(?:we|company|team) (?:\w+ly |have |has |just )*((?!need)\w+ed(?: \w+){0,2})",
    re.IGNORECASE,
)
GROUP = re.compile(r"\bwho (?:have|has|were) (?:not |yet |never |already )*(\w+ed(?: \w+){0,3})", re.IGNORECASE)
CODE_NAME = re.compile(r"\b\w+_\w+\b")


@cache
def _general() -> frozenset[str]:
    lines = GENERAL_WORDS.read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def _forms(word: str) -> Iterator[str]:
    """The word, and what it may be without an ending, or without two."""
    yield word
    for ending in ENDINGS:
        stem = word.removesuffix(ending)
        if stem != word and len(stem) > 1:
            yield from (stem + "e", stem[:-1] + "y" if stem.endswith("i") else stem)
            yield from [stem[:-1]] if stem[-1] == stem[-2] else _forms(stem)


class Grounds:
    """All that the model was given."""

    def __init__(self, text: str) -> None:
        self._said = {form for word in words(text) for form in _forms(word)}
        self._causes = {form for cause in STATED_CAUSE.findall(text) for word in words(cause) for form in _forms(word)}

    def added_by(self, sentence: str) -> list[str]:
        """The words with which the sentence goes beyond them. Numbers are left to the figure check."""
        things = [word for word in words(sentence) if word.isalpha() and len(word) > 1 and not self._is_known(word)]
        claims = [(match, self._causes) for match in CAUSE.finditer(sentence)]
        claims += [(match, self._said) for pattern in (EVENT, GROUP) for match in pattern.finditer(sentence)]
        unfounded = [match[0].strip() for match, known in claims if not _has_all(known, match[match.lastindex or 0])]
        return list(dict.fromkeys([*CODE_NAME.findall(sentence), *things, *unfounded]))

    def _is_known(self, word: str) -> bool:
        return any(form in self._said or form in _general() for form in _forms(word))


def _has_all(known: set[str], phrase: str) -> bool:
    return all(len(word) < 4 or not known.isdisjoint(_forms(word)) for word in words(phrase))
