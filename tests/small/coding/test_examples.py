import random

import pytest

from agent.small.coding.cases import as_test_file, written_cases
from agent.small.coding.examples import given_examples
from agent.small.coding.syntax import definitions_in, parsed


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
        ("slug(2) ==> returns 4", "assert slug(2) == 4"),
        ("slug(2)  # => 4", "assert slug(2) == 4"),
        ("slug(2)  # 4", "assert slug(2) == 4"),
        ("For slug(2), the output should be 4.", "assert slug(2) == 4"),
        ("Input: slug(2)\nOutput: 4", "assert slug(2) == 4"),
        ("Halve it (so slug(2) is 1).", "assert slug(2) == 1"),
        ("| `slug('a|b')` | `['a', 'b']` |", "assert slug('a|b') == ['a', 'b']"),
        ("- slug([\n  1,\n  2,\n]) == [\n  2,\n  1,\n]", "assert slug([1, 2]) == [2, 1]"),
        ("slug(null) -> {'ok': [true]}", "assert slug(None) == {'ok': [True]}"),
        ("slug(3) -> [0.1, 2]", "assert slug(3) == pytest.approx([0.1, 2])"),
        ("slug(3) -> 1, 2", "assert slug(3) == (1, 2)"),
        ("assert not slug('')", "assert not slug('')"),
        ("`slug(-1)` should raise a `ValueError`", "with pytest.raises(ValueError):\n    slug(-1)"),
        ("slug(-1) raises SlugError", "with pytest.raises(Exception):\n    slug(-1)"),
        (">>> slug(2) == 4", "assert slug(2) == 4"),
        (">>> slug(2) == 5\nFalse", "assert (slug(2) == 5) is False"),
        (">>> 2 * slug(2)\n8", "assert (2 * slug(2)) == 8"),
        (">>> sorted(slug([2,\n...   1]))\n[1,\n 2]", "assert sorted(slug([2, 1])) == [1, 2]"),
        (
            ">>> slug(0)\nTraceback (most recent call last):\n ...\nKeyError: 0",
            "with pytest.raises(KeyError):\n    slug(0)",
        ),
        (">>> slug(2)\n3\n\nNo, slug(2) should be 4", "assert slug(2) == 4"),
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
        "slug(1) + slug(2) == 5",
        "assert not slug(1) == 2",
        "slug(9) is 1,000",
        "slug(9) -> [1, 2, ...]",
        "slug(9) -> 2(3 + 1)",
        "1. Call slug(1)\n2. Print it",
        "Currently slug(1) returns 2. Make it a string.",
        "| slug(1) | 2 | 3 |",
        ">>> slug(unknown)\n2",
        ">>> print(slug(1))\n2",
        ">>> len('ab')\n2",
        ">>> n = [1]\n>>> other(n)\n>>> slug(n)\n2",
    ],
)
def test_what_is_no_example(text):
    assert given_examples(text, ["slug"]) == []


def test_a_session_at_the_prompt_keeps_what_led_to_each_result():
    session = ">>> from stacks import Stack\n>>> s = Stack([1])\n>>> s.push(2)\n>>> s.pop()\n2\n>>> s.pop()\n1"
    assert given_examples(session, ["Stack"]) == [
        "s = Stack([1])\ns.push(2)\nassert s.pop() == 2",
        "s = Stack([1])\ns.push(2)\ns.pop()\nassert s.pop() == 1",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Input: items = [1, 2], size = 3\nOutput: 4", ["cut([1, 2], 3) == 4"]),
        (
            "Input:\n  items : [1]\n  size : 3\nOutput: 4\n\nInput: [], 1\nOutput: 0",
            ["cut([1], 3) == 4", "cut([], 1) == 0"],
        ),
        ("For items = 'ab' and size = 1, the result should be ['a', 'b'].", ["cut('ab', 1) == ['a', 'b']"]),
        ("Examples:\n'ab', 1 -> 2\n'abc', 3 -> 1", ["cut('ab', 1) == 2", "cut('abc', 3) == 1"]),
        ("Input: size = 3, items = [1]\nOutput: 4", []),
        ("Input: [1]\nOutput: 4", []),
        ("For items = [1], size = 2, there are 3 ways", []),
        ("Map the codes so:\n1, 2 -> 3", []),
    ],
)
def test_examples_that_name_no_function_must_fit_its_parameters(text, expected):
    (subject,) = definitions_in("def cut(items, size, fill=None): ...")
    assert given_examples(text, ["cut"], subject=subject) == [f"assert {case}" for case in expected]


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
        "\n>>> ",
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
