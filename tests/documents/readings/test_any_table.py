"""Whatever a table holds, reading it gives facts or questions, and every sum reconciles."""

import random
import re

import pytest

from agent.documents.readings import wording
from agent.documents.told import Told
from tests.support.exports import OCTOBER, company

NAMES = [
    "id", "Order ID", "Customer", "Account", "Date", "Start date", "Ended", "Period Start", "Period End",
    "Trial end", "Amount", "Total", "Unit price", "Quantity", "Tax", "Refunded", "Debit", "Credit",
    "Balance", "Currency", "Exchange rate", "Status", "Type", "Paid", "Active", "Interval", "Months",
    "Description", "Plan", "MRR", "Revenue", "Net income", "Line", "Scenario", "Sep 2026", "Oct 2026",
    "Month", "it's",
]  # fmt: skip
CELLS = [
    lambda chance: f"{chance.uniform(-500, 500):.2f}",
    lambda chance: str(chance.choice([0, 1, 3, 12, 4900])),
    lambda chance: f"2026-{chance.randint(8, 10):02}-{chance.randint(1, 28):02}",
    lambda chance: f"2026-{chance.randint(8, 10):02}",
    lambda chance: f"c{chance.randrange(20)}",
    lambda chance: chance.choice(["paid", "void", "refund", "active", "cancelled", "o'dd"]),
    lambda chance: chance.choice(["month", "year", "credit", "debit"]),
    lambda chance: chance.choice(["usd", "EUR"]),
    lambda chance: chance.choice(["Revenue", "Rent", "Net income", "Gross profit", "LOAN"]),
    lambda chance: chance.choice(["true", "false"]),
    lambda chance: "",
]
USUAL = {"Date": 2, "Start date": 2, "Ended": 2, "Period Start": 2, "Period End": 2, "Customer": 4, "Status": 5}
USUAL |= {"Interval": 6, "Currency": 7, "Line": 8, "Description": 8, "Month": 3, "Paid": 9, "Order ID": 4, "Type": 5}


def random_table(chance):
    names = list(
        dict.fromkeys(
            [*chance.sample(NAMES, chance.randint(1, 7)), *chance.sample(["Date", "Amount"], chance.randint(0, 2))]
        )
    )
    makers = [CELLS[USUAL.get(name, 0)] if chance.random() < 0.8 else chance.choice(CELLS) for name in names]
    rows = [
        [make(chance) if chance.random() < 0.93 else "" for make in makers] for _ in range(chance.choice([0, 1, 3, 40]))
    ]
    return "\n".join(",".join(row) for row in [names, *rows]) + "\n"


@pytest.mark.parametrize("seed", range(6))
def test_any_tables_are_read_and_their_rows_reconcile(tmp_path, seed):
    chance, told = random.Random(seed), Told(tmp_path / "workspace")
    with company(tmp_path, {f"{name}.csv": random_table(chance) for name in "abc"}) as books:
        facts = books.facts([OCTOBER], by=books.labels[:1])
        assert len({fact.id for fact in facts}) == len(facts) and books.missing(OCTOBER).keys() <= books.measures.keys()
        for line in filter(lambda notice: " counted" in notice and " = " in notice, books.notices(OCTOBER)):
            whole, *parts = map(int, re.findall(r"(?:: | = | \+ )(\d+) ", line))
            assert whole == sum(parts)
        for understood in books.tables:
            assert wording.headline(understood).startswith(understood.title)
            if told.confirm(understood):
                assert told.shelf.own(understood.table).reading.values == understood.settled.values
