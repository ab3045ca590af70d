"""Each section that is written from the facts, as Markdown with its bound sentences."""

from collections.abc import Callable
from dataclasses import dataclass, field

from agent.documents.metrics.wording import plain
from agent.documents.update import changes, headlines, tables
from agent.documents.update.bound import BoundSentence
from agent.documents.update.review import Review
from agent.run.deliverable import Part


@dataclass(frozen=True)
class Written:
    text: str  # empty if the facts give nothing to say
    bound: list[BoundSentence] = field(default_factory=list)


def _paragraphs(*paragraphs: list[BoundSentence]) -> Written:
    text = "\n\n".join(" ".join(sentence.text for sentence in one) for one in paragraphs if one)
    return Written(text, [sentence for one in paragraphs for sentence in one if sentence.figures])


def points(sentences: list[BoundSentence]) -> Written:
    return Written("\n".join(f"- {one.text}" for one in sentences), [one for one in sentences if one.figures])


def _tabled(table: tables.Table) -> Written:
    return Written(table.markdown, table.rows)


def _causes(review: Review) -> Written:
    return _paragraphs(changes.net_change(review), *(changes.cause_sentences(review, one) for one in review.causes))


def _definitions(review: Review) -> Written:
    defined = [fact for fact in tables.metrics_of(review) if fact.definition]
    return Written("\n".join(f"- **{plain(fact.name)}**: {plain(fact.definition)}" for fact in defined))


def workings(review: Review) -> list[str]:
    lacking: dict[str, list[str]] = {}
    for measure, cause in review.missing.items():
        lacking.setdefault(cause, []).append(measure.replace("_", " "))
    not_given = [f"Not given: {', '.join(measures)}. {cause}" for cause, measures in lacking.items()]
    return list(dict.fromkeys([*review.incomplete, *review.notes, *not_given]))


FROM_FACTS: dict[Part, Callable[[Review], Written]] = {
    Part.SUMMARY: lambda review: _paragraphs(headlines.summary(review)),
    Part.KEY_FIGURES: lambda review: _tabled(tables.key_figures(review)),
    Part.BRIDGE: lambda review: _tabled(tables.bridge(review)),
    Part.CAUSES: _causes,
    Part.PLAN: lambda review: _tabled(tables.off_plan(review)),
    Part.MRR: lambda review: _paragraphs(headlines.mrr(review)),
    Part.RETENTION: lambda review: _paragraphs(headlines.retention(review)),
    Part.CASH: lambda review: points(headlines.cash_and_runway(review)),
    Part.RISKS: lambda review: points(changes.risks(review)),
    Part.GAPS: lambda review: points(headlines.gaps(review)),
    Part.ALL_FIGURES: lambda review: _tabled(tables.all_figures(review)),
    Part.STATEMENT: lambda review: _tabled(tables.statement(review)),
    Part.DEFINITIONS: _definitions,
    Part.WORKINGS: lambda review: Written("\n".join(f"- {plain(line)}" for line in workings(review))),
}
