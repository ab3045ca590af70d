"""Several currencies become one only at rates that an export carries or the user gives."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agent.documents.metrics.feeds import Feed
from agent.documents.readings.model import Role
from agent.documents.readings.propose import Understood
from agent.documents.tables.sql import Database, literal
from agent.errors import InputError


@dataclass
class Exchange:
    main: str | None  # the currency that the others become, and that of a file which names none
    rates: dict[str, float]
    notices: list[str] = field(default_factory=list)

    def of(self, currency: str | None) -> tuple[str, float]:
        """The currency that its amounts are given in, and the factor."""
        if currency in self.rates and self.main:
            return self.main, self.rates[currency]
        return currency or self.main or "", 1.0


def parse_rates(given: object) -> dict[str, float]:
    """The parameter `rates`: a mapping, or a text such as "EUR=1.08, GBP=1.27"."""
    if isinstance(given, Mapping):
        given = " ".join(f"{currency}={rate}" for currency, rate in given.items())
    rates = {}
    for entry in filter(None, re.split(r"[\s,;]+", re.sub(r"\s*[=:]\s*", "=", str(given or "")))):
        found = re.fullmatch(r"([A-Za-z]{3})=(\d+(?:\.\d+)?)", entry)
        if not found or not 0 < float(found[2]) < math.inf:
            raise InputError(f"'{entry}' is not a rate. Say what one of each other currency is worth: rates=EUR=1.08")
        rates[found[1].upper()] = float(found[2])
    return rates


def convert(
    database: Database, feeds: Sequence[Feed], tables: Sequence[Understood], given: Mapping[str, float]
) -> Exchange:
    """Changes the staged amounts."""
    rates = {code: rate for table in tables for code, rate in table.reading.rates.items()} | dict(given)
    notices = [notice for feed in feeds if (notice := _at_own_rates(database, feed))]
    held: Counter[str] = Counter(table.reading.unit for table in tables if table.reading.unit)
    for feed in feeds:
        counting = f"SELECT currency, count(*) FROM {feed.name} WHERE counts AND currency IS NOT NULL GROUP BY 1"
        held.update(dict(database.execute(counting).fetchall()))
    ranked = sorted(held, key=lambda code: (rates.get(code, 1) != 1, -held[code], code))
    main = ranked[0] if ranked else None
    rates = {code: rate for code, rate in rates.items() if code in held and code != main}
    exchange = Exchange(main, rates, notices)
    for feed in feeds:
        database.execute(f"UPDATE {feed.name} SET currency = {literal(main or '')} WHERE currency IS NULL")
        for code, rate in rates.items():
            database.execute(
                f"UPDATE {feed.name} SET amount = amount * {rate}, balance = balance * {rate}, "
                f"currency = {literal(main)}, account = account || currency WHERE currency = {literal(code)}"
            )
    notices += [
        f"{code} is converted at the rate that you gave: 1 {code} = {rate:g} {main}." for code, rate in rates.items()
    ]
    if len(held) > 1:
        unnamed = [t.title for t in tables if not (t.reading.unit or t.reading.column(Role.CURRENCY))]
        notices += [f"{title} names no currency, and is taken to be in {main}." for title in unnamed]
    return exchange


def _at_own_rates(database: Database, feed: Feed) -> str | None:
    """The rates lead to the reading's unit, or else to the currency whose rate is 1 or blank."""
    reading = feed.understood.reading
    if not feed.has(Role.RATE) or feed.has(Role.BALANCE):
        return None
    at_par = database.execute(f"SELECT DISTINCT currency FROM {feed.name} WHERE coalesce(rate, 1) = 1").fetchall()
    target = reading.unit or (at_par[0][0] if len(at_par) == 1 else None)
    if target is None:
        return None
    (changed,) = database.execute(
        f"UPDATE {feed.name} SET amount = amount * rate, currency = {literal(target)} "
        f"WHERE rate > 0 AND currency <> {literal(target)}"
    ).fetchall()[0]
    return (
        f"{feed.title}: other currencies are converted to {target} by its {reading.column(Role.RATE)}."
        if changed
        else None
    )
