"""A verdict on one claim, before it has a place in a document."""

from dataclasses import dataclass, field, replace

from agent.documents.figures.sources.series import Form, Series, Source
from agent.documents.figures.text.claims import Claim
from agent.documents.figures.verifier import reasons
from agent.documents.figures.verifier.workings import Working
from agent.run.documents import FigureVerdict


@dataclass(frozen=True)
class Finding:
    verdict: FigureVerdict
    reason: str
    label: str | None = None
    origin: str | None = None
    expected: str | None = None
    facts: list[str] = field(default_factory=list)
    formula: str = ""
    series: Series | None = None
    needs_other_words: bool = False
    is_explained: bool = False  # of a flag: a source has these digits, and they mean something else

    @classmethod
    def from_source(cls, verdict: FigureVerdict, reason: str, source: Source) -> "Finding":
        return cls(verdict, reason, source.label, source.origin)


def ids_of(working: Working) -> list[str]:
    """None for a statement in prose, which has no id."""
    if working.series.source.form is Form.PROSE:
        return []
    owners = [working.series, *working.others] if working.others else [working.series] * len(working.points)
    return [series.fact(point).id for series, point in zip(owners, working.points, strict=True)]


def resting_on(verdict: FigureVerdict, reason: str, working: Working, expected: str | None = None) -> Finding:
    ids = ids_of(working)
    formula = working.formula.format(*ids) if ids else ""
    origin = reasons.source_of(working).origin
    return Finding(verdict, reason, reasons.label_of(working), origin, expected, ids, formula, working.series)


def sourced(claim: Claim, working: Working, doubt: str = "") -> Finding:
    """`doubt` says what was not confirmed."""
    stated = reasons.stated(working, claim)
    if claim.quantity and claim.quantity.readings[0].value < 0 < working.value:  # a cost, shown with a minus
        working = replace(working, formula=f"-({working.formula})")
    if assumption := next((point.assumption for point in working.points if point.assumption), ""):
        return resting_on("assumed", f"{stated} {assumption}", working)
    return resting_on("found" if doubt else "verified", f"{stated} {doubt}".strip(), working)
