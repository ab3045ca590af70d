"""A sentence as a row of words, figures and times."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.documents.figures.text.numbers import Quantity
from agent.documents.figures.text.times import Time, is_a_comparison, mentions
from agent.documents.figures.text.words import Words, stems

ARROW = "→"

_TOKEN = re.compile(r"[^\W_]+(?:[&'’][^\W_]+)*|--|->|[;,:()=—–~·•→]|(?<= )[/|](?= )")
# "MRR grew as churn fell"
_OPENS_A_CLAUSE = re.compile(
    r" (?!(?:of|at|an?|well|compared|\w+ as|reported|to)\b)(?:[^\W\d]+ ){1,4}(?:\w+ed|fell|rose|grew|was|were)\b"
)
_TAKES_UP = re.compile(r"ma[kd]\w+|t[ao]+k\w*|end\w*|sign\w*|set|pick\w*|wrap\w*|ate")
_GROWTH_AS_A_RATE = re.compile(r"(?i)\W*(?:rate|of|in|slowed|accelerated)\b|[^$€£%,]{0,25}%(?! of)")


@dataclass(frozen=True, slots=True)
class Token:
    start: int
    end: int
    word: str = ""  # in lower case, unless it is a name; empty for a figure or a time
    quantity: Quantity | None = None
    time: Time | None = None
    is_a_name: bool = False  # as in "the Growth plan", and so no cue
    compares: bool = False  # a time such as "year over year"


def tokens_of(text: str, quantities: Sequence[Quantity]) -> list[Token]:
    found = [Token(one.start, one.end, quantity=one) for one in quantities]
    taken = {position for one in quantities for position in range(one.start, one.end)}
    for mention in mentions(text):
        if taken.isdisjoint(range(mention.start, mention.end)):
            found.append(Token(mention.start, mention.end, time=mention.time, compares=is_a_comparison(text, mention)))
            taken.update(range(mention.start, mention.end))
    found += (_word(text, match) for match in _TOKEN.finditer(text) if match.start() not in taken)
    tokens = sorted(found, key=lambda token: token.start)
    idle = {index for at in range(1, len(tokens)) for index in _idle(tokens, at)}
    return [token for index, token in enumerate(tokens) if index not in idle]


def _word(text: str, match: re.Match[str]) -> Token:
    """Many companies have a plan called Growth, so that word is told from the rate by its capital and its place."""
    if match[0] == "as" and _OPENS_A_CLAUSE.match(text, match.end()):
        return Token(*match.span(), "while")
    if match[0] != "Growth":
        return Token(*match.span(), ARROW if match[0] == "->" else match[0].lower())
    earlier = text[max(0, match.start() - 20) : match.start()].split()
    may_be_a_rate = not earlier or not earlier[-1][-1].isalnum() or earlier[-1].isupper()
    if may_be_a_rate and _GROWTH_AS_A_RATE.match(text, match.end()):
        return Token(*match.span(), "growth")
    return Token(*match.span(), match[0], is_a_name=True)


def _idle(tokens: list[Token], at: int) -> list[int]:
    """The "up" of "makes up", and the brackets of "churn ($3K)", which only set a figure off from its name."""
    token, before, after = tokens[at], tokens[at - 1], tokens[at + 1 : at + 3]
    if token.word == "up" and _TAKES_UP.fullmatch(before.word):
        return [at]
    if token.word != "(" or len(after) < 2 or not (stems(before.word) and after[0].quantity and after[1].word == ")"):
        return []
    earlier = tokens[max(0, at - 3) : at]
    restates_a_figure = any(one.quantity for one in earlier) and not any(one.word == "," for one in earlier)
    return [] if restates_a_figure else [at, at + 2]


def words_of(tokens: Sequence[Token]) -> Words:
    return frozenset(stem for token in tokens for stem in stems(token.word))


def names_in(tokens: Sequence[Token]) -> Words:
    return words_of([token for token in tokens if token.is_a_name])
