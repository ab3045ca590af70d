"""`delete` leaves no copy of a run's data, and takes nothing from another run."""

import json

import pytest

from tests.support.stores import contents_of, damage
from tests.support.workflows import approval, step

NAME = b"Zebulon Quist"


@pytest.fixture
def start(journeyman, tmp_path):
    """Starts a run on a table, removes the table, and lets the run finish on the store's copy."""
    steps = [approval("ok"), step("q", "query_data", ["ok"], sql="select name from people")]
    (tmp_path / "flow.json").write_text(json.dumps({"steps": steps}))

    def start(*where):
        (table := tmp_path / "people.csv").write_bytes(b"name,salary\n%b,4711\n" % NAME)
        run_id = journeyman("run", "--workflow", "flow.json", "--input", table, "--json", *where).json["run_id"]
        table.unlink()
        assert NAME.decode() in journeyman("resume", run_id, "--approve", "ok", "--json", *where).out
        return run_id

    return start


def holders(storage):
    return [path for path, content in contents_of(storage).items() if NAME in content or path.suffix == ".parquet"]


@pytest.mark.parametrize("store", [(), ("--store", "sqlite:///own/storage/runs.db")])
def test_the_data_goes_with_the_last_run_that_used_it(journeyman, start, tmp_path, store):
    where, storage = ("--home", "own", *store), tmp_path / "own" / "storage"
    first, second = start(*where), start(*where)
    (uploads := storage / "uploads" / second).mkdir(parents=True)
    (uploads / "people.csv").write_bytes(NAME)
    cached = holders(storage / "cache")
    assert journeyman("delete", first, *where).status == 0
    assert holders(storage / "cache") == cached != []
    assert journeyman("delete", "last", *where).status == 0
    assert holders(storage) == []


def test_a_run_whose_inputs_cannot_be_read_leaves_nothing_either(journeyman, start, tmp_path):
    run_id, storage = start("--home", "own"), tmp_path / "own" / "storage"
    damage(str(storage), run_id, 1)
    checks = journeyman("doctor", "--offline", "--json", "--home", "own").json["checks"]
    assert any(check["text"].startswith(f"Damaged: {run_id}") for check in checks)
    assert journeyman("delete", run_id, "--home", "own").status == 0
    assert holders(storage) == []
