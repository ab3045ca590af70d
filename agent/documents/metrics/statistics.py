"""The statistics that can be had of a table, each with its SQL and its name in words."""

import math
import warnings
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

from agent.errors import InputError


class Takes(Enum):
    ANY = auto()  # one column
    NUMBERS = auto()
    TWO_NUMBERS = auto()
    NUMBERS_AND_GROUP = auto()
    ANY_TWO = auto()


class Statistic(NamedTuple):
    sql: str  # {0} and {1} are the columns
    said: str
    takes: Takes = Takes.NUMBERS
    unit: str | None = None  # None: that of the column
    test: Callable[[Any], float] | None = None  # finishes in Python what the SQL gives

    @property
    def takes_two(self) -> bool:
        return self.takes not in (Takes.ANY, Takes.NUMBERS)


def _scipy(use: Callable[[Any, Any], Any]) -> Callable[[Any], float]:
    def test(values: Any) -> float:
        from scipy import stats  # it takes a second to load

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                value = float(use(stats, values))
            except (ValueError, TypeError) as error:
                raise InputError(f"The test cannot be made on these rows: {error}") from error
        if math.isnan(value):
            raise InputError("The test cannot be made on these rows: they are too few, or all alike.")
        return value

    return test


def _sides(pairs: list[list[Any]]) -> tuple[list[Any], list[Any]]:
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def _groups(pairs: list[list[Any]], exactly: int | None = None) -> list[list[float]]:
    groups: dict[Any, list[float]] = {}
    for value, group in pairs:
        groups.setdefault(group, []).append(value)
    if exactly and len(groups) != exactly:
        raise InputError(f"A t-test compares {exactly} groups, and there are {len(groups)}. Use anova_p, or `where`.")
    return list(groups.values())


def _crosstab(stats: Any, pairs: list[list[Any]]) -> Any:
    return stats.contingency.crosstab(*_sides(pairs)).count


_VALUES = "list({0}) FILTER (WHERE {0} IS NOT NULL)"
_PAIRS = "list(({0}, {1})) FILTER (WHERE {0} IS NOT NULL AND {1} IS NOT NULL)"
_POPULATION_SKEWNESS = "skewness({0}) * (count({0}) - 2) / sqrt(count({0}) * (count({0}) - 1.0))"


def _test(said: str, takes: Takes, use: Callable[[Any, Any], Any]) -> Statistic:
    return Statistic(_VALUES if takes is Takes.NUMBERS else _PAIRS, said, takes, "", _scipy(use))


# Those that `measure` takes as its `statistic`
STATISTICS = {
    "count": Statistic("count({0})", "Number of", Takes.ANY, ""),
    "count_distinct": Statistic("count(DISTINCT {0})", "Number of distinct", Takes.ANY, ""),
    "count_missing": Statistic("count(*) - count({0})", "Number of blanks in", Takes.ANY, ""),
    "share": Statistic("100.0 * count(*) FILTER (WHERE {0}) / nullif(count(*), 0)", "Share of", Takes.ANY, "%"),
    "sum": Statistic("sum({0})", "Total"),
    "recurring": Statistic("sum({0})", "Monthly recurring"),
    "mean": Statistic("avg({0})", "Average"),
    "median": Statistic("median({0})", "Median"),
    "min": Statistic("min({0})", "Lowest", Takes.ANY),
    "max": Statistic("max({0})", "Highest", Takes.ANY),
    "std": Statistic("stddev_samp({0})", "Sample standard deviation of"),
    "skewness": Statistic("skewness({0})", "Skewness of", unit=""),
    "correlation": Statistic("corr({0}, {1})", "Pearson correlation of", Takes.TWO_NUMBERS, ""),
}
# Those that only a formula has
FURTHER = {
    "percent_missing": Statistic("100.0 * (count(*) - count({0})) / count(*)", "Share of blanks in", Takes.ANY, "%"),
    "mode": Statistic("mode({0} ORDER BY {0})", "Most common", Takes.ANY),
    "range": Statistic("max({0}) - min({0})", "Range of"),
    "iqr": Statistic("quantile_cont({0}, 0.75) - quantile_cont({0}, 0.25)", "Interquartile range of"),
    "quantile": Statistic("quantile_cont({0}, {1})", "Quantile of", Takes.TWO_NUMBERS),
    "variance": Statistic("var_samp({0})", "Sample variance of", unit=""),
    "kurtosis": Statistic("kurtosis({0})", "Excess kurtosis of", unit=""),
    "population_std": Statistic("stddev_pop({0})", "Population standard deviation of"),
    "population_skewness": Statistic(_POPULATION_SKEWNESS, "Population skewness of", unit=""),
    "population_kurtosis": Statistic("kurtosis_pop({0})", "Population excess kurtosis of", unit=""),
    "slope": Statistic("regr_slope({0}, {1})", "Slope of the line through", Takes.TWO_NUMBERS, ""),
    "r_squared": Statistic("regr_r2({0}, {1})", "R squared of", Takes.TWO_NUMBERS, ""),
    "shapiro_w": _test("Shapiro-Wilk statistic of", Takes.NUMBERS, lambda stats, x: stats.shapiro(x).statistic),
    "shapiro_p": _test("Shapiro-Wilk p-value of", Takes.NUMBERS, lambda stats, x: stats.shapiro(x).pvalue),
    "correlation_p": _test(
        "P-value of the Pearson correlation of", Takes.TWO_NUMBERS, lambda stats, xy: stats.pearsonr(*_sides(xy)).pvalue
    ),
    "spearman": _test(
        "Spearman correlation of", Takes.TWO_NUMBERS, lambda stats, xy: stats.spearmanr(*_sides(xy)).statistic
    ),
    "t_test_p": _test(
        "P-value of Student's t-test of",
        Takes.NUMBERS_AND_GROUP,
        lambda stats, xy: stats.ttest_ind(*_groups(xy, exactly=2)).pvalue,
    ),
    "anova_p": _test(
        "P-value of the one-way ANOVA of",
        Takes.NUMBERS_AND_GROUP,
        lambda stats, xy: stats.f_oneway(*_groups(xy)).pvalue,
    ),
    "chi_square_p": _test(
        "P-value of the chi-square test of",
        Takes.ANY_TWO,
        lambda stats, xy: stats.chi2_contingency(_crosstab(stats, xy)).pvalue,
    ),
}
EVERY = STATISTICS | FURTHER
