"""Holds a sentence's figures against a forecast. Its facts are kept apart, so none passes for an actual or a plan."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from agent.documents.facts import Scenario
from agent.documents.figures.sources.evidence import Evidence
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.times import When
from agent.documents.figures.verifier.binding import bind
from agent.documents.figures.verifier.findings import Finding
from agent.documents.figures.verifier.moments import Clock
from agent.run.documents import STATUS_OF

NAMES_A_FORECAST = re.compile(r"\b(?:forecast\w*|project(?:ed|ions?))\b", re.IGNORECASE)
SAY_SO = "If the forecast is meant, say so or give its month."


class Written(NamedTuple):
    """How a claim stands in its document."""

    text: str
    formula: str  # that its writer cited, if any
    is_proposed: bool  # by words such as "will" or "assume"
    names_a_forecast: bool  # its sentence or its heading does


def is_of_a_forecast(finding: Finding) -> bool:
    return finding.series is not None and finding.series.is_forecast


def with_forecasts(
    claims: Sequence[Claim], written: Sequence[Written], findings: list[Finding], evidence: Evidence, clock: Clock
) -> list[Finding]:
    """`findings` are by the other sources. The forecast's take their place where the words or a citation mean it."""
    assert evidence.forecasts is not None
    ahead = _by_the_forecast(claims, [one.text for one in written], evidence.forecasts)
    chosen = list(map(_chosen, claims, written, findings, ahead))
    if not any(map(is_of_a_forecast, chosen)):
        return chosen
    # What a forecast is compared with is the present, as in "from $2M to $1M by June", and not the period before.
    for number, claim in enumerate(claims):
        if claim.is_base and STATUS_OF[chosen[number].verdict] != "sourced":
            now = replace(claim, is_base=False, time=None, since=None, role=Role.LEVEL)
            [found] = bind([now], [written[number].text], evidence, clock)
            if found.verdict == "verified" and not _cites_one(written[number]):
                chosen[number] = found
    return chosen


def _by_the_forecast(claims: Sequence[Claim], texts: list[str], forecasts: Evidence) -> list[Finding]:
    """A base is bound on its own, or the starting cash of "from $2M to $1M" would be the subject of both figures."""
    plain = [
        replace(claim, scenario=Scenario.ACTUAL, setting=None, group=-number if claim.is_base else claim.group)
        for number, claim in enumerate(claims, 1)
    ]
    found = bind(plain, texts, forecasts, Clock())
    return [replace(one, reason=f"By the forecast: {one.reason}") for one in found]


def _cites_one(written: Written) -> bool:
    return f":{Scenario.FORECAST}" in written.formula


def _chosen(claim: Claim, written: Written, usual: Finding, ahead: Finding) -> Finding:
    if _cites_one(written):
        return ahead
    is_of_the_plan = claim.scenario is not Scenario.ACTUAL and not written.names_a_forecast
    if written.formula or is_of_the_plan or STATUS_OF[usual.verdict] == "sourced":
        return usual
    is_dated = isinstance(claim.time, When) and usual.verdict != "contradicted"
    if ahead.verdict == "assumed":
        if written.names_a_forecast or written.is_proposed or is_dated:
            return ahead
        return replace(usual, reason=f"{usual.reason} {SAY_SO}")
    # A target for next June is no mistake for differing from the forecast.
    is_forecast = written.names_a_forecast and claim.scenario is not Scenario.GOAL
    is_meant = is_forecast if written.is_proposed else is_dated
    return ahead if ahead.verdict == "contradicted" and is_meant else usual
