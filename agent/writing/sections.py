"""The sections that a step asks of its document."""

from dataclasses import dataclass
from enum import Enum, auto


class Basis(Enum):
    """What a section is written from."""

    FIGURES_ALONE = auto()  # it only states them
    FIGURES = auto()
    CONTEXT = auto()  # what the user has said
    EARLIER_DOCUMENTS = auto()


@dataclass(frozen=True)
class SectionRequest:
    """One entry of a model step's `sections`."""

    question: str
    basis: Basis

    @classmethod
    def read(cls, text: str) -> "SectionRequest":
        """A workflow file has only the text, so these words are part of its format."""
        if text.startswith("State the figures"):
            return cls(text, Basis.FIGURES_ALONE)
        if "figures" in text:
            return cls(text, Basis.FIGURES)
        if "context" in text:
            return cls(text, Basis.CONTEXT)
        return cls(text, Basis.EARLIER_DOCUMENTS)

    @property
    def needs_figures(self) -> bool:
        return self.basis in (Basis.FIGURES_ALONE, Basis.FIGURES)
