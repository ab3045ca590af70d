"""Worked examples of formulas. A small model follows the nearest one, and is led astray by the rest, so it sees few.

The cues are English, and only choose examples. A question in another language gets the first ones.
"""

import re
from typing import NamedTuple

from agent.small.analysis.cues import BY_SCIPY, not_cued, question_in
from agent.words import name_words

MOST_SHOWN = 4


class Example(NamedTuple):
    cue: str
    question: str
    formulas: dict[str, str]  # by the name of the value


PLAIN = Example(
    "",
    "Columns: day (date), city (text), size ('small', 'large'), gift (0, 1), price, tax, units, weight\n\n"
    "Find the average price with pandas. Ignore null values, and round to two decimals.",
    {"average_price": "mean(price)"},
)
EXAMPLES = (
    Example(
        r"how many|number of|count",
        "How many orders are from Paris?",
        {"paris_orders": "count(city == 'Paris')"},
    ),
    Example(
        r"which|when|who|highest|lowest|largest|smallest",
        "Which city had the highest price, on which day, and what was it? Skip empty prices.",
        {"max_city": "highest(city, by=price)", "max_day": "highest(day, by=price)", "max_price": "max(price)"},
    ),
    Example(
        r"each|compare|separately|among|between|group\w*|only|rate",
        "Compare the gift rate of small and large orders.",
        {"small_rate": "mean(gift, where=size == 'small')", "large_rate": "mean(gift, where=size == 'large')"},
    ),
    Example(
        r"percent\w*|share|proportion",
        "What percentage of all orders are large?",
        {"large_percentage": "percent(size == 'large')"},
    ),
    Example(
        r"(?:which|what) (?:\w+ ){0,6}(?:highest|lowest|largest|smallest|most|least) (?:average|mean|total|median)",
        "Which city has the lowest mean price of gifts, and what is it?",
        {
            "city": "lowest(city, by=mean(price), where=gift == 1)",
            "mean_price": "min(mean(price, by=city, where=gift == 1))",
        },
    ),
    Example(
        r"(?:has|have|had|with) the most|most (?:common|frequent|popular)\w*|mode",
        "Which city has the most orders?",
        {"top_city": "mode(city)"},
    ),
    Example(
        r"(?:how many|number of|count|percent\w*) (?:\w+ ){0,5}(?:missing|null|blank|nan|empty)",
        "How many orders have a null weight, and what percentage?",
        {"null_count": "count_missing(weight)", "missing_percentage": "percent_missing(weight)"},
    ),
    Example(
        r"total|sum|distinct|unique",
        "Give the total of units, and the number of different cities.",
        {"total_units": "sum(units)", "cities": "count_distinct(city)"},
    ),
    Example(
        r"standard deviation|std|variance|median|range",
        "Give the median, standard deviation and range of weight.",
        {"median_weight": "median(weight)", "std_dev": "std(weight)", "weight_range": "range(weight)"},
    ),
    Example(
        r"quartile|percentile|quantile",
        "Give the third quartile of price.",
        {"q3": "quantile(price, 0.75)"},
    ),
    Example(
        r"skew\w*|kurtosis",
        'Give the skewness of price. Its shape is "even" if that is within 1 of zero, or else "skewed".',
        {"skewness": "skewness(price)", "shape": "'even' if abs(skewness(price)) < 1 else 'skewed'"},
    ),
    Example(
        BY_SCIPY,
        "Give the skewness and kurtosis of price, with scipy.",
        {"skewness": "population_skewness(price)", "kurtosis": "population_kurtosis(price)"},
    ),
    Example(
        r"shapiro|normal(?:ly|ity)?",
        "Is price normal by the Shapiro-Wilk test? Give its statistic and p-value.",
        {"statistic": "shapiro_w(price)", "p_value": "shapiro_p(price)", "is_normal": "shapiro_p(price) > 0.05"},
    ),
    Example(
        r"correlat\w*|pearson|relationship",
        "Give the Pearson correlation of price and units, without null rows, and its p-value.",
        {"coefficient": "correlation(price, units)", "p_value": "correlation_p(price, units)"},
    ),
    Example(
        r"(?:correlat\w*|relationship) (?:\w+ ){0,30}(?:if|otherwise)",
        'Call the link of price and tax "none" if p >= 0.01, else "strong" if |r| >= 0.7, or else "weak".',
        {
            "link": "'none' if correlation_p(price, tax) >= 0.01 else "
            "'strong' if abs(correlation(price, tax)) >= 0.7 else 'weak'"
        },
    ),
    Example(
        r"correlat\w* (?:\w+ ){0,20}(?:separately|each|among|who|only)",
        "Give the correlation of price and tax for weights under 2, and for weights between 2 and 5.",
        {
            "light": "correlation(price, tax, where=weight < 2)",
            "middle": "correlation(price, tax, where=weight >= 2 and weight <= 5)",
        },
    ),
    Example(
        r"t test|anova|chi square\w*",
        "Does price differ by size (t-test) or by city (ANOVA)? Does size depend on city (chi-square)?",
        {"p_size": "t_test_p(price, size)", "p_city": "anova_p(price, city)", "p_both": "chi_square_p(size, city)"},
    ),
    Example(
        r"z ?scores?",
        "Count the outliers in price, whose z-score is above 3 or below -3. Give the mean without them.",
        {
            "outliers": "count(abs(zscore(price)) > 3)",
            "mean_without": "mean(price, where=abs(zscore(price)) <= 3)",
        },
    ),
    Example(
        r"iqr|interquartile",
        "Count the outliers in price by the IQR rule. Give the mean without them.",
        {"outliers": "count(is_outlier(price))", "mean_without": "mean(price, where=not is_outlier(price))"},
    ),
    Example(
        r"imput\w*|(?:fill|replac)\w* (?:\w+ ){0,4}(?:missing|null|blank|nan)",
        "Replace the missing weights with the median weight. Then give the mean and standard deviation.",
        {"mean_weight": "mean(fill(weight, median(weight)))", "std_weight": "std(fill(weight, median(weight)))"},
    ),
    Example(
        r"(?:new|create|generate|derive|add) (?:\w+ ){0,2}(?:feature|column|variable)|ratio|difference",
        'Create a column "Each": price plus tax, divided by units. Give its mean, and its correlation with weight.',
        {"mean_each": "mean((price + tax) / units)", "correlation": "correlation((price + tax) / units, weight)"},
    ),
    Example(
        r"normali[sz]\w+|min max|standardi[sz]\w+|scal(?:e|ed|ing)|log(?:arithm\w*)?",
        "Give the mean of price after min-max scaling, and the skewness of its logarithm.",
        {"mean_price": "mean(normalized(price))", "log_skewness": "skewness(log(price))"},
    ),
    Example(
        r"(?:than|above|below) (?:the )?(?:average|mean|median)",
        "Give the median price of small gifts that weigh more than the average.",
        {"median_price": "median(price, where=size == 'small' and gift == 1 and weight > mean(weight))"},
    ),
    Example(
        r"(?:19|20)\d\d|month\w*",
        "Give the total units in March 2025.",
        {"march_units": "sum(units, where=day == '2025-03')"},
    ),
    Example(
        r"train\w*|predict\w*|cluster\w*|forecast\w*",
        "Train a model that predicts price, and give its accuracy.",
        {"accuracy": "cannot"},
    ),
)
FOR_EACH = Example(
    r"\b(?:by|per|split|breakdown)\b", "Give the mean price in each city.", {"by_city": "mean(price, by=city)"}
)
OF_SOME = Example("", "What is the median weight of gifts?", {"median_weight": "median(weight, where=gift == 1)"})
BASICS = 2  # so many of the first examples stand in when no cue is found


def examples_for(request: str, names: list[str], *, may_break_down: bool, names_a_group: bool = False) -> list[Example]:
    """The nearest comes last. `names` are those of the values that are wanted."""
    question = " ".join(name_words(" ".join([question_in(request), *names])))
    whole = " ".join(name_words(request))
    unwanted = not_cued(f" {whole} ")

    def nearness(example: Example) -> int:
        """A cue in the question counts for more than one in its conditions, and a long cue more than a short one."""
        if any(f"{function}(" in str(example.formulas) for function in unwanted):
            return 0
        for weight, text in ((3, question), (1, whole)):
            if found := re.search(rf"\b(?:{example.cue})\b", text):
                return weight * min(len(found[0]), 12)
        return 0

    near = sorted(filter(nearness, EXAMPLES), key=nearness)[1 - MOST_SHOWN :] or EXAMPLES[:BASICS]
    if names_a_group and not any("where=" in str(example.formulas) for example in near):
        near = [*near, OF_SOME]
    if not names and re.search(FOR_EACH.cue, question):
        return [PLAIN, *near, FOR_EACH]
    return [PLAIN, *([FOR_EACH] if may_break_down else []), *near]
