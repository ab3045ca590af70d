import os
import shutil
from pathlib import Path

import pytest

from agent.coding.workspace import file_state, working_copy
from agent.coding.workspace.working_copy import open_copy, put_back
from agent.engine.files import file_hash
from agent.engine.outcomes import Outcome
from tests.coding.apply_rig import Run, StepFailed, lines, tree, write


@pytest.fixture
def run(tmp_path):
    run = Run(tmp_path)
    write(run.project, {"a.py": lines(), "src/b.py": "b\n", "run.sh": ("go\n", 0o755), "link": Path("src")})
    return run


def summary(changes):
    return {change.path: change.status for change in changes}


async def by_tool(run, files, read=()):
    """Write as a tool does: the outcome names what was read and changed, and no snapshot follows."""

    async def work(context):
        async def hashes(names):
            for name in names:
                await context.keep(run.folder / name)
            return {name: file_hash(run.folder / name) if (run.folder / name).exists() else None for name in names}

        async def act(_):
            seen = await hashes(read)
            write(run.folder, files)
            return Outcome(read=seen, changed=await hashes(files))

        await open_copy(context)
        await context.effect("tool", "edit", act)

    await run.step(work)


async def test_the_copy_and_its_base_are_the_project_and_leave_nothing_behind(run):
    before = tree(run.project)
    copy = await run.open()
    assert tree(copy.folder) == tree(copy.base) == tree(run.project) == before
    assert copy.files() == ["a.py", "link", "run.sh", "src/b.py"]
    assert not (await run.state()).steps["step0"].records
    assert await run.record() == []
    write(copy.folder.parent, {"left by a check/x": ""})
    (copy.folder / "src").chmod(0o500)
    copy.discard()
    copy.discard()
    assert os.listdir(run.storage / "work") == []


async def test_storage_inside_the_project_is_not_copied(tmp_path):
    run = Run(tmp_path, storage=tmp_path / "project/storage")
    write(run.project, {"a.py": "", ".env": "KEY=1"})
    copy = await run.step(open_copy)
    assert list(tree(copy.folder)) == ["a.py"]


async def test_every_kind_of_change_is_seen_and_litter_is_not(run):
    await run.open()
    stamp = (run.folder / "a.py").stat()
    write(run.folder, {"a.py": lines(l1="LINE 1"), "link": Path("a.py"), "run.sh": ("go\n", 0o644), "new/c": ""})
    os.utime(run.folder / "a.py", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    write(run.folder, {"src/b.py": "b\n", ".gitignore": "src\n*.log\n", "x.log": "", "__pycache__/a.pyc": ""})

    changes = await run.record()

    modified = dict.fromkeys(["a.py", "link", "run.sh"], "modified")
    assert summary(changes) == modified | {".gitignore": "added", "new/c": "added"}
    assert (await run.state()).files == {change.path: change.after for change in changes}
    assert await run.store.get_blob(run.run_id, changes[1].before) == lines().encode()


@pytest.mark.parametrize("lost", ["", "copy", "base", "base/a.py", "index.json"])
async def test_lost_folders_come_back_with_the_original_base(run, lost):
    changes = await run.change({"a.py": lines(l1="team"), "src/b.py": None, "new.sh": ("x\n", 0o755), "l": Path("x")})
    expected = tree(run.folder)
    file_state.remove(run.folder.parent / lost)
    write(run.project, {"a.py": lines(l9="mine"), "src/b.py": "mine\n"})

    assert await run.record() == changes
    assert tree(run.folder) == {name: entry for name, entry in expected.items() if name != "src"}


async def test_what_tools_wrote_since_the_last_snapshot_comes_back_too(run):
    write(run.project, {"blind.py": "old\n"})
    await run.change({"first.py": "1\n"})
    await by_tool(run, {"a.py": lines(l1="team"), "src/b.py": None}, read=["a.py", "src/b.py"])
    await by_tool(run, {"a.py": lines(l1="again"), "first.py": "2\n", "run.sh": "stop\n"}, read=["a.py"])
    await by_tool(run, {"blind.py": "team\n"})
    shutil.rmtree(run.folder.parent)
    write(run.project, {"a.py": lines(l9="mine"), "blind.py": "mine\n"})
    os.utime(run.project / "blind.py", (0, 0))  # no clock decides which of the two is still the original
    os.utime(run.project / "run.sh", (2**32, 2**32))

    copy = await run.open()

    assert (copy.base / "a.py").read_text() == lines()
    assert (copy.folder / "a.py").read_text() == lines(l1="again")
    assert (tree(copy.base)["run.sh"], tree(copy.folder)["run.sh"]) == ((b"go\n", 0o755), (b"stop\n", 0o755))
    assert summary(changes := await run.record())["src/b.py"] == "deleted"
    assert [sentence.split()[0] for sentence in (await run.apply(changes)).conflicts] == ["blind.py"]


async def test_a_copy_that_fell_behind_another_machines_is_made_again(run, tmp_path):
    await run.change({"a.py": "first\n"})
    run.folder.parent.rename(tmp_path / "here")
    changes = await run.change({"a.py": "second\n", "run.sh": None})
    shutil.rmtree(run.folder.parent)
    (tmp_path / "here").rename(run.folder.parent)
    assert await run.record() == changes


async def test_a_persons_edits_outlast_drivers_that_never_open_the_copy(run):
    await run.change({"a.py": "team\n", "new.py": "team\n"})
    for _ in range(2):
        await run.step(lambda context: context.commit())
    write(run.folder, {"a.py": "person\n", "new.py": None})
    assert summary(await run.record()) == {"a.py": "modified"}
    assert (run.folder / "a.py").read_text() == "person\n"


async def test_put_back_returns_to_an_earlier_attempt(run):
    best = await run.change({"a.py": "best\n", "kept.py": "k\n", "run.sh": None})
    expected = tree(run.folder)
    await run.change({"a.py": "worse\n", "kept.py": None, "src/b.py": "worse\n", "run.sh/x": "", "link": None})
    await run.change({".gitignore": "hidden.py", "hidden.py": ""})

    async def work(context):
        await put_back(context, await open_copy(context), best)

    await run.step(work)

    assert tree(run.folder) == expected
    assert (await run.state()).files == {change.path: change.after for change in best if change.after}
    shutil.rmtree(run.folder.parent)
    assert await run.record() == best


@pytest.mark.parametrize("key", ["sk-0123456789abcdef", "clé-très-secrète-123"])
async def test_a_file_with_a_key_is_refused_and_never_stored(run, monkeypatch, key):
    monkeypatch.setenv("SOME_API_KEY", key)
    write(run.project, {"settings.py": f"KEY = '{key}'\n"})
    assert summary(await run.change({"a.py": "fine\n"})) == {"a.py": "modified"}
    with pytest.raises(StepFailed, match=r"key.*settings\.py"):
        await run.change({"settings.py": "KEY = '[redacted]'\nDEBUG = 1\n"})
    assert not any(key.encode() in (content or b"") for content, _ in tree(run.storage / "runs").values())


async def test_a_redacted_content_never_stands_in_for_a_lost_file(run, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", key := "sk-0123456789abcdef")
    await by_tool(run, {"a.py": key})
    shutil.rmtree(run.folder.parent)
    with pytest.raises(StepFailed, match=r"no exact copy of a\.py"):
        await run.open()


async def test_changes_past_the_limits_are_refused(run, monkeypatch):
    await run.change({"big": ""})
    os.truncate(run.folder / "big", 65 * 2**20)
    with pytest.raises(StepFailed, match="big is over 64 MiB"):
        await run.record()
    monkeypatch.setattr(working_copy, "MOST_CHANGED_FILES", 1)
    with pytest.raises(StepFailed, match="over the limit of 1 files"):
        await run.change({"big": "", "other": ""})
