"""Whether amounts are cents, whole units or thousands: from what the file says, and from the files beside it."""

from collections.abc import Mapping, Sequence
from statistics import median

from agent.documents.readings.amounts import main_amount
from agent.documents.readings.draft import Draft, title_of
from agent.documents.readings.headings import surroundings
from agent.documents.readings.lines import lines_of
from agent.documents.readings.model import Kind, Meaning, Reading, Role
from agent.documents.readings.rows import Rows
from agent.documents.readings.vocabulary import has_word, scale_in
from agent.documents.tables import Column
from agent.documents.tables.model import shown

CENTS, UNITS, THOUSANDS = 0.01, 1.0, 1000.0
NAMES = {CENTS: "cents", UNITS: "units", THOUSANDS: "thousands"}
NEAR = 4  # times: a month's billings, revenue and receipts are of one size


def read_scales(drafts: Sequence[Draft], amounts_in: str | None, likely: Mapping[str, float]) -> None:
    """`amounts_in` is the user's word on the columns in doubt or, if none is, on any of whole numbers."""
    for draft in drafts:
        _take_stated_scale(draft)
    undecided = [draft for draft in drafts if draft.settled.scale is None]
    if amounts_in in ("cents", "units"):
        whole = [draft for draft in drafts if _whole_numbers(draft)]
        for draft in [draft for draft in whole if is_like_a_payment(draft.reading)] or whole:
            draft.overrule(scale=CENTS if amounts_in == "cents" else UNITS)
    sizes = {id(draft): _monthly_size(draft) for draft in drafts} if len(drafts) > 1 else {}
    for draft in sorted(
        undecided, key=lambda draft: (bool(_whole_numbers(draft)), draft.reading.kind is Kind.STATEMENT)
    ):
        if draft.reading.scale is not None:
            continue
        if len(drafts) == 1 and (scale := likely.get(draft.table.name, UNITS)) != UNITS and scale in NAMES:
            _ask(draft, "Its scale is not confirmed.", scale, UNITS)
        else:
            _compare(draft, drafts, sizes)


def _take_stated_scale(draft: Draft) -> None:
    amount, table = main_amount(draft), draft.table
    texts = [*table.layout.title, *table.layout.footer]
    if draft.reading.kind is Kind.STATEMENT:
        texts += [*surroundings(table), *draft.reading.all_with(Role.FIGURES)[:1]]
    if stated := next(filter(None, map(scale_in, [amount.name, *texts] if amount else texts)), None):
        draft.overrule(scale=stated)
    elif amount and has_word(amount.name, "minor units"):
        draft.offer(scale=CENTS)
    elif amount and (amount.kind != "integer" or amount.unit):
        if draft.settled.scale == CENTS:
            draft.settled = draft.settled.model_copy(update={"scale": None})
            _ask(draft, f"{shown(amount.name)} was in cents before, and now has decimals.", UNITS, CENTS)
        else:
            draft.offer(scale=UNITS)


def _whole_numbers(draft: Draft) -> Column | None:
    amount = main_amount(draft)
    return amount if amount and amount.kind == "integer" and not amount.unit else None


def is_like_a_payment(reading: Reading) -> bool:
    return bool(reading.column(Role.CURRENCY) or reading.column(Role.REFUNDED))


def _monthly_size(draft: Draft) -> dict[str, float]:
    """What came in, by month, as the file writes it."""
    reading = draft.reading
    if reading.kind is Kind.STATEMENT:
        lines = lines_of(draft.table, reading, draft.database)
        revenue = [line for line in lines if reading.lines.get(line.label) is Meaning.REVENUE]
        return {p.code: abs(v) for line in revenue for (p, _), v in line.values.items() if v and p.months == 1}
    rows = Rows(draft.table, reading, draft.source)
    if reading.kind in (Kind.LIST, Kind.CUSTOMERS) or not rows.has_amount or not rows.day():
        return {}
    monthly = f"sum(greatest({rows.signed_amount()}, 0))"
    if reading.kind is Kind.SUBSCRIPTIONS:
        monthly = f"sum(sum({rows.signed_amount()} / {rows.months() or 1})) OVER (ORDER BY _month)"
    found = draft.query(
        f"SELECT _month, {monthly} FROM (SELECT *, strftime({rows.day()}, '%Y-%m') AS _month FROM {rows.source}) "
        f"WHERE {rows.counts} GROUP BY _month"
    )
    return {month: size for month, size in found if month and size}


def _compare(draft: Draft, drafts: Sequence[Draft], sizes: dict[int, dict[str, float]]) -> None:
    is_statement, amount = draft.reading.kind is Kind.STATEMENT, _whole_numbers(draft)
    if not is_statement and amount is None:
        return
    odd = THOUSANDS if is_statement else CENTS
    subject = f"{shown(amount.name)} holds whole numbers" if amount else "It does not state its scale"
    others = sorted((other for other in drafts if other is not draft), key=lambda other: other.reading.scale is None)
    for other in others:
        own, theirs = sizes.get(id(draft), {}), sizes.get(id(other), {})
        if not (months := own.keys() & theirs.keys()):
            continue
        ratio = median(theirs[month] * (other.reading.scale or 1) / own[month] for month in months)
        if 1 / NEAR < ratio < NEAR and (other.reading.scale or other.reading.kind is not draft.reading.kind):
            draft.offer(scale=UNITS)
            return
        if 1 / NEAR < ratio / odd < NEAR:
            size = "a thousandth of" if is_statement else "a hundred times"
            _ask(draft, f"{subject}, and its months come to about {size} those in {title_of(other.table)}.", odd, UNITS)
            return
    if amount and is_like_a_payment(draft.reading):
        likely = CENTS if _is_from_an_api(draft, amount) else UNITS
        _ask(
            draft, f"{subject} from {amount.minimum} to {amount.maximum}.", likely, CENTS if likely == UNITS else UNITS
        )


def _is_from_an_api(draft: Draft, amount: Column) -> bool:
    """Payment APIs write whole cents, under lower-case names and beside lower-case currency codes."""
    currency = draft.column(Role.CURRENCY)
    return currency is not None and amount.name.islower() and all(str(code).islower() for code in currency.common)


def _ask(draft: Draft, why: str, likely: float, other: float) -> None:
    scales = sorted((likely, other))
    answers = {NAMES[scale]: Reading(scale=scale) for scale in scales}
    amount = main_amount(draft)
    question = f"{why} Are its amounts in {' or in '.join(answers)}?"
    draft.doubt(question, answers, NAMES[likely], [amount.name] if amount else [])
