"""The company's facts as a finance lead lays them out: a measure in each row, and the months across."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from agent.documents.facts import Fact, Scenario
from agent.documents.metrics.company import BRIDGE
from agent.documents.metrics.comparisons import Derived, is_derived, period_of
from agent.documents.metrics.library import load_measures
from agent.documents.metrics.totals import LINE_OF, WAYS
from agent.documents.periods import Period
from agent.documents.workbook.derivations import ADD_UP, FactCells
from agent.documents.workbook.sheets import Cell, Look, Sheet, column_name, heading, in_look
from agent.documents.workbook.terms import Ref, call, total

CURRENCY = "currency"  # the label of amounts that no rate makes one
Columns = list[Period | None]  # None is the gap between the months and the quarters


def company_sheets(cells: FactCells, period: Period | None) -> list[Sheet]:
    """They are made in another order than they are shown, since a fact lives in the first cell that it gets."""
    facts = [fact for fact in cells.by_id.values() if not is_derived(fact)]
    whole = [fact for fact in facts if fact.labels.keys() <= {CURRENCY}]
    actual = [fact for fact in whole if fact.scenario is Scenario.ACTUAL]
    plan = [fact for fact in whole if fact.scenario is Scenario.PLAN]
    how = "Each total is a formula over its lines. Costs are positive, and a loss is negative."
    books = [
        _statement("P&L", "Profit and loss", f"The actual lines. {how}", actual, cells),
        _statement("Plan", "The plan", f"The planned lines. {how}", plan, cells),
    ]
    bridge, metrics = _bridge(actual, cells), _metrics(actual, cells)
    splits = list(_by_label([fact for fact in facts if fact.labels.keys() - {CURRENCY}], cells))
    summary = _summary(actual, period, cells) if period else None
    return [sheet for sheet in (summary, metrics, bridge, *books, *splits) if sheet and sheet.rows]


def _columns(facts: Iterable[Fact]) -> Columns:
    periods = sorted({period_of(fact) for fact in facts}, key=lambda period: (period.months, period.start))
    columns: Columns = []
    for _, alike in groupby(periods, key=lambda period: period.months):
        columns += [None, *alike]
    return columns[1:]


def _header(first: str, columns: Columns) -> list[str]:
    return [first, "Unit", *(column_name(period) if period else "" for period in columns)]


def _one_of_each(facts: Iterable[Fact]) -> list[Fact]:
    """A fact of each row, in the order in which they first come."""
    return list({replace(fact, period="").id: fact for fact in facts}.values())


def _in_order(metrics: Iterable[Fact]) -> list[Fact]:
    order = {name: number for number, name in enumerate(load_measures(None))}
    return sorted(_one_of_each(metrics), key=lambda fact: (order.get(fact.measure, len(order)), fact.measure))


def _name(fact: Fact) -> str:
    return ", ".join([fact.name or fact.measure, *fact.labels.values()])


def _row(name: str, fact: Fact, columns: Columns, cells: FactCells) -> list[Cell]:
    return _labelled(name, fact.unit, [cells.cell(cells.like(fact, period) if period else None) for period in columns])


def _labelled(name: str, unit: str, values: Sequence[Cell]) -> list[Cell]:
    """The numbers of a row have the same decimals."""
    numbers = [cell.value for cell in values if isinstance(cell.value, int | float)]
    if unit not in ("%", "months") and numbers:
        is_small = max(map(abs, numbers)) < 1000 and any(number % 1 for number in numbers)
        values = [replace(cell, decimals=2 if is_small else 0) for cell in values]
    return [Cell(name), Cell(unit), *values]


def _metrics(actual: list[Fact], cells: FactCells) -> Sheet:
    metrics = [fact for fact in actual if not fact.is_a_line]
    has_bridge = any(fact.measure == "net_new_mrr" for fact in metrics)
    columns = _columns(metrics)
    shown = [fact for fact in _in_order(metrics) if not (has_bridge and fact.measure in BRIDGE)]
    rows = [_row(_name(fact), fact, columns, cells) for fact in shown]
    about = "The company by month. A quarter has the sum of its months for a flow, and its last month for a stock."
    return Sheet("Metrics", "Metrics by month", about, _header("Metric", columns), rows, frozen=2)


def _bridge(actual: list[Fact], cells: FactCells) -> Sheet:
    moves = [fact for fact in actual if fact.measure == "net_new_mrr"]
    columns = _columns(moves)
    rows = [row for net in _one_of_each(moves) for row in (*_bridge_rows(net, columns, cells), [])]
    about = "From one period's MRR to the next, by customer. The difference is 0 when the bridge adds up."
    return Sheet("MRR bridge", "MRR bridge", about, _header("Step", columns), rows[:-1], frozen=2)


def _bridge_rows(net: Fact, columns: Columns, cells: FactCells) -> Iterator[list[Cell]]:
    unit = net.unit
    ends = [_bridge_ends(net, period, cells) if period else [Cell()] * 4 for period in columns]
    opening, closing, measured, difference = zip(*ends, strict=True)
    yield _labelled("Opening MRR", unit, opening)
    for measure, sign in BRIDGE.items():
        if step := cells.like(net, period_of(net), measure):
            yield in_look(Look.PART, _row(f"{'Plus' if sign > 0 else 'Less'}: {step.name}", step, columns, cells))
    yield in_look(Look.TOTAL, _row(net.name, net, columns, cells))
    yield in_look(Look.TOTAL, _labelled("Closing MRR", unit, closing))
    yield _labelled("MRR as measured", unit, measured)
    yield _labelled("Difference", unit, difference)


def _bridge_ends(net: Fact, period: Period, cells: FactCells) -> list[Cell]:
    """The opening, the closing, the measured MRR and the difference between those two."""
    before = cells.like(net, period.month(-1), "mrr") or cells.like(net, period.previous, "mrr")
    moved, now = cells.like(net, period), cells.like(net, period, "mrr")
    if not (moved and now):
        return [Cell()] * 4
    if before is None:  # the first period, whose opening can only be worked back to
        end = Cell(formula=Ref(now.id), unit=net.unit)
        return [Cell(formula=Ref(now.id) - Ref(moved.id), unit=net.unit), end, end, Cell()]
    opening, closing, measured = (Ref(f"{end} of {now.id}") for end in ("opening", "closing", "measure"))
    return [
        Cell(None, Ref(before.id), opening.key, net.unit),
        Cell(None, opening + Ref(moved.id), closing.key, net.unit),
        Cell(None, Ref(now.id), measured.key, net.unit),
        Cell(0, call("ROUND", closing - measured, 0), unit=net.unit, is_a_check=True),
    ]


def _statement(name: str, title: str, about: str, facts: list[Fact], cells: FactCells) -> Sheet:
    """The actuals have one only if there is a P&L. The plan has all its facts here."""
    lines = _one_of_each(fact for fact in facts if fact.is_a_line)
    metrics = _in_order(fact for fact in facts if not fact.is_a_line)
    if facts and facts[0].scenario is Scenario.ACTUAL:
        metrics = [fact for fact in metrics if lines and fact.measure in WAYS]
    shown = _with_metrics(lines, metrics)
    measures = {fact.measure for fact in lines or shown}
    columns = _columns(fact for fact in facts if fact.measure in measures)
    parts = {part for fact in shown for part in fact.parts}
    rows = []
    for fact in shown:
        if _only_heads(fact, shown):
            rows.append(heading(fact.name, len(columns) + 2))
            continue
        is_a_total = (fact.parts and fact.unit != "%") or fact.measure == "net_income"
        look = Look.TOTAL if is_a_total else Look.PART if fact.measure in parts else Look.PLAIN
        rows.append(in_look(look, _row(_name(fact), fact, columns, cells)))
    return Sheet(name, title, about, _header("Line", columns), rows, frozen=2)


def _with_metrics(lines: list[Fact], metrics: list[Fact]) -> list[Fact]:
    """Revenue and net income take the place of lines of those names. One that only repeats a total is left out."""
    shown, totals = list(lines), {fact.measure for fact in lines if fact.parts}
    for metric in sorted(metrics, key=lambda fact: fact.unit == "%"):
        if metric.unit != "%" and len(metric.parts) == 1 and metric.parts.keys() <= totals:
            continue
        if metric.measure == "revenue":
            own = [number for number, line in enumerate(shown, 1) if line.measure in metric.parts]
            shown.insert(max(own, default=0), metric)
        else:
            shown.append(metric)
    return shown


def _only_heads(line: Fact, lines: list[Fact]) -> bool:
    """Whether it is a section's heading, whose sum a total further down gives again."""
    if not (line.parts and line.is_a_line):
        return False
    return any(other.parts == line.parts and other.unit == line.unit for other in lines[lines.index(line) + 1 :])


def _by_label(facts: list[Fact], cells: FactCells) -> Iterator[Sheet]:
    splits: dict[tuple[str, ...], list[Fact]] = {}
    for fact in facts:
        splits.setdefault(tuple(sorted(fact.labels.keys() - {CURRENCY})), []).append(fact)
    for labels, own in sorted(splits.items(), key=lambda split: len(split[0])):
        columns, name = _columns(own), " and ".join(labels).replace("_", " ")
        rows = []
        for _, alike in groupby(_in_order(own), key=lambda fact: fact.measure):
            groups = sorted(alike, key=lambda fact: fact.id)
            rows.append(heading(groups[0].name, len(columns) + 2))
            rows += [in_look(Look.PART, _row(_group(fact), fact, columns, cells)) for fact in groups]
            rows += _total_of(groups, columns, cells)
        about = f"The metrics for each {name} that the run looked at."
        yield Sheet(f"By {name}", f"Metrics by {name}", about, _header(name.capitalize(), columns), rows, frozen=2)


def _group(fact: Fact) -> str:
    scenario = [] if fact.scenario is Scenario.ACTUAL else [fact.scenario.value]
    return ", ".join([*(value for _, value in sorted(fact.labels.items())), *scenario])


def _total_of(groups: list[Fact], columns: Columns, cells: FactCells) -> list[list[Cell]]:
    """The run may have kept only some of the groups, so it does not pass for the company's."""
    first = groups[0]
    is_one_kind = len({(fact.unit, fact.scenario) for fact in groups}) == 1
    if not (len(groups) > 1 and is_one_kind and first.measure in ADD_UP and cells.is_built_in(first)):
        return []
    sums = []
    for period in columns:
        parts = [Ref(fact.id) for group in groups if period and (fact := cells.like(group, period))]
        sums.append(Cell(formula=total(parts), unit=first.unit, decimals=0) if parts else Cell())
    return [in_look(Look.TOTAL, _labelled("Total of these", first.unit, sums))]


def _summary(actual: list[Fact], period: Period, cells: FactCells) -> Sheet:
    current = [fact for fact in actual if fact.period == period.code]
    metrics = _in_order(fact for fact in current if not fact.is_a_line)
    lines = [fact for fact in current if fact.is_a_line]
    if lines:
        lines = _with_metrics(lines, [fact for fact in metrics if fact.measure in LINE_OF])
        lines = [fact for fact in lines if not _only_heads(fact, lines)]
    header = ["Measure", "Unit", column_name(period), column_name(period.previous), "Change", "Change, %"]
    if any(cells.like(replace(fact, scenario=Scenario.PLAN), period) for fact in current):
        header += ["Plan", "Gap to plan", "Gap, %"]

    def row(fact: Fact) -> list[Cell]:
        shown = [fact, cells.like(fact, period.previous)]
        shown += [cells.like(fact, period, fact.measure + kind) for kind in (Derived.CHANGE, Derived.GROWTH)]
        shown.append(cells.like(replace(fact, scenario=Scenario.PLAN), period))
        gaps = (Derived.OVER_PLAN, Derived.OVER_PLAN_PERCENT)
        shown += [cells.like(fact, period, fact.measure + kind) for kind in gaps]
        decimals = 2 if fact.value % 1 and abs(fact.value) < 1000 else 0
        values = [cells.cell(one) for one in shown[: len(header) - 2]]
        values = [one if one.unit in ("%", "points", "months") else replace(one, decimals=decimals) for one in values]
        return [Cell(_name(fact)), Cell(fact.unit), *values]

    rows = [row(fact) for fact in metrics]
    if lines:
        rows.append(heading("Profit and loss", len(header)))
        rows += [in_look(Look.TOTAL if fact.parts else Look.PART, row(fact)) for fact in lines]
    about = "The period against the one before and any plan. Every number is a formula over the sheets that follow."
    return Sheet("Summary", f"Summary of {period}", about, header, rows)
