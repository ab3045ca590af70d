import json
from datetime import date, datetime

import duckdb
import openpyxl
import pytest

from agent.documents.options import ReadingOptions
from agent.documents.tables import records
from agent.errors import InputError
from tests.support.tables import contents, given, load, load_tables

RECORDS = [{"id": "007", "rate": 1.234, "day": "2026-01-02"}, {"id": "008", "rate": 2, "day": None}]
EXPECTED = [["id", "rate", "day"], ["007", 1.234, "2026-01-02"], ["008", 2, None]]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def test_every_sheet_of_a_workbook_is_a_table_and_the_file_is_never_saved_over(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Q1 Sales"
    for row in (
        ["Sales, first quarter"],
        [],
        [None, "id", "rate", "day", "at"],
        [None, "007", 1.234, date(2026, 3, 4), datetime(2026, 3, 4, 5, 6)],
        [None, "008", "2,5", date(2026, 3, 5), date(2026, 3, 5)],
        [None, "Total", "=SUM(C4:C5)"],
    ):
        book.active.append(row)
    book.create_sheet("Blank")
    hidden = book.create_sheet("Plans")
    hidden.append(["plan", "price"])
    hidden.append(["pro", 10])
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "Book.XLSX")
    source = given(tmp_path, "Book.XLSX")

    sales, plans = load_tables([source], tmp_path / "cache", ReadingOptions())

    assert (sales.name, plans.name) == ("book_q1_sales", "book_plans")
    assert contents(sales)[1:] == [
        ["007", 1.234, "2026-03-04", "2026-03-04T05:06:00"],
        ["008", 2.5, "2026-03-05", "2026-03-05T00:00:00"],
    ]
    assert "hidden" in plans.notes[0]
    assert given(tmp_path, "Book.XLSX") == source


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(RECORDS)),
        ("a.json", json.dumps(RECORDS).encode("utf-16")),
        ("a.json", json.dumps({"count": 2, "result": {"data": RECORDS}})),
        ("a.json", "```json\n// edited\n" + json.dumps(RECORDS)[:-1] + ",]\n```"),
        ("a.json", json.dumps({"columns": EXPECTED[0], "data": EXPECTED[1:]})),
        ("a.json", json.dumps({key: [record[key] for record in RECORDS] for key in RECORDS[0]})),
        ("a.json", json.dumps({key: {"0": RECORDS[0][key], "1": RECORDS[1][key]} for key in RECORDS[0]})),
        ("a.json", json.dumps(EXPECTED)),
        ("a.json", LINES),
        ("a.jsonl", "\ufeff" + LINES.replace("\n", "\r\n\r\n")),
        ("a.txt", "id\trate\tday\n007\t1.2340\t2026-01-02\n008\t2\t\n".encode("utf-16")),
    ],
    ids=range(11),
)
def test_layouts_of_records(tmp_path, name, content):
    assert contents(load(tmp_path, content, name)) == EXPECTED


def test_large_json_lines_are_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_JSON_BYTES", 20)
    assert contents(load(tmp_path, LINES, "a.jsonl")) == EXPECTED
    with pytest.raises(InputError, match="line 3 is not valid JSON"):
        load(tmp_path, LINES + '{"id": \n', "a.jsonl")


def test_nested_and_late_keys_become_columns(tmp_path):
    table = load(
        tmp_path, '[{"user": {"name": "A"}}, {"tags": ["x"], "user": {"name": "B"}}, {"user": null}]', "a.json"
    )
    assert contents(table) == [["user.name", "tags"], ["A", None], ["B", '["x"]'], [None, None]]


def test_parquet_keeps_its_types(tmp_path):
    values = "'12' AS code, 2::TINYINT AS n, 0.1::FLOAT AS x, 1.5 AS d, [1] AS tags, "
    values += "TIMESTAMPTZ '2026-01-01 01:00:00+01' AS t"
    duckdb.connect().execute(f"COPY (SELECT {values}) TO '{tmp_path}/a.parquet'")
    assert contents(load(tmp_path, None, "a.parquet"))[1] == ["12", 2, 0.1, 1.5, "[1]", "2026-01-01T00:00:00"]


def test_inputs_that_are_not_tables_are_skipped(tmp_path):
    files = {
        "settings.json": '{"debug": true, /* why */ "paths": ["a"], "db": {"port": 1}}',
        "notes.txt": "Steps:\n\tfirst\n\tsecond\n",
        "notes.md": "a,b\n1,2\n",
        "~$book.xlsx": "owner",
    }
    assert load_tables([given(tmp_path, *item) for item in files.items()], tmp_path / "cache", ReadingOptions()) == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "locked with a password"),
        ("a.xlsx", b"PK\x03\x04 cut short", "damaged"),
        ("a.json", json.dumps(RECORDS)[:-9], "not valid JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.jsonl", LINES + "3\n", "record 3"),
        ("a.parquet", "not parquet at all", "Export it again"),
    ],
    ids=range(6),
)
def test_a_broken_file_says_what_it_is(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content, name)
