import asyncio
import errno
import json
import os
import random
import shutil
import threading
from pathlib import Path

import pytest

from agent.coding.workspace import file_state, transaction
from agent.coding.workspace.applied import Applied, still_applied
from agent.coding.workspace.applying import rebase, undo
from agent.coding.workspace.changes import Change
from agent.coding.workspace.working_copy import open_copy
from agent.engine import runs
from tests.coding.apply_rig import Run, StepFailed, lines, tree, write


@pytest.fixture
def run(tmp_path):
    run = Run(tmp_path)
    write(run.project, {"a.py": lines(), "b.py": lines(), "old/c.py": "c\n", "run.sh": "go\n"})
    return run


MANY = {
    "a.py": lines(l1="team"),
    "b.py": lines(l1="team"),
    "old/c.py": None,
    "new/deep/d.py": "d\n",
    "run.sh": ("go\n", 0o755),
    "link": Path("a.py"),
}


async def test_apply_writes_everything_and_undo_takes_it_all_back(run):
    (run.project / "old").chmod(0o750)
    (run.project / "empty").mkdir()
    before = tree(run.project)
    changes = await run.change(MANY | {"empty/e.py": ""})
    assert tree(run.project) == before
    assert still_applied(await run.state()) is None

    applied = await run.apply(changes)

    assert (applied.conflicts, applied.merged, applied.changes) == ([], [], changes)
    assert tree(run.project) == {name: entry for name, entry in tree(run.folder).items() if name != "old"}
    assert Applied.read(json.loads(json.dumps(applied.stored()))) == applied == still_applied(await run.state())
    write(run.project, {"new/deep/__pycache__/d.pyc": b"\0"})
    undone = await run.step(lambda context: undo(context, run.project, applied.stored()))
    assert not undone.conflicts
    assert tree(run.project) == before
    assert still_applied(await run.state()) is None


async def test_the_users_edits_are_merged_and_survive_an_undo(run):
    changes = await run.change(MANY)
    write(run.project, {"a.py": (lines(l6="mine"), 0o600), "b.py": lines(l1="team")})

    applied = await run.apply(changes)

    assert applied.merged == ["a.py"]
    assert "b.py" not in [change.path for change in applied.changes]
    assert tree(run.project)["a.py"] == (lines(l1="team", l6="mine").encode(), 0o600)
    write(run.project, {"a.py": lines(l1="team", l6="mine", l10="later"), "new/notes.txt": "mine"})
    assert (await run.undo()).merged == ["a.py"]
    assert (run.project / "a.py").read_text() == lines(l6="mine", l10="later")
    assert (run.project / "b.py").read_text() == lines(l1="team")
    assert os.listdir(run.project / "new") == ["notes.txt"]


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"b.py": lines(l1="mine")}, "b.py"),
        ({"b.py": None}, "b.py"),
        ({"old/c.py": "mine\n"}, "old/c.py"),
        ({"new/deep/d.py": "mine\n"}, "new/deep/d.py"),
        ({"new/deep/d.py/inner": "mine\n"}, "new/deep/d.py"),
        ({"new": "a file\n"}, "new/deep/d.py"),
        ({"link": Path("b.py")}, "link"),
    ],
)
async def test_one_conflict_stops_everything(run, edit, named):
    changes = await run.change(MANY)
    write(run.project, edit)
    before = tree(run.project)

    applied = await run.apply(changes)

    assert [sentence.split()[0] for sentence in applied.conflicts] == [named]
    assert (tree(run.project), applied.changes) == (before, [])
    assert still_applied(await run.state()) is None


async def test_undo_refuses_to_discard_later_edits_until_they_are_gone(run):
    original = tree(run.project)
    await run.apply(await run.change(MANY))
    write(run.project, {"a.py": lines(l1="later"), "new/deep/d.py": "d\nmore\n"})
    before = tree(run.project)

    assert [sentence.split()[0] for sentence in (await run.undo()).conflicts] == ["a.py", "new/deep/d.py"]
    assert tree(run.project) == before

    write(run.project, {"a.py": lines(l1="team"), "new/deep/d.py": None})
    assert not (await run.undo()).conflicts
    assert tree(run.project) == original


async def test_nothing_is_written_through_a_link(run, tmp_path):
    write(tmp_path, {"outside/c.py": "c\n", "outside/a.py": lines()})
    outside = tree(tmp_path / "outside")
    changes = await run.change({"old/c.py": "team\n", "old/new.py": "new\n", "a.py": lines(l1="team")})
    shutil.rmtree(run.project / "old")
    write(run.project, {"a.py": None})
    write(run.project, {"old": tmp_path / "outside", "a.py": tmp_path / "outside/a.py"})

    assert len((await run.apply(changes)).conflicts) == 3
    assert tree(tmp_path / "outside") == outside


@pytest.mark.parametrize("path", ["../escaped.py", ".git/config", "a//b"])
async def test_a_path_that_is_not_the_projects_is_refused(run, tmp_path, path):
    [change] = await run.change({"x.py": "x\n"})
    with pytest.raises(StepFailed, match="not a plain path"):
        await run.apply([Change(path, None, change.after, None, 0o644)])
    assert not (tmp_path / "escaped.py").exists()


@pytest.mark.parametrize("seed", range(12))
async def test_any_tree_becomes_any_other_and_back(tmp_path, seed):
    """With so few names, files, links and folders keep taking each other's places."""
    rng, run = random.Random(seed), Run(tmp_path)

    def grow(folder, depth=0):
        for name in rng.sample("abc", rng.randint(1, 3)):
            if depth < 2 and rng.random() < 0.5:
                grow(folder / name, depth + 1)
            else:
                write(folder, {name: rng.choice(["1\n", "2\n", ("1\n", 0o755), Path("a"), Path("../b")])})

    grow(run.project)
    old = tree(run.project)
    await run.open()
    for name in "abc":
        file_state.remove(run.folder / name)
    grow(run.folder)
    new, changes = tree(run.folder), await run.record()
    shutil.rmtree(run.folder.parent)
    assert (await run.record(), tree(run.folder)) == (changes, new)

    assert not (await run.apply(changes)).conflicts
    assert tree(run.project) == new
    assert not (await run.undo()).conflicts
    assert tree(run.project) == old


@pytest.mark.parametrize("function", ["rename", "mkdir", "fsync"])
async def test_a_write_error_at_any_point_changes_nothing_and_a_resume_applies(run, monkeypatch, function):
    changes, before = await run.change(MANY), tree(run.project)
    real, left, failures = getattr(os, function), 0, 0

    def failing(*args, **options):
        nonlocal left
        if threading.current_thread() is not threading.main_thread() and (left := left - 1) == 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(*args, **options)

    monkeypatch.setattr(os, function, failing)
    while True:
        left = failures + 1
        try:
            applied = await run.apply(changes, "apply")
            break
        except StepFailed as failure:
            assert "No space left on device. Nothing was changed" in str(failure)
            assert tree(run.project) == before
            failures += 1
    assert failures >= 3
    assert applied.changes == changes
    assert tree(run.project).keys() == tree(run.folder).keys() - {"old"}


async def test_a_read_only_folder_is_named_and_nothing_changes(run):
    changes = await run.change({"a.py": "team\n", "old/c.py": "team\n"})
    (run.project / "old").chmod(0o555)
    if os.access(run.project / "old", os.W_OK):
        pytest.skip("root may write anywhere")
    before = tree(run.project)
    with pytest.raises(StepFailed, match=r"old/c\.py cannot be written: Permission denied"):
        await run.apply(changes, "apply")
    assert tree(run.project) == before
    (run.project / "old").chmod(0o755)
    assert (await run.apply(changes, "apply")).changes == changes


async def test_a_save_in_the_middle_of_an_apply_is_merged(run, monkeypatch):
    changes, real = await run.change(MANY), transaction.Transaction._switch

    def switch(self, plan):
        write(run.project, {"b.py": lines(l9="mine")})
        real(self, plan)

    monkeypatch.setattr(transaction.Transaction, "_switch", switch)
    assert (await run.apply(changes)).merged == ["b.py"]
    assert (run.project / "b.py").read_text() == lines(l1="team", l9="mine")


async def test_a_cancelled_run_finishes_its_writing_first(run, monkeypatch):
    changes, real = await run.change(MANY), transaction.Transaction._switch
    reached, go = threading.Event(), threading.Event()

    def switch(self, plan):
        reached.set()
        go.wait(10)
        real(self, plan)

    monkeypatch.setattr(transaction.Transaction, "_switch", switch)
    driving = asyncio.create_task(run.apply(changes))
    await asyncio.to_thread(reached.wait, 10)
    await runs.cancel(run.store, run.run_id)
    await asyncio.sleep(0.4)
    go.set()
    await driving

    assert tree(run.project).keys() == tree(run.folder).keys() - {"old"}
    assert still_applied(await run.state()).changes == changes


async def test_two_runs_apply_to_one_project_at_once(tmp_path):
    names = [f"f{number}.py" for number in range(20)]
    one, two, rival = (Run(tmp_path, name) for name in ("one", "two", "rival"))
    write(one.project, dict.fromkeys(names, lines()))
    work = {one: lines(l1="one"), two: lines(l9="two"), rival: lines(l1="rival")}
    changes = {run: await run.change(dict.fromkeys(names, text)) for run, text in work.items()}

    first, second, third = await asyncio.gather(*(run.apply(changes[run]) for run in work))

    assert not second.conflicts
    assert bool(first.conflicts) != bool(third.conflicts)
    expected = lines(l1="rival" if first.conflicts else "one", l9="two").encode()
    assert {name: content for name, (content, _) in tree(one.project).items()} == dict.fromkeys(names, expected)


async def test_a_key_that_the_user_added_is_neither_stored_nor_lost(run, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", key := "sk-0123456789abcdef")
    changes = await run.change(MANY)
    write(run.project, {"a.py": lines(l9=key)})

    assert "holds one of your keys" in (await run.apply(changes)).conflicts[0]
    assert (run.project / "a.py").read_text() == lines(l9=key)
    assert not any(key.encode() in (content or b"") for content, _ in tree(run.storage / "runs").values())


async def test_rebase_keeps_what_merges_and_names_the_rest(run):
    write(run.project, {".gitignore": "built/\n", "gone.py": "x\n"})
    changes = await run.change(MANY | {"built/out": "kept"})
    write(run.project, {"a.py": lines(l1="mine"), "b.py": lines(l9="mine"), "mine.py": "m\n", "gone.py": None})

    async def work(context):
        return await rebase(context, await open_copy(context), changes)

    assert await run.step(work) == ["a.py"]

    copy = await run.open()
    assert tree(copy.base) == tree(run.project)
    assert (copy.folder / "a.py").read_text() == lines(l1="mine")
    assert (copy.folder / "b.py").read_text() == lines(l1="team", l9="mine")
    assert (copy.folder / "built/out").exists()
    assert not (copy.folder / "gone.py").exists()
    shutil.rmtree(run.folder.parent)
    rest = await run.record()
    assert [change.path for change in rest] == sorted(MANY.keys() - {"a.py"})
    assert (await run.apply(rest)).changes == rest


FORMAT_1 = {
    "format": 1,
    "changes": [
        {
            "path": "a.py",
            "before": "cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4",
            "after": "11507a0e2f5e69d5dfa40a62a1bd7b6ee57e6bcd85c67c9b8431b36fff21c437",
            "before_mode": 420,
            "after_mode": 420,
        }
    ],
    "made": {"made": None},
    "removed": {},
}


async def test_a_staging_folder_of_format_1_is_taken_back_only_by_the_run_that_names_it(run):
    staged = {"open.json": json.dumps(FORMAT_1), "0.old": ("old", 0o644)}
    write(run.project, {"a.py": ("old", 0o644)})
    before = tree(run.project)
    write(run.project, {"a.py": "new"} | {f".journeyman-apply-1/{name}": text for name, text in staged.items()})
    (run.project / "made").mkdir()
    as_it_came = tree(run.project)
    await run.apply([])
    assert tree(run.project) == as_it_came

    rounds = {".journeyman-apply-1": FORMAT_1 | {"action": "apply_changes", "merged": []}}
    await run.step(lambda context: undo(context, run.project, Applied(unsettled=rounds).stored()))
    assert tree(run.project) == before


async def test_an_apply_of_format_1_is_undone_and_a_newer_one_is_refused(run):
    write(run.project, {"a.py": ("new", 0o644)})
    for content in (b"old", b"new"):
        await run.store.put_blob(run.run_id, content)
    applied = FORMAT_1 | {"conflicts": [], "merged": [], "unsettled": {}}
    with pytest.raises(StepFailed, match="newer Journeyman"):
        await run.step(lambda context: undo(context, run.project, applied | {"format": 2}))
    await run.step(lambda context: undo(context, run.project, applied))
    assert (run.project / "a.py").read_text() == "old"
