"""A slide's title for each section: its finding in one line, with no full stop."""

from collections.abc import Callable

from agent.documents.metrics.comparisons import Derived
from agent.documents.metrics.wording import in_a_sentence
from agent.documents.update import changes, charts
from agent.documents.update.bound import BoundSentence, Citing, direction
from agent.documents.update.review import KEY_FIGURES, Review, is_nothing, listed
from agent.run.deliverable import Part

MOST_RISKS = 2
Title = BoundSentence | None


def planned_measure(review: Review) -> str | None:
    """The headline that the period is held against its plan by."""
    return next((name for name in ("revenue", "mrr", "net_income") if review.now(name, Derived.OVER_PLAN)), None)


def _moved(review: Review, measure: str, cite: Citing) -> str:
    fact, growth = review.now(measure), review.now(measure, Derived.GROWTH)
    if fact is None:
        return ""
    if growth is None or is_nothing(growth):
        return f"{KEY_FIGURES[measure]} was {cite.value(fact)} in {review.this_period}"
    how_far = f"{direction(growth, 'rose', 'fell')} {cite.size(growth)}"
    return f"{KEY_FIGURES[measure]} {how_far} to {cite.value(fact)} in {review.this_period}"


def _summary(review: Review) -> Title:
    cite = Citing()
    text = next(filter(None, (_moved(review, measure, cite) for measure in ("mrr", "revenue", "cash"))), "")
    if text and (runway := review.now("runway")):
        text += f", and runway was {cite.value(runway)}"
    return cite.sentence(text) if text else None


def _key_figures(review: Review) -> Title:
    cite = Citing()
    if (arr := review.now("arr")) and (customers := review.now("customers")):
        return cite.sentence(f"ARR was {cite.value(arr)}, from {cite.value(customers)} customers")
    if income := review.now("net_income"):
        return cite.sentence(f"We made a net {direction(income, 'profit', 'loss')} of {cite.size(income)}")
    return None


def _plan(review: Review) -> Title:
    if not (measure := planned_measure(review)):
        return None
    gap, cite = review.now(measure, Derived.OVER_PLAN_PERCENT) or review.now(measure, Derived.OVER_PLAN), Citing()
    assert gap
    where = "on plan" if is_nothing(gap) else f"{cite.size(gap)} {direction(gap, 'above', 'below')} plan"
    return cite.sentence(f"{KEY_FIGURES[measure]} was {where} in {review.this_period}")


def _mrr(review: Review) -> Title:
    months = charts.months_up_to(review.period)
    known = [(month, fact) for month in months if (fact := review.history.get("mrr", month))]
    if len(known) < 2:
        return None
    (since, first), (until, last), cite = known[0], known[-1], Citing()
    if first.value == last.value:
        return cite.sentence(f"MRR was {cite.value(last)} in {until}, as it was in {since}")
    verb = "rose" if last.value > first.value else "fell"
    return cite.sentence(f"MRR {verb} from {cite.value(first)} in {since} to {cite.value(last)} in {until}")


def _bridge(review: Review) -> Title:
    return next(map(_as_title, changes.net_change(review)), None)


def _causes(review: Review) -> Title:
    return next((_as_title(BoundSentence(text)) for text in changes.findings(review)), None)


def _retention(review: Review) -> Title:
    cite, said = Citing(), []
    if churn := review.now("logo_churn"):
        said.append(f"Customer churn was {cite.value(churn)} in {review.this_period}")
    if kept := review.now("nrr"):
        said.append(f"{'net' if said else 'Net'} revenue retention was {cite.value(kept)}")
    return cite.sentence(", and ".join(said)) if said else None


def _cash(review: Review) -> Title:
    cash, runway, cite = review.now("cash"), review.now("runway"), Citing()
    if cash and runway:
        return cite.sentence(f"Cash of {cite.value(cash)} gives a runway of {cite.value(runway)}")
    return cite.sentence(text) if (text := _moved(review, "cash", cite)) else None


def _risks(review: Review) -> Title:
    subjects = list(dict.fromkeys(risk.subject for risk in changes.risks_of(review)))
    if not subjects:
        return None
    named = listed([in_a_sentence(subject) for subject in subjects[:MOST_RISKS]])
    return BoundSentence(f"The figures show {'risks' if subjects[1:] else 'a risk'} in {named}")


def _as_title(sentence: BoundSentence) -> BoundSentence:
    return BoundSentence(sentence.text.removesuffix("."), sentence.figures)


TITLES: dict[Part, Callable[[Review], Title]] = {
    Part.SUMMARY: _summary,
    Part.KEY_FIGURES: _key_figures,
    Part.PLAN: _plan,
    Part.MRR: _mrr,
    Part.BRIDGE: _bridge,
    Part.CAUSES: _causes,
    Part.RETENTION: _retention,
    Part.CASH: _cash,
    Part.RISKS: _risks,
}
