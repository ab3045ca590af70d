"""A checked document's flags, as the corrections that its writer has to make."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from agent.documents.pieces import Visible
from agent.run.documents import Figure
from agent.words import clipped_line

MOST_PLACES = 20
NO_REASON = {
    "unsupported": "No source has it.",
    "contradicted": "The sources say something else.",
    "found": "A source has this value, but its meaning was not confirmed.",
    "assumed": "It rests on a number that someone chose.",
    "proposed": "It is a target, a choice or an example.",
    "verified": "The value and the words around it agree with the sources.",
}


@dataclass(frozen=True)
class Findings:
    document: Visible
    figures: Sequence[Figure]

    def place(self, figure: Figure) -> str:
        return self.document.place_of(figure.start)

    def corrections(self) -> list[list[Figure]]:
        """The flags in order. Those that give one fact the same wrong value are one correction."""
        groups: dict[Hashable, list[Figure]] = {}
        for figure in self.figures:
            if figure.is_unsupported:
                groups.setdefault(_mistake(figure), []).append(figure)
        return list(groups.values())

    def other_uses(self, flags: Sequence[Figure]) -> str:
        """A sentence that names each other figure that rests on the facts of these flags, or nothing."""
        facts = set(flags[0].facts)
        if not facts or flags[0].verdict != "contradicted":
            return ""
        others = (one for one in self.figures if one not in flags and facts <= set(one.facts))
        named = list(dict.fromkeys(f"{self.place(one)} ({shown(one)}, {one.verdict})" for one in others))
        more = f"; and {len(named) - MOST_PLACES:,} more" if len(named) > MOST_PLACES else ""
        return f"The same fact is used elsewhere: {'; '.join(named[:MOST_PLACES])}{more}." if named else ""

    def note(self, figure: Figure) -> list[str]:
        """What an annotated copy says of a figure, a paragraph at a time."""
        offer = f"Change {shown(figure)} to {figure.correction}." if figure.correction else ""
        return list(filter(None, [reason(figure), offer, self.other_uses([figure])]))


def reason(figure: Figure) -> str:
    return figure.reason or NO_REASON[figure.verdict]


def shown(figure: Figure) -> str:
    return clipped_line(figure.text, 60)


def sentence(figure: Figure) -> str:
    """Without Markdown's marks for emphasis, which the reader of a deck or a Word file never saw."""
    return " ".join(re.sub(r"\*\*|__", "", figure.sentence).split())


def _mistake(figure: Figure) -> Hashable:
    if not figure.facts:
        return figure.start, figure.end
    said = figure.text.lower() if figure.value is None else figure.value
    return figure.kind, figure.formula or frozenset(figure.facts), said
