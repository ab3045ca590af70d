"""The company's metrics, worked out from the simulation's own state and never from a saved file."""

from decimal import Decimal

from .simulation import BOOKED, COST_OF_SALES, EXPENSES, INCOME, Company, Month, month_of

# Each period to ask for, with the period before it, which comes back for comparison.
ASKED_FOR = {"2026-09": "2026-08", "2026-Q3": "2026-Q2"}
PERIODS = {str(month): [month] for month in BOOKED[2:]} | {"2026-Q2": BOOKED[3:6], "2026-Q3": BOOKED[6:9]}
BRIDGE = ["new_mrr", "reactivated_mrr", "expansion_mrr", "contraction_mrr", "churned_mrr"]

Values = dict[str, Decimal | int]


def truth(company: Company, period: str) -> dict[tuple[str, str, str], float]:
    """Every value of a month or a quarter, unrounded, by the records that give it, its measure and its scenario."""
    months = PERIODS[period]
    groups = {
        ("billing", "actual"): _recurring(company, months),
        ("bank", "actual"): _cash(company, months),
        ("statement", "actual"): _statement(company, months, "actual"),
        ("statement", "plan"): _statement(company, months, "plan"),
    }
    return {
        (area, measure, scenario): float(value)
        for (area, scenario), values in groups.items()
        for measure, value in values.items()
    }


def _recurring(company: Company, months: list[Month]) -> Values:
    opening, closing = company.mrr(months[0].plus(-1)), company.mrr(months[-1])
    year_ago = company.mrr(months[-1].plus(-12))
    mrr = sum(closing.values())
    bridges = [_bridge(company, month) for month in months]
    return {measure: sum(bridge[measure] for bridge in bridges) for measure in bridges[0]} | {
        "mrr": mrr,
        "arr": 12 * mrr,
        "customers": len(closing),
        "arpa": mrr / len(closing),
        "logo_churn": Decimal(100) * len(opening.keys() - closing.keys()) / len(opening),
        "nrr": 100 * sum(closing.get(customer, 0) for customer in year_ago) / sum(year_ago.values()),
        "grr": 100 * sum(min(closing.get(who, 0), then) for who, then in year_ago.items()) / sum(year_ago.values()),
    }


def _bridge(company: Company, month: Month) -> Values:
    bridge: Values = dict.fromkeys([*BRIDGE, "new_customers", "lost_customers"], 0)
    for customer in company.customers:
        before, now = customer.mrr.get(month.plus(-1), 0), customer.mrr.get(month, 0)
        if month_of(customer.joined) == month:
            bridge["new_mrr"] += now
            bridge["new_customers"] += 1
        elif not before:
            bridge["reactivated_mrr"] += now
        elif not now:
            bridge["churned_mrr"] += before
            bridge["lost_customers"] += 1
        elif now > before:
            bridge["expansion_mrr"] += now - before
        else:
            bridge["contraction_mrr"] += before - now
    return bridge


def _cash(company: Company, months: list[Month]) -> Values:
    last = months[-1]
    cash = company.opening_cash + sum(move.amount for move in company.movements if move.day <= last.last_day)
    mean_burn = _burn(company, [last.plus(-2), last.plus(-1), last]) / 3
    return {"cash": cash, "net_burn": _burn(company, months), "runway": cash / mean_burn}


def _burn(company: Company, months: list[Month]) -> Decimal:
    return -sum(move.amount for move in company.movements if month_of(move.day) in months and not move.financing)


def _statement(company: Company, months: list[Month], scenario: str) -> Values:
    def total(lines: list[str]) -> int:
        return sum(company.books[scenario][month][line] for month in months for line in lines)

    revenue = total(INCOME)
    gross_profit = revenue - total(COST_OF_SALES)
    return {
        "revenue": revenue,
        "gross_margin": Decimal(100) * gross_profit / revenue,
        "net_income": gross_profit - total(EXPENSES),
        "marketing": total(["Marketing"]),
        "rent": total(["Rent"]),
    }
