import json
import subprocess
from dataclasses import asdict

import pytest

from agent.coding.git.commits import CannotCommit, Prepared, prepare, publish
from agent.coding.workspace.file_state import LINK, Version
from agent.errors import InputError
from tests.coding.git.repositories import Repository


def test_only_the_change_is_committed_and_the_users_edits_stay_as_they_were(repo):
    for path in ("a.txt", "b.txt"):
        repo.edit(path, 2, f"staged {path}")
        repo.git("add", path)
        repo.edit(path, 18, f"unstaged {path}")
    changes = repo.edit("a.txt", 10, "team")
    before = repo.state()

    prepared = prepare(repo.folder, changes, "Fix it\n\nBecause.")
    assert repo.state() == before
    assert publish(repo.folder, Prepared(**json.loads(json.dumps(asdict(prepared)))))

    assert (prepared.commit, prepared.branch, prepared.subject, prepared.notes) == (repo.head, "main", "Fix it", [])
    assert repo.added_lines("show") == ["team"]
    assert repo.own_edits() == (["staged a.txt", "staged b.txt"], ["unstaged a.txt", "unstaged b.txt"])
    for ref in ("HEAD", "main"):
        assert repo.git("reflog", "-1", "--format=%gs", ref) == "commit (journeyman): Fix it\n"


def test_a_file_that_was_fully_staged_stays_so_where_lines_repeat(repo):
    repo.commit("Repeats", {"a.txt": b"a\nb\n"})
    repo.write({"a.txt": b"c\nb\n"})
    repo.git("add", "a.txt")
    repo.land(repo.write({"a.txt": b"a\nb\na\n"}))
    assert repo.git("diff") == ""


def test_every_kind_of_file_and_name_is_committed_as_git_add_would(repo):
    odd = dict.fromkeys(["--all", ":(top)x", "*", 'a "b"', "né\nw", "dir/deep/f"], b"caf\xe9")
    kinds = {"empty": b"", "binary": b"\0\1", "link": Version(b"b.txt", LINK), "a.txt": None, "a.txt/inside": b"x"}
    repo.land(repo.write(odd | kinds | {"b.txt": Version(repo.LINES, 0o755)}))
    assert repo.git("diff-index", "HEAD") == ""
    assert repo.git("status", "--porcelain") == ""


def test_a_message_is_only_text(repo):
    repo.git("config", "i18n.commitEncoding", "latin1")
    repo.land(repo.edit("a.txt", 1, "team"), "\n--amend $(id) café \n\n\n#12 stays\0")
    assert repo.git("log", "-1", "--encoding=UTF-8", "--format=%B") == "--amend $(id) café\n\n#12 stays\n\n"
    with pytest.raises(InputError, match="message is empty"):
        prepare(repo.folder, repo.edit("a.txt", 5, "team"), " \n")


def test_the_first_commit_leaves_staged_files_out(unborn):
    unborn.write({"mine": b"mine\n"})
    unborn.git("add", "mine")
    assert unborn.land(unborn.write({"new": b"team\n"})).parent is None
    assert (unborn.added_lines("show"), unborn.own_edits()) == (["team"], (["mine"], []))


def test_a_detached_head_moves_and_no_branch_does(repo):
    start = repo.head
    repo.git("switch", "--detach")
    prepared = repo.land(repo.edit("a.txt", 1, "team"))
    assert (prepared.branch, prepared.commit, repo.git("rev-parse", "main").strip()) == (None, repo.head, start)


def test_a_subfolder_of_a_linked_worktree(repo, tmp_path):
    repo.commit("Add the app", {"app/a.txt": repo.LINES})
    repo.git("worktree", "add", "-b", "side", str(tmp_path / "side"))
    main, project = repo.head, Repository(tmp_path / "side" / "app")
    assert project.land(project.edit("a.txt", 1, "team")).branch == "side"
    assert project.git("show", "--name-only", "--format=") == "app/a.txt\n"
    assert (project.git("status", "--porcelain"), repo.git("status", "--porcelain"), repo.head) == ("", "", main)


def assert_refused(repo, changes, words):
    before = repo.state()
    with pytest.raises(CannotCommit, match=words):
        prepare(repo.folder, changes, "Change it")
    assert repo.state() == before


@pytest.mark.parametrize(
    ("own", "team", "words"),
    [
        ({"a.txt": b"mine\n"}, {"a.txt": b"mine, and more\n"}, "uncommitted edits in a.txt,"),
        ({"a.txt": b"mine\n"}, {"a.txt": None}, "uncommitted edits in a.txt,"),
        ({"a.txt": None}, {"a.txt": b"team\n"}, "uncommitted edits in a.txt,"),
        ({"a.txt": None}, {"a.txt/inside": b"team\n"}, "uncommitted edits in a.txt,"),
        ({"c.txt": b"mine\n"}, {"c.txt": b"mine\nteam\n"}, "not committed c.txt yet"),
        ({"a.txt": b"mine\n"}, {"a.txt": Repository.LINES}, "nothing to commit"),
        ({}, {}, "nothing to commit"),
    ],
)
def test_a_change_that_cannot_stand_alone_is_refused(repo, own, team, words):
    repo.write(own)
    assert_refused(repo, repo.write(team), words)


def test_a_staged_edit_that_only_the_index_holds_is_not_overwritten(repo):
    repo.edit("a.txt", 10, "staged")
    repo.git("add", "a.txt")
    repo.write({"a.txt": repo.LINES})
    assert_refused(repo, repo.edit("a.txt", 10, "team"), "staged in a.txt")


@pytest.mark.parametrize("mark", ["--skip-worktree", "--assume-unchanged"])
def test_a_file_that_git_is_told_to_overlook_keeps_its_mark(repo, mark):
    repo.git("update-index", mark, "a.txt")
    repo.land(repo.edit("b.txt", 1, "team"))
    assert_refused(repo, repo.edit("a.txt", 1, "team"), "overlook edits to a.txt")


def test_a_file_of_an_inner_repository_is_refused(repo):
    Repository.create(repo.folder / "vendor")
    assert_refused(repo, repo.write({"vendor/new": b"x"}), "another repository holds vendor/new")


def test_an_ignored_new_file_is_left_out_with_a_note(repo):
    repo.write({".git-ignore": b"*.txt\n"})
    repo.git("config", "core.excludesFile", str(repo.folder / ".git-ignore"))
    prepared = repo.land(repo.edit("a.txt", 1, "team") + repo.write({":!new.txt": b"ignored\n"}))
    assert repo.added_lines("show") == ["team"]
    assert prepared.notes == ["Left out of the commit, as git ignores them: :!new.txt."]


@pytest.mark.parametrize("rule", ["autocrlf", "text=auto"])
@pytest.mark.parametrize("committed_end", [b"\n", b"\r\n"])
def test_line_ends_stay_as_they_were_committed(repo, rule, committed_end):
    repo.commit("Line ends", {"a.txt": repo.LINES.replace(b"\n", committed_end)})
    if rule == "autocrlf":
        repo.git("config", "core.autocrlf", "true")
    else:
        repo.write({".gitattributes": b"* text=auto\n"})
    repo.write({"a.txt": repo.LINES.replace(b"\n", b"\r\n")})
    repo.edit("a.txt", 2, "mine")
    repo.land(repo.edit("a.txt", 10, "team"))
    assert repo.git("show", "HEAD:a.txt").encode() == repo.LINES.replace(b"line 10", b"team").replace(
        b"\n", committed_end
    )
    assert repo.own_edits() == ([], ["mine"])


def test_a_clean_filter_applies_also_in_a_subfolder(repo):
    repo.script("upper", "tr a-z A-Z")
    repo.git("config", "filter.upper.clean", "./upper")
    repo.commit("Filter", {".gitattributes": b"app/*.txt filter=upper\n", "app/a.txt": repo.LINES})
    project = Repository(repo.folder / "app")
    project.edit("a.txt", 2, "mine")
    project.land(project.edit("a.txt", 10, "team"))
    assert (repo.added_lines("show"), repo.own_edits()) == (["TEAM"], ([], ["MINE"]))


def test_without_file_modes_and_links_the_committed_ones_are_kept(repo):
    repo.commit("Kinds", {"run": Version(b"1", 0o755), "link": Version(b"a.txt", LINK)})
    repo.git("config", "core.fileMode", "false")
    repo.git("config", "core.symlinks", "false")
    repo.write({"link": b"a.txt"})
    repo.land(repo.write({"run": b"2", "link": b"b.txt", "new": Version(b"3", 0o755)}))
    modes = [line[:6] for line in repo.git("ls-tree", "HEAD", "link", "new", "run").splitlines()]
    assert modes == ["120000", "100644", "100755"]


def test_the_users_own_change_of_mode_stays_out(repo):
    (repo.folder / "a.txt").chmod(0o755)
    repo.land(repo.edit("a.txt", 1, "team"))
    assert repo.git("diff", "--summary") == " mode change 100644 => 100755 a.txt\n"


def test_a_commit_is_signed_if_the_user_signs(repo, home):
    changes = repo.edit("a.txt", 1, "team")
    for name, value in {"commit.gpgSign": "yes", "gpg.format": "ssh", "user.signingKey": str(home / "key")}.items():
        repo.git("config", name, value)
    with pytest.raises(InputError, match="could not be signed"):
        prepare(repo.folder, changes, "Change it")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / "key"], check=True)
    repo.land(changes)
    assert "BEGIN SSH SIGNATURE" in repo.git("cat-file", "commit", "HEAD")
