"""The views of the bank accounts: `cash_movements` and `cash_balances`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from agent.documents.metrics.feeds import Feed
from agent.documents.metrics.overlaps import drop_repeats
from agent.documents.readings.draft import Doubt
from agent.documents.readings.model import Meaning
from agent.documents.readings.shelf import lasting_name
from agent.documents.tables.sql import Database, literal, one
from agent.words import counted

CENT = 0.011
TRANSFER_DAYS = 4


@dataclass
class Account:
    """The exports of one account, or of one bank if a column tells its accounts apart."""

    feeds: list[Feed] = field(default_factory=list)
    closing: float | None = None


def stage_cash(database: Database, feeds: Sequence[Feed]) -> list[str]:
    """Returns what the user should know."""
    notices: list[str] = []
    for feed in feeds:
        _put_in_order(database, feed)
        _give_balances(database, feed)
    accounts = _accounts(database, feeds, notices)
    selects = [
        f"SELECT '{number} ' || account || ' ' || currency AS account, {literal(feed.title)} AS file, currency, day, "
        f"position, date_trunc('month', day)::DATE AS month, amount, balance, purpose, description "
        f"FROM {feed.name} WHERE counts AND day IS NOT NULL"
        for number, account in enumerate(accounts)
        for feed in account.feeds
    ]
    nothing = (
        "SELECT '' AS account, '' AS file, '' AS currency, current_date AS day, 0 AS position, current_date AS month, "
        "0.0::DOUBLE AS amount, 0.0::DOUBLE AS balance, '' AS purpose, '' AS description WHERE false"
    )
    database.execute(f"CREATE TEMP TABLE _movements AS {' UNION ALL '.join(selects) or nothing}")
    notices += _pair_transfers(database)
    _stage_balances(database)
    return notices


def _put_in_order(database: Database, feed: Feed) -> None:
    """Afterwards `position` rises with time. Within one day, the balances tell which way the file runs."""
    steps = (
        "SELECT day - lag(day) OVER w AS days, balance - lag(balance) OVER w AS change, amount, "
        f"lag(amount) OVER w AS before FROM {feed.name} WHERE counts "
        "WINDOW w AS (PARTITION BY account ORDER BY position)"
    )
    forwards, backwards = (f"count_if(abs(change {step}) < {CENT})" for step in ("- amount", "+ before"))
    by_days, by_balances = one(database, f"SELECT sum(sign(days)), {forwards} - {backwards} FROM ({steps})")
    if (by_days or by_balances or 0) < 0:
        database.execute(f"UPDATE {feed.name} SET position = -position")


def _give_balances(database: Database, feed: Feed) -> None:
    """Each row gets the balance after it, from the nearest one that is known."""
    window = "PARTITION BY account, currency ORDER BY day, position"
    anchor = _stated_opening(database, feed)
    running = f"SELECT *, sum(coalesce(amount, 0)) OVER ({window}) AS moved FROM {feed.name} WHERE counts"
    opening = (
        f"coalesce(last(balance - moved IGNORE NULLS) OVER ({window}), first(balance - moved IGNORE NULLS) "
        f"OVER ({window} ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), {'NULL' if anchor is None else anchor})"
    )
    database.execute(
        f"UPDATE {feed.name} SET balance = known.balance "
        f"FROM (SELECT position, {opening} + moved AS balance FROM ({running})) AS known "
        f"WHERE {feed.name}.position = known.position AND {feed.name}.balance IS NULL"
    )


def _stated_opening(database: Database, feed: Feed) -> float | None:
    """From a balance that the user gave, or from the file's rows of opening and closing balance."""
    reading, table = feed.understood.reading, feed.understood.table

    def moved(until: date) -> float:
        return float(
            one(database, f"SELECT coalesce(sum(amount), 0) FROM {feed.name} WHERE counts AND day <= '{until}'")[0]
        )

    for day, balance in sorted(reading.balance_on.items(), reverse=True):
        if (feed.first_day - day).days <= 1 and (day - feed.last_day).days < 31:
            return balance - moved(day)
    (is_newest_first,) = one(database, f"SELECT min(position) < 0 FROM {feed.name}")
    for row in table.layout.special_rows:
        if row.kind == "balance" and row.figures and row.at in (0, table.rows):
            stated = row.figures[-1][1] * (reading.scale or 1)
            return stated if (row.at == 0) != is_newest_first else stated - moved(feed.last_day)
    return None


def _accounts(database: Database, feeds: Sequence[Feed], notices: list[str]) -> list[Account]:
    accounts: list[Account] = []
    for feed in sorted(feeds, key=lambda feed: (feed.first_day, feed.last_day)):
        said = feed.understood.reading.overlap
        ends = "arg_min(balance - amount, row(day, position)), arg_max(balance, row(day, position))"
        opening, closing = one(database, f"SELECT {ends} FROM {feed.name} WHERE counts")
        account = None if said == "separate" else _continued(database, feed, opening, accounts, notices)
        if account is None and said == "same":
            notices.append(f"{feed.title} shows the same money as another file, so it is not added.")
            continue
        if account is None:
            accounts.append(account := Account())
        account.feeds.append(feed)
        account.closing = closing
    if len(accounts) > 1:
        notices.append(
            f"Cash is the sum of {len(accounts)} accounts: {', '.join(a.feeds[-1].title for a in accounts)}."
        )
    return accounts


def _continued(
    database: Database, feed: Feed, opening: float | None, accounts: list[Account], notices: list[str]
) -> Account | None:
    """The account whose rows this file repeats, whose balance it carries on, or whose export it follows."""
    for account in accounts:
        if repeated := sum(drop_repeats(database, feed, earlier) for earlier in account.feeds):
            notices.append(
                f"{feed.title} repeats {counted(repeated, 'row')} of {account.feeds[-1].title}, counted once."
            )
            return account
    earlier = [account for account in accounts if account.feeds[-1].last_day <= feed.first_day]
    for account in earlier:
        if opening is not None and account.closing is not None and abs(opening - account.closing) < CENT:
            return account
    named = lasting_name(feed.understood.table)
    alike = [account for account in earlier if account.feeds[-1].is_shaped_like(feed)]
    return next((account for account in alike if lasting_name(account.feeds[-1].understood.table) == named), None)


def _pair_transfers(database: Database) -> list[str]:
    """What leaves one account and reaches another within days is a transfer, whatever either side calls it."""
    sides = (
        "SELECT *, rowid AS row, row_number() OVER (PARTITION BY currency, amount, day ORDER BY rowid) AS nth "
        "FROM _movements"
    )
    database.execute(f"""
        CREATE TEMP TABLE _pairs AS WITH sides AS ({sides})
        SELECT DISTINCT ON (received) * FROM (
            SELECT DISTINCT ON (sent.row) sent.row AS sent, received.row AS received, received.amount,
                abs(received.day - sent.day) AS days
            FROM sides AS sent JOIN sides AS received ON received.amount = -sent.amount AND received.nth = sent.nth
                AND received.currency = sent.currency
            WHERE sent.amount < 0 AND received.account <> sent.account AND days <= {TRANSFER_DAYS}
            ORDER BY sent.row, days
        ) ORDER BY received, days
    """)
    paired = "rowid IN (SELECT sent FROM _pairs UNION ALL SELECT received FROM _pairs)"
    database.execute(f"UPDATE _movements SET purpose = 'transfer' WHERE {paired}")
    count, total = one(database, "SELECT count(*), sum(amount) FROM _pairs")
    notices = [f"Burn leaves out {counted(count, 'transfer')} between your accounts ({total:,.2f})."] if count else []
    (away,) = one(database, f"SELECT -sum(amount) FROM _movements WHERE purpose = 'transfer' AND NOT {paired}")
    if away and away > CENT:
        notices.append(f"{away:,.2f} went to an account of yours that is not among the inputs, so cash leaves it out.")
    return notices


def is_a_paired_transfer(database: Database, doubt: Doubt) -> bool:
    """Whether the doubt is about a receipt's purpose, which another account has shown."""
    asked = doubt.answers.get(Meaning.FINANCING)
    texts = [text for values in asked.values.values() for text in values] if asked else []
    are_transfers = "SELECT bool_and(purpose IS NOT DISTINCT FROM 'transfer') FROM _movements"
    return any(one(database, f"{are_transfers} WHERE contains(description, {literal(text)})")[0] for text in texts)


def _stage_balances(database: Database) -> None:
    """A day's last balance is the one that no other movement of that day starts from."""
    database.execute("""
        CREATE TEMP TABLE _balances AS
        WITH marked AS (
            SELECT *, row(account, day, round(balance, 2))::TEXT IN (
                SELECT row(account, day, round(balance - amount, 2))::TEXT FROM _movements WHERE amount <> 0
            ) AS is_followed
            FROM _movements
        ), closing AS (
            SELECT account, month, sum(amount) AS moved, any_value(file) AS file,
                arg_max_null(balance, row(day, NOT is_followed, position)) AS balance
            FROM marked GROUP BY ALL
        ), months AS (
            SELECT account, any_value(currency) AS currency, max(month) AS last_active, unnest(generate_series(
                min(month)::TIMESTAMP, (SELECT max(month) FROM _movements)::TIMESTAMP, INTERVAL 1 MONTH))::DATE AS month
            FROM _movements AS own GROUP BY account
        )
        SELECT account, currency, month, last_active, coalesce(moved, 0) AS moved,
            last(file IGNORE NULLS) OVER past AS file, last(balance IGNORE NULLS) OVER past AS balance
        FROM months LEFT JOIN closing USING (account, month)
        WINDOW past AS (PARTITION BY account ORDER BY month)
    """)


def breaks(database: Database, first: date, last: date) -> list[str]:
    """Where last month's balance and this month's movements do not give this month's balance."""
    found = database.execute(f"""
        SELECT file, month, gap FROM (
            SELECT *, balance - moved - lag(balance) OVER (PARTITION BY account ORDER BY month) AS gap FROM _balances
        ) WHERE abs(gap) > {CENT} * 5 AND month BETWEEN '{first}' AND '{last}' ORDER BY month
    """).fetchall()
    notices = [
        f"{file}: in {month:%Y-%m} the balance moves by {gap:,.2f} more than its rows do. Rows may be missing, "
        "and burn is then wrong by as much."
        for file, month, gap in found
    ]
    quiet = database.execute(f"SELECT file, last_active FROM _balances WHERE month = '{last}' AND last_active < month")
    return notices + [
        f"{file} ends in {month:%Y-%m}, and cash counts its last balance." for file, month in quiet.fetchall()
    ]
