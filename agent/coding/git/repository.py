"""What state the project's repository is in. Nothing here writes."""

import os
import re
from pathlib import Path

from agent.coding.git.objects import records
from agent.coding.git.running import Git, complaint
from agent.errors import InputError

BRANCHES = "refs/heads/"
COMMIT_ID = re.compile(r"[0-9a-f]{4,64}")
COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
# What git keeps in its folder while an operation waits for the user: the operation, and how to give it up.
UNDER_WAY = {
    "rebase-merge": ("A rebase", "git rebase --abort"),
    "rebase-apply/applying": ("A `git am`", "git am --abort"),
    "rebase-apply": ("A rebase", "git rebase --abort"),
    "MERGE_HEAD": ("A merge", "git merge --abort"),
    "CHERRY_PICK_HEAD": ("A cherry-pick", "git cherry-pick --abort"),
    "REVERT_HEAD": ("A revert", "git revert --abort"),
    "sequencer": ("A series of cherry-picks or reverts", "git cherry-pick --quit"),
    "BISECT_LOG": ("A bisection", "git bisect reset"),
}


def at_top(project: Path) -> Git:
    """Git, run in the top folder of the project's working tree."""
    ended = Git(project, {"LC_ALL": "C"}).attempt("rev-parse", "--show-toplevel")
    if b"not a git repository" in ended.stderr:
        raise InputError(f"{project} is not in a git repository. Run `git init` there, or go without a commit.")
    if ended.returncode:
        raise InputError(f"Git cannot work in {project}: {complaint(ended)}. Fix that, or go without a commit.")
    return Git(Path(os.fsdecode(ended.stdout).removesuffix("\n")))


def own_folder(git: Git) -> Path:
    """`.git`, or what stands for it in a linked worktree."""
    return Path(git.line("rev-parse", "--absolute-git-dir"))


def head(git: Git) -> str | None:
    """None before the first commit."""
    return git.ask("rev-parse", "--quiet", "--verify", "HEAD")


def branch(git: Git) -> str | None:
    """None for a detached HEAD."""
    name = git.ask("symbolic-ref", "--quiet", "HEAD")
    return name.removeprefix(BRANCHES) if name else None


def contains(git: Git, ref: str, commit: str) -> bool:
    if not COMMIT_ID.fullmatch(commit):
        return False
    return git.ask("merge-base", "--is-ancestor", commit, ref) is not None


def is_on(git: Git, setting: str, *, default: bool) -> bool:
    return git.line("config", "--type=bool", f"--default={default}", "--get", setting) == "true"


def check_identity(git: Git) -> None:
    if git.ask("var", "GIT_AUTHOR_IDENT") is None or git.ask("var", "GIT_COMMITTER_IDENT") is None:
        raise InputError(
            'Git does not know who the author is. Run `git config --global user.name "Your Name"` and '
            "`git config --global user.email you@example.com`, then try again."
        )


def check_nothing_under_way(git: Git) -> None:
    folder = own_folder(git)
    for marker, (operation, way_out) in UNDER_WAY.items():
        if (folder / marker).exists():
            raise InputError(f"{operation} is under way in {git.folder}. Finish it or run `{way_out}`, then try again.")
    if unmerged := {record.partition("\t")[2] for record in records(git.run("ls-files", "--unmerged", "-z"))}:
        raise InputError(f"Git has conflicts in {', '.join(sorted(unmerged))}. Resolve and add them, then try again.")


def commit_hooks(git: Git) -> list[str]:
    """Those that `git commit` would run."""
    # The last value is the one with which every call of ours turns hooks off.
    *configured, _ = records(git.run("config", "-z", "--type=path", "--get-all", "core.hooksPath"))
    if configured:
        folder = git.folder / configured[-1]
    else:
        folder = git.folder / git.line("rev-parse", "--git-common-dir") / "hooks"
    return [name for name in COMMIT_HOOKS if os.access(folder / name, os.X_OK)]
