"""Commits a change and nothing else, or reverses such a commit. Preparing changes no ref, index or file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from agent.coding.git import repository
from agent.coding.git.adding import as_added, ignored, is_in_inner_repository
from agent.coding.git.carrying import Edit, carry, edits_between
from agent.coding.git.objects import Entry, Updates, index_entries, tree_entries, write_tree
from agent.coding.git.prepared import CannotCommit, Prepared
from agent.coding.git.publishing import index_updates, publish
from agent.coding.git.running import Git, complaint
from agent.coding.workspace.changes import Loaded
from agent.errors import InputError

__all__ = [
    "CannotCommit",
    "Prepared",
    "check_can_commit",
    "is_in_history",
    "prepare",
    "prepare_revert",
    "publish",
    "recent_messages",
]

LONGEST_MESSAGE = 400  # characters: enough to show a style


def check_can_commit(project: Path) -> None:
    git = repository.at_top(project)
    repository.check_identity(git)
    repository.check_nothing_under_way(git)


def recent_messages(project: Path, count: int = 12) -> list[str]:
    """Newest first, without merges. Empty where there is no history."""
    options = ("--no-merges", "--no-show-signature", f"--max-count={count}", "--format=%B", "-z")
    log = Git(project).attempt("log", *options, "HEAD", "--").stdout.decode(errors="replace")
    return [message.strip()[:LONGEST_MESSAGE] for message in log.split("\0") if message.strip()]


def is_in_history(project: Path, commit: str) -> bool:
    return repository.contains(Git(project), "HEAD", commit)


def prepare(project: Path, changes: Sequence[Loaded], message: str) -> Prepared:
    """A commit of the changes on HEAD, without the user's own edits that their `before` sides may hold."""
    check_can_commit(project)
    git, prefix = repository.at_top(project), Git(project).line("rev-parse", "--show-prefix")
    parent = repository.head(git)
    committed = tree_entries(git, parent)
    files = {prefix + change.path: change for change in changes}

    notes = []
    if left_out := ignored(git, sorted(files.keys() - committed.keys())):
        notes.append(f"Left out of the commit, as git ignores them: {', '.join(left_out)}.")
        files = {path: change for path, change in files.items() if path not in left_out}

    edits = _as_edits(git, files, committed)
    updates, conflicts = carry(git, edits, committed)
    if conflicts:
        raise CannotCommit(
            f"The change touches your uncommitted edits in {', '.join(conflicts)}, so it cannot be committed without "
            "them. Commit both yourself, or undo the change, commit your edits and ask for it again."
        )
    if not updates:
        raise CannotCommit(" ".join(["There is nothing to commit: git sees no difference from HEAD.", *notes]))
    return _commit(git, parent, updates, edits, message, notes)


def prepare_revert(project: Path, commit: str) -> Prepared:
    """A new commit on HEAD that reverses an earlier one."""
    check_can_commit(project)
    git = repository.at_top(project)
    parent = repository.head(git)
    if parent is None or not repository.contains(git, parent, commit):
        raise CannotCommit(f"Commit {commit[:7]} is not in HEAD's history. Switch to its branch, then try again.")
    committed = tree_entries(git, parent)
    backwards = edits_between(tree_entries(git, commit), tree_entries(git, _first_parent(git, commit)))
    updates, conflicts = carry(git, backwards, committed)
    if not (updates or conflicts) or _has_revert(git, commit):
        raise CannotCommit(f"Commit {commit[:7]} is reverted already, so there is nothing to commit.")
    if conflicts:
        raise CannotCommit(
            f"Later commits changed the same part of {', '.join(conflicts)}. "
            f"Run `git revert {commit[:12]}` and resolve the conflicts yourself."
        )
    usual_message = '--format=Revert "%s"%n%nThis reverts commit %H.'
    message = git.run("log", "-1", "--no-show-signature", usual_message, commit, "--").decode(errors="replace")
    return _commit(git, parent, updates, backwards, message, [])


def _as_edits(git: Git, files: Mapping[str, Loaded], committed: Mapping[str, Entry]) -> dict[str, Edit]:
    if inner := [path for path in files if is_in_inner_repository(git, path)]:
        raise CannotCommit(
            f"A submodule or another repository holds {', '.join(inner)}. Commit the change there yourself."
        )
    if untracked := [path for path, change in files.items() if change.before and path not in committed]:
        raise CannotCommit(
            f"You have not committed {', '.join(untracked)} yet, so the change cannot be committed apart from your "
            "own work. Commit both yourself, or undo the change, commit your work and ask for it again."
        )
    edits = {}
    for path, (_, before, after) in files.items():
        entry = committed.get(path)
        edits[path] = Edit(as_added(git, path, before, entry), as_added(git, path, after, entry))
    return edits


def _has_revert(git: Git, commit: str) -> bool:
    """Whether a revert of the commit still stands. Where lines repeat, the files alone do not show that."""
    reverts = git.line("rev-list", "--basic-regexp", f"--grep=^This reverts commit {commit}", f"{commit}..HEAD", "--")
    return any(not _has_revert(git, revert) for revert in reverts.split())


def _first_parent(git: Git, commit: str) -> str | None:
    """From the object itself: at the edge of a shallow clone, the log shows a commit as having made every file."""
    word, _, value = git.line("cat-file", "commit", commit).split("\n")[1].partition(" ")
    if word != "parent":
        return None
    if git.ask("cat-file", "-e", value) is None:
        raise CannotCommit(f"This clone lacks the commit before {commit[:7]}. Run `git fetch --unshallow` first.")
    return value


def _commit(
    git: Git, parent: str | None, updates: Updates, edits: Mapping[str, Edit], message: str, notes: list[str]
) -> Prepared:
    """`updates` are the `edits` as carried onto the parent."""
    text = git.run("stripspace", feed=message.replace("\0", "").strip().encode(errors="replace"))
    if not text:
        raise InputError("The commit message is empty. Give one, then try again.")
    tree, index = write_tree(git, parent, updates), index_entries(git)
    staged = index_updates(git, index, edits_between(tree_entries(git, parent), tree_entries(git, tree)), edits)
    index_before = write_tree(git, None, {path: index.get(path) for path in staged})
    index_after = write_tree(git, None, staged)
    commit = _commit_object(git, tree, parent, text)
    if hooks := repository.commit_hooks(git):
        notes = [*notes, f"Git's hooks were not run ({', '.join(hooks)}), as they would run outside the sandbox."]
    subject = text.decode().partition("\n")[0]
    return Prepared(commit, parent, repository.branch(git), subject, notes, index_before, index_after)


def _commit_object(git: Git, tree: str, parent: str | None, message: bytes) -> str:
    parents = ["-p", parent] if parent else []
    if not repository.is_on(git, "commit.gpgSign", default=False):
        return git.line("commit-tree", *parents, tree, feed=message)
    ended = git.attempt("commit-tree", "--gpg-sign", *parents, tree, feed=message)
    if ended.returncode:
        raise InputError(
            f"commit.gpgSign is on, and the commit could not be signed: {complaint(ended)}. No passphrase is asked "
            "for here, so check user.signingKey and unlock the key in its agent, then try again."
        )
    return ended.stdout.decode().strip()
