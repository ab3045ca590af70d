"""The formulas that a small model can write about one table, as a pattern that is enforced while it decodes.

It fixes the words, and the outline that the wanted value calls for. It does not count brackets or arguments: a pattern
that does is a hundred times as long and takes minutes to apply, and a model that is forced off its way writes nonsense.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from agent.documents.metrics.formula.walk import FUNCTIONS, RANKS, STATISTICS
from agent.documents.metrics.statistics import EVERY
from agent.small.analysis import cues
from agent.small.analysis.fields import Field, Wants

CANNOT = "cannot"
NUMBER = r"-?[0-9]{1,12}(?:\.[0-9]{1,6})?"
TEXT = r"'[^'\"\\\n]{1,50}'"
COMPARISON = " (?:[<>]=?|[=!]=) "
JOINS = (", where=", " (?:[-+*/<>]|[<>=!]=|and|or) ")
BY = ", by="
OPENING = r"(?:abs\(|\(|100 \* )*"
OF_TWO = {name for name, statistic in STATISTICS.items() if EVERY[statistic].takes_two}
WITH_TEXT = {"fill", "contains"}
WITH_A_COMMA = {*WITH_TEXT, "zscore"}  # outliers may also be sought with quantile(price, 0.75)


def any_of(forms: Iterable[str]) -> str:
    return f"(?:{'|'.join(forms)})"


@dataclass(frozen=True)
class Grammar:
    field: Field
    columns: Sequence[str]
    name: str  # the field's, in plain words
    request: str  # in plain words
    label: str | None  # the column of which the field wants one cell, if its name says so

    @property
    def pattern(self) -> str:
        return f"^{any_of([*self._forms(), CANNOT])}$"

    def _forms(self) -> list[str]:
        wants, named = self.field.wants, cues.named_by(self.name)
        if wants is Wants.TRUTH:
            return [self._truth()]
        if wants is Wants.BREAKDOWN:
            return [self._breakdown()]
        if wants is Wants.ANYTHING:
            return [self._statistic(), self._ranked(), self._breakdown()]
        if self.label and wants not in (Wants.NUMBER, Wants.WHOLE_NUMBER):
            return [self._ranked(), rf"(?:mode|min|max)\({self.label}(?:\)|, where={self._expression()})"]
        if wants is Wants.CHOICE:
            return [self._labelled(), self._ranked()]
        if self.field.is_text and cues.VERDICT.is_in(self.name) and named != [cues.P_VALUE]:
            return [self._labelled(), *([] if named else [self._ranked(), rf"mode\({self._expression()}"])]
        if self._counts_outliers(named):
            return [self._outliers()]
        statistic = self._statistic([function for cue in named for function in cue.functions])
        return [statistic, self._ranked(), *([self._labelled()] if wants is Wants.ANY_VALUE and not named else [])]

    @cached_property
    def _functions(self) -> list[str]:
        left_out = {"round", *RANKS} | cues.not_cued(self.request)
        if self.field.wants is Wants.TRUTH or cues.VERDICT.is_in(self.name):  # it is the p-value that decides
            left_out |= {"shapiro_w"}
        return [name for name in FUNCTIONS if name not in left_out]

    def _operand(self) -> str:
        value = any_of([*self.columns, NUMBER, r"count\(\)", "True", "False"])
        return rf"(?:{any_of(self._functions)}\(|\(|not )*{value}\)*"

    def _rest(self, *, has_comma: bool) -> str:
        """Text stands only where a cell's value can, or the model would put a column's name in quotes."""
        has_comma = has_comma or not WITH_A_COMMA.isdisjoint(self._functions)
        before_text = [COMPARISON, *([] if WITH_TEXT.isdisjoint(self._functions) else [", "])]
        before_operand = [*JOINS, *([", "] if has_comma else [])]
        return rf"(?:{any_of(before_operand)}{self._operand()}|{any_of(before_text)}{TEXT}\)*)*"

    def _expression(self, *, has_comma: bool = False) -> str:
        return self._operand() + self._rest(has_comma=has_comma)

    def _statistic(self, leads: Sequence[str] = ()) -> str:
        offered = [name for name in self._functions if name in STATISTICS]
        leads = [name for name in offered if name in leads] or offered
        of_one, of_two = [name for name in leads if name not in OF_TWO], [name for name in leads if name in OF_TWO]
        forms = [rf"{any_of(of_two)}\({self._expression(has_comma=True)}"] if of_two else []
        if of_one:
            start = [rf"{any_of(of_one)}\({self._operand()}", *([r"count\(\)\)*"] if "count" in of_one else [])]
            if {"mean", "max", "min"} & {*of_one}:
                start.append(rf"(?:max|min)\((?:mean|median|sum)\({any_of(self.columns)}{BY}{self._operand()}")
            forms.append(any_of(start) + self._rest(has_comma=False))
        return OPENING + any_of(forms)

    def _counts_outliers(self, named: list[cues.Cue]) -> bool:
        is_a_count = named == [cues.COUNT] or (not named and not self.field.is_text)
        has_a_method = cues.Z_SCORES.is_in(self.request) or cues.BY_IQR.is_in(self.request)
        return is_a_count and has_a_method and cues.ONLY_OUTLIERS.fullmatch(self.name) is not None

    def _outliers(self) -> str:
        column = any_of(self.columns)
        tests = {cues.Z_SCORES: rf"abs\(zscore\({column}\)\) >=? {NUMBER}", cues.BY_IQR: rf"is_outlier\({column}\)"}
        test = any_of(test for cue, test in tests.items() if cue.is_in(self.request))
        return rf"count\({test}(?:\)|(?: and |, where=){self._expression()})"

    def _truth(self) -> str:
        return f"{self._expression(has_comma=True)}{COMPARISON}(?:{self._operand()}|{TEXT})"

    def _ranked(self) -> str:
        return rf"{any_of(RANKS)}\({self.label or self._operand()}{BY}{self._expression()}"

    def _labelled(self) -> str:
        label = any_of(map(_label, self.field.choices)) if self.field.choices else TEXT
        return f"(?:{label} if {self._truth()} else ){{1,3}}{label}"

    def _breakdown(self) -> str:
        return rf"(?:{self._statistic()}{BY}|count\(by=){self._expression()}"


def _label(choice: object) -> str:
    """One that could not stand in quotes has any text in its place, which is then checked."""
    text = str(choice)
    if set(text) & set("'\"\\\n"):
        return TEXT
    return "'" + "".join(f"\\{char}" if char in ".^$*+?()[]{}|" else char for char in text) + "'"
