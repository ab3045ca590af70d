"""A commit that is cut off, and an undo of one that the branch no longer has."""

import pytest

from agent.coding.committing import commit_steps
from agent.coding.git import commits
from agent.coding.team import undo_steps
from agent.errors import InputError
from tests.coding.git.repositories import Repository
from tests.coding.team_rig import DOUBLE, ONE_STEP, start
from tests.support.coding_team import Team, change


@pytest.fixture
async def repo(desk, tmp_path):
    """With an applied change."""
    repo = Repository.create(tmp_path / "repo", "--initial-branch=main")
    repo.git("config", "user.name", "Tester")
    repo.git("config", "user.email", "tester@example.com")
    repo.commit("Start", {"README": b"Doubles.\n"})
    await start(desk, Team([ONE_STEP], code=[change(DOUBLE)], message="Add double"), repo.folder)
    with pytest.raises(InputError, match="nothing to commit"):
        commit_steps(await desk.state())
    await desk.answer("approve")
    return repo


@pytest.mark.parametrize(
    ("more", "subjects"), [(None, ["Add double"]), (undo_steps, ['Revert "Add double"', "Add double"])]
)
async def test_a_commit_with_no_recorded_outcome_is_neither_repeated_nor_forgotten(
    desk, repo, monkeypatch, more, subjects
):
    real = commits.publish

    def cut_off(*given):
        real(*given)
        raise OSError("Killed")

    with monkeypatch.context() as patch:
        patch.setattr(commits, "publish", cut_off)
        assert (await desk.resume(more=commit_steps)).status == "failed"
    assert (await desk.resume(more=more)).status == "completed"
    assert repo.git("log", "--format=%s").splitlines() == [*subjects, "Start"] and repo.git("status", "--short") == ""


async def test_a_commit_that_the_user_has_reset_is_not_reverted(desk, repo):
    await desk.resume(more=commit_steps)
    repo.git("reset", "HEAD~")
    assert "not in this branch's history" in (await desk.resume(more=undo_steps)).answer
    assert repo.git("log", "--format=%s") == "Start\n" and repo.git("status", "--short") == ""
