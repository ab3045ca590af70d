import difflib

import pytest

from agent.documents.diff import unified_diff

LINES = [f"line {number}" for number in range(30)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["a"], ["b"]),
        ([], ["a", "b"]),
        (["a"], []),
        (LINES, ["first", *LINES[:12], "x", *LINES[13:28]]),
        (LINES, LINES),
    ],
)
def test_with_short_ranges_it_is_written_as_difflib_writes_it(old, new):
    texts = ("".join(f"{line}\n" for line in lines) for lines in (old, new))
    expected = list(difflib.unified_diff(old, new, lineterm=""))[2:]
    assert unified_diff(*texts, short_ranges=True).text.splitlines() == expected


def test_lines_are_counted_and_a_missing_line_end_is_shown():
    assert unified_diff("a\n", "b\nc") == ("@@ -1,1 +1,2 @@\n-a\n+b\n+c\n\\ No newline at end of file", 2, 1)
