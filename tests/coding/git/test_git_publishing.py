import pytest

from agent.coding.git.commits import prepare, publish
from agent.coding.git.running import Git
from agent.errors import InputError


class Killed(BaseException):
    pass


def kill():
    raise Killed


@pytest.fixture
def after_writing(monkeypatch):
    """Arranges for something to happen once, just after that git command has really run."""
    real, waiting = Git.attempt, {}

    def attempt(self, *arguments, **options):
        ended = real(self, *arguments, **options)
        if arguments[0] in waiting:
            waiting.pop(arguments[0])()
        return ended

    monkeypatch.setattr(Git, "attempt", attempt)
    return waiting.__setitem__


@pytest.fixture
def prepared(repo):
    repo.edit("a.txt", 2, "staged")
    repo.git("add", "a.txt")
    repo.edit("a.txt", 18, "unstaged")
    return prepare(repo.folder, repo.edit("a.txt", 10, "team") + repo.write({"b.txt": None, "c": b"new\n"}), "Fix")


def assert_published(repo, prepared):
    assert (repo.head, repo.own_edits()) == (prepared.commit, (["staged"], ["unstaged"]))
    assert repo.git("status", "--porcelain") == "MM a.txt\n"


@pytest.mark.parametrize("command", ["update-index", "update-ref"])
def test_it_is_finished_after_a_kill(repo, prepared, after_writing, command):
    after_writing(command, kill)
    with pytest.raises(Killed):
        publish(repo.folder, prepared)
    assert publish(repo.folder, prepared)
    assert_published(repo, prepared)


def test_a_repeated_line_is_not_staged_twice_after_a_kill(repo, after_writing):
    repo.commit("Repeats", {"a.txt": b"top\n" + b"same\n" * 6})
    repo.write({"a.txt": b"same\n" * 6})
    repo.git("add", "a.txt")
    prepared = prepare(repo.folder, repo.write({"a.txt": b"same\n" * 7}), "One more")
    after_writing("update-index", kill)
    with pytest.raises(Killed):
        publish(repo.folder, prepared)
    assert publish(repo.folder, prepared)
    assert repo.git("show", ":a.txt") == "same\n" * 7


@pytest.mark.parametrize("command", ["update-index", "update-ref"])
def test_the_users_commit_after_a_kill_keeps_the_change(repo, prepared, after_writing, command):
    after_writing(command, kill)
    with pytest.raises(Killed):
        publish(repo.folder, prepared)
    repo.git("commit", "-m", "Mine")
    before = repo.state()
    assert publish(repo.folder, prepared) == (command == "update-ref")
    assert repo.state() == before
    assert "team" in repo.git("show", "HEAD:a.txt")


def test_it_stays_published_when_the_user_has_left_the_branch(repo, prepared):
    publish(repo.folder, prepared)
    repo.git("switch", "--discard-changes", "--detach", "HEAD~")
    before = repo.state()
    assert publish(repo.folder, prepared)
    assert repo.state() == before


@pytest.mark.parametrize("move", ["commit -m Mine", "switch -c other", "switch --detach", "prune"])
def test_an_outdated_commit_changes_nothing(repo, prepared, move):
    repo.git(*move.split())
    before = repo.state()
    assert not publish(repo.folder, prepared)
    assert repo.state() == before


def test_a_commit_at_the_last_moment_is_not_overwritten(repo, prepared, after_writing):
    index = repo.git("ls-files", "--stage")
    after_writing("update-index", lambda: repo.git("commit", "--only", "--allow-empty", "-m", "Mine"))
    assert not publish(repo.folder, prepared)
    assert (repo.git("log", "--format=%s"), repo.git("ls-files", "--stage")) == ("Mine\nStart\n", index)


def test_what_is_staged_after_preparing_is_kept(repo, prepared):
    repo.git("add", "a.txt")
    assert publish(repo.folder, prepared)
    assert repo.own_edits() == (["staged", "unstaged"], [])


@pytest.mark.parametrize("name", ["index.lock", "refs/heads/main.lock"])
def test_a_held_lock_leaves_nothing_half_done(repo, prepared, name):
    before, lock = repo.state(), repo.folder / ".git" / name
    lock.touch()
    with pytest.raises(InputError, match=name):
        publish(repo.folder, prepared)
    lock.unlink()
    assert repo.state() == before
    assert publish(repo.folder, prepared)
    assert_published(repo, prepared)
