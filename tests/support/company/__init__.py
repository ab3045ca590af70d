"""One simulated subscription company, its true metrics, many ways to save it, and a judge of what is read back."""

from . import bank_ways, billing_ways, mixed_ways, statement_ways
from .judge import Outcome, Verdict, judge
from .simulation import Company, simulate
from .truth import ASKED_FOR, truth
from .way import Way

WAYS = {
    way.name: way
    for module in (billing_ways, bank_ways, statement_ways, mixed_ways)
    for way in vars(module).values()
    if isinstance(way, Way)
}

__all__ = ["ASKED_FOR", "WAYS", "Company", "Outcome", "Verdict", "Way", "judge", "simulate", "truth"]
