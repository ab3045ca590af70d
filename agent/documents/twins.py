"""Whether two texts are one document: in two formats, annotated, or a draft apart."""

import re
from functools import cached_property

from agent.documents.figures.text.layout import passages
from agent.documents.figures.text.numbers import scan
from agent.words import words

_TERM = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")


class Wording:
    def __init__(self, text: str) -> None:
        self._text = text
        self._whole, self._terms = _bare(text), _terms(text)

    def is_twin_of(self, other: "Wording") -> bool:
        """Most of the sentences and rows with figures in each are in the other.

        Both ways, since a document may quote a longer source, or take in the whole of some short notes.
        """
        return self._is_mostly_in(other) and other._is_mostly_in(self)

    @cached_property
    def _claims(self) -> set[str]:
        found = passages(self._text, is_source=True)
        spans = {one.block if one.kind == "cell" else (one.start, one.end) for one in found}
        return {self._text[start:end] for start, end in spans if scan(self._text[start:end])}

    def _is_mostly_in(self, other: "Wording") -> bool:
        return 2 * sum(map(other._has, self._claims)) > len(self._claims)

    def _has(self, claim: str) -> bool:
        """The parts of a row or a tile may come in another order, as in the PDF of a deck."""
        if not _terms(claim) <= self._terms:
            return False
        return not claim.rstrip('*_"”)').endswith((".", "!", "?")) or _bare(claim) in self._whole


def _bare(text: str) -> str:
    """Its letters and digits alone, which neither a format nor a line's end changes."""
    return "".join(words(text))


def _terms(text: str) -> set[str]:
    return set(_TERM.findall(text.lower()))
