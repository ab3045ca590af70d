"""Two files that show the same money are not added together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from agent.documents.metrics.feeds import Feed
from agent.documents.readings.draft import Doubt
from agent.documents.readings.model import OVERLAPS, Kind, Meaning, Role
from agent.documents.tables.sql import Database, one
from agent.words import counted

MOSTLY = 0.5
HARDLY = 0.2
CLOSE = 0.1  # between two files' totals for a month


@dataclass
class Choice:
    used: list[Feed] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    moot: list[Doubt] = field(default_factory=list)  # about what is not used


def choose(database: Database, feeds: Sequence[Feed]) -> Choice:
    """Of payments and subscriptions. The table that says most is kept, and a later export over an earlier one."""
    choice = Choice()
    for feed in sorted(feeds, key=_merit, reverse=True):
        if _is_further_money(database, feed, choice):
            choice.used.append(feed)
        else:
            choice.moot += feed.understood.doubts
    return choice


def _merit(feed: Feed) -> tuple[object, ...]:
    is_set_aside = feed.understood.reading.overlap == "same"
    says_what_recurs = feed.recurs and feed.understood.reading.interval == feed.understood.settled.interval
    return not is_set_aside, says_what_recurs, feed.has(Role.CUSTOMER), feed.is_paid_money, feed.last_day, feed.size


def _is_further_money(database: Database, feed: Feed, choice: Choice) -> bool:
    said = feed.understood.reading.overlap
    for kept in choice.used:
        if "separate" in (said, kept.understood.reading.overlap):
            continue
        if said is None and feed.is_shaped_like(kept):
            if repeated := drop_repeats(database, feed, kept):
                choice.notices.append(f"{feed.title} repeats {counted(repeated, 'row')} of {kept.title}, counted once.")
            continue
        is_same = True if said == "same" else _is_same_money(database, feed, kept)
        if is_same is None:
            text = f"Does it show the same money as {kept.title}, or separate money that is to be added?"
            choice.doubts.append(Doubt(feed.understood.table.name, feed.title, text, dict(OVERLAPS), withholds=True))
        elif is_same:
            choice.notices.append(f"{feed.title} shows the same money as {kept.title}, so it is not added to it.")
            choice.moot += [doubt for doubt in feed.understood.doubts if Meaning.ONCE in doubt.answers]
            return _fills_a_gap(database, feed, kept)
        else:
            choice.notices.append(f"{feed.title} shows other money than {kept.title}, so the two are added.")
    return True


def _fills_a_gap(database: Database, feed: Feed, kept: Feed) -> bool:
    """Payments still give what was collected where only subscriptions give the MRR."""
    if kept.is_paid_money or not feed.is_paid_money:
        return False
    database.execute(f"UPDATE {feed.name} SET months = NULL")
    return True


def drop_repeats(database: Database, feed: Feed, kept: Feed) -> int:
    """Takes out the rows that the other file has too, if they are many enough to be no coincidence."""
    by_id = feed.has(Role.ID) and kept.has(Role.ID)
    key = "day, id, customer" if by_id else "day, customer, round(amount, 2)"
    if feed.kind is Kind.SUBSCRIPTIONS and not by_id:
        key = "day, customer"

    def numbered(table: str) -> str:
        return f"(SELECT position, row({key}, row_number() OVER (PARTITION BY {key}))::TEXT AS key FROM {table})"

    repeats = f"SELECT own.position FROM {numbered(feed.name)} AS own SEMI JOIN {numbered(kept.name)} USING (key)"
    (repeated,) = one(database, f"SELECT count(*) FROM ({repeats})")
    if not repeated or (not by_id and repeated < MOSTLY * _rows_in_common_time(database, feed, kept)):
        return 0
    database.execute(f"DELETE FROM {feed.name} WHERE position IN ({repeats})")
    return int(repeated)


def _common_time(feed: Feed, other: Feed) -> str:
    return f"day BETWEEN DATE '{max(feed.first_day, other.first_day)}' AND DATE '{min(feed.last_day, other.last_day)}'"


def _rows_in_common_time(database: Database, feed: Feed, other: Feed) -> int:
    counts = (f"SELECT count(*) FROM {table.name} WHERE {_common_time(feed, other)}" for table in (feed, other))
    return min(int(one(database, count)[0]) for count in counts)


def _is_same_money(database: Database, feed: Feed, kept: Feed) -> bool | None:
    """None if the files cannot tell."""
    if feed.kind is not kept.kind and not (feed.is_paid_money and kept.is_paid_money):
        return True  # a subscription is what its bills are for
    if not _rows_in_common_time(database, feed, kept):
        return False
    own, theirs = (f"(FROM {table.name} WHERE counts AND {_common_time(feed, kept)})" for table in (feed, kept))
    shared_customers = _share(database, own, theirs, "nullif(customer, '')")
    monthly = "SELECT date_trunc('month', day) AS month, sum(amount) AS total FROM {} GROUP BY 1"
    gaps = database.execute(
        "SELECT abs(a.total - b.total) / nullif(greatest(abs(a.total), abs(b.total)), 0) "
        f"FROM ({monthly.format(own)}) AS a JOIN ({monthly.format(theirs)}) AS b USING (month)"
    ).fetchall()
    shared_amounts = _share(database, own, theirs, "row(date_trunc('month', day), round(amount, 2))::TEXT")
    totals_agree = bool(gaps) and median(gap or 0 for (gap,) in gaps) < CLOSE
    if shared_customers > MOSTLY or (totals_agree and shared_amounts > HARDLY):
        return True
    vendors = {table.understood.export.partition(" ")[0] for table in (feed, kept)}
    if shared_amounts < HARDLY and not totals_agree and (len(vendors) > 1 or "" in vendors):
        return False
    return True if len(vendors) == 1 and "" not in vendors else None


def _share(database: Database, own: str, theirs: str, key: str) -> float:
    """Of the smaller file's values, those that the other has too."""
    first, second = (f"SELECT DISTINCT {key} AS key FROM {rows} WHERE key IS NOT NULL" for rows in (own, theirs))
    counting = f"SELECT count(*) FILTER (a.key = b.key), count(a.key), count(b.key) FROM ({first}) AS a"
    both, *each = one(database, f"{counting} FULL JOIN ({second}) AS b ON a.key = b.key")
    return float(both / min(each)) if both else 0.0
