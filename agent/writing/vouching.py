"""The figures that a person confirmed or typed in a review. Each holds in its own sentence, and not for its digits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.documents.figures.text.words import plain
from agent.run.documents import Figure
from agent.run.values import Value

REWORDED = 0.6  # the share of a sentence's words that a later wording of it has


@dataclass(frozen=True)
class Vouched:
    """Field names are stored keys."""

    file: str
    text: str  # a correction may have words around its figure
    sentence: str  # with that text in it
    is_correction: bool

    @property
    def label(self) -> str:
        return "Corrected by you" if self.is_correction else "Confirmed by you"


VOUCHED: Value[list[Vouched]] = Value("vouched", list[Vouched])


def labels_of(figures: list[Figure], file: str | None, vouched: Sequence[Vouched]) -> dict[Figure, str]:
    """For each of a document's figures that the person vouches for."""
    return {figure: one.label for one in vouched for figure in _meant(one, figures, file)}


def _meant(vouched: Vouched, figures: list[Figure], file: str | None) -> list[Figure]:
    """Those in its sentence, in any document. If a revision has reworded that, the one figure that is plainly it."""
    alike = [figure for figure in figures if _has(vouched.text, figure.text)]
    wording = _wording(vouched.sentence)
    if same := [figure for figure in alike if _wording(figure.sentence) == wording]:
        return same
    if file not in (None, vouched.file) or len(alike) != 1:
        return []
    return alike if len({*wording} & {*_wording(alike[0].sentence)}) >= REWORDED * len({*wording}) > 0 else []


def _has(text: str, figure: str) -> bool:
    return bool(re.search(rf"(?<![\w.,]){re.escape(figure)}(?![.,]?\w)", text))


def _wording(sentence: str) -> list[str]:
    """Without its numbers, since another of them may be corrected."""
    return plain(re.sub(r"\d[\d.,]*[A-Za-z]{0,2}\b", " ", sentence)).split()
