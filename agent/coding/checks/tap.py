"""Reads TAP, as tape, tap and bats print it."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator

from agent.coding.checks.results import TestOutcome

HEADING = re.compile(r"^(TAP version \d+|1\.\.\d+)$", re.MULTILINE)
RESULT = re.compile(r"( *)(not )?ok \d+(?: -)? ?(.*?)(?: (?<!\\)# *((?i:skip|todo)).*| # time=\S+)?")


def read_tap(output: str) -> Iterator[tuple[str, TestOutcome, str]]:
    """The name, outcome and text of each test. TAP names no files, so a second test of one name gets a number."""
    if not HEADING.search(output):
        return
    lines = output.split("\n")
    suites: dict[int, str] = {}  # by indentation
    # tape numbers its assertions, and names each test in a comment before them.
    is_tape = "TAP version" in output and "# Subtest: " not in output
    uses: Counter[str] = Counter()
    for number, line in enumerate(lines):
        if line.lstrip().startswith("# Subtest: "):
            suites[line.index("#")] = line.partition(": ")[2]
        elif line.startswith("# ") and is_tape:
            suites = {-1: line[2:]}
        elif result := RESULT.fullmatch(line):
            indent, failed, title, skipped = result.groups()
            outer = [suites[depth] for depth in sorted(suites) if depth < len(indent)]
            name = re.sub(r"\\([#\\])", r"\1", " > ".join([*outer, title or line.split("ok ")[1]]))
            uses[name] += 1
            if uses[name] > 1:
                name += f" ({uses[name]})"
            outcome: TestOutcome = "failed" if failed else "passed"
            yield name, "skipped" if skipped else outcome, _details(lines, number, indent) or line


def _details(lines: list[str], number: int, indent: str) -> str:
    """The block of YAML under the result on that line."""
    end = number + 1
    while end < len(lines) and lines[end].startswith(f"{indent}  ") and lines[end - 1] != f"{indent}  ...":
        end += 1
    block = [line for line in lines[number + 1 : end] if line.strip() not in ("---", "...")]
    return textwrap.dedent("\n".join(block)).strip()
