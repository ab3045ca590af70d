"""The file as people edit it, and the index beside it."""

import json
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from agent.errors import StoreError
from agent.memory.file import EntryFile
from agent.memory.long_term import Memory

FIXTURE = Path(__file__).parent / "fixtures" / "long_term_memory_v1.json"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "long_term_memory.json"


def texts(entries):
    return [entry.text for entry in entries]


def test_version_1_is_read_and_written_back_the_same(tmp_path, file):
    shutil.copy(FIXTURE, file)
    memory = Memory(tmp_path)
    preference, figure, lesson = memory.entries()
    assert (preference.kind, figure.data["value"], lesson.retired) == ("preference", 41000, True)
    memory.forget(memory.add("For a moment").id)
    assert file.read_bytes() == FIXTURE.read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_entries_written_by_hand_need_only_text(tmp_path, file, encoding):
    items = [{"text": "Amounts in €"}, "Zoë runs sales", {"text": "Go", "kind": "Decision", "id": 7, "key": None}]
    file.write_text(
        json.dumps({"version": "1", "entries": items}, indent=1, ensure_ascii=False), encoding, newline="\r\n"
    )
    before = Memory(tmp_path, scope="workspace:acme").entries()
    assert [entry.kind for entry in before] == ["preference", "note", "decision"]
    Memory(tmp_path).forget(before[0].id)
    assert Memory(tmp_path).entries() == before[1:]


def test_a_copied_entry_gets_an_id_of_its_own(tmp_path, file):
    file.write_text(json.dumps({"entries": [{"id": "a", "text": "One"}, *[{"id": "a", "text": "Two"}] * 3]}))
    memory = Memory(tmp_path)
    assert len({entry.id for entry in memory.entries()}) == 4
    memory.forget("a")
    assert texts(memory.entries()) == ["Two"] * 3


def test_hand_edits_are_picked_up_and_unknown_keys_survive(tmp_path, file):
    memory = Memory(tmp_path)
    memory.add_many(["The office is in Paris", "The launch is in May"])
    file.write_text(file.read_text().replace("Paris", "Porto"))
    assert (memory.search("Paris"), texts(memory.search("Porto"))) == ([], ["The office is in Porto"])
    document = json.loads(file.read_text()) | {"owner": {"team": "finance"}}
    document["entries"][0]["why"] = ["we moved"]
    file.write_text(json.dumps(document))
    memory.add("the office is in Porto")
    document["entries"].reverse()
    assert json.loads(file.read_text()) == document
    file.unlink()
    assert memory.search("Porto") == []
    assert b"orto" not in (tmp_path / "long_term_memory.index").read_bytes()


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (b'{"entries": [\n{"text": "a"}\n{"text": "b"}\n]}', 3, "not valid JSON"),
        (b'{"entries": [\n{"text": "a"},\n\n]}', 2, "no comma after the last"),
        (b'{"entries": [\n{"text": "a"},\n{"text": "b', 3, "not valid JSON"),
        (b'{"x": {"entries": [1]},\n"entries": [\n"a",\n{"txet": "b"}]}', 4, 'no "text"'),
        (b'{"entries": [\n{"text": "a", "kind": "preferance"}]}', 2, "Did you mean 'preference'"),
        (b'{"entries": [\n{"text": "a", "scope": "acme"}]}', 2, "not a scope"),
        (b'{"entries": [\n{"text": "a", "data": []}]}', 2, '"data" must be an object'),
        (b'{"entries": [\n{"text": "a",\n"text": "b"}]}', 2, "given twice"),
        (b'{"entries": ["a"],\n"entries": []}', 2, "given twice"),
        (b'{"entries": [\n3]}', 2, "an entry looks like"),
        (b'{"entries": [\n"caf\xe9"]}', 2, "not UTF-8"),
        (b'{\n"version": 2, "entries": []}', 2, "version 1, not 2"),
        (b'{"notes": []}', 1, '"entries"'),
        (b"[]", 1, "expected"),
        pytest.param(b"[" * 100_000, 1, "nested too deeply", id="deep"),
    ],
)
def test_a_broken_file_is_reported_with_its_line_and_left_alone(tmp_path, file, content, line, cause):
    memory = Memory(tmp_path)
    entry = memory.add("Before the damage")
    file.write_bytes(content)
    for action in (lambda: memory.add("More"), lambda: memory.search("damage"), lambda: memory.forget(entry.id)):
        with pytest.raises(StoreError, match=f"long_term_memory.json, line {line}: .*{cause}"):
            action()
    assert file.read_bytes() == content


def test_random_damage_is_read_or_reported(tmp_path, file):
    rng, original, reported = random.Random(3), FIXTURE.read_bytes(), 0
    for _ in range(400):
        at = rng.randrange(len(original))
        noise = rng.choice([b"", b'"', b",", b"}", b"]", b"null", b"\xff", b"1", b"[]"])
        file.write_bytes(original[:at] + noise + original[at + rng.randrange(12) :])
        try:
            assert EntryFile(tmp_path).load().entries
        except StoreError as error:
            assert ", line " in str(error)
            reported += 1
    assert 0 < reported < 400


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "overwritten": lambda path: path.write_bytes(b"not a database" * 500),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:9000]),
    "zeroed": lambda path: path.write_bytes(path.read_bytes()[:20480].ljust(path.stat().st_size, b"\0")),
    "unusable": lambda path: (path.unlink(), path.mkdir()),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_index_comes_back(tmp_path, damage):
    memory = Memory(tmp_path)
    memory.add_many(f"Customer {n} is in region {n % 7}" for n in range(200))
    expected = memory.search("customer 17 region")
    DAMAGE[damage](tmp_path / "long_term_memory.index")
    assert memory.search("customer 17 region") == Memory(tmp_path).search("customer 17 region") == expected
    assert memory.add("A newcomer") in Memory(tmp_path).search("newcomer")


def test_reading_through_a_warm_index_does_not_load_the_file(tmp_path, monkeypatch):
    entry = Memory(tmp_path).add("Amounts in EUR")
    monkeypatch.delattr(EntryFile, "load")
    assert Memory(tmp_path).search("EUR") == Memory(tmp_path).entries() == [entry]


def test_the_draft_of_a_killed_writer_does_not_outlive_forget(tmp_path):
    entry = Memory(tmp_path).add("The code name is zqxwvut")
    code = (
        "import os, sys; from agent.memory.long_term import Memory;"
        "os.fsync = lambda _: os.kill(os.getpid(), 9); Memory(sys.argv[1]).add('Never acknowledged')"
    )
    killed = subprocess.run([sys.executable, "-c", code, tmp_path], cwd=Path(__file__).parents[2])
    assert killed.returncode == -signal.SIGKILL and len(list(tmp_path.glob(".*.tmp"))) == 1
    (foreign := tmp_path / ".other.tmp").write_text("{}")
    assert Memory(tmp_path).entries() == [entry]
    Memory(tmp_path).forget(entry.id)
    assert list(tmp_path.glob(".*.tmp")) == [foreign]


def test_a_linked_file_stays_a_link(tmp_path, file):
    shared = Path(shutil.copy(FIXTURE, tmp_path / "shared.json"))
    file.symlink_to(shared)
    Memory(tmp_path).add("Through the link")
    assert file.is_symlink() and "Through the link" in shared.read_text()


def test_a_file_in_place_of_the_folder_is_reported(file):
    file.write_text("")
    with pytest.raises(StoreError, match="Cannot write"):
        Memory(file).add("Nowhere to go")
