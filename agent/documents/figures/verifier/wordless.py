"""Claims with no digits: that something rose, doubled, is the largest, or is larger than something else.

Such a claim gets a verdict only if its words name a series. Otherwise it is opinion, and is left alone.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agent.documents.figures.sources.index import Index
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.timing import times_in
from agent.documents.figures.text.tokens import Token, names_in, words_of
from agent.documents.figures.verifier import movements, ranks
from agent.documents.figures.verifier.clauses import Clause
from agent.documents.figures.verifier.findings import Finding
from agent.documents.figures.verifier.moments import Clock
from agent.run.documents import FigureKind

_SAYS_HOW = cues.VERBS | cues.MOST | cues.LEAST | {"up", "down", *cues.MULTIPLES, *cues.GREATER}
_IS_OPEN = re.compile(
    r"(?i)\b(?:will|would|could|should|(?-i:may)|might|if|whether|once|unless|until|expect\w*|hope|aim|want|need|not|no"
    r"|never|plan(?:s|ning)? to|one of|(?:is|are|was|were) among"
    r"|feels?|seems?|fast(?:er|est)|slow(?:er|est))\b|n['’]t\b|['’]ll\b|\?"
)


@dataclass(frozen=True)
class Wordless:
    start: int
    end: int
    kind: FigureKind
    finding: Finding


def wordless_claims(text: str, tokens: Sequence[Token], blank: Claim, index: Index, clock: Clock) -> Iterator[Wordless]:
    """At most one for each clause. `blank` is a claim with only what stands around the sentence."""
    wide, has_figure = blank.wide, any(token.quantity for token in tokens)
    for own in _clauses(tokens):
        said = words_of(own)
        claim = replace(blank, own=said, near=said, wide=wide, names=blank.names | names_in(own), role=Role.CHANGE)
        claim.time, claim.since = times_in(own, claim)
        wide |= said
        if not _IS_OPEN.search(text, own[0].start, own[-1].end + 1):
            found = next(_claims_of(Clause(own, claim, index, clock)), None)
            is_explained_elsewhere = has_figure or any(token.word in {"both", *cues.REFERS_BACK} for token in own)
            if found and (found.finding.series or not is_explained_elsewhere):
                yield found


def _clauses(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    clause: list[Token] = []
    for token in tokens:
        if token.word not in cues.ENDS_A_CLAUSE - {"which"} and not _is_a_pause(token, clause):
            clause.append(token)
        elif clause:
            yield clause
            clause = []
    if clause:
        yield clause


def _is_a_pause(token: Token, clause: list[Token]) -> bool:
    """A clause ends at "and" or a comma too, once it has said how something moved or ranks."""
    if token.word not in cues.ENDS_A_PHRASE - {"(", ")"}:
        return False
    said = [one.word for one in clause]
    is_complete = bool({*said} & _SAYS_HOW) and ({*said}.isdisjoint(cues.GREATER) or "than" in said)
    is_an_opening = token.word == "," and (len(clause) == 1 or ("after" in said and any(one.time for one in clause)))
    has_figure = token.word == "and" and said[-1:] == [","] and any(one.quantity for one in clause)
    return is_complete or is_an_opening or has_figure


def _claims_of(clause: Clause) -> Iterator[Wordless]:
    for at, token in enumerate(clause.tokens):
        kind: FigureKind = "trend"
        finding: Finding | None
        if token.word in cues.MULTIPLES:
            finding = movements.multiple(clause, at)
        elif ranks.is_a_superlative(clause, at):
            kind, finding = "rank", ranks.rank(clause, at) or movements.record(clause, at)
        elif clause.has_figure or token.word not in cues.MOVES | cues.GREATER.keys():
            continue
        elif ranks.is_a_comparison(clause, at):
            kind, finding = "rank", ranks.comparison(clause, at)
        else:
            finding = movements.direction(clause, at)
        if finding:
            yield Wordless(token.start, token.end, kind, finding)
