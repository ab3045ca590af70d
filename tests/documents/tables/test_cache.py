import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent.documents.options import ReadingOptions
from agent.documents.tables import load_readable
from agent.errors import InputError
from tests.support.tables import contents, given, load, load_tables

CSV = "plan,seats\npro,2\nfree,\npro,5\n"
FACTS = {"unit": None, "ambiguity": None, "caveat": None, "distinct": 2}
FACTS |= {"as_date": None, "first_day": None, "last_day": None}
MANIFEST = {
    "version": 4,
    "tables": [
        {
            "file": "0.parquet",
            "layout": {"part": None, "number": 1, "title": [], "footer": [], "special_rows": []},
            "rows": 3,
            "columns": [
                FACTS
                | {
                    "name": "plan",
                    "kind": "text",
                    "nulls": 0,
                    "minimum": "free",
                    "maximum": "pro",
                    "common": ["pro", "free"],
                },
                FACTS | {"name": "seats", "kind": "integer", "nulls": 1, "minimum": 2, "maximum": 5, "common": [2, 5]},
            ],
            "notes": ["Column 'seats' has 1 empty cell, which sums and averages leave out."],
            "caveats": [],
        }
    ],
}


def test_the_stored_format(tmp_path):
    table = load(tmp_path, CSV)
    stored = json.loads(table.path.with_name("tables.json").read_text())
    assert stored["tables"][0].pop("bytes") == table.path.stat().st_size
    assert stored == MANIFEST


def test_a_cached_table_outlives_its_file_and_an_uncached_one_must_be_unchanged(tmp_path):
    source = given(tmp_path, "a.csv", CSV)
    first = load_tables([source], tmp_path / "cache", ReadingOptions())
    (tmp_path / "a.csv").write_text(CSV + "team,9\n")
    assert load_tables([source], tmp_path / "cache", ReadingOptions()) == first
    with pytest.raises(InputError, match="changed since"):
        load_tables([source], tmp_path / "other", ReadingOptions())
    os.remove(source.path)
    with pytest.raises(InputError, match="no longer at"):
        load_tables([source], tmp_path / "other", ReadingOptions())


@pytest.mark.parametrize("damaged", ["0.parquet", "tables.json"])
def test_a_damaged_entry_is_built_again(tmp_path, damaged):
    table = load(tmp_path, CSV)
    before = contents(table)
    table.path.with_name(damaged).write_text("{")
    assert contents(load(tmp_path, CSV)) == before


def test_threads_and_processes_share_an_entry_without_pandas(tmp_path):
    source = given(tmp_path, "a.csv", CSV + "pro,1\n" * 20_000)
    program = (
        "import sys; from pathlib import Path; from agent.engine.files import InputFile;"
        "from agent.documents.tables import load_readable; from agent.documents.options import ReadingOptions;"
        f"tables, _ = load_readable([{source!r}], Path({str(tmp_path / 'cache')!r}), ReadingOptions());"
        "print(tables[0].rows, 'pandas' in sys.modules)"
    )
    with ThreadPoolExecutor(5) as pool:
        children = [pool.submit(subprocess.check_output, [sys.executable, "-c", program]) for _ in range(2)]
        threads = [pool.submit(load_tables, [source], tmp_path / "cache", ReadingOptions()) for _ in range(3)]
    assert [child.result().split() for child in children] == [[b"20003", b"False"]] * 2
    assert {len(contents(thread.result()[0])) for thread in threads} == {20_004}


def test_names(tmp_path):
    inputs = [
        given(tmp_path, "old/Sales.csv", CSV),
        given(tmp_path, "Q1-2026 [final].csv", CSV + "x,1\n"),
        given(tmp_path, "export.csv", CSV, role="sales"),
    ]
    tables = load_tables(inputs, tmp_path / "cache", ReadingOptions())
    assert [table.name for table in tables] == ["sales_2", "q1_2026__final_", "sales"]
    assert "from old/Sales.csv, is sales_2" in tables[0].notes[0]


def test_one_broken_input_need_not_spoil_the_others(tmp_path):
    good, bad = given(tmp_path, "a.csv", CSV), given(tmp_path, "b.xlsx", "nonsense")
    tables, problems = load_readable([bad, good], tmp_path / "cache", ReadingOptions())
    assert ([table.name for table in tables], list(problems)) == (["a"], [bad])
