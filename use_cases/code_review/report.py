"""A review in words: advice, the summary that a question shows, and the report."""

import re
from collections import Counter
from typing import Any, TypedDict

from agent.words import plural
from use_cases.code_review.measures import COSTS, Finding, FunctionMeasures

MOST_SHOWN = 12
ADVICE = {
    "syntax": "Mend the syntax; nothing else can be measured until the code parses",
    "complexity": "Split the function, giving each group of branches a function of its own",
    "nesting": "Return or continue early, or move the inner blocks into a function",
    "length": "Split the function into steps with names",
    "B006": "Default to `None`, and create the list or dict inside the function",
    "E722": "Catch only the exceptions that you expect",
    "F821": "Define or import the name, or mend its spelling",
    "PLR0913": "Group the arguments that belong together in a dataclass",
    "S102": "Call the code directly instead of building it as text",
    "S105": "Read the secret from the environment",
    "S110": "Handle or log the exception",
    "S307": "Parse the text with `ast.literal_eval` or `json.loads`",
    "S602": "Pass the command as a list, without `shell=True`",
    "S605": "Use `subprocess.run` with the command as a list",
    "S608": "Pass the values as query parameters",
    "SIM115": "Open the file in a `with` statement",
}


class Measured(TypedDict):
    """The part of the graph's state that a report is made from."""

    issues_found: list[Finding]
    complexities: list[FunctionMeasures]
    suggestions: list[str]
    quality_score: float
    threshold: float
    scores: list[float]  # one for each round


def gravest_first(found: list[Finding]) -> list[Finding]:
    return sorted(found, key=lambda finding: -COSTS[finding["severity"]])


def suggestions(found: list[Finding]) -> list[str]:
    """One for each kind of repair, with the lines that need it."""
    lines: dict[str, dict[int, None]] = {}
    for finding in gravest_first(found):
        advice = ADVICE.get(finding["rule"]) or finding["fix"] or finding["message"]
        lines.setdefault(advice, {})[finding["line"]] = None
    return [
        f"{plural(len(at), 'Line')} {', '.join(map(str, at))}: {advice.rstrip('.')}." for advice, at in lines.items()
    ]


def headline(state: Measured, name: str) -> str:
    counts = Counter(finding["severity"] for finding in state["issues_found"])
    nouns = {"error": "error", "warning": "warning", "style": "style finding"}
    counted = ", ".join(f"{counts[kind]} {plural(counts[kind], noun)}" for kind, noun in nouns.items() if counts[kind])
    verdict = "passes" if state["quality_score"] >= state["threshold"] else "is below"
    return (
        f"{name} scores {state['quality_score']:g} of 100, which {verdict} the threshold of {state['threshold']:g}: "
        f"{counted or 'no findings'}."
    )


def listing(found: list[Finding], name: str) -> list[str]:
    lines = [f"  {name}:{f['line']}  {f['severity']}: {f['message']} ({f['rule']})" for f in gravest_first(found)]
    if len(lines) <= MOST_SHOWN:
        return lines
    return [*lines[:MOST_SHOWN], f"  and {len(lines) - MOST_SHOWN} more"]


def markdown(state: Measured, name: str, where: str) -> str:
    parts = [f"# Code review of {_literal(name)}", _literal(headline(state, name)), f"Reviewed: {_literal(where)}"]
    if len(scores := state["scores"]) > 1:
        parts.append(f"Scores so far: {', '.join(f'{score:g}' for score in scores)}.")
    if found := state["issues_found"]:
        rows = [(f"{name}:{f['line']}", f["severity"], f["rule"], f["message"]) for f in gravest_first(found)]
        parts += ["## Findings", _table(("Where", "Severity", "Rule", "Finding"), rows)]
        parts += ["## Suggestions", "\n".join(f"- {_literal(line)}" for line in state["suggestions"])]
    if measured := state["complexities"]:
        functions = [(f"`{f['name']}`", f"{name}:{f['line']}", f["lines"], f["complexity"]) for f in measured]
        parts += ["## Functions", _table(("Function", "Where", "Lines", "Complexity"), functions)]
    parts.append(
        "Measured with ast, radon and ruff. The code was not run, so the score does not show that it is right."
    )
    return "\n\n".join(parts) + "\n"


def _table(header: tuple[str, ...], rows: list[tuple[Any, Any, Any, Any]]) -> str:
    cells = ([_literal(str(cell)).replace("|", "\\|") for cell in row] for row in (header, ["---"] * 4, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _literal(text: str) -> str:
    """Messages quote the code, which must stay text. Their own `code spans` are kept."""
    special = r"(`[^`]+`)|[\\`*\[\]<&]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, lambda match: match[1] or f"\\{match[0]}", " ".join(text.split()))
