"""A reading is confirmed once, and next month only what is new is asked about."""

from dataclasses import replace
from pathlib import Path

import pytest

from agent.documents.options import ReadingOptions
from agent.documents.readings.propose import read_tables
from agent.documents.told import Told, workspace_folder
from agent.errors import InputError
from tests.support.exports import HEADER, bank, company, invoices, tables_of, values

FIXTURE = Path(__file__).parents[2] / "fixtures" / "readings-v1"
ESCROW = "x1,2026-10-20,c11,month,50.00,USD,escrow"


@pytest.fixture
def told(tmp_path):
    return Told(tmp_path / "workspace")


def read(folder, told, name, content):
    options = ReadingOptions(data_rows=told.data_rows())
    return read_tables(tables_of(folder, {name: content}, options), told.decided(None))[0]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_an_answer_holds_next_month_and_only_what_is_new_is_asked(tmp_path, told):
    (doubt,) = read(tmp_path, told, "invoices_2026-10.csv", invoices(ESCROW)).doubts
    answered = replace(told, agreed={doubt.name: doubt.answers["counts"].stored()})
    told.confirm(read(tmp_path, answered, "invoices_2026-10.csv", invoices(ESCROW)))

    later = read(tmp_path, told, "Invoices Nov 2026.csv", invoices(ESCROW, months=range(5, 12)))
    assert (later.origin, later.doubts, later.reading.values["Status"]["escrow"]) == ("confirmed", (), "counts")
    wider = invoices("x2,2026-10-20,c12,month,5.00,USD,void").replace("\n", ",EU\n").replace("Status,EU", "Status,Zone")
    asked = [(doubt.columns, doubt.assumed) for doubt in read(tmp_path, told, "invoices_2026-12.csv", wider).doubts]
    assert asked == [(["Zone"], "other"), (["Status"], "left out")]


def test_an_assumption_is_never_kept_as_an_answer(tmp_path, told):
    told.confirm(read(tmp_path, told, "invoices.csv", invoices(ESCROW)))
    assert ["escrow" in doubt.text for doubt in read(tmp_path, told, "invoices.csv", invoices(ESCROW)).doubts] == [True]


def test_a_draft_counts_once_it_is_edited_and_is_then_left_alone(tmp_path, told):
    content = bank(("2026-10-14", "SAFE ACME FUND", 90_000))
    path = told.keep_draft(read(tmp_path, told, "bank.csv", content))
    assert read(tmp_path, told, "bank.csv", content).origin == "defaults"
    edit(path, "SAFE ACME FUND: financing", "SAFE ACME FUND: operating")
    edited = path.read_text()
    assert told.keep_draft(read(tmp_path, told, "bank.csv", content)) == path and path.read_text() == edited
    with company(tmp_path, {"bank.csv": content}, told.decided(None)) as books:
        assert values(books, "net_burn") == [3000 - 90_000]


def test_the_user_can_say_that_a_row_is_data(tmp_path, told):
    content = "Name,Amount\nAsh,20.00\nFir,30.00\nTotal,50.00\n"
    understood = read(tmp_path, told, "gifts.csv", content)
    path = told.keep_draft(understood, always=True)
    path.write_text(path.read_text() + "rows: {Total: data}\n")
    assert (understood.table.rows, read(tmp_path, told, "gifts.csv", content).table.rows) == (2, 3)


def test_cents_are_asked_about_again_once_the_amounts_have_decimals(tmp_path, told):
    in_cents = invoices().replace("100.00", "10000")
    told.confirm(read(tmp_path, replace(told, agreed={"invoices": {"scale": 0.01}}), "invoices.csv", in_cents))
    later = read(tmp_path, told, "invoices.csv", invoices())
    assert later.reading.scale == 1 and "was in cents before" in later.doubts[0].text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Amount: amount", "Amount: sum", "columns > Amount: Input should be 'id'"),
        ("paid: counts", "paid: year", "values > Status > paid is 'year'. Choose from: counts"),
        ("kind: payments", "kind: [payments", "expected"),
        ("kind: payments", "knd: payments", "knd: Extra inputs"),
        ("format: 1", "format: 2", "Upgrade"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, told, old, new, cause):
    path = told.confirm(read(tmp_path, told, "invoices.csv", invoices()))
    edit(path, old, new)
    with pytest.raises(InputError, match="cannot be used") as raised:
        read(tmp_path, told, "invoices.csv", invoices())
    assert cause in str(raised.value) and str(path) in str(raised.value)


def test_a_role_on_a_column_that_cannot_have_it_gives_no_number(tmp_path, told):
    path = told.confirm(read(tmp_path, told, "invoices.csv", invoices()))
    edit(path, "Amount: amount", "Amount: other")
    edit(path, "Invoice: id", "Invoice: amount")
    with company(tmp_path, {"invoices.csv": invoices()}, told.decided(None)) as books:
        assert values(books, "mrr") == [None] and "holds text" in books.doubts[0].text


def test_names_and_values_stay_text_in_the_file_and_in_sql(tmp_path, told):
    content = invoices(header=HEADER.replace("Invoice", '"a\'""; --"'), paid="no: {yes'")
    (doubt,) = read(tmp_path, told, "invoices.csv", content).doubts
    told.confirm(
        read(tmp_path, replace(told, agreed={"invoices": doubt.answers["counts"].stored()}), "invoices.csv", content)
    )
    with company(tmp_path, {"invoices.csv": content}, told.decided(None)) as books:
        assert (values(books, "mrr"), books.doubts) == ([1000], [])


def test_a_workspace_keeps_to_its_own_folder(tmp_path):
    assert {workspace_folder(tmp_path, name).resolve().parent for name in ("..", "a/../../b", None)} == {
        tmp_path / "workspaces"
    }


def test_the_first_format_opens(tmp_path):
    with company(tmp_path, {"invoices.csv": invoices(ESCROW)}, Told(FIXTURE).decided(None)) as books:
        assert (values(books, "mrr"), books.doubts) == ([1050], [])
