"""The formulas that a small model can write about one table, as a pattern that is enforced while it decodes.

It fixes the words, and the outline that the wanted type calls for. It does not count brackets or arguments: a pattern
that does is a hundred times as long and takes minutes to apply, and a model that is forced off its way writes nonsense.
"""

from collections.abc import Iterable, Sequence

from agent.documents.metrics.formula.walk import FUNCTIONS, RANKS, STATISTICS
from agent.small.analysis.fields import Field, Wants

CANNOT = "cannot"
NUMBER = r"-?[0-9]{1,12}(?:\.[0-9]{1,6})?"
TEXT = r"'[^'\"\\\n]{1,50}'"
COMPARISON = " (?:[<>]=?|[=!]=) "
JOIN = "(?:, |, where=| (?:[-+*/<>]|[<>=!]=|and|or) )"
BY = ", by="


def any_of(forms: Iterable[str]) -> str:
    return f"(?:{'|'.join(forms)})"


def pattern_for(field: Field, columns: Sequence[str]) -> str:
    value = any_of([*columns, NUMBER, TEXT, r"count\(\)", "True", "False"])
    operand = rf"(?:{any_of(FUNCTIONS)}\(|\(|not )*{value}\)*"
    rest = f"(?:{JOIN}{operand})*"
    statistic = rf"(?:(?:round|abs)\(|\(|100 \* )*(?:{any_of(STATISTICS)}\({operand}|count\(\)\)*){rest}"
    truth = f"{statistic}{COMPARISON}{operand}"
    ranked = rf"{any_of([*RANKS, *RANKS.values()])}\({operand}{BY}{operand}{rest}"
    label = any_of(map(_label, field.choices)) if field.choices else TEXT
    labelled = f"(?:{label} if {truth} else ){{1,3}}{label}"
    breakdown = rf"(?:{statistic}{BY}|count\(by=){operand}{rest}"
    forms = {
        Wants.NUMBER: [statistic, ranked],
        Wants.WHOLE_NUMBER: [statistic, ranked],
        Wants.TRUTH: [truth],
        Wants.CHOICE: [labelled, ranked],
        Wants.ANY_VALUE: [statistic, labelled, ranked],
        Wants.BREAKDOWN: [breakdown],
        Wants.ANYTHING: [statistic, ranked, breakdown],
    }
    return f"^{any_of([*forms[field.wants], CANNOT])}$"


def _label(choice: object) -> str:
    """One that could not stand in quotes has any text in its place, which is then checked."""
    text = str(choice)
    if set(text) & set("'\"\\\n"):
        return TEXT
    return "'" + "".join(f"\\{char}" if char in ".^$*+?()[]{}|" else char for char in text) + "'"
