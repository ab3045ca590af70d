import random

from agent.small.coding.replies import code_in, text_in
from agent.small.coding.splicing import spliced, without_demonstration
from agent.small.coding.syntax import defined, parsed

SOURCE = '''"""Money."""

import math

RATE = 2


@cache
def net(n):  # kept as it is
    return n


class Cart:
    size = 0

    def add(self):
        return 1

    def clear(self):
        return 0


if __name__ == "__main__":
    print(net(1))
'''


def test_the_first_block_is_the_code_closed_or_not():
    assert code_in("Here:\n```python\nx = 1\n```\nAnd:\n```\ny\n```") == code_in("```py\n  x = 1") == "x = 1\n"


def test_a_demonstration_goes_and_a_constant_that_is_used_stays():
    code = "def f(text):\n    return LIMIT + len(text)\n\ntext = 'a'\nLIMIT = 3\nprint(f(text))\n"
    assert without_demonstration(code) == "def f(text):\n    return LIMIT + len(text)\n\n\nLIMIT = 3\n"
    assert without_demonstration("print(1)\n") == "print(1)\n"


def test_only_what_the_reply_defines_changes():
    code = "import math\nimport re\nRATE = 3\ndef gross(n):\n    return n * RATE\nprint(gross(1))\n"
    expected = SOURCE.replace("math\n", "math\nimport re\n").replace("RATE = 2", "RATE = 3")
    assert spliced(SOURCE, code) == expected.replace(
        "if __name__", "def gross(n):\n    return n * RATE\n\n\nif __name__"
    )


def test_a_method_finds_its_class_with_or_without_the_class_line():
    for code in "def add(self):\n    return 2\n", "class Cart:\n    def add(self):\n        return 2\n":
        assert spliced(SOURCE, code) == SOURCE.replace("return 1", "return 2")


def test_a_classes_attributes_and_properties_each_find_their_own():
    source = "class A:\n    N = 5\n    @property\n    def x(self): return 1\n    @x.setter\n    def x(self, v): pass\n"
    changed = source.replace("5", "10").replace("pass", "print(v)")
    assert spliced(source, changed) == changed


def test_a_document_keeps_its_own_blocks():
    document = "# Use\n\n```sh\nmake\n```\n\nDone.\n"
    for reply in document, f"Here it is:\n````\n{document}````", f"```markdown\n{document}```\nI mended it.":
        assert text_in(reply) == document


def test_a_docstring_that_the_model_left_out_stays():
    source = 'def f(n):\n    """Twice n."""\n    return n\n'
    assert spliced(source, "def f(n):\n    return 2 * n\n") == source.replace("return n", "return 2 * n")
    assert spliced(source, "def f(n): return 2 * n\n") == "def f(n): return 2 * n\n"


def test_no_reply_breaks_a_file_or_loses_a_definition():
    rng = random.Random(7)
    lines = [
        *SOURCE.split("\n"),
        "def new(self): pass",
        "class One: x = 1",
        "from a import b; import c",
        "\f",
        "X: int",
    ]
    tried = 0
    for _ in range(1500):
        start = rng.randrange(len(lines))
        code = "\n".join([*lines[start : start + rng.randint(1, 8)], *rng.sample(lines, rng.randint(0, 2))]) + "\n"
        if (result := spliced(SOURCE, code_in(code))) is not None:
            tried += 1
            assert parsed(result) and {*defined(SOURCE)} <= {*defined(result)} and "def clear" in result
    assert tried > 200
