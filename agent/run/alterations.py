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
