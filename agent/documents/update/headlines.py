"""The sentences that open an update, and those that say what its data could not give."""

from collections.abc import Iterator

from agent.documents.facts import Fact, Standing
from agent.documents.metrics.comparisons import Derived
from agent.documents.metrics.wording import in_a_sentence, plain
from agent.documents.update.bound import BoundSentence, Citing, direction
from agent.documents.update.review import HEADLINES, KEY_FIGURES, Review, is_nothing, listed


def summary(review: Review) -> list[BoundSentence]:
    sentences = [*mrr(review), *cash_and_runway(review), *_revenue(review), *_income(review)]
    return [*warning(review), *sentences, *_unconverted(review)]


def warning(review: Review) -> list[BoundSentence]:
    if not review.incomplete:
        return []
    text = f"The data for {review.this_period} is not complete, so these figures will change."
    if review.now("mrr"):
        text += " A customer whose invoice is not in it yet counts as lost."
    return [BoundSentence(text)]


def mrr(review: Review) -> list[BoundSentence]:
    fact, cite = review.now("mrr"), Citing()
    if fact is None:
        return []
    opening = f"MRR was {cite.value(fact)} at the end of {review.this_period}"
    return [cite.sentence(f"{opening}{_since(review, fact, cite)}{_to_plan(review, fact, cite)}.")]


def retention(review: Review) -> list[BoundSentence]:
    sentences = []
    for measure in ("logo_churn", "nrr", "grr"):
        if fact := review.now(measure):
            cite, name = Citing(), KEY_FIGURES.get(measure, plain(fact.name))
            sentences.append(cite.sentence(f"{name} was {cite.value(fact)}{_since(review, fact, cite)}."))
    return sentences


def cash_and_runway(review: Review) -> list[BoundSentence]:
    return [*_cash(review), *_burn(review), *_runway(review)]


def _cash(review: Review) -> Iterator[BoundSentence]:
    if cash := review.now("cash"):
        cite = Citing()
        opening = f"Cash was {cite.value(cash)}{'' if review.now('mrr') else f' at the end of {review.this_period}'}"
        yield cite.sentence(f"{opening}{_since(review, cash, cite)}{_to_plan(review, cash, cite)}.")


def _burn(review: Review) -> Iterator[BoundSentence]:
    burn, before, cite = review.now("net_burn"), review.before("net_burn"), Citing()
    if burn is None:
        return
    if burn.value > 0 and (before is None or before.value > 0):
        yield cite.sentence(
            f"Net burn was {cite.value(burn)}{_since(review, burn, cite)}{_to_plan(review, burn, cite)}."
        )
        return
    text = f"Net burn was {cite.size(burn)}"
    if burn.value <= 0:
        text = f"We took in {cite.size(burn)} more cash than we spent, so there was no net burn"
    if before:
        earlier = "a net burn" if before.value > 0 else "a net inflow"
        text += f", against {earlier} of {cite.size(before)} in {review.last_period}"
    yield cite.sentence(f"{text}.")


def _runway(review: Review) -> Iterator[BoundSentence]:
    if runway := review.now("runway"):
        cite = Citing()
        yield cite.sentence(f"Runway was {cite.value(runway)}{_since(review, runway, cite, in_percent=False)}.")


def _revenue(review: Review) -> Iterator[BoundSentence]:
    """Beside MRR it is news only against a plan."""
    revenue, cite = review.now("revenue"), Citing()
    if revenue is None:
        return
    if not review.now("mrr"):
        opening = f"Revenue was {cite.value(revenue)} in {review.this_period}"
        yield cite.sentence(f"{opening}{_since(review, revenue, cite)}{_to_plan(review, revenue, cite)}.")
    elif review.plan("revenue"):
        yield cite.sentence(f"Revenue was {cite.value(revenue)}{_to_plan(review, revenue, cite, joined_by=',')}.")


def _income(review: Review) -> Iterator[BoundSentence]:
    income, plan, cite = review.now("net_income"), review.plan("net_income"), Citing()
    if income is None:
        return
    text = f"We made a net {direction(income, 'profit', 'loss')} of {cite.size(income)}"
    if plan:
        text += f", against a {direction(plan, 'profit', 'loss')} of {cite.size(plan)} in the plan"
    yield cite.sentence(f"{text}.")


def _unconverted(review: Review) -> Iterator[BoundSentence]:
    for measure in HEADLINES:
        cite = Citing()
        if not review.now(measure) and (values := [cite.value(fact) for fact in review.by_currency(measure)]):
            yield cite.sentence(f"{KEY_FIGURES[measure]} was {listed(values)}, with no exchange rate to add them at.")


def _since(review: Review, fact: Fact, cite: Citing, *, in_percent: bool = True) -> str:
    before, change = review.before(fact.measure), review.now(fact.measure, Derived.CHANGE)
    if before is None or change is None:
        return ""
    growth = review.now(fact.measure, Derived.GROWTH) if in_percent else None
    if is_nothing(growth or change):
        return f", level with {review.last_period}"
    moved = f"{direction(growth)} {cite.size(growth)}" if growth else direction(change)
    return f", {moved} from {cite.value(before)} in {review.last_period}"


def _to_plan(review: Review, fact: Fact, cite: Citing, joined_by: str = ", and") -> str:
    plan, gap = review.plan(fact.measure), review.now(fact.measure, Derived.OVER_PLAN_PERCENT)
    if plan is None:
        return ""
    if gap is None or is_nothing(gap):
        return f", against a plan of {cite.value(plan)}"
    return f"{joined_by} {cite.size(gap)} {direction(gap, 'above', 'below')} our plan of {cite.value(plan)}"


def gaps(review: Review) -> list[BoundSentence]:
    """For the update's readers. The working papers have the causes, with the files' names."""
    sentences = []
    lacking = [one for one in HEADLINES if not (review.now(one) or review.by_currency(one) or _has_no_end(review, one))]
    if lacking:
        names = listed([in_a_sentence(KEY_FIGURES[measure]) for measure in lacking], "or")
        sentences.append(f"Our data does not give {names} for {review.this_period}.")
    present = [fact for measure in KEY_FIGURES if (fact := review.now(measure))]
    if present and not any(review.before(fact.measure) for fact in present):
        sentences.append(f"There are no figures for {review.last_period} to compare with.")
    if not any(review.plan(measure) for measure in [*KEY_FIGURES, *review.lines]):
        sentences.append(f"There is no plan for {review.this_period} to compare with.")
    found = [BoundSentence(text) for text in sentences]
    if assumed := [fact for fact in present if fact.standing is Standing.ASSUMED]:
        names = plain(listed([in_a_sentence(KEY_FIGURES[fact.measure]) for fact in assumed]))
        text = f"An assumption about the data, not yet confirmed, is behind {names}."
        found.append(BoundSentence(text))
    return found


def _has_no_end(review: Review, measure: str) -> bool:
    """A company that burns no cash has no runway to report."""
    burn = review.now("net_burn")
    return measure == "runway" and burn is not None and burn.value <= 0
