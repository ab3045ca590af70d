"""What Journeyman itself changed in a document after its writer had finished. Field names are stored keys."""

from dataclasses import dataclass

from agent.run.values import Value


@dataclass(frozen=True)
class Alteration:
    old: str  # empty for an insertion
    new: str  # empty for a removal
    why: str  # a sentence for the person who reviews the document


AlterationsByFile = dict[str, list[Alteration]]

# Any step may record it, any number of times. The review lists those of every step.
ALTERATIONS: Value[AlterationsByFile] = Value("alterations", AlterationsByFile)


@dataclass(frozen=True)
class Insertion(Alteration):
    part: str  # what it is, by a name that is the same in the next run of its step


@dataclass(frozen=True)
class Unconfirmed:
    """A day or an owner that nobody gave, or a blank. It is left as its writer wrote it."""

    file: str
    text: str
    sentence: str
    why: str


@dataclass(frozen=True)
class ListedAlteration:
    """As a review and a run's result give it."""

    file: str
    old: str
    new: str
    why: str


# Of a model step, as it finishes each document
INSERTIONS: Value[dict[str, list[Insertion]]] = Value("insertions", dict[str, list[Insertion]])
UNCONFIRMED: Value[dict[str, list[Unconfirmed]]] = Value("unconfirmed", dict[str, list[Unconfirmed]])
