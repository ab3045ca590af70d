"""A model's proposed fix: the one part of a review that uses a model. What comes back is measured, not believed."""

import ast
import re
from typing import TypedDict

from agent.documents.diff import unified_diff
from agent.errors import InputError
from use_cases.code_review import measures, report
from use_cases.code_review.measures import Finding

SYSTEM = (
    "You fix Python code. Keep its behaviour, its names and its comments. Never silence a finding with a comment. "
    "Reply with the whole corrected code in one code block, and nothing else."
)
WHOLE_FILE = 6_000  # characters; of a longer file, the worst function or class is sent
LONGEST_PART = 40_000
MOST_FINDINGS = 20


class Proposal(TypedDict):
    code: str  # the whole file, with the fix in place
    score: float
    diff: str
    cautions: list[str]  # what a better score might hide


def part_to_fix(source: str, found: list[Finding]) -> tuple[int, int]:
    """Its first and last line."""
    tree, span = measures.parse(source), (1, source.count("\n") + 1)
    if len(source) > WHOLE_FILE and isinstance(tree, ast.Module):
        spans = [(n.lineno, n.end_lineno or 0) for n in tree.body if isinstance(n, measures.Function | ast.ClassDef)]
        costs = {(a, b): sum(measures.COSTS[f["severity"]] for f in found if a <= f["line"] <= b) for a, b in spans}
        if any(costs.values()):
            span = max(costs, key=costs.__getitem__)
    if len("\n".join(source.split("\n")[span[0] - 1 : span[1]])) > LONGEST_PART:
        raise InputError(f"The code to fix is over {LONGEST_PART:,} characters, the limit for a proposal.")
    return span


def prompt(source: str, found: list[Finding], span: tuple[int, int], wish: str) -> str:
    lines = source.split("\n")
    own = [finding for finding in report.gravest_first(found) if span[0] <= finding["line"] <= span[1]]
    asked = [
        f"- At `{''.join(lines[f['line'] - 1 : f['line']]).strip()[:100]}`: {f['message']}. "
        + (report.ADVICE.get(f["rule"]) or f["fix"] or "")
        for f in own[:MOST_FINDINGS]
    ]
    code = "\n".join(lines[span[0] - 1 : span[1]]).rstrip()
    return "\n".join([f"```python\n{code}\n```", "Fix these findings:", *asked, wish]).strip()


def unfenced(text: str) -> str:
    """Code without the Markdown around it. Code that parses is left alone, since its strings may hold fences."""
    blocks = re.findall(r"^```[\w ]*\n(.*?)^```[ \t]*$", text, re.DOTALL | re.MULTILINE)
    if blocks and not isinstance(measures.parse(text), ast.Module):
        text = max(blocks, key=len)
    return text.rstrip() + "\n"


def assess(source: str, span: tuple[int, int], reply: str, name: str) -> Proposal:
    lines = source.split("\n")
    code = measures.checked_source(unfenced(reply), "The model's reply").rstrip()
    fixed = "\n".join([*lines[: span[0] - 1], code, *lines[span[1] :]]).rstrip("\n") + "\n"
    if not isinstance(tree := measures.parse(fixed), ast.Module):
        raise InputError(f"The model's code does not parse. Line {tree['line']}: {tree['message']}.")
    if fixed.strip() == source.strip():
        raise InputError("The model changed nothing.")
    cautions = []
    kept = {function["name"] for function in measures.functions(fixed)}
    if lost := [function["name"] for function in measures.functions(source) if function["name"] not in kept]:
        cautions.append(f"It removes or renames {', '.join(lost)}.")
    if fixed.lower().count("noqa") > source.lower().count("noqa"):
        cautions.append("It silences findings with noqa comments.")
    hunks = unified_diff(source.rstrip("\n") + "\n", fixed, short_ranges=True).text
    diff = f"--- a/{name}\n+++ b/{name}\n{hunks}\n"
    return {"code": fixed, "score": measures.score(fixed, measures.issues(fixed)), "diff": diff, "cautions": cautions}
