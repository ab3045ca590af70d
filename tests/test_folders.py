import pytest

from agent.errors import InputError
from agent.folders import is_clutter, walk
from tests.support.tool_calls import put


def names(folder, **options):
    return [path.relative_to(folder).as_posix() for path in walk(folder, **options)]


def test_parents_come_first_and_links_are_not_followed(tmp_path):
    for name in ("b/z.txt", "b/c/y.txt", "a/x.txt"):
        put(tmp_path / name, "")
    (tmp_path / "link").symlink_to(tmp_path / "b")
    assert names(tmp_path) == ["a", "b", "link", "a/x.txt", "b/c", "b/z.txt", "b/c/y.txt"]


def test_what_is_skipped_is_neither_entered_nor_counted(tmp_path):
    for name in (".git/HEAD", "node_modules/a/b.js", "env/pyvenv.cfg", "__pycache__/a.pyc", "~$a.xlsx", "a.xlsx"):
        put(tmp_path / name, "")
    assert names(tmp_path, skip=is_clutter, most=1) == ["a.xlsx"]
    with pytest.raises(InputError, match="more than 1 files"):
        names(tmp_path, most=1)
