"""Whether a claim is about one series, which does not bear it out, rather than another that has its value."""

from agent.documents.figures.sources.series import Form, Kind, Series
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.times import When
from agent.documents.figures.text.words import LIGHT
from agent.documents.figures.verifier.naming import NAMED, beats, unexplained
from agent.documents.figures.verifier.tolerance import is_comparable, is_precise
from agent.documents.figures.verifier.trials import Trial


def outranks(claim: Claim, rival: Trial, match: Trial, subjects: set[Series]) -> bool:
    """`subjects` are the series that the other figures of the claim's group were bound to."""
    if _is_the_same_in_other_terms(rival, match) or _is_hardly_meant(claim, rival, match):
        return False
    if rival.fault and rival.fault.is_in_the_words and rival.fit.is_named:
        return _is_misworded_rather_than(rival, match)
    if claim.is_borrowed or rival.series.root is match.series.root or not _could_be_meant(rival):
        return False
    if _is_borne_out(rival, match) or _is_named_otherwise(claim, rival, match):
        return False
    if rival.series.root in subjects and match.series.root not in subjects and not _stands_apart(claim, rival, match):
        return True
    return _is_better_named(claim, rival, match)


def _is_misworded_rather_than(rival: Trial, match: Trial) -> bool:
    """A rival that has the digits, under the wrong words, need only be named about as well."""
    is_one_row = rival.series.root is match.series.root
    return rival.fit.score >= match.fit.score - 0.25 or (is_one_row and not match.series.is_change)


def _is_better_named(claim: Claim, rival: Trial, match: Trial) -> bool:
    """By the words alone. A statistic has rules of its own."""
    if match.series.statistic in cues.STATISTICS and not rival.series.statistic and not rival.fit.is_own:
        return False
    if rival.series.statistic in cues.STATISTICS and not match.series.statistic:  # "the highest crowd was 17,000"
        return rival.fit.score >= match.fit.score + (0 if match.fit.weakest < NAMED else 0.5)
    if rival.series.statistic == "sum" and (rival.series.measure == "Total" or not claim.near & cues.ALL):
        return False
    return beats(claim, rival.fit, match.fit)


def _is_the_same_in_other_terms(rival: Trial, match: Trial) -> bool:
    """In another currency, or as a printed change, whose sign may only say whether it was favourable."""
    if rival.series.measure == match.series.measure and rival.series.unit != match.series.unit:
        return True
    return rival.series.of is match.series and match.agrees is not None and match.agrees.is_change


def _is_hardly_meant(claim: Claim, rival: Trial, match: Trial) -> bool:
    """A metric that is named only in part, or by a related word, gives way to a match that fits as well."""
    working = match.agrees
    if working and working.is_change and "net" in claim.near - rival.fit.used.keys():  # "we added a net 5"
        return True
    if claim.role is Role.SHARE and working and working.others and rival.series.kind is Kind.PERCENT:
        return match.fit.is_whole
    if rival.series.source.form is Form.TYPED:
        return _is_a_loosely_named_metric(claim, rival, match)
    return _is_a_column_of_another_size(claim, rival, match)


def _is_a_column_of_another_size(claim: Claim, rival: Trial, match: Trial) -> bool:
    is_a_column = rival.series.source.form is Form.COMPUTED or len(rival.series.labels) > 1
    if not is_a_column or rival.fault or rival.series.family == match.series.family:
        return False
    return not any(is_comparable(claim, one.value) for one in rival.wanted if not one.others)


def _is_a_loosely_named_metric(claim: Claim, rival: Trial, match: Trial) -> bool:
    is_said = rival.fit.is_own and 1 in rival.fit.used.values()
    if claim.refers_back and not is_said and not (rival.fault and rival.fault.is_firm):
        return match.fit.is_named
    if claim.role is Role.SHARE:
        return rival.fit.missing > match.fit.missing + 0.3
    return rival.fit.missing > 0.3 and is_precise(claim) and bool(unexplained(claim, rival.fit)) and not rival.fault


def _could_be_meant(rival: Trial) -> bool:
    has_a_value = any(not working.is_vague for working in rival.wanted) or bool(rival.fault and rival.fault.is_firm)
    return has_a_value and rival.series.statistic != "count"


def _is_borne_out(rival: Trial, match: Trial) -> bool:
    """By the other figures of the sentence. That does not excuse the whole name of another metric."""
    return match.mates > rival.mates and (not rival.fit.is_whole or match.series.source.form is Form.PRINTED)


def _is_named_otherwise(claim: Claim, rival: Trial, match: Trial) -> bool:
    """Whether the sentence points to the match by something other than more of a name."""
    mine, theirs = match.series, rival.series
    if claim.is_one_of_several and match.fit.is_named and match.fit.used.keys() - LIGHT:
        return True
    if mine.source.form is theirs.source.form is Form.PROSE:
        return bool(match.fit.used)
    is_one_table = mine.source.form is Form.PRINTED and theirs.source.label == mine.source.label
    return is_one_table and (
        _is_named_by_its_column(claim, rival, match)
        or _is_named_by_its_time(claim, rival, match)
        or _is_a_part_of_the_total(claim, rival, match)
    )


def _is_named_by_its_column(claim: Claim, rival: Trial, match: Trial) -> bool:
    """Within the rival's row: by "total", or by the word beside the figure."""
    series, used = match.series, match.fit.used
    is_the_total = series.measure.lower() == "total" and "total" in used
    return series.labels == rival.series.labels and (is_the_total or (series.source.is_bulk and claim.beside in used))


def _is_named_by_its_time(claim: Claim, rival: Trial, match: Trial) -> bool:
    is_dated = isinstance(claim.time, When) and bool(match.agrees and match.agrees.points[0].when)
    return is_dated and not rival.series.statistic and not any(point.when for point in rival.series.points)


def _is_a_part_of_the_total(claim: Claim, rival: Trial, match: Trial) -> bool:
    """The rival is a total that the claim refers back to, and the claim goes on to say something more."""
    has_more_to_say = bool(unexplained(claim, rival.fit) - match.fit.used.keys()) and is_precise(claim)
    is_of_a_part = rival.series.is_total and claim.refers_back and rival.fit.used.keys() <= match.fit.used.keys()
    return has_more_to_say and is_of_a_part


def _stands_apart(claim: Claim, rival: Trial, match: Trial) -> bool:
    """Whether the figure's own words set it apart from its group."""
    if match.series.source.form is Form.COMPUTED and match.series.family != rival.series.family and match.fit.used:
        return True  # another column, as in "MRR is $314K, or $3.8M a year"
    own = (match.fit.used.keys() & claim.own) - rival.fit.used.keys() - cues.FRAME - LIGHT
    return (match.fit.is_named and bool(own)) or (claim.own == claim.near and match.fit.score > rival.fit.score + 0.25)
