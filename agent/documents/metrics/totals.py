"""Which lines of the P&L make up each of its totals, and each metric that is read from it."""

from collections.abc import Sequence
from dataclasses import replace

from agent.documents.facts import Fact, snake_case
from agent.documents.metrics.booked import Entry
from agent.documents.readings.model import Meaning

Signs = dict[str, int]  # 1 or -1, by measure

# The metrics that are a line's own value, where the statement has such a line.
LINE_OF = {"revenue": Meaning.REVENUE, "net_income": Meaning.NET_INCOME}
# For each metric, the ways to it in the order in which its SQL tries them. The first of a way's lines is required.
WAYS = {
    "revenue": [{Meaning.REVENUE: 1}],
    "gross_margin": [{Meaning.GROSS_PROFIT: 1}, {Meaning.COST_OF_SALES: -1, Meaning.REVENUE: 1}],
    "net_income": [{Meaning.NET_INCOME: 1}, {Meaning.EXPENSES: -1, Meaning.COST_OF_SALES: -1, Meaning.REVENUE: 1}],
}


def with_parts(facts: Sequence[Fact], entries: Sequence[Entry]) -> list[Fact]:
    """The facts and the entries are of one period and scenario."""
    by_name = {snake_case(entry.label): entry for entry in entries}
    own = {fact.measure for fact in facts if fact.is_a_line}
    own |= {name for name, meaning in LINE_OF.items() if name in by_name and by_name[name].meaning is meaning}

    def as_facts(signs: Signs, within: tuple[str, ...]) -> Signs:
        """A line that is named like a metric is no fact, so its own parts stand for it. Empty if it has none."""
        found: Signs = {}
        for name, sign in signs.items():
            if name in within:  # two lines whose names differ only in their punctuation
                return {}
            inner = {name: 1} if name in own or name not in by_name else as_facts(by_name[name].parts, (*within, name))
            if not inner or inner.keys() & found.keys():
                return {}
            found |= {part: sign * its for part, its in inner.items()}
        return found

    def parts_of(fact: Fact) -> Signs:
        if fact.labels:
            return {}
        if fact.measure in own:
            return as_facts(by_name[fact.measure].parts, (fact.measure,))
        for way in WAYS.get(fact.measure, ()):
            if any(entry.meaning is next(iter(way)) for entry in entries):
                signs = {name: way[entry.meaning] for name, entry in by_name.items() if entry.meaning in way}
                return as_facts(signs, ())
        return {}

    return [replace(fact, parts=parts) if (parts := parts_of(fact)) else fact for fact in facts]
