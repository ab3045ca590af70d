"""Recognises a P&L or a plan, and says which of its lines are revenue, gross profit and net income."""

import math
import re
from collections.abc import Collection, Sequence
from datetime import date
from itertools import combinations

from agent.documents.periods import Period
from agent.documents.readings.draft import Draft, Origin, is_day, is_number, title_of
from agent.documents.readings.headings import NO_YEAR, period_of, read_heading, stated_scenario, stated_year
from agent.documents.readings.lines import MOST_LINES, MOST_ROWS, Line, lines_of, periods_of_columns
from agent.documents.readings.model import OVERLAPS, Kind, Meaning, Reading, Role
from agent.documents.readings.vocabulary import key, listed, plain_name, rank, word_for
from agent.documents.tables import Column
from agent.documents.tables.model import shown
from agent.documents.tables.sql import quoted

NAMED = (Meaning.REVENUE, Meaning.COST_OF_SALES, Meaning.GROSS_PROFIT, Meaning.EXPENSES, Meaning.NET_INCOME)
FIRST = Period(date.min, 1)
MOST_OFFERED = 8
MOST_UNNAMED_LINES = 150  # of a statement that only arithmetic shows to be one


def lay_out_statement(draft: Draft) -> bool:
    """Gives the columns their roles, if the table is a statement."""
    is_said_to_be = draft.settled.kind is Kind.STATEMENT
    if draft.table.rows > MOST_ROWS or not (is_said_to_be or draft.settled.kind is None):
        return is_said_to_be
    roles = _roles(draft)
    if not is_said_to_be and not (roles and _reads_like_one(draft, roles)):
        return False
    draft.offer(kind=Kind.STATEMENT, columns=roles)
    draft.offer(columns={column.name: Role.OTHER for column in draft.open_columns()})
    return True


def _roles(draft: Draft) -> dict[str, Role]:
    columns = draft.table.columns
    numbers = [column for column in columns if is_number(column) and column.unit != "%"]
    texts = {column.name: _distinct(draft, column) for column in columns[:8] if column.kind == "text"}
    day = next((c.name for c in columns[:8] if _holds_periods(draft, c, texts.get(c.name, []))), None)
    scenario = next((name for name, values in texts.items() if _holds_scenarios(name, values)), None)
    labels = [name for name, values in texts.items() if name not in (day, scenario) and values]
    labels.sort(key=lambda name: (-len(texts[name]), not any(map(_meaning_of, texts[name][:200]))))
    roles = {name: role for name, role in ((day, Role.DATE), (scenario, Role.SCENARIO)) if name}
    headings = {column.name: read_heading(column.name) for column in numbers if column.name != day}
    if day and sum(map(bool, map(_meaning_of, (heading.rest for heading in headings.values())))) > bool(labels):
        return roles | dict.fromkeys(headings, Role.FIGURES)
    if not labels:
        return roles | dict.fromkeys(headings, Role.FIGURES) if day else {}
    roles[labels[0]] = Role.LINE
    if group := next((name for name in labels[1:] if any(map(_meaning_of, texts[name][:200]))), None):
        roles[group] = Role.LABEL
    figures = [name for name, heading in headings.items() if heading.period]
    if any(headings[name].period and headings[name].period.months < 12 for name in figures):  # type: ignore[union-attr]
        figures = [name for name in figures if not re.fullmatch(r"\d{4}", name)]  # a year beside its months is a total
    figures = figures or [name for name, heading in headings.items() if heading.scenario and not heading.rest]
    if not figures:
        figures = [name for name in headings if rank(name, "amount") is not None][:1] or _right_of(
            labels[0], columns, headings
        )
    return roles | dict.fromkeys(figures, Role.FIGURES) if figures else {}


def _right_of(label: str, columns: Sequence[Column], names: Collection[str]) -> list[str]:
    """Numbers to the left of the labels are the lines' codes."""
    order = [column.name for column in columns]
    return [name for name in order[order.index(label) :] if name in names]


def _distinct(draft: Draft, column: Column) -> list[str]:
    if column.distinct <= len(column.common):
        return [str(value) for value in column.common]
    cell = quoted(column.name)
    return [text for (text,) in draft.query(f"SELECT DISTINCT {cell} FROM {draft.source} WHERE {cell} IS NOT NULL")]


def _holds_periods(draft: Draft, column: Column, values: list[str]) -> bool:
    if column.kind == "text":
        return is_day(column) or (
            len(values) > 1 and sum(not period_of(value) for value in values[:50]) <= 1 < len(values) - 1
        )
    if not is_day(column):
        return False
    ((months,),) = draft.query(f"SELECT count(DISTINCT date_trunc('month', {quoted(column.name)})) FROM {draft.source}")
    return bool(months == column.distinct)


def _holds_scenarios(name: str, values: list[str]) -> bool:
    return rank(name, "scenario") is not None or (bool(values) and all(word_for(v, "scenario") for v in values))


def _meaning_of(label: str) -> Meaning | None:
    word = word_for(_plain(label), "line")
    return Meaning(word) if word else None


def _plain(label: str) -> str:
    """Without an account's number or a unit."""
    label = re.sub(r"^[\d\W]+|\(\s*[kKT]?[$€£A-Z]{1,3}[kK]?\s*\)$", "", label)
    return key(label) if word_for(label, "line") else plain_name(label)


def _reads_like_one(draft: Draft, roles: dict[str, Role]) -> bool:
    """It names two of a P&L's main lines, or one of its totals is a difference, or it is a plan for revenue."""
    if any(rank(name, "customer") is not None and rank(name, "account") is None for name in roles):
        return False
    trial = Reading(columns=roles, year=2000, values=_scenario_values(draft, roles))
    labelled = [column for column in draft.table.columns if roles.get(column.name) in (Role.LINE, Role.LABEL)]
    labels = [label for column in labelled for label in _distinct(draft, column)[:MOST_LINES]]
    labels = labels or [read_heading(name).rest for name in trial.all_with(Role.FIGURES)]
    named = {_meaning_of(label) for label in [*labels, *(row.label for row in draft.table.layout.special_rows)]}
    if Meaning.REVENUE in named and named & {Meaning.GROSS_PROFIT, Meaning.NET_INCOME}:
        return True
    if Meaning.REVENUE not in named and len(labels) > MOST_UNNAMED_LINES:
        return False
    lines = lines_of(draft.table, trial, draft.database)
    if Meaning.REVENUE in named:
        return bool(lines) and bool(labelled or len(lines) > 2 or stated_scenario(draft.table))
    has_periods = len({cell for line in lines for cell in line.values}) > 2
    return has_periods and len(lines) > 4 and any(map(_is_a_result, lines))


def _scenario_values(draft: Draft, roles: dict[str, Role]) -> dict[str, dict[str, Meaning]]:
    names = [name for name, role in roles.items() if role is Role.SCENARIO]
    return {
        name: {t.value: Meaning(word_for(t.value, "scenario") or "actual") for t in draft.tallies(name)}
        for name in names
    }


def read_statement(draft: Draft) -> None:
    if draft.reading.column(Role.SCENARIO) is None:
        draft.offer(scenario=stated_scenario(draft.table))
    lines = lines_of(draft.table, draft.reading, draft.database)
    if not lines:
        draft.doubt(_why_no_periods(draft), withholds=True)
        return
    _ask_about_repeated_periods(draft)
    _name_lines(draft, lines)
    _ask_about_main_lines(draft, lines)
    income = income_lines(draft.reading, lines)
    costs = [line for line in lines if not line.parts and line.total and line not in income]
    if costs:
        is_negative = sum(line.total < 0 for line in costs) * 2 > len(costs)
        draft.overrule(signs="reversed" if is_negative else "as written")


def _why_no_periods(draft: Draft) -> str:
    if draft.table.rows > MOST_ROWS:
        return f"A statement may have {MOST_ROWS:,} rows at most. Export it by month, and not by transaction."
    if (line := draft.column(Role.LINE)) and line.distinct > MOST_LINES:
        return f"A statement may have {MOST_LINES:,} lines at most. Export it with less detail."
    periods = [read_heading(name).period for name in draft.reading.all_with(Role.FIGURES)]
    if stated_year(draft.table) is None and (
        draft.column(Role.DATE) or any(p and p.start.year == NO_YEAR for p in periods)
    ):
        return "Its months name no year. Which year is it? Put it in the title, or as `year` in the reading."
    return "Which month, quarter or year are its figures for? Name the period in the title or in the headers."


def _ask_about_repeated_periods(draft: Draft) -> None:
    """Two columns for one period and scenario must not be added together."""
    if draft.column(Role.LINE) is None:
        return
    seen: dict[object, str] = {}
    for name, period in periods_of_columns(draft.table, draft.reading).items():
        if (first := seen.setdefault((period, read_heading(name).scenario), name)) != name:
            text = (
                f"{shown(first)} and {shown(name)} are for the same period. Which is actual, and which plan? "
                "Say so in the headers, or give one the role `other`."
            )
            draft.doubt(text, columns=[first, name], withholds=True)
            return


def _name_lines(draft: Draft, lines: list[Line]) -> None:
    given = {key(label): meaning for label, meaning in draft.settled.lines.items()}
    named = {line.label: given[key(line.label)] for line in lines if key(line.label) in given}
    for meaning in NAMED:
        if meaning in named.values():
            continue
        names = listed("values", "line", meaning.value)
        fitting = [line for line in lines if line.label not in named and _plain(line.label) in names]
        fitting = [line for line in fitting if _is_money(line, lines)]
        fitting.sort(key=lambda line: (line.is_heading, not line.parts, names.index(_plain(line.label))))
        if fitting:
            named[_with_all_of_it(fitting[0], lines, meaning).label] = meaning
    own = {label: meaning for label, meaning in draft.settled.lines.items() if draft.origin is Origin.CONFIRMED}
    draft.settled = draft.settled.model_copy(update={"lines": own | named})


def _is_money(line: Line, lines: list[Line]) -> bool:
    """A "gross margin" may be a share."""
    if key(line.label) != "gross margin" or line.parts:
        return "%" not in line.label
    return abs(line.total) * 20 > max(abs(other.total) for other in lines) and max(line.values.values()) > 100


def _with_all_of_it(line: Line, lines: list[Line], meaning: Meaning) -> Line:
    """A line called Sales may be one of several under Income. Then their total, or their heading, is the revenue."""
    if line.parts or meaning not in (Meaning.REVENUE, Meaning.COST_OF_SALES):
        return line
    for other in sorted(lines, key=lambda other: other.is_heading):
        is_sum = all(sign > 0 and part.total * line.total >= 0 for part, sign in other.parts)
        named = _meaning_of(other.label)
        if (line, 1) in other.parts and is_sum and (named is meaning or (named is None and meaning is Meaning.REVENUE)):
            return other
    return line


def _ask_about_main_lines(draft: Draft, lines: list[Line]) -> None:
    meanings = {draft.reading.lines.get(line.label) for line in lines}
    results = [line for line in lines if not line.is_heading and _is_a_result(line)]
    if Meaning.REVENUE not in meanings:
        first = results[0].parts[0][0] if results else None
        _ask_which(draft, Meaning.REVENUE, [first] if first else [], [line for line in lines if line.total > 0], first)
    results = [line for line in results if _plain(line.label) not in listed("values", "earlier result")]
    results = [line for line in results if line.label not in draft.reading.lines]
    if Meaning.NET_INCOME not in meanings and results:
        last = results.pop()
        _ask_which(draft, Meaning.NET_INCOME, [last], results[::-1], last if _ends_it(last, lines) else None)
    results = [line for line in results if _comes_early(line, lines)]
    if not meanings & {Meaning.GROSS_PROFIT, Meaning.COST_OF_SALES} and results:
        _ask_which(draft, Meaning.GROSS_PROFIT, results, [], results[0])


def _ends_it(result: Line, lines: list[Line]) -> bool:
    """Whether it builds on most of the statement."""
    return len(list(result.leaves())) * 2 > sum(not line.parts for line in lines)


def _comes_early(result: Line, lines: list[Line]) -> bool:
    """Whether it is a profit, with most kinds of cost still to come."""
    return result.total > 0 and len(list(result.leaves())) < sum(not line.parts for line in lines) - 1


def _is_a_result(line: Line) -> bool:
    """A total that takes costs from income, whichever sign the costs are written with."""
    if len(line.parts) == 1:
        return _is_a_result(line.parts[0][0])
    return len({sign * leaf.total > 0 for leaf, sign in line.leaves() if leaf.total}) > 1 and any(
        sign * part.total < 0 and abs(part.total) * 50 > abs(line.total) for part, sign in line.parts
    )


def _ask_which(draft: Draft, meaning: Meaning, best: list[Line], others: list[Line], likely: Line | None) -> None:
    labels = list(dict.fromkeys(line.label for line in [*best, *others]))[:MOST_OFFERED]
    if draft.origin is Origin.CONFIRMED:
        labels = [label for label in labels if label not in draft.settled.lines]
    if labels:
        answers = {label: Reading(lines={label: meaning}) for label in labels}
        answers["none"] = Reading(lines=dict.fromkeys(labels, Meaning.LINE))
        assumed = likely.label if likely and likely.label in labels else None
        draft.doubt(f"Which line is {meaning}: {', '.join(map(shown, labels))}, or none?", answers, assumed)


def compare_statements(drafts: list[Draft]) -> None:
    """Two statements that give other figures for the same months cannot both be the actuals."""
    found = [(draft, _actual_revenue(draft)) for draft in drafts]
    for (one, its), (other, theirs) in combinations(sorted(found, key=lambda pair: max(pair[1], default=FIRST)), 2):
        shared = its.keys() & theirs.keys()
        differing = [period for period in shared if not math.isclose(its[period], theirs[period], rel_tol=0.002)]
        if len(differing) * 2 <= len(shared):
            continue
        pair = (one, other) if _are_round(its, one) and not _are_round(theirs, other) else (other, one)
        open_one = next((draft for draft in pair if draft.reading.scenario is None), other)
        beside = one if open_one is other else other
        runs_further = open_one is other and max(theirs) > max(its)
        is_rounder = open_one is pair[0] and _are_round(its, one) != _are_round(theirs, other)
        is_likely_plan = beside.reading.scenario == "actual" or runs_further or is_rounder
        if open_one.settled.overlap is None and open_one.reading.scenario != "plan":
            open_one.doubt(
                f"Its revenue differs from that in {title_of(beside.table)} for the same months. Is it the plan, "
                "another view of the same money, or a separate business to add?",
                {"plan": Reading(scenario="plan")} | OVERLAPS,
                "plan" if is_likely_plan else None,
                withholds=not is_likely_plan,
            )
            if not is_likely_plan:
                beside.doubt(f"Is it the actuals, or is {title_of(open_one.table)}?", withholds=True)


def _are_round(revenue: dict[Period, float], draft: Draft) -> bool:
    """As a plan's figures are."""
    return len(revenue) > 2 and not any(value / (draft.reading.scale or 1) % 100 for value in revenue.values())


def _actual_revenue(draft: Draft) -> dict[Period, float]:
    reading = draft.reading
    revenue = [
        line for line in lines_of(draft.table, reading, draft.database) if reading.lines.get(line.label) == "revenue"
    ]
    cells = [(cell, abs(value)) for line in revenue for cell, value in line.values.items() if value]
    return {period: value * (reading.scale or 1) for (period, scenario), value in cells if scenario == "actual"}


def income_lines(reading: Reading, lines: list[Line]) -> set[Line]:
    """Revenue and its parts, and the results that build on it."""
    revenue = {line for line in lines if reading.lines.get(line.label) is Meaning.REVENUE}
    earned = {leaf for line in revenue for leaf, _ in line.leaves()}
    results = (Meaning.GROSS_PROFIT, Meaning.NET_INCOME)
    return revenue | {
        line
        for line in lines
        if reading.lines.get(line.label) in results or any(leaf in earned for leaf, _ in line.leaves())
    }


def true_sign(line: Line, reading: Reading, lines: list[Line], income: set[Line]) -> int:
    """Revenue and costs are positive, and a loss is negative, however the file writes them."""
    if line not in income:
        return -1 if reading.signs == "reversed" and line.total < 0 else 1
    revenue = next((other for other in lines if reading.lines.get(other.label) is Meaning.REVENUE), line)
    earned = {leaf for leaf, _ in revenue.leaves()}
    within = sum(sign * leaf.total for leaf, sign in line.leaves() if leaf in earned)
    if line.parts and within:
        return 1 if within > 0 else -1
    is_named_a_loss = _plain(line.label) in listed("values", "loss") and line.total > 0
    return -1 if is_named_a_loss or (line in earned and revenue.total < 0) else 1
