"""The sentences that say where a change came from, and which figures should worry the company."""

from collections.abc import Iterator
from itertools import count, takewhile
from typing import NamedTuple

from agent.documents.facts import Fact
from agent.documents.metrics.comparisons import Derived
from agent.documents.metrics.wording import plain
from agent.documents.periods import parse_period
from agent.documents.update.bound import BoundSentence, Citing, as_one, direction
from agent.documents.update.causes import Cause
from agent.documents.update.headlines import warning
from agent.documents.update.review import BRIDGE_GAINS, Review, is_nothing, short_name
from agent.words import words

SHORT_RUNWAY = 12  # months
OFF_PLAN = 10  # percent
STEPS = {
    "new_mrr": "new MRR",
    "reactivated_mrr": "reactivated MRR",
    "expansion_mrr": "expansion MRR",
    "contraction_mrr": "contraction MRR",
    "churned_mrr": "churned MRR",
}
SUBJECTS = {
    "lost_customers": "Churn",
    "new_customers": "New business",
    "new_mrr": "New MRR",
    "expansion_mrr": "Expansion",
    "contraction_mrr": "Contraction",
}
COUNTED = {"lost_customers": ("lost", "churned_mrr"), "new_customers": ("won", "new_mrr")}  # each with its amount
UNWELCOME = ("lost_customers", "contraction_mrr")  # when they rise
# These only choose the word before a label's value.
PREPOSITIONS = {
    "from": {"channel", "source", "campaign", "referrer", "origin", "medium"},
    "in": {"country", "region", "city", "state", "market", "territory", "industry", "sector", "vertical"},
}


def net_change(review: Review) -> list[BoundSentence]:
    """How much MRR was added, and the steps of the bridge that made it more or less than in the period before."""
    net, before, cite = review.now("net_new_mrr"), review.before("net_new_mrr"), Citing()
    if net is None:
        return []
    text = f"Net new MRR was {cite.value(net)} in {review.this_period}"
    if before is None:
        return [cite.sentence(f"{text}.")]
    first = cite.sentence(f"{text}, against {cite.value(before)} in {review.last_period}.")
    pushes = {}  # how far each step moved it in the direction that it went
    for name in STEPS:
        if (change := review.now(name, Derived.CHANGE)) and not is_nothing(change):
            pushes[name] = change.value if (name in BRIDGE_GAINS) == (net.value >= before.value) else -change.value
    if max(pushes.values(), default=0) <= 0:
        return [first]
    most, least, cite = max(pushes, key=pushes.__getitem__), min(pushes, key=pushes.__getitem__), Citing()
    text = f"The main reason is that {_step_moved(review, most, cite)}"
    if -pushes[least] >= pushes[most] / 2:
        text += f", although {_step_moved(review, least, cite)}"
    return [first, cite.sentence(f"{text}.")]


def _step_moved(review: Review, name: str, cite: Citing) -> str:
    now, before, change = review.now(name), review.before(name), review.now(name, Derived.CHANGE)
    assert now and before and change  # a change is made from the other two
    return f"{STEPS[name]} {direction(change, 'rose', 'fell')} from {cite.value(before)} to {cite.value(now)}"


def cause_sentences(review: Review, cause: Cause) -> list[BoundSentence]:
    """The first says what moved and among whom, and the others show it."""
    own = review.facts.get(cause.measure, review.period, labels=cause.labels)
    usual = review.facts.get(cause.measure + Derived.USUAL, review.period, labels=cause.labels)
    total = review.now(cause.measure)
    if not (own and usual and total):
        return []
    found = [BoundSentence(_claim(review, cause))]

    cite = Citing()
    share = _part_of(own, total, cite)
    if cause.measure in COUNTED:
        verb, amount = COUNTED[cause.measure]
        text = f"They were {share} customers we {verb} in {review.this_period}"
        part, whole = review.facts.get(amount, review.period, labels=cause.labels), review.now(amount)
        if part and whole:
            text += f", and {_part_of(part, whole, cite)} in {STEPS[amount]}"
    else:
        text = f"They brought {share} in {STEPS[cause.measure]} in {review.this_period}"
    found.append(cite.sentence(f"{text}."))
    return [*found, *_share_lost(review, cause), *_usually(review, cause)]


def _part_of(part: Fact, whole: Fact, cite: Citing) -> str:
    if part.value in (0, whole.value):
        return f"{'all' if part.value else 'none'} of the {cite.value(whole)}"
    return f"{cite.value(part)} of the {cite.value(whole)}"


def _claim(review: Review, cause: Cause) -> str:
    subject, whom = SUBJECTS[cause.measure], customers_of(cause.labels)
    since, change = parse_period(cause.since), review.now(cause.measure, Derived.CHANGE)
    moved = "rose" if cause.rose else "fell"
    if since.start == review.period.start:
        return f"{subject} {moved} among {whom}."
    if since.start < review.period.start and change and (change.value < 0 if cause.rose else change.value > 0):
        level = "high" if cause.rose else "low"
        return f"{subject} is still {level} among {whom}, where it {moved} in {short_name(since)}."
    return f"{subject} {moved} among {whom}, starting in {short_name(since)}."


def _share_lost(review: Review, cause: Cause) -> Iterator[BoundSentence]:
    share = review.facts.get(cause.measure + Derived.SHARE, review.period, labels=cause.labels)
    opening = review.facts.get("customers", review.period.previous, labels=cause.labels)
    if share and opening:
        cite = Citing()
        rate = f"Churn among {customers_of(cause.labels)} was {cite.value(share)} in {review.this_period}."
        yield cite.sentence(f"{rate} We had {cite.value(opening)} such customers at the end of {review.last_period}.")


def _usually(review: Review, cause: Cause) -> Iterator[BoundSentence]:
    own = review.facts.get(cause.measure + Derived.USUAL, review.period, labels=cause.labels)
    total, cite = review.now(cause.measure, Derived.USUAL), Citing()
    if not (own and total):
        return
    first, last = parse_period(cause.usual_from), parse_period(cause.since).previous
    when = f"From {short_name(first)} to {short_name(last)}"
    months = takewhile(lambda month: month <= last, map(first.month, count()))

    def mean(usual: Fact) -> str:
        return cite.mean(usual, [review.history.get(cause.measure, month, labels=usual.labels) for month in months])

    if cause.measure not in COUNTED:
        yield cite.sentence(f"{when} they brought {mean(own)} of {STEPS[cause.measure]} a month on average.")
    elif cause.rose:
        verb = COUNTED[cause.measure][0]
        yield cite.sentence(f"{when} the whole company {verb} an average of {mean(total)} customers a month.")
    else:
        verb = COUNTED[cause.measure][0]
        yield cite.sentence(f"{when} we {verb} an average of {mean(own)} such customers a month.")


def customers_of(labels: dict[str, str]) -> str:
    """Such as "Starter customers from paid social". A label is named only if its value says nothing alone."""
    before, after = [], []
    for label, value in labels.items():
        preposition = next((word for word, names in PREPOSITIONS.items() if names & set(words(label))), None)
        if value.casefold() in ("yes", "no", "true", "false") or not any(map(str.isalpha, value)):
            after.append(f"with {' '.join(words(label))} {value}")
        elif preposition:
            after.append(f"{preposition} {_in_running_text(value)}")
        else:
            before.append(value.replace("_", " "))
    return plain(" ".join([*before, "customers", *after]))


def _in_running_text(value: str) -> str:
    """ "Paid social" has its capital only because it began a cell. "Google Ads" and "Germany" may be names."""
    first, _, rest = value.replace("_", " ").partition(" ")
    is_a_phrase = rest.islower() and first.istitle()
    return f"{first.lower() if is_a_phrase else first} {rest}".strip()


def findings(review: Review) -> list[str]:
    """What moved and among whom, with no figure."""
    return [sentence.text for cause in review.causes for sentence in cause_sentences(review, cause)[:1]]


class Risk(NamedTuple):
    subject: str
    sentence: BoundSentence


def risks(review: Review) -> list[BoundSentence]:
    found = [risk.sentence for risk in risks_of(review)]
    return [*warning(review), *found] if found else []


def risks_of(review: Review) -> list[Risk]:
    found = []
    for cause in review.causes:
        if cause.rose == (cause.measure in UNWELCOME) and (sentences := cause_sentences(review, cause)[:2]):
            found.append(Risk(SUBJECTS[cause.measure], as_one(sentences)))
    return [*found, *_weak_levels(review), *_off_plan(review)]


def _weak_levels(review: Review) -> Iterator[Risk]:
    if (runway := review.now("runway")) and runway.value < SHORT_RUNWAY:
        cite = Citing()
        yield Risk("Runway", cite.sentence(f"Runway is {cite.value(runway)}, which is less than a year."))
    if (growth := review.now("mrr", Derived.GROWTH)) and growth.value < 0 and not is_nothing(growth):
        cite = Citing()
        yield Risk("MRR", cite.sentence(f"MRR fell {cite.size(growth)} in {review.this_period}."))
    if (retention := review.now("nrr")) and round(retention.value, 1) < 100:
        cite = Citing()
        meaning = "The customers of a year ago now pay us less than then."
        yield Risk("Retention", cite.sentence(f"Net revenue retention is {cite.value(retention)}. {meaning}"))


def _off_plan(review: Review) -> Iterator[Risk]:
    if (gap := review.now("revenue", Derived.OVER_PLAN_PERCENT)) and gap.value < -OFF_PLAN:
        cite = Citing()
        yield Risk("Revenue", cite.sentence(f"Revenue was {cite.size(gap)} below plan."))
    if (gap := review.now("net_income", Derived.OVER_PLAN)) and gap.value < 0 and not is_nothing(gap):
        cite = Citing()
        yield Risk("Net income", cite.sentence(f"Net income was {cite.size(gap)} below plan."))
