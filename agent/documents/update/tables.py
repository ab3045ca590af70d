"""The tables of an update and of its working papers. Each row keeps the ids of its facts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from agent.documents.facts import Fact
from agent.documents.metrics.comparisons import Derived
from agent.documents.metrics.wording import change_of, plain
from agent.documents.update.bound import BoundSentence, Citing, direction
from agent.documents.update.review import BRIDGE_GAINS, BRIDGE_LOSSES, KEY_FIGURES, Review, is_nothing

MOST_OFF_PLAN = 5
NEAR_PLAN = 2  # percent; a line that is closer to its plan is not worth an investor's time

Cell = BoundSentence
EMPTY = Cell("")
Show = Callable[[Citing, Fact], str]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[BoundSentence]

    @property
    def markdown(self) -> str:
        rule = ["---", *("---:" for _ in self.header[1:])]
        return "\n".join([_line(self.header), _line(rule), *(row.text for row in self.rows)]) if self.rows else ""


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _table(header: list[str], rows: list[tuple[str, list[Cell]]]) -> Table:
    """Without the columns that no row fills."""
    kept = [at for at in range(len(header) - 1) if any(cells[at].text for _, cells in rows)]
    bound = []
    for name, cells in rows:
        figures = [shown for at in kept for shown in cells[at].figures]
        bound.append(BoundSentence(_line([name, *(cells[at].text for at in kept)]), figures))
    return Table([header[0], *(header[at + 1] for at in kept)], bound)


def _value(fact: Fact | None, show: Show) -> Cell:
    cite = Citing()
    return cite.sentence(show(cite, fact)) if fact else EMPTY


def _difference(fact: Fact | None, up: str, down: str, same: str) -> Cell:
    if fact is None:
        return EMPTY
    if is_nothing(fact):
        return Cell(same)
    cite = Citing()
    return cite.sentence(direction(fact, up, down).format(cite.size(fact)))


def _gap(fact: Fact | None) -> Cell:
    return _difference(fact, "{} above", "{} below", "on plan")


def _figures(review: Review, first: str, names: Mapping[str, str], show: Show) -> Table:
    rows = []
    for measure, name in names.items():
        if not (fact := review.now(measure)):
            continue
        gap = review.now(measure, Derived.OVER_PLAN_PERCENT) or review.now(measure, Derived.OVER_PLAN)
        cells = [
            _value(fact, show),
            _value(review.before(measure), show),
            _difference(change_of(fact, review.facts), "up {}", "down {}", "unchanged"),
            _value(review.plan(measure), show),
            _gap(gap),
        ]
        rows.append((plain(name), cells))
    return _table([first, review.this_period, review.last_period, "Change", "Plan", "Against plan"], rows)


def key_figures(review: Review) -> Table:
    return _figures(review, "Metric", KEY_FIGURES, Citing.value)


def metrics_of(review: Review) -> list[Fact]:
    """The company's own values for the period, without the lines of its P&L."""
    measures = dict.fromkeys(fact.measure for fact in review.facts if "." not in fact.measure)
    return [fact for measure in measures if measure not in review.lines and (fact := review.now(measure))]


def all_figures(review: Review) -> Table:
    names = {fact.measure: fact.name for fact in metrics_of(review)}
    names.pop("mrr_growth", None)  # MRR's own row has it
    return _figures(review, "Metric", names, Citing.in_full)


def statement(review: Review) -> Table:
    names = {line: fact.name for line in review.lines if (fact := review.now(line))}
    return _figures(review, "Line", names, Citing.in_full)


def bridge(review: Review) -> Table:
    """In full, so that a reader can add it up."""
    opening, closing = review.before("mrr"), review.now("mrr")
    if not (opening and closing):
        return Table([], [])
    rows = [(f"MRR at the end of {review.last_period}", [_value(opening, Citing.in_full)])]
    for show, steps in ((Citing.added, BRIDGE_GAINS), (Citing.taken_away, BRIDGE_LOSSES)):
        for measure, name in steps.items():
            if (fact := review.now(measure)) and fact.value:
                rows.append((name, [_value(fact, show)]))
    rows.append((f"MRR at the end of {review.this_period}", [_value(closing, Citing.in_full)]))
    return _table(["Step", "MRR"], rows)


def off_plan(review: Review) -> Table:
    """The lines that are furthest from the plan. One that only repeats a key figure or a later line is left out."""
    repeated = {fact.value for measure in ("revenue", "net_income") if (fact := review.now(measure))}
    gaps = {}
    for line in reversed(review.lines):
        fact, gap = review.now(line), review.now(line, Derived.OVER_PLAN)
        percent = review.now(line, Derived.OVER_PLAN_PERCENT)
        is_near = percent is not None and abs(percent.value) < NEAR_PLAN
        if fact and gap and gap.value and fact.value not in repeated and not is_near:
            gaps[line] = fact, gap, percent
            repeated.add(fact.value)
    rows = []
    for line in sorted(gaps, key=lambda line: -abs(gaps[line][1].value))[:MOST_OFF_PLAN]:
        fact, gap, percent = gaps[line]
        values = [_value(one, Citing.value) for one in (fact, review.plan(line))]
        rows.append((plain(fact.name), [*values, _gap(gap), _gap(percent)]))
    return _table(["Line", review.this_period, "Plan", "Difference", "In percent"], rows)
