"""What the English words of a question, and of a value's name, point to.

They narrow what a small model is offered, and raise doubts. The formula that it then writes is always shown.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from agent.words import name_words


class Cue(NamedTuple):
    what: str
    words: str  # a pattern
    functions: tuple[str, ...]  # one of which gives it
    unless: str = ""  # a word's beginning

    def is_in(self, text: str) -> bool:
        is_ruled_out = bool(self.unless) and f" {self.unless}" in text
        return not is_ruled_out and re.search(rf"\b(?:{self.words})\b", text) is not None

    def is_met_by(self, formula: str) -> bool:
        return any(f"{function}(" in formula for function in self.functions)


P_VALUES = ("shapiro_p", "correlation_p", "t_test_p", "anova_p", "chi_square_p")
P_VALUE = Cue("a p-value", r"p ?val\w*", P_VALUES)
COUNT = Cue("a count", r"count|num|number", ("count", "count_missing", "count_distinct", "sum", "max", "min"))
SKEWNESS = Cue("skewness", r"skew\w*", ("skewness", "population_skewness"))
Z_SCORES = Cue("z-scores", r"z ?scores?", ("zscore",))
BY_IQR = Cue("outliers by quartiles", r"iqr|interquartile", ("is_outlier",))
# In a value's name. Its formula then begins with one of those functions.
IN_NAMES = (
    Cue("a mean", r"mean|average|avg", ("mean", "percent", "sum")),
    Cue("a median", r"median", ("median",)),
    Cue("a standard deviation", r"standard deviation|std\w*|sd", ("std", "population_std")),
    Cue("a variance", r"variance", ("variance",)),
    SKEWNESS,
    Cue("kurtosis", r"kurtosis", ("kurtosis", "population_kurtosis")),
    Cue("a correlation", r"corr\w*|pearson", ("correlation", "spearman")),
    COUNT,
    Cue("a percentage", r"percent|percentage|pct", ("percent", "percent_missing", "count", "count_missing", "sum")),
    Cue("a maximum", r"max\w*|highest|largest", ("max",)),
    Cue("a minimum", r"min|minimum|lowest|smallest", ("min",)),
)
# In a question. A model that is offered these without a cue strays into them.
METHODS = (
    Cue("outliers", r"outliers?|anomal\w+", ("zscore", "is_outlier", "quantile")),
    Z_SCORES,
    Cue("filled blanks", r"imput\w*|(?:fill|replac)\w* (?:\w+ ){0,4}(?:missing|null|blank|nan)\w*", ("fill",)),
    Cue("scaled values", r"normali[sz](?:e|ed|ation)|standardi[sz]ed?|min max", ("normalized", "zscore")),
    Cue("a logarithm", r"log transform\w*|logarithm\w*", ("log", "log10")),
    Cue("Spearman's correlation", r"spearman", ("spearman",)),
    Cue("the Shapiro-Wilk test", r"shapiro", ("shapiro_p", "shapiro_w")),
    Cue("an ANOVA", r"anova", ("anova_p",)),
    Cue("a chi-square test", r"chi ?square\w*", ("chi_square_p",)),
)
# These too are offered only on a cue, but a question that has the cue may well do without them.
HINTS = (
    Cue("", r"normal\w*|gauss\w*|distribut\w+", ("shapiro_p", "shapiro_w"), unless="skew"),
    Cue("", r"t test|differ\w*|depend\w*|associat\w+", ("t_test_p", "anova_p", "chi_square_p")),
    Cue("", r"population|numpy|scipy", ("population_std", "population_skewness", "population_kurtosis")),
    Cue("", r"contain\w*|mention\w*|includes?", ("contains",)),
    Cue("", r"length|long\w*|short\w*|characters?", ("length",)),
)
ON_A_CUE = {function for cue in (*METHODS, *HINTS) for function in cue.functions} - {"quantile"}
VERDICT = Cue("a verdict", r"is|has|type|significan\w+|strength|interpretation|status|conclusion|normality", ())
BY_SCIPY = r"(?:skew\w*|kurtosis) (?:\w+ ){0,8}scipy|scipy (?:\w+ ){0,8}(?:skew\w*|kurtosis)"
ONLY_OUTLIERS = re.compile(r"(?!.* (?:after|without|no|non|remaining|not|bound|threshold|limit) ).* outliers? .*")
REFUSED = re.compile(r"\b(?:do not|don t|no need to)(?: \w+){1,4}")


def question_in(request: str) -> str:
    """Its first line. What follows tends to be about method and format."""
    return request.strip().partition("\n")[0]


def plain(text: str, column_names: Iterable[str]) -> str:
    """Its words, without the names of columns: one called "average wait" does not ask for an average."""
    said = f" {' '.join(name_words(text))} "
    for name in sorted((" ".join(name_words(name)) for name in column_names), key=len, reverse=True):
        said = said.replace(f" {name} ", " ") if " " in name else said
    return REFUSED.sub("", said)


def named_by(name: str) -> list[Cue]:
    """`name` is plain. The p-value of a correlation is no correlation."""
    return [P_VALUE] if P_VALUE.is_in(name) else [cue for cue in IN_NAMES if cue.is_in(name)]


def not_cued(request: str) -> set[str]:
    """The functions that are not to be offered. `request` is plain."""
    return ON_A_CUE - {function for cue in (*METHODS, *HINTS) if cue.is_in(request) for function in cue.functions}
