"""What a sentence takes from the text before it: its heading, its list's lead-in, and the subject of "it"."""

from collections import deque
from collections.abc import Sequence

from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.layout import Passage
from agent.documents.figures.text.numbers import scan
from agent.documents.figures.text.times import When, dated
from agent.documents.figures.text.timing import times_in
from agent.documents.figures.text.tokens import names_in, tokens_of
from agent.documents.figures.text.words import LIGHT, Words, stems, words

REACH = 300  # characters of a sentence that the next ones go on from
REMEMBERED = 3  # sentences that "it" may refer back over


class Surroundings:
    """Takes a document's passages in order."""

    def __init__(self) -> None:
        self._passage: Passage | None = None
        self._text = ""
        self._earlier: deque[Words] = deque(maxlen=REMEMBERED)  # the words of the latest sentences of the section
        self._names: Words = frozenset()
        self._subject: Words = frozenset()  # of the latest figure that had one
        self._time: When | None = None  # that the paragraph has been about
        self._is_same_block = self._has_figures = False
        self.caption = ""  # of the latest table: its corner, the line above it, and its heading

    def enter(self, passage: Passage, text: str) -> None:
        last, self._passage = self._passage, passage
        is_in_a_header = passage.kind == "cell" and passage.first and not passage.row
        if is_in_a_header and (last is None or last.block != passage.block):
            above = self._text if last and last.kind != "cell" and not scan(self._text) else ""
            self.caption = " ".join([text[:REACH], above, passage.lead[-REACH:], *passage.sections[-1:]])
        if last is None or last.kind in ("cell", "heading") or passage.kind in ("cell", "heading"):
            self._earlier.clear()
            self._names, self._subject, self._time, self._is_same_block = frozenset(), frozenset(), None, False
        else:
            tokens = tokens_of(self._text, [])
            time = times_in(tokens, Claim(0, 0, None, role=Role.CHANGE))[0]
            self._earlier.append(words(self._text))
            if not self._has_figures and cues.REFERS_BACK.isdisjoint(token.word for token in tokens[:2]):
                self._subject = frozenset([word for word in stems(self._text) if word not in cues.FRAME][:2])
            self._names |= names_in(tokens)
            self._is_same_block = last.block == passage.block or last.kind == "prose"
            self._time = (time if isinstance(time, When) else self._time) if last.block == passage.block else None
        self._text, self._has_figures = text[:REACH], False

    @property
    def _heading(self) -> str:
        assert self._passage is not None
        return f"{' '.join(self._passage.sections[-1:])} {self._passage.lead[-REACH:]}"

    def blank(self) -> Claim:
        """A claim with nothing but what stands around the sentence."""
        before = self._earlier[-1] if self._is_same_block and self._earlier else frozenset()
        setting = self._time or dated(self._heading)[0]
        return Claim(0, 0, None, wide=words(self._heading) | before, setting=setting, names=self._names)

    def lend_to(self, claims: Sequence[Claim]) -> None:
        assert self._passage is not None
        around, passage = self.blank(), self._passage
        for claim in claims:
            has_a_pronoun = claim.refers_back
            # "We have 23 left" leaves its subject out, as "it" does.
            claim.refers_back = claim.refers_back or not (claim.near | claim.whole) - cues.IDLE - LIGHT - words(
                "lost left"
            )
            claim.wide = claim.wide.union(around.wide, *(self._earlier if claim.refers_back else ()))
            claim.setting, claim.names = claim.setting or around.setting, claim.names | around.names
            has_no_subject = not (claim.near | claim.whole) - cues.IDLE - LIGHT
            if has_no_subject and (has_a_pronoun or claim.role is Role.CHANGE):  # "That is up 3%"
                claim.near, claim.is_borrowed = claim.near | (self._subject or words(self._heading)), True
            elif has_no_subject and passage.kind != "prose":
                claim.near |= words(self._heading)
            elif passage.lead and len(claim.near) <= 3:  # an item under "MRR by plan:"
                claim.near |= words(passage.lead[-80:])
        self._subject, self._has_figures = claims[0].near - cues.FRAME, True
