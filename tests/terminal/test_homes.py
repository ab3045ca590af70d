"""A home that was moved or copied, with what it had saved."""

import json
import shutil

import pytest

from agent.wiring.homes import HomeRecords, Move
from agent.wiring.records import Records
from tests.support.terminal import start, tool_step, workflow


def run(home, *words):
    with start(home, *words, "--home", home, "--no-memory", "--json") as process:
        return json.loads(process.communicate()[0])


def test_work_repeated_in_a_copy_neither_writes_to_the_original_nor_reads_from_it(tmp_path):
    original, copy = tmp_path.resolve() / "books", tmp_path.resolve() / "books 2"
    original.mkdir()
    (original / "notes.txt").write_text("September")
    read = tool_step("read", "read_file", path="notes.txt")
    write = tool_step("write", "write_file", ["read"], path=str(original / "ledger.txt"), content="{{read}}")
    first = run(original, "run", "--workflow", workflow(original, read, write), "--input", "notes.txt", "--yes")
    run(original, "save", first["run_id"], "saved.yaml")
    shutil.copytree(original, copy)
    (original / "ledger.txt").unlink()
    (copy / "notes.txt").write_text("October")

    assert run(copy, "rerun", first["run_id"], "--yes")["status"] == "completed"
    assert "October" in (copy / "ledger.txt").read_text()
    (copy / "notes.txt").write_text("November")
    waiting = run(copy, "run", "--workflow", "saved.yaml")
    [question] = waiting["questions"]
    assert str(copy / "notes.txt") in question["text"]
    assert run(copy, "resume", waiting["run_id"], "--approve", question["id"], "--yes")["status"] == "completed"
    assert "November" in (copy / "ledger.txt").read_text() and not (original / "ledger.txt").exists()


@pytest.mark.parametrize("writer", [HomeRecords, Records], ids=["noting its home", "as in version 1"])
def test_a_copys_permissions_are_for_its_own_files(tmp_path, writer):
    def file(home):
        return tmp_path / home / "storage" / "permissions.json"

    others = {f"write_file {tmp_path}/a b/x", "http_request example.com"}
    for scope in (*others, f"write_file {tmp_path}/a/x"):
        writer(file("a")).put(scope, "2026-01-01")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert HomeRecords(file("a")).read().keys() == {*others, f"write_file {tmp_path}/a/x"}
    assert HomeRecords(file("b")).read().keys() == {*others, f"write_file {tmp_path}/b/x"}

    HomeRecords(file("b")).put(meant := f"read_file {tmp_path}/a/x", "2026-01-02")
    (tmp_path / "b").rename(tmp_path / "c")
    assert HomeRecords(file("c")).read().keys() == {*others, meant, f"write_file {tmp_path}/c/x"}
    assert HomeRecords(file("c")).move()(f"{tmp_path}/a/x") == f"{tmp_path}/c/x"


def test_only_paths_inside_a_former_home_follow():
    move = Move("/w/a/copy", ("/w/a",))
    assert move("open('/w/a/x'), '/w/a'") == "open('/w/a/copy/x'), '/w/a/copy'"
    for kept in ("/w/a/copy/x", "/w/ab/x", "/v/w/a/x", "https://example.com/w/a/x"):
        assert move(kept) == kept
