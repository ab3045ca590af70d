"""Gives each table its reading: the confirmed one, a known export's, the model's or plain defaults, in that order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agent.documents.readings import amounts
from agent.documents.readings.balances import find_running_balance
from agent.documents.readings.cadence import find_interval_by_rhythm, read_cadence
from agent.documents.readings.draft import Doubt, Draft, Origin, is_day, is_number, title_of
from agent.documents.readings.known import recognise
from agent.documents.readings.links import link_customers
from agent.documents.readings.model import REPEATABLE, Kind, Reading, Role
from agent.documents.readings.purposes import read_purposes
from agent.documents.readings.roles import default_roles, label_the_rest, plain_role
from agent.documents.readings.scales import read_scales
from agent.documents.readings.schedules import lay_out_months_across
from agent.documents.readings.shelf import Shelf, lasting_columns
from agent.documents.readings.statements import compare_statements, lay_out_statement, read_statement
from agent.documents.readings.values import read_values
from agent.documents.readings.vocabulary import rank
from agent.documents.tables import Table
from agent.documents.tables.model import shown
from agent.documents.tables.sql import Database, connect

NEED_NUMBERS = (
    *(Role.AMOUNT, Role.PRICE, Role.QUANTITY, Role.MONEY_IN, Role.MONEY_OUT, Role.REFUNDED, Role.TAX, Role.MONEY),
    *(Role.BALANCE, Role.RATE, Role.INTERVAL_COUNT, Role.FIGURES),
)
ESSENTIAL = (Role.AMOUNT, Role.PRICE, Role.MONEY_IN, Role.MONEY_OUT, Role.REFUNDED, Role.FIGURES, Role.DATE, Role.END)
MOST_NEW_COLUMNS = 5  # that are asked about


@dataclass(frozen=True)
class Decided:
    """What people, or a model, have said about the tables so far."""

    shelf: Shelf | None = None
    proposed: Mapping[str, Reading] = field(default_factory=dict)  # by the model, for each table by its name
    agreed: Mapping[str, Reading] = field(default_factory=dict)  # in this run: answers, or a whole approved reading
    likely_scales: Mapping[str, float] = field(default_factory=dict)  # for a table that is now read alone
    amounts_in: str | None = None
    rates: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Understood:
    table: Table
    reading: Reading
    settled: Reading  # without what is only assumed
    origin: Origin
    export: str  # the name of the known export that it is
    doubts: tuple[Doubt, ...]
    file: Path | None = None  # the confirmed reading that it began from

    @property
    def title(self) -> str:
        return title_of(self.table)

    @property
    def has_meaning(self) -> bool:
        """Whether its reading makes any difference to a result."""
        telling = {Role.STATUS, Role.DIRECTION, Role.CURRENCY, Role.REFUNDED}
        return self.reading.kind is not Kind.LIST or bool(self.doubts or telling & {*self.reading.columns.values()})


def read_tables(tables: Sequence[Table], decided: Decided) -> list[Understood]:
    """Blocking. Tables that are read together can settle each other's scale."""
    if not tables:
        return []
    with connect(tables[0].path.parent) as database:
        begun = [_begin(table, database, decided) for table in tables]
        for draft, _ in begun:
            if draft.table.rows:
                _complete(draft)
            if draft.reading.kind is None:
                draft.offer(kind=Kind.LIST)
        link_customers([draft for draft, _ in begun if draft.table.rows])
        amounts.settle_dollars([draft for draft, _ in begun])
        read_scales([draft for draft, _ in begun if draft.table.rows], decided.amounts_in, decided.likely_scales)
        compare_statements([draft for draft, _ in begun if draft.reading.kind is Kind.STATEMENT])
    return [
        Understood(draft.table, draft.reading, draft.settled, draft.origin, draft.export, tuple(draft.doubts), file)
        for draft, file in begun
    ]


def _begin(table: Table, database: Database, decided: Decided) -> tuple[Draft, Path | None]:
    kept = decided.shelf.confirmed(table) if decided.shelf else None
    export = recognise(table)
    if kept:
        draft = Draft(table, database, kept.reading, Origin.CONFIRMED)
    elif export:
        draft = Draft(table, database, export.reading_of(table), Origin.KNOWN_EXPORT, export.name)
    elif table.name in decided.proposed:
        draft = Draft(table, database, decided.proposed[table.name], Origin.MODEL)
    else:
        draft = Draft(table, database, Reading(), Origin.DEFAULTS)
    if table.name in decided.agreed:
        draft.settled = decided.agreed[table.name].over(draft.settled)
    _keep_what_fits(draft)
    return draft, kept.path if kept else None


def _keep_what_fits(draft: Draft) -> None:
    """A role is only a proposal. The column must be there, and hold what the role needs."""
    present, reading = {column.name: column for column in draft.table.columns}, draft.settled
    roles: dict[str, Role] = {}
    for name, role in reading.columns.items():
        if (column := present.get(name)) is None:
            continue
        is_unfit = role in NEED_NUMBERS and not is_number(column)
        if is_unfit and column.distinct and role in ESSENTIAL:
            why = column.ambiguity or f"{shown(name)} is to hold the {role}, but it holds {column.kind}."
            draft.doubt(why, columns=[name], withholds=True)
        if is_unfit and not column.distinct and role is Role.AMOUNT:
            continue  # another column may have it
        is_taken = role not in REPEATABLE and role in roles.values()
        roles[name] = Role.OTHER if is_unfit or is_taken else role
    numbers = {name for name, column in present.items() if is_number(column)}
    fitting = {
        "columns": roles,
        "currency_of": {name: own for name, own in reading.currency_of.items() if {name, own} <= present.keys()},
        "refunds_of": {name: own for name, own in reading.refunds_of.items() if {name, own} <= numbers},
        "per_order": reading.per_order and [name for name in reading.per_order if name in present],
    }
    draft.settled = reading.model_copy(update=fitting)


def _complete(draft: Draft) -> None:
    if lay_out_statement(draft):
        read_values(draft)
        read_statement(draft)
        amounts.read_unit(draft)
        return
    new = [column for column in draft.open_columns() if column.name in lasting_columns(draft.table)]
    lay_out_months_across(draft)
    find_running_balance(draft)
    if draft.origin is Origin.CONFIRMED:
        _ask_about_new_columns(draft, [column.name for column in new])
    else:
        default_roles(draft)
    amounts.read_orders(draft)
    if draft.reading.per_order is None or draft.reading.column(Role.AMOUNT) in draft.reading.per_order:
        amounts.read_tax(draft)
    amounts.read_price(draft)
    label_the_rest(draft)
    if draft.origin is not Origin.CONFIRMED:
        find_interval_by_rhythm(draft)
    read_values(draft)
    amounts.read_unit(draft)
    read_cadence(draft)
    if draft.reading.kind is Kind.BANK:
        read_purposes(draft)
    _ask_for_dates(draft)


def _ask_about_new_columns(draft: Draft, names: list[str]) -> None:
    """Each would get a role by default, which the user has not seen."""
    trial = Draft(draft.table, draft.database, draft.settled, draft.origin)
    default_roles(trial)
    for column in [column for column in draft.open_columns() if column.name in names][:MOST_NEW_COLUMNS]:
        likely = trial.reading.columns.get(column.name) or plain_role(draft, column)
        offered = [likely, *([Role.MONEY] if is_number(column) else [Role.STATUS, Role.LABEL]), Role.OTHER]
        answers = {role.value: Reading(columns={column.name: role}) for role in offered}
        draft.doubt(f"The column {shown(column.name)} is new. What is its role?", answers, likely.value, [column.name])


def _ask_for_dates(draft: Draft) -> None:
    if draft.reading.kind in (Kind.LIST, Kind.CUSTOMERS, Kind.SCHEDULE):
        return
    for column in filter(None, (draft.column(Role.DATE), draft.column(Role.END))):
        if not is_day(column) and column.distinct:
            why = column.ambiguity or f"{shown(column.name)} is to hold dates, but it holds {column.kind}."
            draft.doubt(why, columns=[column.name], withholds=True)
    if draft.reading.column(Role.AMOUNT) is None:
        for column in draft.table.columns:
            if column.ambiguity and rank(column.name, "amount") is not None:
                draft.doubt(column.ambiguity, columns=[column.name], withholds=True)
