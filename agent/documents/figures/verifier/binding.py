"""Binds a sentence's claims to series by their words, and only then compares values.

A series that has the value counts unless the words name another one better. One that the words hardly name counts
only if a match could not be an accident, and the figure is then merely found.
"""

from collections import Counter
from collections.abc import Sequence

from agent.documents.figures.sources.evidence import Evidence
from agent.documents.figures.text.claims import Claim
from agent.documents.figures.verifier.candidates import trials_of
from agent.documents.figures.verifier.findings import Finding
from agent.documents.figures.verifier.judging import Judge
from agent.documents.figures.verifier.moments import Clock
from agent.documents.figures.verifier.naming import fit_of
from agent.documents.figures.verifier.tolerance import is_precise
from agent.documents.figures.verifier.trials import Trial, try_out


def bind(claims: Sequence[Claim], texts: Sequence[str], evidence: Evidence, clock: Clock) -> list[Finding]:
    """`texts` are the figures as written."""
    trials = {claim: trials_of(claim, evidence.index, clock) for claim in claims}
    mates = {claim: [one for one in claims if one.group == claim.group and one is not claim] for claim in claims}
    _try_what_mates_agree_with(trials, mates, clock)
    _count_agreeing_mates(trials, mates)
    alone = {claim: Judge(claim, trials[claim], evidence, set()).accepted() for claim in claims}
    findings = []
    for claim, text in zip(claims, texts, strict=True):
        subjects = {own.series.root for mate in mates[claim] if (own := alone[mate]) and _is_telling(mate, own)}
        findings.append(Judge(claim, trials[claim], evidence, subjects).finding(text))
    return findings


def _try_what_mates_agree_with(trials: dict[Claim, list[Trial]], mates: dict[Claim, list[Claim]], clock: Clock) -> None:
    """What one figure of a group agrees with is tried for the others."""
    telling = {claim: [trial.series for trial in own if _is_telling(claim, trial)] for claim, own in trials.items()}
    for claim, own in trials.items():
        tried = {trial.series for trial in own}
        untried = dict.fromkeys(series for mate in mates[claim] for series in telling[mate] if series not in tried)
        own.extend(try_out(claim, fit_of(claim, series), clock) for series in untried)


def _count_agreeing_mates(trials: dict[Claim, list[Trial]], mates: dict[Claim, list[Claim]]) -> None:
    for claim, own in trials.items():
        agreed = Counter(one.series.root for mate in mates[claim] for one in trials[mate] if _is_telling(mate, one))
        for trial in own:
            trial.mates = agreed[trial.series.root]


def _is_telling(claim: Claim, trial: Trial) -> bool:
    """Whether it agrees by more than accident."""
    return trial.agrees is not None and not claim.is_a_key and (trial.fit.is_named or is_precise(claim, 2))
