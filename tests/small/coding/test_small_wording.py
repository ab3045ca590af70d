import pytest

from agent.small.coding import wording

TRACEBACK = 'Traceback (most recent call last):\n  File "/srv/app/cart.py", line 3, in total\nKeyError: 1'


@pytest.mark.parametrize(
    ("task", "is_fix"),
    [
        ("Fix total", True),
        ("median() is wrong for even lists", True),
        (TRACEBACK, True),
        ("Fix the typo in the README", False),
        ("Write a function that fails on wrong input", False),
        ("Add a retry when the call fails", False),
    ],
)
def test_bug_fixes(task, is_fix):
    assert wording.is_bug_fix(task) is is_fix


def test_named_files_stay_inside_the_project():
    said = "Use Node.js, edit ./src/a.py and README.md. Not ../up.py, /etc/x.py or https://example.com/b.js"
    assert wording.named_files(said) == ["src/a.py", "README.md"]


@pytest.mark.parametrize("example", ['stem("a.txt")', "rename('a.md') -> 'a.txt'", ">>> rename('a.md')\n'a.txt'"])
def test_a_file_in_an_example_is_not_one_to_write(example):
    assert wording.named_files(f"Write it (in names.py), so that:\n{example}") == ["names.py"]
