import random

import pytest

from agent.small.coding.examples import as_test_file, given_examples, written_cases
from agent.small.coding.syntax import parsed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (">>> slug('A b')\n    'a-b'", "assert slug('A b') == 'a-b'"),
        ('`slug("a)", n=2)` should return `["a", 1]`.', "assert slug('a)', n=2) == ['a', 1]"),
        ("slug(-1) -> true, for example", "assert slug(-1) is True"),
        ("slug(1, 3) == 0.33  # roughly", "assert slug(1, 3) == pytest.approx(0.33)"),
        ("slug([]) returns None.", "assert slug([]) is None"),
        ("slug(2) gives 5, but slug(2) should be 4", "assert slug(2) == 4"),
        ("slug(2) should return 4, but slug(2) returns 5", "assert slug(2) == 4"),
    ],
)
def test_examples_as_people_write_them(text, expected):
    assert given_examples(text, ["slug"]) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "def slug(text) -> str:",
        "slug(x) == 1",
        "slug(1) == 1 + 2",
        "slug(1) is 2 times too big",
        "my_slug(1) == 2",
        "slug(__import__('os')) == 1",
        "slug(2) returns 5 instead of 4",
    ],
)
def test_what_is_no_example(text):
    assert given_examples(text, ["slug"]) == []


def test_the_wrong_result_in_a_bug_report_does_not_become_a_test():
    assert given_examples("slug(1) returns 5. slug(2) should be 4", ["slug"], of_a_bug=True) == ["assert slug(2) == 4"]


def test_a_models_asserts_stand_alone_or_keep_their_set_up():
    code = "def f(n):\n    assert n\n\ndef test_f():\n    assert f(1) == 2, 'm'\n    assert f(1) == 2\n    assert f(2"
    assert written_cases(code, ["f"]) == ["assert f(1) == 2"]
    assert written_cases("s = Stack()\ns.push(1)\nassert s.pop() == 1", ["Stack"]) == [
        "s = Stack()\ns.push(1)\nassert s.pop() == 1"
    ]
    assert written_cases("print(f(1))\nassert True", ["f"]) == []


def test_any_text_gives_a_valid_test_file_or_none():
    rng = random.Random(3)
    pieces = [
        "f(",
        ")",
        "1",
        "'a'",
        '"',
        "[",
        "]",
        ", ",
        " == ",
        " -> ",
        "\n",
        "f(1) == ",
        "f()",
        "\0",
        "1e999",
        "{",
        "}",
    ]
    found = 0
    for _ in range(2000):
        if examples := given_examples("".join(rng.choices(pieces, k=8)), ["f"]):
            found += 1
            assert parsed(as_test_file("m", ["f"], {"example": examples}))
    assert found > 10
