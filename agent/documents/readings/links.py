"""Finds the column by which a list of customers goes with the bills: the one that holds the same ids."""

from collections.abc import Sequence

from agent.documents.readings.columns import is_key
from agent.documents.readings.draft import Draft, Origin
from agent.documents.readings.model import Kind, Role
from agent.documents.tables.sql import quoted

PAYING = (Kind.PAYMENTS, Kind.ORDERS, Kind.SUBSCRIPTIONS, Kind.SCHEDULE)
MOSTLY = 0.5
MOST_KEYS = 6
MOST_LISTS = 20


def link_customers(drafts: Sequence[Draft]) -> None:
    paying = [
        (draft, column) for draft in drafts if draft.reading.kind in PAYING if (column := draft.column(Role.CUSTOMER))
    ]
    if not paying:
        return
    bills, customer = max(paying, key=lambda pair: pair[1].distinct)
    ids = f"SELECT DISTINCT lower({quoted(customer.name)}::TEXT) AS id FROM {bills.source}"
    lists = [draft for draft in drafts if draft.reading.kind in (Kind.CUSTOMERS, Kind.LIST)]
    for draft in [draft for draft in lists if draft.origin is not Origin.CONFIRMED][:MOST_LISTS]:
        keys = [
            column for column in draft.table.columns if is_key(column) and column.distinct >= 0.9 * draft.table.rows
        ]
        if customer.kind == "integer":  # any numbering would match
            keys = [column for column in keys if draft.reading.kind is Kind.CUSTOMERS or column.name == customer.name]
        shares = {column.name: _share_listed(draft, column.name, ids) for column in keys[:MOST_KEYS]}
        best = max(shares, key=shares.__getitem__, default=None)
        if best and shares[best] > max(MOSTLY, shares.get(draft.reading.column(Role.CUSTOMER) or "", 0)):
            draft.overrule(kind=Kind.CUSTOMERS, columns={best: Role.CUSTOMER})


def _share_listed(draft: Draft, name: str, ids: str) -> float:
    listed = f"SELECT lower({quoted(name)}::TEXT) FROM {draft.source}"
    ((share,),) = draft.query(f"SELECT count_if(id IN ({listed})) / count(*) FROM ({ids})")
    return float(share or 0)
