import shutil
from collections import Counter

import pytest

from agent.coding.workspace.applied import still_applied
from tests.coding.apply_kills import killed, prepare, trial, visible
from tests.coding.apply_rig import Run, lines, tree, write

EARLY, MIDDLE, LATE = "src/m02.py", "src/m10.py", "src/m18.py"


async def test_after_kills_and_a_resume_the_folder_is_whole(tmp_path):
    landed = Counter()
    for seed in range(8):
        (home := tmp_path / str(seed)).mkdir()
        landed += await trial(home, seed)
    assert landed["half done"] >= 3


@pytest.fixture
async def crashed(tmp_path):
    """Killed when EARLY has been written, MIDDLE is moved out, and LATE is still the original."""
    run, changes, old, new = await prepare(tmp_path)
    assert killed(tmp_path, "apply", MIDDLE)
    assert [(run.project / name).read_text() for name in (EARLY, LATE)] == [lines(l1="team"), lines()]
    return run, changes, old, new


def having(files, edits):
    return files | {name: (text.encode(), 0o644) for name, text in edits.items()}


async def test_edits_after_the_crash_are_kept_in_the_new_folder(crashed):
    run, changes, _, new = crashed
    write(run.project, {EARLY: lines(l1="team, improved"), MIDDLE: lines(l5="saved"), LATE: lines(l9="mine")})

    applied = await run.apply(changes, "apply")

    edits = {EARLY: lines(l1="team, improved"), MIDDLE: lines(l1="team", l5="saved"), LATE: lines(l1="team", l9="mine")}
    assert tree(run.project) == having(new, edits)
    assert [change.path for change in applied.changes] == [change.path for change in changes]


async def test_a_conflict_after_the_crash_leaves_the_old_folder_with_the_edits(crashed):
    run, changes, old, _ = crashed
    write(run.project, {EARLY: lines(l1="team", l9="mine"), LATE: lines(l1="mine")})

    assert len((await run.apply(changes, "apply")).conflicts) == 1

    assert tree(run.project) == having(old, {EARLY: lines(l9="mine"), LATE: lines(l1="mine")})
    assert still_applied(await run.state()) is None


async def test_edits_that_block_both_ways_are_kept_and_named(crashed):
    run, changes, old, _ = crashed
    write(run.project, edits := {EARLY: lines(l1="team, improved"), LATE: lines(l1="mine")})

    applied = await run.apply(changes, "apply")

    assert [sentence.split()[0] for sentence in applied.conflicts] == [LATE, EARLY]
    assert tree(run.project) == having(old, edits)
    assert [change.path for change in still_applied(await run.state()).changes] == [EARLY]


@pytest.mark.parametrize("moment", [MIDDLE, "done.json"])
async def test_an_apply_that_is_never_resumed_can_be_undone(tmp_path, moment):
    run, _, old, _ = await prepare(tmp_path)
    assert killed(tmp_path, "apply", moment)
    write(run.project, {EARLY: lines(l1="team", l9="mine")})
    assert still_applied(await run.state()).unsettled

    assert not (await run.undo()).conflicts

    assert tree(run.project) == having(old, {EARLY: lines(l9="mine")})
    assert still_applied(await run.state()) is None


async def test_another_run_first_takes_back_what_the_crash_left(tmp_path):
    run, changes, old, new = await prepare(tmp_path)
    other = Run(tmp_path, "other")
    others = await other.change({EARLY: lines(l9="other")})
    assert killed(tmp_path, "apply", MIDDLE)

    await other.apply(others)
    assert tree(run.project) == having(old, {EARLY: lines(l9="other")})

    await run.apply(changes, "apply")
    assert tree(run.project) == having(new, {EARLY: lines(l1="team", l9="other")})


async def test_a_resume_finishes_even_if_the_staging_folder_was_deleted(tmp_path):
    run, changes, old, new = await prepare(tmp_path)
    assert killed(tmp_path, "apply", "new/c")
    [staging] = run.project.glob(".journeyman-*")
    shutil.rmtree(staging)
    assert visible(run.project) not in (old, new)

    assert (await run.apply(changes, "apply")).changes == changes
    assert tree(run.project) == new


async def test_an_apply_that_left_no_seal_is_finished_by_its_own_run(crashed):
    run, changes, _, new = crashed
    [seal] = run.project.glob(".journeyman-*/seal")
    seal.unlink()

    await run.apply(changes, "apply")
    assert tree(run.project) == new


async def test_a_staging_folder_that_came_with_a_copy_of_the_project_is_left_alone(crashed, tmp_path_factory):
    clone = Run(tmp_path_factory.mktemp("clone"))
    shutil.copytree(crashed[0].project, clone.project, symlinks=True, dirs_exist_ok=True)
    as_it_came = tree(clone.project)

    await clone.apply(await clone.change({LATE: "other\n"}))
    assert tree(clone.project) == having(as_it_came, {LATE: "other\n"})
