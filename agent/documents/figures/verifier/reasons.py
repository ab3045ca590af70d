"""Words what a figure was held against, for a person or a model to act on."""

import re

from agent.documents.facts import Scenario
from agent.documents.figures.showing import restyled
from agent.documents.figures.sources.series import Form, Kind, Point, Series, Source
from agent.documents.figures.text.claims import Claim
from agent.documents.figures.text.words import spoken
from agent.documents.figures.verifier.workings import Working
from agent.documents.metrics.amounts import rounded, shown


def source_of(working: Working) -> Source:
    return working.points[0].source or working.series.source


def name_of(series: Series) -> str:
    return " ".join(spoken(series.title).split()) or series.source.label or "the result"


def time_of(point: Point) -> str:
    plan = "" if point.scenario is Scenario.ACTUAL else f"the {point.scenario}"
    return " for ".join(filter(None, (plan, str(point.when or ""))))


def described(working: Working) -> str:
    """Such as "MRR in October 2026", or "the change in MRR from September 2026 to October 2026"."""
    series, first, last = working.series, working.points[0], working.points[-1]
    name, time = name_of(series), time_of(first)
    if series.source.form is Form.PROSE and not working.is_change:
        return f"what {source_of(working).label} gives{f' for {time}' if time else ''}"
    if working.others:
        joint = {"share": " as a share of ", "sum": " and "}.get(working.what, " less ")
        *firsts, other = map(name_of, (series, *working.others))
        name = f"{' and '.join(firsts)}{joint}{other}"
    elif working.is_change and last.scenario is not Scenario.ACTUAL:
        return f"the gap between {name} and {time_of(last)}"
    elif working.is_change:
        return f"the change in {name} from {time_of(last)} to {time}"
    elif len(working.points) > 1:
        return f"the {working.what} of {name} from {time} to {time_of(last)}"
    return f"{name} in {time}" if time else name


def label_of(working: Working) -> str:
    """What the Sources section calls it."""
    source, series = source_of(working), working.series
    if source.form is Form.PROSE:
        return source.label
    detail = described(working) if series.title or len(working.points) > 1 else ""
    label = source.label if detail.lower() in source.label.lower() else f"{source.label}: {detail}"
    if source.form is Form.TYPED or (source.definition and spoken(source.label).lower() in detail.lower()):
        label = detail[:1].upper() + detail[1:] if len(working.points) > 1 else detail
    return f"{label}. {source.definition}" if source.definition else label


def in_style(text: str, claim: Claim, working: Working) -> str | None:
    """The working's value as the figure would be written, unless that would lose it."""
    styled = restyled(text, working.value / (claim.quantity.implied if claim.quantity else 1))
    if styled is None or (claim.quantity and abs(working.value) > 2_000 * claim.quantity.scale > 2_000):
        return None
    kept, had = (len(re.sub(r"\D", "", one).lstrip("0")) for one in (styled, text))
    return None if working.value and kept < min(had, 2) and claim.quantity and claim.quantity.scale > 1 else styled


def value_of(working: Working, claim: Claim | None = None) -> str:
    """In full, with its sign."""
    unit = claim.quantity.unit if claim and claim.quantity else ""
    series = working.series
    if working.what == "change" and series.kind in (Kind.PERCENT, Kind.RATE):
        return f"{working.value:.2f} points"
    if unit in ("%", "x") or (claim is None and series.kind is Kind.PERCENT):
        return f"{shown(round(working.value, 2))}{unit or '%'}"
    own = series.unit if series.source.form is not Form.PROSE or series.kind is Kind.MONEY else ""
    value = working.value
    return (
        rounded(value, own or unit)
        if abs(value) >= 1e6
        else shown(round(value, 2 if abs(value) < 1000 else None), own or unit)
    )


def stated(working: Working, claim: Claim | None = None) -> str:
    source = source_of(working)
    if source.form is Form.PROSE and not working.is_change:
        time = time_of(working.points[0])
        return f"{source.label} says{f', of {time}' if time else ''}: {source.definition or working.series.measure}"
    return sentence(f"{described(working)} is {value_of(working, claim)}")


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
