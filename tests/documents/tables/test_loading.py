import json
import random

import pytest

from agent.documents.options import ReadingOptions
from agent.documents.tables import load_files, load_named, load_readable
from agent.documents.tables.cache import cached_tables
from tests.support.tables import given

ONE = "plan,seats\npro,2\n"
TWO_PARTS = json.dumps({"eu": [{"seats": 1}, {"seats": 2}], "2": [{"seats": 3}, {"seats": 4}]})
FILES = [
    ("sales.csv", ONE, None),
    ("old/Sales.csv", ONE, None),
    ("older/sales.csv", ONE, None),
    ("sales_2.csv", ONE, None),
    ("sales_3.csv", "", None),
    ("sales_4.csv", ONE, None),
    ("sales.json", TWO_PARTS, None),
    ("sales EU.csv", ONE, None),
    ("export.csv", ONE, "Sales"),
    ("salesmen.csv", ONE, None),
    ("sales.md", "Not a table.", None),
]


def loaded_hashes(cache):
    return {digest for digest, path in cached_tables(cache) if path.is_dir()}


def test_clashes_are_settled_by_role_then_order_and_take_no_name_that_another_would_like(tmp_path):
    inputs = [given(tmp_path, *file) for file in FILES]
    tables, problems = load_readable(inputs, tmp_path / "cache", ReadingOptions())
    assert " ".join(table.name for table in tables) == (
        "sales_3 sales_5 sales_6 sales_2 sales_4 sales_eu sales_2_2 sales_eu_2 Sales salesmen"
    )
    assert [file.name for file in problems] == ["sales_3.csv"]


def test_a_table_has_the_same_name_however_few_are_loaded(tmp_path):
    files, chance = [given(tmp_path, *file) for file in FILES], random.Random(1)
    for _ in range(15):
        inputs = chance.sample([file for file in files if file.name != "sales_3.csv"], chance.randint(2, 10))
        where = (inputs, tmp_path / "cache", ReadingOptions())
        everything, _ = load_readable(*where)
        for table in everything:
            assert load_named(*where, [table.name.upper(), "sales_99", "sales_02"])[0] == [table]
            assert table in load_files(*where, [table.source])[0]


@pytest.mark.parametrize(
    ("name", "found", "opened"),
    [("day_3", ["day_3"], ["day_3.csv"]), ("data", ["data"], ["a/data.csv"]), ("day", [], []), ("day_30", [], [])],
)
def test_only_files_that_could_give_the_name_are_opened(tmp_path, name, found, opened):
    names = ["day_1.csv", "day_2.csv", "day_3.csv", "a/data.csv", "b/data.csv"]
    inputs = [given(tmp_path, name, f"{ONE}free,{index}\n") for index, name in enumerate(names)]
    tables, problems = load_named([*inputs, given(tmp_path, "bad.csv", "")], tmp_path / "c", ReadingOptions(), [name])
    assert ([table.name for table in tables], problems) == (found, {})
    assert [file.name for file in inputs if file.sha256 in loaded_hashes(tmp_path / "c")] == opened


def test_a_named_file_that_cannot_be_read_is_a_problem(tmp_path):
    bad = given(tmp_path, "bad.csv", "")
    assert load_named([bad], tmp_path / "cache", ReadingOptions(), ["bad"]) == (
        [],
        {bad: "bad.csv cannot be read: it is empty. Export it again."},
    )
