import pytest

from agent.coding.git.commits import CannotCommit, is_in_history, prepare_revert, publish
from agent.coding.workspace.file_state import Version, read
from agent.coding.workspace.merging import merge
from agent.errors import InputError


def test_a_revert_and_an_undo_keep_later_commits_and_all_of_the_users_edits(repo):
    repo.edit("a.txt", 2, "staged")
    repo.git("add", "a.txt")
    repo.edit("a.txt", 18, "unstaged")
    changes = repo.edit("a.txt", 10, "team") + repo.write({"b.txt": None, "run": Version(b"new\n", 0o755)})
    commit = repo.land(changes, "Fix 100%\n\nBecause.").commit
    repo.git("commit", "-m", "Mine")
    later = repo.head
    repo.edit("a.txt", 6, "staged later")
    index = repo.git("show", ":a.txt").replace("line 06", "staged later")
    blob = repo.git("hash-object", "-w", "--stdin", feed=index.encode()).strip()
    repo.git("update-index", "--cacheinfo", f"100644,{blob},a.txt")

    prepared = prepare_revert(repo.folder, commit)
    repo.write({path: merge(after, before, read(repo.folder, path)) for path, before, after in changes})
    assert publish(repo.folder, prepared)

    assert repo.git("log", "-1", "--format=%P %B") == f'{later} Revert "Fix 100%"\n\nThis reverts commit {commit}.\n\n'
    assert repo.added_lines("diff", f"{commit}~", "HEAD") == ["staged"]
    assert repo.own_edits() == (["staged later"], ["unstaged"])
    assert repo.git("status", "--porcelain") == "MM a.txt\n"


def test_the_first_commit_can_be_reverted(unborn):
    commit = unborn.land(unborn.write({"new": b"team\n"})).commit
    assert publish(unborn.folder, prepare_revert(unborn.folder, commit))
    assert (unborn.git("ls-tree", "HEAD"), unborn.git("ls-files")) == ("", "")


def test_later_commits_in_the_same_place_are_refused(repo):
    commit = repo.land(repo.edit("a.txt", 10, "line 99")).commit
    repo.edit("a.txt", 99, "mine")
    repo.commit("Mine")
    with pytest.raises(CannotCommit, match=r"a\.txt\. Run `git revert"):
        prepare_revert(repo.folder, commit)


def test_a_commit_that_was_taken_back_by_hand_is_not_reverted(repo):
    commit = repo.land(repo.edit("a.txt", 10, "team")).commit
    repo.write({"a.txt": repo.LINES})
    repo.edit("a.txt", 2, "mine")
    repo.commit("Mine")
    with pytest.raises(CannotCommit, match="reverted already"):
        prepare_revert(repo.folder, commit)


def test_a_repeated_line_is_not_taken_out_twice(repo):
    repo.commit("Repeats", {"a.txt": b"top\n" + b"same\n" * 6})
    commit = repo.land(repo.write({"a.txt": b"top\n" + b"same\n" * 7})).commit
    repo.git("revert", "--no-edit", commit)
    repo.commit("Mine", {"a.txt": b"same\n" * 6})
    with pytest.raises(CannotCommit, match="reverted already"):
        prepare_revert(repo.folder, commit)


def test_a_commit_that_was_reverted_and_put_back_can_be_reverted(repo):
    commit = repo.land(repo.edit("a.txt", 10, "team")).commit
    for _ in range(2):
        repo.git("revert", "--no-edit", "HEAD")
    assert publish(repo.folder, prepare_revert(repo.folder, commit))
    assert repo.git("show", "HEAD:a.txt").encode() == repo.LINES


def test_a_commit_of_another_branch_is_not_in_history(repo, home):
    commit = repo.land(repo.edit("a.txt", 10, "team")).commit
    assert is_in_history(repo.folder, commit)
    assert not any(is_in_history(repo.folder, other) for other in ("0" * 40, "--help", "HEAD"))
    assert not is_in_history(home, commit)
    repo.git("switch", "-c", "other", "HEAD~")
    assert not is_in_history(repo.folder, commit)
    with pytest.raises(CannotCommit, match="not in HEAD's history"):
        prepare_revert(repo.folder, commit)


def test_the_oldest_commit_of_a_shallow_clone_is_not_taken_to_have_made_every_file(repo, tmp_path):
    commit = repo.land(repo.edit("a.txt", 10, "team")).commit
    repo.git("clone", "--depth=1", repo.folder.as_uri(), str(tmp_path / "shallow"))
    with pytest.raises(InputError, match="git fetch --unshallow"):
        prepare_revert(tmp_path / "shallow", commit)
