from concurrent.futures import ThreadPoolExecutor

import pytest

from agent.errors import StoreError
from agent.store.json_file import JsonFile


def test_changes_made_at_once_are_all_kept(tmp_path):
    def count(_):
        JsonFile(tmp_path / "new" / "count.json", empty=0).update(lambda number: number + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(20)))
    assert JsonFile(tmp_path / "new" / "count.json", empty=0).read() == 20


def test_a_change_that_raises_leaves_the_file_as_it_was(tmp_path):
    file = JsonFile(tmp_path / "a.json", empty={})
    file.update(lambda _: {"kept": 1})
    with pytest.raises(KeyError):
        file.update(lambda stored: stored["missing"])
    assert file.read() == {"kept": 1}


def test_a_damaged_file_is_named_and_not_overwritten(tmp_path):
    (tmp_path / "a.json").write_text("{")
    with pytest.raises(StoreError, match=r"a\.json.*Repair the file"):
        JsonFile(tmp_path / "a.json", empty={}).update(lambda _: {})
    assert (tmp_path / "a.json").read_text() == "{"
