"""Checks a figure that its writer tied to a formula. A citation does not excuse the words around it."""

from dataclasses import replace

from agent.documents.facts import Standing
from agent.documents.figures.arithmetic import POINTS, RATIO, Worked
from agent.documents.figures.showing import restyled
from agent.documents.figures.sources.evidence import Evidence
from agent.documents.figures.sources.series import Point, Series
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.times import When
from agent.documents.figures.verifier import reasons
from agent.documents.figures.verifier.findings import Finding
from agent.documents.figures.verifier.tolerance import shows
from agent.documents.figures.verifier.trials import is_another_currency
from agent.documents.figures.verifier.workings import Working, shown_as
from agent.errors import InputError


def cited(claim: Claim, text: str, formula: str, by_words: Finding, evidence: Evidence) -> Finding:
    """`by_words` is the verdict that the figure would get with no citation."""
    assert claim.quantity is not None
    try:
        worked = evidence.work_out(formula)
    except InputError as error:
        return by_words if by_words.verdict in ("verified", "contradicted") else Finding("unsupported", str(error))
    if not worked.facts:
        return Finding("unsupported", f"Its formula, {formula}, has no fact in it.")
    ids = [fact.id for fact in worked.facts]
    places = list(filter(None, map(evidence.place_of, ids)))
    values = _values(claim, worked, places)
    base = _about(worked, formula, ids, places)
    value = next((one for one in values if shows(claim.quantity, one)), None)
    if value is None:
        return _of_another_value(base, text, worked, values)
    if _words_prevail(by_words, ids, places):
        return by_words
    if fault := _wrong_unit(claim, worked) or _wrong_time(claim, places):
        return replace(
            base,
            verdict="contradicted",
            reason=f"{text} is not what the sentence makes of it. {fault}",
            expected=text,
            needs_other_words=True,
        )
    if assumption := _assumption(formula, worked, places):
        return replace(base, verdict="assumed", reason=assumption)
    if by_words.verdict == "verified" and {*by_words.facts} == {*ids}:
        return replace(by_words, formula=formula)
    return replace(base, reason=f"It is {formula}, as its writer cited it.")


def _of_another_value(base: Finding, text: str, worked: Worked, values: list[float]) -> Finding:
    formula = base.formula
    expected = restyled(text, values[0]) if values else None
    why = f"{formula} is {expected}." if expected else f"{formula} is {worked.value:g} {worked.unit}, not {text}."
    return replace(base, verdict="contradicted", reason=why, expected=expected)


def _words_prevail(by_words: Finding, ids: list[str], places: list[tuple[Series, Point]]) -> bool:
    """Whether a flag that the words raise stands, although the formula gives the figure."""
    owners = [series for series, _ in places]
    is_simple = len(set(owners)) == 1 and len(ids) <= 3
    is_of_its_facts = by_words.needs_other_words and by_words.series in owners
    return by_words.is_explained and (is_simple or is_of_its_facts)


def _assumption(formula: str, worked: Worked, places: list[tuple[Series, Point]]) -> str:
    if worked.chosen:
        return f"{formula} rests on {worked.chosen[0]:g}, which no source gives."
    if any(fact.standing is Standing.ASSUMED for fact in worked.facts):
        return next((point.assumption for _, point in places if point.assumption), "It rests on an assumption.")
    return ""


def _values(claim: Claim, worked: Worked, places: list[tuple[Series, Point]]) -> list[float]:
    """In the figure's unit."""
    assert claim.quantity is not None
    unit = claim.quantity.unit
    if worked.unit == RATIO:
        return [worked.value * 100] if unit == "%" else [worked.value]
    if worked.unit in ("%", POINTS):
        return [worked.value] if unit in ("%", "") else []
    if unit == "%":
        factors = [factor for series, point in places[:1] for factor, _ in shown_as(series, claim, point.value)]
        return [worked.value * factor for factor in factors or ([100, 1] if not worked.unit else [])]
    return [worked.value, worked.value * claim.quantity.implied]


def _about(worked: Worked, formula: str, ids: list[str], places: list[tuple[Series, Point]]) -> Finding:
    first = worked.facts[0]
    if not places:
        return Finding("verified", "", first.name or first.id, first.source, None, ids, formula)
    series, point = places[0]
    working = Working(series, point.value, "", (point,))
    label = reasons.label_of(working) if formula.strip() == ids[0] else f"Worked out as {formula}"
    return Finding("verified", "", label, reasons.source_of(working).origin, None, ids, formula, series)


def _wrong_unit(claim: Claim, worked: Worked) -> str:
    assert claim.quantity is not None
    said, own = claim.quantity.unit, worked.unit
    if is_another_currency(said, own):
        return f"Its facts are in {own}, not {said}."
    if claim.role is Role.CHANGE and said == "%" and (own == POINTS) != claim.quantity.is_points and own != "%":
        return (
            "It is in percentage points, not percent." if own == POINTS else "It is in percent, not percentage points."
        )
    return ""


def _wrong_time(claim: Claim, places: list[tuple[Series, Point]]) -> str:
    if claim.since is not None or not isinstance(claim.time, When):
        return ""
    times = [point.when for _, point in places if point.when]
    if claim.is_at_the_start:
        times += [when.earlier(-(when.span or 1)) for when in times]
    if times and not any(claim.time.fit(when) for when in times):
        return f"Its facts are of {', '.join(dict.fromkeys(map(str, times)))}, not {claim.time}."
    return ""
