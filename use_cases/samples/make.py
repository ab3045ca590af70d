"""Writes the sample data again, the same every time: python -m use_cases.samples.make [FOLDER [LAST_DAY]]

With a folder, it writes only the company's exports there, as they would be on that day.
"""

import csv
import random
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from use_cases.samples import exports

FIRST_DAY, LAST_DAY = date(2025, 10, 1), date(2026, 9, 30)
PRICES = {"Starter": 29, "Team": 79, "Business": 199}
MONTHLY_CHURN = {"Starter": 0.06, "Team": 0.025, "Business": 0.01}
Row = dict[str, object]


def subscriptions(last_day: date) -> tuple[list[Row], list[Row]]:
    """Customers and their payments. A later `last_day` gives a cumulative export with the same history."""
    customers: list[Row] = []
    payments: list[Row] = []
    for number in range(160):
        chance = random.Random(number)
        signed_up = day = FIRST_DAY + timedelta(days=number * 3)
        plan = chance.choices(list(PRICES), weights=[5, 3, 1])[0]
        months = 12 if chance.random() < 0.12 else 1
        churned = False
        while day <= last_day and not churned:
            amount, failed = PRICES[plan] * (10 if months == 12 else 1), chance.random() < 0.05
            refunded = not failed and chance.random() < 0.02
            payments.append(
                {
                    "payment_id": f"pay_{number:03}_{day:%y%m%d}",
                    "created": day,
                    "customer": f"cus_{number:03}",
                    "plan": plan,
                    "interval": "year" if months == 12 else "month",
                    "amount": f"{amount:.2f}",
                    "amount_refunded": f"{amount * refunded:.2f}",
                    "currency": "USD",
                    "status": "failed" if failed else "paid",
                }
            )
            year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
            day = date(year, month + 1, min(day.day, 28))
            churned = chance.random() < MONTHLY_CHURN[plan] and day <= last_day
        if signed_up <= last_day:
            customers.append(
                {
                    "customer_id": f"cus_{number:03}",
                    "signed_up": signed_up,
                    "plan": plan,
                    "churned": "yes" if churned else "no",
                }
            )
    return customers, sorted(payments, key=lambda payment: (str(payment["created"]), str(payment["payment_id"])))


def usage() -> Iterator[Row]:
    """Sessions during a dashboard's beta."""
    chance = random.Random(7)
    plans = {f"acc_{number:03}": chance.choices(list(PRICES), weights=[5, 3, 2])[0] for number in range(60)}
    for number in range(480):
        account = chance.choice(list(plans))
        opened = chance.random() < {"Starter": 0.2, "Team": 0.38, "Business": 0.55}[plans[account]] + number / 3000
        yield {
            "session_id": f"ses_{number:03}",
            "date": date(2026, 4, 1) + timedelta(days=number * 183 // 480),
            "account_id": account,
            "plan": plans[account],
            "opened_dashboard": "yes" if opened else "no",
            "exported_report": "yes" if opened and chance.random() < 0.3 else "no",
            "load_seconds": round(chance.lognormvariate(0.5, 0.4), 2) if opened else "",
        }


def _write_table(path: Path, rows: list[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_company(folder: Path, last_day: date = LAST_DAY) -> None:
    for name, rows in exports.tables(last_day).items():
        _write_table(folder / f"{name}.csv", rows)
    (folder / "notes.md").write_text(exports.notes(last_day), encoding="utf-8", newline="")


def write(folder: Path) -> None:
    customers, payments = subscriptions(LAST_DAY)
    for name, rows in {"customers": customers, "payments": payments, "usage": list(usage())}.items():
        _write_table(folder / f"{name}.csv", rows)
    write_company(folder / "company")


if __name__ == "__main__":
    if sys.argv[1:]:
        write_company(Path(sys.argv[1]), *map(date.fromisoformat, sys.argv[2:3]))
    else:
        write(Path(__file__).parent)
