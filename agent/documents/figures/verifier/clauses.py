"""A clause that may make a claim with no digits, and the series that it names."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from agent.documents.figures.sources.index import Index
from agent.documents.figures.sources.series import Form, Point, Series
from agent.documents.figures.text.claims import Claim
from agent.documents.figures.text.tokens import Token
from agent.documents.figures.text.words import words
from agent.documents.figures.verifier.findings import Finding
from agent.documents.figures.verifier.moments import Clock, meant
from agent.documents.figures.verifier.naming import Fit, beats, fit_of

MOST_NAMED = 40


@dataclass(frozen=True)
class Clause:
    tokens: list[Token]
    claim: Claim
    index: Index
    clock: Clock

    @property
    def said(self) -> list[str]:
        return [token.word for token in self.tokens]

    @property
    def has_figure(self) -> bool:
        return any(token.quantity for token in self.tokens)

    def without(self, at: int) -> Claim:
        """Its claim without the word that makes it, which names nothing: "grew" is not the metric growth."""
        cue = words(self.tokens[at].word)
        return replace(self.claim, own=self.claim.own - cue, near=self.claim.near - cue, wide=self.claim.wide - cue)

    def named(self, claim: Claim) -> list[Fit]:
        """The series that the words name best. A lone statement in prose can show no movement."""
        found = (one for one in self.index.named(claim.near) if one.source.form is not Form.PROSE or one.points[1:])
        fits = (fit_of(claim, series) for series in found if not series.statistic)
        best = sorted((fit for fit in fits if fit.is_named and fit.used), key=lambda fit: -fit.score)[:MOST_NAMED]
        return [fit for fit in best if not any(beats(claim, other, fit) for other in best)]

    def point_of(self, series: Series) -> Point | None:
        """At the clause's time."""
        return next(iter(meant(series, replace(self.claim, since=None), self.clock)[0]), None)


def kindest(findings: Iterable[Finding | None]) -> Finding | None:
    """Of several ways to read a clause, one that makes it true."""
    found = list(filter(None, findings))
    return next((one for one in found if one.verdict == "verified"), found[0] if found else None)
