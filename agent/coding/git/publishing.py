"""The only writes to the user's index and branch.

The index goes first and the branch last, each in one step of git's own. So a commit that is on the branch needs no
more work, and a kill between the two only leaves the change staged. In the other order, the user's next commit after
such a kill would take the change back unnoticed.
"""

from collections.abc import Mapping
from pathlib import Path

from agent.coding.git import repository
from agent.coding.git.carrying import Edit, carry, edits_between
from agent.coding.git.objects import Entry, Updates, index_entries, records, tree_entries, update_index
from agent.coding.git.prepared import CannotCommit, Prepared
from agent.coding.git.running import Git
from agent.errors import InputError


def publish(project: Path, prepared: Prepared) -> bool:
    """Put the commit on its branch. Safe to repeat. False, with nothing changed, if it has to be prepared again."""
    git = repository.at_top(project)
    ref = repository.BRANCHES + prepared.branch if prepared.branch else "HEAD"
    if repository.contains(git, ref, prepared.commit):
        return True
    if _is_outdated(git, prepared):
        return False
    repository.check_nothing_under_way(git)
    _check_unlocked(git)

    index = index_entries(git)
    edits = edits_between(tree_entries(git, prepared.parent), tree_entries(git, prepared.commit))
    planned = edits_between(tree_entries(git, prepared.index_before), tree_entries(git, prepared.index_after))
    updates = index_updates(git, index, edits, planned)
    update_index(git, updates)
    try:
        reason = f"commit (journeyman): {prepared.subject}"
        git.run(
            "update-ref", "--no-deref", "--create-reflog", "-m", reason, ref, prepared.commit, prepared.parent or ""
        )
    except InputError:
        if repository.contains(git, ref, prepared.commit):
            return True
        update_index(git, {path: index.get(path) for path in updates})
        if _is_outdated(git, prepared):
            return False
        raise
    git.attempt("update-index", "-q", "--refresh")  # or `git diff-index` would take the new entries for edited files
    return True


def index_updates(
    git: Git, index: Mapping[str, Entry], edits: Mapping[str, Edit], known: Mapping[str, Edit]
) -> Updates:
    """What the index needs to hold both the commit's edits and what the user has staged.

    `known` is the same change between other versions of the files. Where the index holds one of those, nothing is
    merged: among repeated lines, a merge can add a line in another place, or a second time.
    """
    tagged = records(git.run("ls-files", "-v", "-z"))
    if hidden := sorted(edits.keys() & {record[2:] for record in tagged if not record.startswith("H")}):
        raise CannotCommit(
            f"Git is told to overlook edits to {', '.join(hidden)}. Clear the mark with `git update-index "
            "--no-skip-worktree` or `--no-assume-unchanged`, then try again."
        )
    exact = {path: edit for path, edit in known.items() if path in edits and index.get(path) in edit}
    updates, conflicts = carry(git, {**edits, **exact}, index)
    if conflicts:
        raise CannotCommit(
            f"What you have staged in {', '.join(conflicts)} is in the same place as this change. "
            "Commit or unstage it, then try again."
        )
    return updates


def _is_outdated(git: Git, prepared: Prepared) -> bool:
    if (repository.head(git), repository.branch(git)) != (prepared.parent, prepared.branch):
        return True
    return git.ask("cat-file", "-e", prepared.commit) is None  # `git gc` removes a commit that is on no branch


def _check_unlocked(git: Git) -> None:
    lock = repository.own_folder(git) / "index.lock"
    if lock.exists():
        raise InputError(
            f"Another git command holds {lock}, so nothing was committed. "
            "Let it end, or delete that file if none is running, then try again."
        )
