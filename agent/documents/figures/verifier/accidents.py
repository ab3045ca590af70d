"""Whether a figure that equals a value came from it, or met it by chance.

Equality is strong evidence when few values of that size were in play, and none when most figures would have matched:
among 7,000 monthly charges, every price from $19 to $118 is present. So the chance is worked out.
"""

from collections.abc import Sequence

from agent.documents.figures.sources.index import Index
from agent.documents.figures.sources.series import Form, Kind, Series
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.times import When
from agent.documents.figures.text.words import LIGHT, kin, words
from agent.documents.figures.verifier.candidates import HANDFUL, names_its_row
from agent.documents.figures.verifier.naming import is_about_another, unexplained
from agent.documents.figures.verifier.tolerance import chance, is_precise
from agent.documents.figures.verifier.trials import Trial
from agent.documents.figures.verifier.workings import Working

MAX_CHANCE = 0.08  # when the words do not name the series
MAX_LOOSE_CHANCE = 0.24  # when they name it in part
MAX_NAMED_CHANCE = 0.3  # when they name it, and many others alike
MANY = 40  # values of one series that the words leave open, as of a row for each day
FEW = 12  # values of series that are named as well, among which a whole name is enough


def is_credible(claim: Claim, match: Trial, trials: Sequence[Trial], index: Index) -> bool:
    assert match.agrees is not None
    if match.mates:
        return True
    if is_about_another(claim, match.fit):
        return False
    if _names_a_row_otherwise(claim, match, match.agrees):
        return True
    if not is_precise(claim) and len(index.small) > HANDFUL and _is_a_stretch(claim, match, match.agrees):
        return False
    if match.fit.is_named:
        return _stands_out_among_named(claim, match, trials)
    if match.series.source.is_bulk:
        return names_its_row(claim, match.series)
    if match.series.source.form is Form.TYPED and (match.series.labels or not is_precise(claim)):
        return _is_a_metric_in_view(claim, match, match.agrees)
    if match.agrees.what != "level":
        return len(index.small) <= HANDFUL or (match.series.is_total and is_precise(claim, 2))
    return _stands_out_by_value(claim, match, index)


def _names_a_row_otherwise(claim: Claim, match: Trial, working: Working) -> bool:
    """In a short list, by its date, or by being its number, as in "episode 4"."""
    series = match.series
    if series.source.form is not Form.PRINTED or series.source.is_bulk or not series.labels:
        return False
    if claim.is_a_key and claim.role is Role.EITHER and abs(working.value) < 1000:
        return not match.fit.used.keys() - LIGHT
    is_dated = isinstance(claim.time, When) and working.points[0].when is not None and not working.is_vague
    return is_dated and len(series.points) < 4


def _is_a_stretch(claim: Claim, match: Trial, working: Working) -> bool:
    """Whether too much is unsaid for two digits to tie a sentence to a result or to someone's words."""
    fit, series = match.fit, match.series
    if series.source.form not in (Form.COMPUTED, Form.PROSE) or (fit.is_whole and fit.is_own and not working.others):
        return False
    said = claim.wide | claim.near
    row = frozenset().union(*series.parts[0]) if len(series.parts) > 1 else frozenset()
    lacks_its_row = bool(row) and not (row <= said if series.source.is_bulk else row & said.union(*map(kin, said)))
    is_of_its_own_kind = bool(claim.noun and claim.noun not in cues.FRAME) or claim.role is Role.CHANGE
    has_another_subject = is_of_its_own_kind and bool(unexplained(claim, fit)) and not fit.used
    return lacks_its_row or has_another_subject or working.is_vague or (bool(working.others) and not fit.is_whole)


def _stands_out_among_named(claim: Claim, match: Trial, trials: Sequence[Trial]) -> bool:
    assert claim.quantity is not None
    size = abs(claim.quantity.readings[0].value)
    rivals = (trial for trial in trials if not (trial.agrees or (claim.is_of_all and trial.series.labels)))
    alike = (trial for trial in rivals if trial.fit.score >= match.fit.score)
    own = [one for one in match.wanted if one is not match.agrees] if len(match.wanted) > MANY else []
    tried = [*own, *(one for trial in alike for one in trial.wanted)]
    near = {one.value for one in tried if size / 2 <= abs(one.value) <= size * 2}
    return (match.fit.is_whole and len(near) < FEW) or chance(claim.quantity, len(near)) <= MAX_NAMED_CHANCE


def _is_a_metric_in_view(claim: Claim, match: Trial, working: Working) -> bool:
    """A company has thousands of facts, so one that is not named needs its labels said, or no other subject."""
    if labels := match.series.labels.values():
        is_said = all(words(label) <= claim.wide for label in labels)
        return is_said and working.what == "level" and is_precise(claim)
    return bool(match.fit.used) and not unexplained(claim, match.fit)


def _stands_out_by_value(claim: Claim, match: Trial, index: Index) -> bool:
    assert claim.quantity is not None
    size, is_a_rate = abs(claim.quantity.readings[0].value), claim.quantity.unit == "%"
    near = [
        series
        for series in index.valued(size / 2, size * 2)
        if _competes(series, match.series)
        and (series.kind is Kind.UNKNOWN or (series.kind in (Kind.PERCENT, Kind.RATE)) == is_a_rate)
    ]
    return chance(claim.quantity, len(near) - 1) <= (MAX_LOOSE_CHANCE if match.fit.used.keys() - LIGHT else MAX_CHANCE)


def _competes(other: Series, series: Series) -> bool:
    """What someone wrote, or a query's one answer, is not lost among the cells of other tables."""
    if series.source.form is Form.PROSE:
        return other.source.form is Form.PROSE
    if series.source.form is Form.PRINTED or other.source is series.source:
        return True
    return other.source.form is not Form.PRINTED and not other.labels
