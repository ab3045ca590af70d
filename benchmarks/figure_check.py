"""How many invented figures does the check flag, and how many true ones?

    python benchmarks/figure_check.py [--businesses 40] [--seed 0] [--misses]

Each seed makes a business: a customer table, real queries over it (a 2,000-row dump and a 73-row breakdown among
them), a script's printout, the founder's words and a memo. Every wording is then filled in twice: with the true
values, and with round, plausible ones. An invented value is drawn again only if it happens to be the true one, so
it may well equal some other value in the evidence. The wordings are model-written.
"""

import argparse
import math
import random
import re
import sqlite3
from collections import Counter
from dataclasses import dataclass, field

from agent.documents.figures import Evidence, check

# {name:format}. A name that starts with "?" has no true value; the number after it is a typical size.
TUNING = [
    "We now serve {customers:n} customers.",
    "Our base stands at {active:n} active subscribers, and {lost:n} have cancelled.",
    "Churn is {churn:p1}.",
    "About {churn:p0} of customers have left us.",
    "Attrition came to {churn:words} across the whole base.",
    "MRR is {mrr:k}, or {arr:m} on an annual basis.",
    "Monthly recurring revenue reached **{mrr:usd}**.",
    "Recurring revenue sits at roughly {mrr:m} a month.",
    "Der Umsatz (MRR) beträgt {mrr:de}.",
    "The average customer pays {arpu:cents} a month.",
    "ARPU: {arpu:usd}",
    "Customers stay for {tenure:f1} months on average.",
    "- Month-to-month contracts churn at {churn_monthly:p1}\n- Two-year contracts churn at {churn_two:p1}",
    "Among customers on a one-year contract, churn is {churn_one:p0}.",
    "We have {n_monthly:n} month-to-month customers; they are our main risk.",
    "| Contract | Customers | Churn |\n|---|---|---|\n| Month-to-month | {n_monthly:n} | {churn_monthly:p1} |\n"
    "| One year | {n_one:n} | {churn_one:p1} |\n| Two year | {n_two:n} | {churn_two:p0} |",
    "| Metric | Actual | Target |\n|---|---|---|\n| MRR | {mrr:k} | $900K |\n| Churn | {churn:p1} | 15% |",
    "| Region | Revenue ($K) |\n|---|---|\n| Europe | {europe:bare_k} |\n| Asia | {asia:bare_k} |",
    "Europe brings in {europe:k} each month.",
    "Revenue in March was {march:k}, against {february:k} in February.",
    "At a tenure of 12 months, churn is {churn_at_12:p1}.",
    "Our largest account, {top_name}, has paid {top_total:usd} so far.",
    "The median bill is {median:cents}.",
    "Month-to-month customers are {risk:x} as likely to churn.",
    "Gross margin was {margin:p0}.",
    "We have {cash:m} in the bank and burn {burn:k} a month.",
    "The team is {team:n} people.",
    "Support closed {tickets:n} tickets, and NPS is {nps:n}.",
    "We expect a strong spring. Churn was {churn:p1} at the last count.",
    "We aim to cut churn from {churn:p1} to 12%.",
    "We expect more next year, and MRR is already {mrr:k}.",
    "Customer acquisition cost is {?150:usd}, with a lifetime value of {?1800:usd}.",
    "Revenue grew {?0.12:p1} month over month.",
    "Net revenue retention is {?1.1:p0}.",
    "Our LTV to CAC ratio is {?3.5:x}.",
    "We signed {?25:n} new enterprise customers.",
    "The market is worth {?40000000:m}.",
    "- Trial conversion: {?0.2:p0}\n- Payback: {?11:n} months",
    "| KPI | Value |\n|---|---|\n| Daily active users | {?3000:n} |\n| Satisfaction | {?0.7:p0} |",
    "Discounts cost us {?20000:k} last quarter.",
    "The file covers {customers:n} accounts in all.",
    "Of everyone who ever signed up, {lost:n} are gone and {active:n} remain.",
    "**Paying customers:** {active:n}  \n**Lost to date:** {lost:n}",
    "Roughly {churn:p0} of the base has walked away, which is too many.",
    "Logo churn ({churn:p1}) is the number we watch most closely.",
    "Subscriptions bring in {mrr:usd} every month.",
    "That puts our annual run rate at {arr:million}.",
    "## MRR reaches {mrr:k}",
    "A typical subscriber is billed {arpu:cents}.",
    "Half of all bills are below {median:usd}.",
    "The mean relationship has lasted {tenure:n} months.",
    "People with no commitment (month-to-month) cancel at {churn_monthly:p0}, versus {churn_two:p0} on two-year deals.",
    "Annual plans do better: only {churn_one:p1} cancel.",
    "1. Monthly plans: {n_monthly:n} customers\n2. 1-year plans: {n_one:n}\n3. 2-year plans: {n_two:n}",
    "Region | MRR | Lost\n--- | ---: | ---:\nAmericas | {americas:usd} | {churn_americas:p1}\n"
    "Oceania | {oceania:k} | {churn_oceania:p0}",
    "| | Feb | Mar | Dec |\n|---|---|---|---|\n| Billed | {february:k} | {march:k} | {december:k} |",
    "European customers account for {europe:usd} of monthly billings.",
    "We closed the year with {december:k} invoiced in December.",
    "{top_name} is our best customer, at {top_total:cents} in lifetime payments.",
    "Short contracts carry {risk:x} the risk.",
    "With {cash:million} on hand, we are not raising yet.",
    "Net spending runs at {burn:usd} per month.",
    "There are {team:n} of us.",
    "We keep {margin:p0} of each dollar after direct costs.",
    "Our net promoter score is {nps:n}; the help desk handled {tickets:n} requests.",
    "Although we plan to raise prices, the average charge today is {arpu:cents}.",
    "You will see below that we ended with {active:n} customers.",
    "### Outlook\n\nWe should do better than the {churn:p1} churn we recorded.",
    "It costs us {?200:usd} to win a customer, and each returns {?2500:usd}.",
    "Sign-ups jumped {?0.3:p0} after the relaunch.",
    "We enter the new year with {?18:n} months of runway.",
    "Our pipeline holds {?1200000:m} across {?40:n} open deals.",
    "| Channel | Leads | Win rate |\n|---|---|---|\n| Search | {?900:n} | {?0.08:p1} |\n"
    "| Events | {?150:n} | {?0.2:p0} |",
    "> Highlights: {?0.6:p0} of users log in weekly and expansion added {?30000:k}.",
    "Enterprise accounts churn at just {?0.05:p1}.",
    "The average deal is worth {?5000:usd}, {?2:x} what it was.",
]
# Written after the rules were settled on TUNING. A wording that a rule is changed for must move to TUNING.
HELD_OUT = [
    "Since launch, {customers:n} businesses have opened an account with us.",
    "At the close of the period {active:n} were still paying.",
    "Cancellations total {lost:n}, a rate of {churn:p1}.",
    "Put simply, we lose {churn:p0} of the people we win.",
    "* **Monthly revenue** – {mrr:k}\n* **Annualised** – {arr:m}",
    "The top line is {mrr:usd} per month before refunds.",
    "Each seat is worth {arpu:usd} a month to us.",
    "The midpoint invoice comes to {median:cents}.",
    "Average time with us: {tenure:f1} months",
    "Two-year agreements are the stickiest ({churn_two:p1} churn), and rolling monthly ones the weakest "
    "({churn_monthly:p1}).",
    "Only {n_two:n} have committed for two years.",
    "### Month-to-month\n\nThis group has {n_monthly:n} members. {churn_monthly:p0} of them have quit.",
    "| Market | Monthly billings | Attrition |\n|:--|--:|--:|\n| **Asia** | {asia:usd} | {churn_asia:p1} |\n"
    "| **Europe** | {europe:k} | {churn_europe:p0} |",
    "The Americas remain our biggest region at {americas:k}.",
    "Invoices went from {february:usd} (Feb) to {march:usd} (Mar).",
    "December was our best month: {december:k}.",
    "No one has spent more than {top_name} ({top_total:usd}).",
    "The balance sheet shows {cash:m}, and monthly outgoings are {burn:k}.",
    "Headcount ended at {team:n}.",
    "Margins are healthy at {margin:p0}.",
    "Customers rate us {nps:n} on NPS after {tickets:n} support conversations.",
    "Our goal is profitability; for now ARR is {arr:million}.",
    "If you remember one number, make it {churn:p1}: our churn.",
    "Paid search converts at {?0.04:p1} and costs {?60:usd} per lead.",
    "Usage is up {?0.4:p0} since the summer.",
    "We shipped {?14:n} features and fixed {?120:n} bugs.",
    "Referrals make up {?0.25:p0} of new business.",
    "Investors have committed {?750000:k} of the round.",
    "| Cohort | Size | Still active |\n|---|---|---|\n| Spring | {?400:n} | {?0.7:p0} |",
    "Onboarding now takes {?9:n} days, and {?0.6:p0} finish it.",
    "Fibre customers pay {?90:cents} on average.",
]

_CONTRACTS = {"Month-to-month": "monthly", "One year": "one", "Two year": "two"}
_FORMATS = {
    "n": lambda value: f"{value:,.0f}",
    "f1": lambda value: f"{value:.1f}",
    "p0": lambda value: f"{value:.0%}",
    "p1": lambda value: f"{value:.1%}",
    "words": lambda value: f"{value * 100:.1f} percent",
    "usd": lambda value: f"${value:,.0f}",
    "cents": lambda value: f"${value:,.2f}",
    "k": lambda value: f"${value / 1e3:,.0f}K",
    "bare_k": lambda value: f"{value / 1e3:.1f}",
    "m": lambda value: f"${value / 1e6:.1f}M",
    "million": lambda value: f"${value / 1e6:.2f} million",
    "de": lambda value: f"{value:,.0f} $".replace(",", "."),
    "x": lambda value: f"{value:.1f}x",
}


@dataclass
class Score:
    total: Counter = field(default_factory=Counter)
    flagged: Counter = field(default_factory=Counter)
    misses: list[str] = field(default_factory=list)

    def rate(self, kind: str) -> float:
        return self.flagged[kind] / self.total[kind]


def business(rng: random.Random) -> tuple[Evidence, dict]:
    database = sqlite3.connect(":memory:")
    database.execute("create table customers (name, contract, region, tenure, charge, total, churned)")
    price, risk = rng.uniform(40, 120), rng.uniform(0.6, 1.2)
    for number in range(rng.randint(3000, 8000)):
        contract, odds = rng.choices(list(zip(_CONTRACTS, (0.42, 0.12, 0.04), strict=True)), (5, 2, 2.5))[0]
        region = rng.choices(["Americas", "Europe", "Asia", "Oceania"], (5, 3, 2, 1))[0]
        tenure, charge = rng.randint(0, 72), round(price * rng.uniform(0.3, 1.7), 2)
        row = (f"Acct-{number:04}", contract, region, tenure, charge, round(charge * tenure, 2))
        database.execute("insert into customers values (?, ?, ?, ?, ?, ?, ?)", (*row, rng.random() < odds * risk))
    evidence, truth = Evidence(), {}

    def query(sql: str) -> list:
        cursor = database.execute(sql)
        output = {"columns": [column[0] for column in cursor.description], "rows": list(map(list, cursor))}
        evidence.add_result(output, label="Query", origin=sql, typed=sql)
        return output["rows"]

    truth |= {"cash": rng.randint(8, 60) * 1e5, "burn": rng.randint(40, 200) * 1e3, "team": rng.randint(6, 60)}
    evidence.add_text(
        f"Write our investor update. We have ${truth['cash'] / 1e6}M in cash, burn is ${truth['burn'] / 1e3:.0f}k "
        f"a month and we are a team of {truth['team']}.",
        label="Your words",
        origin="the task",
    )
    truth |= {"margin": rng.randint(55, 85) / 100, "tickets": rng.randint(300, 2500), "nps": rng.randint(20, 70)}
    evidence.add_text(
        f"# Operations memo\n\nGross margin held at {truth['margin']:.0%}. Support resolved {truth['tickets']} tickets "
        f"with a median wait of {rng.randint(2, 9)} hours.\n\n- NPS: {truth['nps']}\n- Uptime: 99.9%\n"
        f"- Office rent: ${rng.randint(4, 20)},000 a month\n- Laptops bought: {rng.randint(3, 30)}\n",
        label="Memo",
        origin="memo.md",
    )
    [totals] = query(
        "select count(*) as customers, sum(1 - churned) as active_customers, sum(churned) as churned, avg(churned) as "
        "churn_rate, sum(charge * (1 - churned)) as mrr, 12 * sum(charge * (1 - churned)) as arr, "
        "round(avg(charge), 2) as avg_monthly_charge, avg(tenure) as avg_tenure from customers"
    )
    truth |= zip(("customers", "active", "lost", "churn", "mrr", "arr", "arpu", "tenure"), totals, strict=True)
    for contract, count, churn in query(
        "select contract, count(*) as n, round(100.0 * avg(churned), 2) as churn_pct from customers group by 1"
    ):
        truth |= {f"n_{_CONTRACTS[contract]}": count, f"churn_{_CONTRACTS[contract]}": churn / 100}
    for region, revenue, churn in query(
        "select region, sum(charge) as revenue, avg(churned) as churn_rate from customers group by 1"
    ):
        truth |= {region.lower(): revenue, f"churn_{region.lower()}": churn}
    truth["churn_at_12"] = query("select tenure, avg(churned) as churn_rate, count(*) from customers group by 1")[12][1]
    dump = query("select * from customers order by total desc limit 2000")
    truth |= {"top_name": dump[0][0], "top_total": dump[0][5]}
    database.execute("create table invoices (month, amount)")
    for month in range(1, 13):
        amount = round(truth["mrr"] * 0.97 ** (12 - month) * rng.uniform(0.98, 1.02), 2)
        database.execute("insert into invoices values (?, ?)", (f"2026-{month:02}", amount))
    months = query("select month, sum(amount) as revenue from invoices group by 1")
    truth |= {"february": months[1][1], "march": months[2][1], "december": months[11][1]}
    charges = sorted(charge for (charge,) in database.execute("select charge from customers"))
    truth |= {"median": charges[len(charges) // 2], "risk": truth["churn_monthly"] / truth["churn_one"]}
    code = "print('median charge:', customers.charge.median())\nprint('relative churn risk:', short / long)"
    printed = f"median charge: {truth['median']}\nrelative churn risk: {truth['risk']}\n"
    evidence.add_result(printed, label="Script", origin=code, typed=code)
    database.close()
    return evidence, truth


def invent(rng: random.Random, typical: float) -> float:
    """Of the right size, and mostly round: 1,500 or 25%, sometimes 10.2%."""
    value = typical * math.exp(rng.uniform(-0.7, 0.7))
    step = 10 ** math.floor(math.log10(value)) * rng.choices((1, 0.5, 0.1, 0.01), (2, 3, 3, 2))[0]
    return round(value / step) * step


def fill(wording: str, truth: dict, rng: random.Random | None) -> tuple[str, list[tuple[int, int]]]:
    """The text and its slots' positions: with true values, or with invented ones if there is an `rng`."""
    text, slots = "", []
    for index, piece in enumerate(re.split(r"\{(.*?)\}", wording)):
        name, _, style = piece.partition(":")
        if index % 2 == 0 or not style:
            text += truth[name] if index % 2 else piece
            continue
        typical = float(name[1:]) if name.startswith("?") else truth[name]
        shown = true = None if name.startswith("?") else _FORMATS[style](typical)
        while rng and shown == true:
            shown = _FORMATS[style](invent(rng, typical))
        slots.append((len(text), len(text) + len(shown)))
        text += shown
    return text, slots


def measure(wordings: list[str], businesses: int, seed: int) -> Score:
    score = Score()
    for number in range(businesses):
        rng = random.Random(f"{seed}/{number}")
        evidence, truth = business(rng)
        for wording in wordings:
            for kind in ("invented",) if "{?" in wording else ("invented", "true"):
                text, slots = fill(wording, truth, rng if kind == "invented" else None)
                figures = check(f"# Investor update\n\n{text}\n", evidence)
                offset = len("# Investor update\n\n")
                for start, end in slots:
                    found = [
                        figure for figure in figures if figure.start < end + offset and figure.end > start + offset
                    ]
                    flagged = any(figure.status == "unsupported" for figure in found)
                    score.total[kind] += 1
                    score.flagged[kind] += flagged
                    if flagged != (kind == "invented"):
                        verdict = [(figure.status, figure.label) for figure in found]
                        score.misses.append(f"{kind} {text[start:end]} in {text[:110]!r}: {verdict}")
    return score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--businesses", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true", help="list each wrong verdict")
    options = parser.parse_args()
    for name, wordings in (("tuning", TUNING), ("held out", HELD_OUT)):
        score = measure(wordings, options.businesses, options.seed)
        for kind in score.total:
            print(f"{name:9} {kind:9} {score.flagged[kind]:5} of {score.total[kind]:5} flagged  {score.rate(kind):.1%}")
        if options.misses:
            print(*sorted(score.misses), sep="\n")


if __name__ == "__main__":
    main()
