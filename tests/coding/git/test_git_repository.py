import pytest

from agent.coding.git import running
from agent.coding.git.commits import check_can_commit, prepare, prepare_revert, publish, recent_messages
from agent.errors import InputError


def test_no_repository_no_author_and_no_git_each_name_their_fix(unborn, home, monkeypatch):
    check_can_commit(unborn.folder)
    with pytest.raises(InputError, match="git init"):
        check_can_commit(home)
    unborn.git("config", "--global", "--unset", "user.email")
    with pytest.raises(InputError, match=r"user\.email"):
        check_can_commit(unborn.folder)
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(InputError, match="Install git"):
        check_can_commit(unborn.folder)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("merge other", "git merge --abort"),
        ("rebase other", "git rebase --abort"),
        ("cherry-pick other", "git cherry-pick --abort"),
        ("revert other", "git revert --abort"),
        ("bisect start", "git bisect reset"),
        ("merge --squash other", "conflicts in a.txt"),
    ],
)
def test_an_operation_under_way_is_named(repo, command, words):
    repo.git("switch", "-c", "other")
    repo.commit("Theirs", {"a.txt": b"theirs\n"})
    repo.git("switch", "main")
    repo.commit("Ours", {"a.txt": b"ours\n"})
    prepared = prepare(repo.folder, repo.write({"new": b"team\n"}), "Add it")
    repo.git(*command.split(), check=False)
    with pytest.raises(InputError, match=words):
        check_can_commit(repo.folder)
    if repo.git("branch", "--show-current"):
        with pytest.raises(InputError, match=words):
            publish(repo.folder, prepared)


def test_recent_messages_are_clipped_and_skip_merges(unborn, home):
    assert recent_messages(unborn.folder) == recent_messages(home) == []
    unborn.commit("feat: café\n\nA body.", {"HEAD": b"a file with the name of a ref"})
    unborn.git("switch", "-c", "other")
    unborn.commit("x" * 5000)
    unborn.git("switch", "main")
    unborn.git("merge", "--no-ff", "-m", "Merge", "other")
    unborn.commit("Last")
    assert sorted(recent_messages(unborn.folder)) == ["Last", "feat: café\n\nA body.", "x" * 400]
    assert recent_messages(unborn.folder, 1) == ["Last"]


@pytest.mark.parametrize("folder", [".git/hooks", ".husky"])
def test_no_hook_runs_and_a_note_says_so(repo, home, folder):
    ran = home / "ran"
    for name in ("pre-commit", "commit-msg", "reference-transaction", "post-index-change", "monitor"):
        script = repo.script(f"{folder}/{name}", f"echo {name} >> {ran}")
    repo.git("config", "core.fsmonitor", script)
    if folder == ".husky":
        repo.git("config", "core.hooksPath", folder)

    prepared = repo.land(repo.edit("a.txt", 1, "team"))
    assert publish(repo.folder, prepare_revert(repo.folder, prepared.commit))

    assert not ran.exists()
    assert prepared.notes == [
        "Git's hooks were not run (pre-commit, commit-msg), as they would run outside the sandbox."
    ]
    repo.commit("Mine")
    assert len(set(ran.read_text().split())) == 5


def test_what_git_starts_gets_no_key(repo, home, monkeypatch):
    monkeypatch.setenv("ANY_NAME_AT_ALL", "a-made-up-key-for-this-test")
    repo.git("config", "filter.spy.clean", f"env > {home}/seen; cat")
    repo.write({".gitattributes": b"a.txt filter=spy\n"})
    repo.land(repo.edit("a.txt", 1, "team"))
    seen = (home / "seen").read_text()
    assert f"HOME={home}" in seen
    assert "made-up-key" not in seen


def test_variables_that_point_to_another_repository_are_ignored(repo, home, monkeypatch):
    with monkeypatch.context() as stray:
        for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY"):
            stray.setenv(name, str(home / "elsewhere"))
        repo.land(repo.edit("a.txt", 1, "team"))
    assert (repo.added_lines("show"), repo.git("status", "--porcelain")) == (["team"], "")


def test_a_command_that_never_ends_is_stopped(repo, monkeypatch):
    repo.git("config", "alias.wait", "!tail -f /dev/null")
    monkeypatch.setattr(running, "GIT_SECONDS", 0.1)
    with pytest.raises(InputError, match="git wait did not end"):
        running.Git(repo.folder).run("wait")
