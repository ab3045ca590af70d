"""The contract of Memory, on each of its stores."""

import random
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from agent.errors import InputError, StoreError
from agent.memory.entries import Draft
from agent.memory.long_term import Memory
from agent.memory.recall import recall
from tests.support.postgres import postgres_url

ROOT = Path(__file__).parents[2]


@pytest.fixture(params=["file", "sqlite", "postgresql"])
def where(request, tmp_path):
    if request.param != "postgresql":
        yield str(tmp_path) if request.param == "file" else f"sqlite:///{tmp_path}/x.db"
        return
    with postgres_url() as url:
        yield url


def texts(entries):
    return [entry.text for entry in entries]


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_creating_a_memory_touches_nothing(where, tmp_path):
    memory = Memory(where)
    assert list(tmp_path.iterdir()) == []
    assert memory.search("anything") == memory.entries() == []


def test_an_entry_comes_back_whole(where):
    text = "MRR was 41 000 € in März \x00 \ud83d 売上\nsecond line"
    entry = Memory(where).add(text, kind="figure", origin="run:1", key="mrr", data={"value": 41e3, "rows": [None]})
    assert (entry.text, entry.scope, entry.data) == (text, "workspace:default", {"value": 41e3, "rows": [None]})
    assert Memory(where).entries() == Memory(where).search("marz") == [entry]


def test_a_scope_sees_itself_and_everywhere_only(where):
    web, api = Memory(where, scope="project:/code/web"), Memory(where, scope="project:/code/api")
    own = web.add("This project uses pnpm")
    shared = web.add("Write in British English", scope="everywhere")
    assert recall(Memory(where, scope="project:/code/web/"), "install", budget_tokens=100) == [shared, own]
    for other in (api, Memory(where)):
        assert recall(other, "does this project use pnpm", budget_tokens=100) == other.entries() == [shared]
        assert other.search("pnpm") == []
        with pytest.raises(InputError):
            other.forget(own.id)
    assert api.add("This project uses yarn").replaced == ()
    assert web.search("pnpm") == [own]


def test_recalling_and_repeating_a_fact_leaves_one_entry(where):
    memory = Memory(where)
    first = memory.add("The launch is on 3 March")
    for _ in range(20):
        (found,) = recall(memory, "launch", budget_tokens=100)
        again = memory.add(f" {found.text.upper()}. ", origin="run:2")
        assert again.merged
    assert memory.entries() == [first]


def test_a_forgotten_entry_is_gone_after_a_restart(where, tmp_path):
    memory = Memory(where)
    memory.add_many(f"Ticket {n} is closed" for n in range(300))
    entry = memory.add("Never mention zqxwvut " + "to the board " * 900, kind="preference")
    memory.add_many(f"Ticket {n} is open" for n in range(300))
    assert memory.search("zqxwvut") == [entry]
    assert memory.forget(entry.id[:9]) == entry
    assert b"qxwvu" not in stored_bytes(tmp_path)
    later = Memory(where)
    assert later.search("zqxwvut") == recall(later, "zqxwvut board", budget_tokens=9999) == []
    assert len(later.entries()) == 600


def test_forget_refuses_what_is_not_one_entry(where):
    memory = Memory(where)
    starts = [entry.id[0] for entry in memory.add_many(f"Fact {n}" for n in range(17))]
    for id, message in [("nope", "No memory"), ("", "No memory"), (max(starts, key=starts.count), "Give more")]:
        with pytest.raises(InputError, match=message):
            memory.forget(id)
    assert len(memory.entries()) == 17


def test_a_newer_preference_says_what_it_replaced(where):
    memory = Memory(where)
    eur, bullets = memory.add_many(["amounts in EUR", "Use bullet points"])
    assert memory.add("amounts in USD").replaced == (eur,)
    assert memory.add("Don't use bullet points").replaced == (bullets,)
    assert texts(Memory(where).entries()) == ["amounts in USD", "Don't use bullet points"]


def test_a_key_replaces_within_its_kind_and_scope(where):
    memory = Memory(where)
    old = memory.add("MRR was $41K", kind="figure", key="mrr:09", data={"value": 41})
    memory.add("MRR was $41K", kind="figure", key="mrr:10")
    memory.add("MRR is the sum of active plans", kind="metric", key="mrr:09")
    memory.add("MRR was $9K", kind="figure", key="mrr:09", scope="everywhere")
    assert memory.add("MRR was $42K", kind="figure", key="mrr:09").replaced == (old,)
    assert len(memory.entries()) == 4


def test_a_duplicate_keeps_its_id_and_takes_the_newer_data(where):
    memory = Memory(where)
    old = memory.add("Write the update", kind="task", origin="run:1", data={"status": "failed", "error": "x"})
    new = memory.add("Write the update", kind="task", origin="run:2", data={"status": "completed"})
    assert (new.id, new.origin, new.data) == (old.id, "run:2", {"status": "completed"})
    new.data["status"] = "changed by the caller"
    assert memory.add("Write the update", kind="task").data == {"status": "completed"}


def test_a_lesson_retires_after_three_failed_runs_in_a_row(where):
    memory = Memory(where)
    lesson = memory.add("Cast amounts before summing", kind="lesson", origin="run:0")
    other = memory.add("Amounts in EUR")
    for run, succeeded in [("a", False), ("b", False), ("c", True), ("d", False), ("d", False), ("e", False)]:
        assert memory.record_outcome([lesson.id, other.id, "gone"], succeeded, run) == []
    assert texts(memory.record_outcome([lesson.id, other.id], False, "f")) == [lesson.text]
    assert memory.record_outcome([lesson.id], False, "f") == []
    assert memory.add(lesson.text, kind="lesson", origin="run:g").retired
    assert Memory(where).search("amounts") == [other]
    assert [entry.retired for entry in memory.entries()] == [False, True]
    memory.record_outcome([lesson.id], True, "f")  # the run was resumed, and then succeeded
    assert texts(memory.search("cast")) == [lesson.text]


def test_a_bad_draft_stops_the_whole_batch(where):
    memory = Memory(where)
    with pytest.raises(InputError, match="Did you mean 'lesson'"):
        memory.add_many(["Fine", Draft("Not fine", kind="leson")])
    assert memory.entries() == []


def test_keys_are_never_stored(where, tmp_path, monkeypatch):
    memory = Memory(where)
    monkeypatch.setenv("ACME_API_KEY", key := 'sk-"abcdefghijklmnop')
    memory.add(f"Call with {key}", origin=key, key=key, data={"calls": [{key: f"Bearer {key}"}]})
    (entry,) = Memory(where).entries()
    assert entry.text == "Call with [redacted]"
    assert b"abcdefghijklmnop" not in entry.line + stored_bytes(tmp_path)


def test_random_changes_from_two_objects_match_a_plain_list(where):
    rng, memories, expected = random.Random(7), [Memory(where), Memory(where)], {}
    for _ in range(50):
        text = f"item{rng.randrange(12)} noted"
        if text in expected and rng.random() < 0.4:
            rng.choice(memories).forget(expected.pop(text))
        else:
            expected.pop(text, None)
            expected[text] = rng.choice(memories).add(text).id
        assert texts(rng.choice(memories).entries()) == list(expected)
        assert sorted(texts(rng.choice(memories).search("noted", 20))) == sorted(expected)


def test_threads_share_one_memory(where):
    memory = Memory(where)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda n: memory.add(f"fact{n}") in memory.search(f"fact{n}"), range(20)))
    assert len(Memory(where).entries()) == 20


WRITER = """
import itertools, sys
from agent.memory.long_term import Memory
memory = Memory(sys.argv[1])
for n in itertools.count() if sys.argv[2] == "0" else range(12):
    print(memory.add(f"Writer {sys.argv[2]} fact {n}").id, flush=True)
"""


def test_five_processes_write_and_one_is_killed(where):
    commands = [[sys.executable, "-c", WRITER, where, str(n)] for n in range(5)]
    victim, *others = writers = [subprocess.Popen(c, stdout=subprocess.PIPE, text=True, cwd=ROOT) for c in commands]
    try:
        acknowledged = [writer.stdout.readline().strip() for writer in writers]
    finally:
        victim.kill()
    for writer in writers:
        with writer:
            acknowledged += writer.stdout.read().split()
    assert [victim.returncode, *(writer.returncode for writer in others)] == [-signal.SIGKILL, 0, 0, 0, 0]
    assert len(set(acknowledged)) > 48
    assert set(acknowledged) <= {entry.id for entry in Memory(where).search("writer", 100_000)}
    assert Memory(where).add("Still writable") in Memory(where).entries()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": " "}, "nothing to remember"),
        ({"text": "x" * 100_001}, "100,000 characters"),
        ({"text": "x", "scope": "acme"}, "workspace:NAME"),
        ({"text": "x", "data": {"value": float("nan")}}, "JSON object"),
        ({"text": "x", "data": {"value": {1}}}, "JSON object"),
        ({"text": "x", "data": [1]}, "JSON object"),
        ({"text": "x", "data": {"value": "x" * 2_000_001}}, "2,000,000"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        Memory(tmp_path).add(**arguments)


def test_the_async_spelling_of_a_url_names_the_same_memory(tmp_path):
    entry = Memory(f"sqlite+aiosqlite:///{tmp_path}/new/x.db").add("Amounts in EUR")
    assert Memory(f"sqlite:///{tmp_path}/new/x.db").entries() == [entry]


def test_forget_clears_a_write_ahead_log_that_another_connection_keeps(tmp_path):
    with closing(sqlite3.connect(tmp_path / "x.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE other (x)")
        memory = Memory(f"sqlite:///{tmp_path}/x.db")
        memory.forget(memory.add("The code name is zqxwvut").id)
        assert b"qxwvu" not in stored_bytes(tmp_path)


def test_tables_of_version_1_are_read_and_newer_ones_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "x.db")) as db:
        db.executescript("""
            CREATE TABLE journeyman_memory (position BIGINT PRIMARY KEY, entry TEXT NOT NULL);
            CREATE TABLE journeyman_memory_state (id INTEGER PRIMARY KEY, version INTEGER, revision TEXT);
            INSERT INTO journeyman_memory VALUES (1, '{"id": "a1", "kind": "note", "text": "Kept"}');
            INSERT INTO journeyman_memory_state VALUES (1, 1, 'r1');
        """)
        memory = Memory(f"sqlite:///{tmp_path}/x.db")
        assert texts(memory.entries()) == ["Kept"]
        db.executescript("UPDATE journeyman_memory_state SET version = 2")
        with pytest.raises(StoreError, match="version 2"):
            memory.add("New")


def test_an_unusable_database_gives_one_line_without_the_password(tmp_path):
    (tmp_path / "x.db").write_text("This is not a database. " * 20)
    for url in (f"sqlite:///{tmp_path}/x.db", f"postgresql://me:hunter2@/db?host={tmp_path}"):
        with pytest.raises(StoreError, match="Cannot use the memory") as error:
            Memory(url).entries()
        assert "hunter2" not in str(error.value) and "\n" not in str(error.value)
    for url in ("mysql://host/db", "sqlite://", "://"):
        with pytest.raises(InputError, match="sqlite:///FILE"):
            Memory(url)
