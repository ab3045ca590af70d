"""The series that a claim is tried against: those that its words name, and those that have its value."""

from agent.documents.figures.sources.index import Index
from agent.documents.figures.sources.series import Series
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim
from agent.documents.figures.verifier.combinations import combined
from agent.documents.figures.verifier.moments import Clock
from agent.documents.figures.verifier.naming import NAMED, Fit, fit_of
from agent.documents.figures.verifier.tolerance import bounds
from agent.documents.figures.verifier.trials import Trial, try_out

MOST_TRIED = 40  # of the series that a claim's words name, and as many by value
MOST_COMBINED = 8  # of those, that are also tried in shares, sums and differences
HANDFUL = 8  # with no more series than this, each is tried


def trials_of(claim: Claim, index: Index, clock: Clock) -> list[Trial]:
    fits = _by_words(claim, index)
    most = MOST_COMBINED * (3 if claim.refers_back else 1)
    trials = [try_out(claim, fit, clock, [*combined(claim, fit, fits, index, clock)]) for fit in fits[:most]]
    tried = {fit.series for fit in fits}
    others = (fit_of(claim, series) for series in _by_value(claim, index) if series not in tried)
    return trials + [try_out(claim, fit, clock) for fit in (*fits[most:], *others) if _is_eligible(claim, fit)]


def _by_words(claim: Claim, index: Index) -> list[Fit]:
    """The best named first."""
    said, keys = claim.near | claim.whole or claim.wide, {word for word in claim.wide if word.isdecimal()}
    fits = {series: fit_of(claim, series) for series in index.named(said | keys, claim.wide)}
    if claim.refers_back:
        further = (fit_of(claim, series) for series in index.named(claim.wide | claim.near) if series not in fits)
        fits |= {fit.series: fit for fit in further if fit.missing < NAMED}
    eligible = sorted((fit for fit in fits.values() if _is_eligible(claim, fit)), key=lambda fit: -fit.score)
    # A metric's many splits must not crowd out the whole company's.
    wholes = [fit for fit in eligible[MOST_TRIED:] if fit.missing < NAMED and not fit.series.labels]
    return eligible[:MOST_TRIED] + wholes[:HANDFUL]


def _by_value(claim: Claim, index: Index) -> list[Series]:
    """And the totals, since a sentence about the whole often names nothing."""
    assert claim.quantity is not None
    valued = [one for reading in claim.quantity.readings for one in index.valued(*bounds(claim.quantity, reading))]
    few = index.small if len(index.small) <= HANDFUL else index.totals[:HANDFUL]
    return list(dict.fromkeys([*valued[:MOST_TRIED], *few]))


def _is_eligible(claim: Claim, fit: Fit) -> bool:
    """Bulk data and statistics have so many values that only words can pick one."""
    series = fit.series
    if series.source.is_bulk:
        return fit.weakest >= NAMED or names_its_row(claim, series)
    if series.statistic in cues.STATISTICS:
        return fit.is_named and bool(claim.near & cues.STATISTICS[series.statistic])
    if series.statistic == "sum":
        return fit.is_named or bool(claim.near & cues.ALL)
    return not series.statistic or (fit.is_named and bool(fit.used)) or claim.noun in fit.used


def names_its_row(claim: Claim, series: Series) -> bool:
    return bool(series.labels and series.parts) and any(wording <= claim.near for wording in series.parts[0])
