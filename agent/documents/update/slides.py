"""A section as a slide: its finding as a title, its chart, and then what the update would say."""

from collections.abc import Callable
from dataclasses import dataclass

from agent.documents.charts.chart import Chart
from agent.documents.metrics.comparisons import Facts
from agent.documents.metrics.wording import plain
from agent.documents.update import changes, charts, headlines
from agent.documents.update.bound import BoundSentence, as_one
from agent.documents.update.parts import FROM_FACTS, Written, points
from agent.documents.update.review import Review
from agent.documents.update.titles import TITLES, planned_measure
from agent.run.deliverable import Part


@dataclass(frozen=True)
class Slide:
    written: Written
    charts: dict[str, Chart]  # by their paths from the document


def slide(part: Part, review: Review) -> Slide:
    title = TITLES[part](review) if part in TITLES and not review.incomplete else None  # nothing is a finding yet
    body = points(_POINTS[part](review)) if part in _POINTS else FROM_FACTS[part](review)
    if title:
        body = _without(title, body)
    chart = _chart(part, review)
    drawn = {f"charts/board_{part.replace(' ', '_')}.png": chart} if chart else {}
    pieces = [*(f"![{plain(one.title)}]({path})" for path, one in drawn.items()), body.text]
    if not any(pieces):
        return Slide(Written(""), {})
    text = "\n\n".join(filter(None, [f"### {title.text}" if title else "", *pieces]))
    return Slide(Written(text, [*([title] if title and title.figures else []), *body.bound]), drawn)


def _without(title: BoundSentence, body: Written) -> Written:
    """A first point that the title has made."""
    return Written(body.text.removeprefix(f"- {title.text}.\n"), body.bound)


def _chart(part: Part, review: Review) -> Chart | None:
    facts, period = Facts([*review.history, *review.facts]), review.period
    if part == Part.BRIDGE:
        return charts.bridge(facts, period)
    if part == Part.RETENTION:
        return charts.retention(facts, period)
    measure = {Part.PLAN: planned_measure(review), Part.MRR: "mrr", Part.CASH: "cash"}.get(part)
    chart = charts.by_month(facts, measure, period) if measure else None
    return chart if chart and len(chart.x) > 1 else None


def _causes(review: Review) -> list[BoundSentence]:
    shown = [sentence for cause in review.causes for sentence in changes.cause_sentences(review, cause)]
    net = changes.net_change(review)
    return [*shown, as_one(net)] if net[1:] else shown


_POINTS: dict[Part, Callable[[Review], list[BoundSentence]]] = {
    Part.SUMMARY: headlines.summary,
    Part.CAUSES: _causes,
}
