"""Shares a sentence's words out among its figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from agent.documents.figures.text import cues
from agent.documents.figures.text.numbers import Quantity
from agent.documents.figures.text.tokens import ARROW, Token

MOST_WORDS = 60  # on either side of a figure that are read as its own

_BREAKS = cues.ENDS_A_PHRASE | cues.ENDS_A_CLAUSE
_KEEPS_ITS_SUBJECT = {"which", "—", "–", "--"}  # "revenue, which was $5M"
_GIVES_A_CAUSE = {"due", "driven", "primarily", "mainly", "reflecting", "resulting", *cues.ENDS_A_CLAUSE}
_NAMES_AFTERWARDS = ("in", "of", "for", "on", "from", "related", "to", "")


@dataclass(slots=True)
class Phrase:
    """A figure with the words before and after it that are its own."""

    figure: Token
    quantity: Quantity
    head: list[Token]
    earlier: list[str]  # the sentence's words before it, the nearest first
    tail: list[Token] = field(default_factory=list)
    rest: list[Token] = field(default_factory=list)  # after the tail, up to the next figure's head or to a cause

    @property
    def lead(self) -> list[str]:
        """The head's words, the nearest first, without those that only hedge the figure or date it."""
        found = [token.word for token in reversed(self.head)]
        if found[:1] == [""] and found[1:2] and found[1] in {"from", *cues.COMPARES}:  # "from October's $5"
            found.pop(0)
        while found and found[0] in cues.HEDGES and (found[0] != "than" or found[1:2] in (["more"], ["less"])):
            found.pop(0)
        return found

    @property
    def after(self) -> list[str]:
        return [token.word for token in self.tail]

    @property
    def is_listed(self) -> bool:
        """Whether it only follows the figure before, as in "$4M and $3M"."""
        return all(token.time or token.word in {",", "and", "or", *cues.HEDGES} for token in self.head)


def phrases_of(tokens: list[Token]) -> list[Phrase]:
    figures = [(at, token.quantity) for at, token in enumerate(tokens) if token.quantity]
    starts = [0, *(left + 1 + _cut(tokens[left + 1 : right]) for (left, _), (right, _) in pairwise(figures))]
    phrases = []
    for (at, quantity), start, end in zip(figures, starts, [*starts[1:], len(tokens)], strict=False):
        earlier = [token.word for token in reversed(tokens[max(0, at - 12) : at]) if token.word]
        phrases.append(
            Phrase(tokens[at], quantity, _last_clause(tokens[start:at]), earlier, *_tail(tokens[at + 1 : end]))
        )
    return phrases


def _last_clause(tokens: list[Token]) -> list[Token]:
    """With the word that opens it."""
    opens = [at for at, token in enumerate(tokens) if token.word in cues.ENDS_A_CLAUSE - _KEEPS_ITS_SUBJECT]
    return tokens[opens[-1] if opens else 0 :][-MOST_WORDS:]


def _tail(tokens: list[Token]) -> tuple[list[Token], list[Token]]:
    if [token.word for token in tokens[:1]] == [","] and tokens[1:] and tokens[1].word in ("increase", "decrease"):
        tokens = tokens[1:]  # "a $46M, or 16%, increase in fees"
    end = next((at for at, token in enumerate(tokens) if token.word in _BREAKS - {"and", "excluding"}), len(tokens))
    last = next((at for at, token in enumerate(tokens) if token.word in _GIVES_A_CAUSE), len(tokens))
    return tokens[:end][:MOST_WORDS], tokens[end:last][:MOST_WORDS]


def _cut(gap: list[Token]) -> int:
    """Where the words between two figures stop being the first one's."""
    said = [token.word for token in gap]
    for at, word in enumerate(said):
        # As in "(2018: $5M)"
        opens_a_time = word == "(" and any(token.time for token in gap[at + 1 : at + 2]) and ")" not in said[at:]
        if word in cues.ENDS_A_CLAUSE or opens_a_time or (word in cues.COMPARES and not leads_to_a_time(gap, at)):
            return at
    if breaks := [at for at, word in enumerate(said) if word in _BREAKS]:
        return _at_a_break(said, breaks)
    if verbs := [at for at, word in enumerate(said) if word in cues.VERBS | cues.LINKS | {"up", "down", ARROW}]:
        return verbs[0]
    return _at_a_preposition(said)


def _at_a_break(said: list[str], breaks: list[int]) -> int:
    """The "and" of "$4M in payroll and benefits and $2M in travel" that counts is the last."""
    if said[:3] == ["(", "", ")"] and len(breaks) == 2:  # "$4M (2018) to $5M"
        return 3
    if clauses := [at for at in breaks if said[at : at + 2] == [",", "and"]]:
        return clauses[0]
    is_bare = all(word in cues.HEDGES | cues.MOVES | {"of"} for word in said[breaks[-1] + 1 :])
    return breaks[-1] if is_bare and said[0] in _NAMES_AFTERWARDS else breaks[0]


def _at_a_preposition(said: list[str]) -> int:
    if said[:2] in (["of", "a"], ["of", "an"]) and len(said) <= 4:  # "4,117 of an allowed 6,000"
        return 0
    last = next((word for word in reversed(said) if word and word not in cues.HEDGES), "")
    articles = [at for at, word in enumerate(said[:-2]) if word in ("a", "an", "our", "its") and at]
    if last == "of" and articles and said[articles[-1] + 1] not in cues.SCENARIOS:  # "13% reflects a return of 4%"
        return articles[-1]
    if last in ("to", "from", "by", "of", "on", "across") and (said[-1] or last in ("from", "of")):
        return len(said) - 1 - said[::-1].index(last)
    return len(said)


def leads_to_a_time(tokens: Sequence[Token], at: int) -> bool:
    """Whether a word such as "compared" is followed by a time, and not by a figure of that time."""
    following = [token for token in tokens[at + 1 :] if token.word not in cues.FILLS]
    return len(following) > 1 and following[0].time is not None
