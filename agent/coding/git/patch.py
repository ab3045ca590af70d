"""A change as a patch for `git apply`."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from agent.coding.git.objects import store, write_tree
from agent.coding.git.running import Git
from agent.coding.workspace.changes import Loaded


def patch(project: Path, changes: Sequence[Loaded]) -> bytes:
    """Empty if git sees no difference. It is made in a repository of its own, where no setting of the user's counts."""
    # Inside a repository, `git apply` reads paths from the top, and checks a binary file by the repository's hash.
    prefix = Git(project).ask("rev-parse", "--show-prefix") or ""
    hashing = Git(project).ask("rev-parse", "--show-object-format") or "sha1"
    with tempfile.TemporaryDirectory(prefix="journeyman-") as folder:
        git = Git(Path(folder), _without_settings(folder))
        git.run("init", "--template=", f"--object-format={hashing}")
        before = write_tree(git, None, {prefix + one.path: store(git, one.before) for one in changes if one.before})
        after = write_tree(git, None, {prefix + one.path: store(git, one.after) for one in changes if one.after})
        return git.run("diff-tree", "--patch", "--binary", before, after)


def _without_settings(empty_folder: str) -> dict[str, str]:
    return {
        "HOME": empty_folder,
        "XDG_CONFIG_HOME": empty_folder,
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
    }
