"""Signs that formulas do not answer their question. The word lists are English, and only ever raise a doubt."""

import re
from collections.abc import Iterator

from agent.small.analysis import cues
from agent.small.analysis.sources import ColumnOffer, TableSource, is_said
from agent.words import name_words

BEYOND = re.compile(
    r"\b(?:anderson|kolmogorov|normaltest|d'agostino|mann-whitney|wilcoxon|kruskal|welch|kendall|logistic|cluster\w*|"
    r"random forest|decision tree|train(?:ing)? (?:set|a|the)|accuracy|rmse|squared error|forecast\w*|predict\w*|"
    r"rolling|moving average|cumulative|duplicates?|previous (?:day|row)|pearson's (?:first|second|mode|median))\b",
    re.IGNORECASE,
)
BOUND = re.compile(
    r"\b(?:(?:more|greater|higher|larger|older|less|lower|fewer|smaller|younger) than(?: or equal to)?|above|below|"
    r"over|under|at least|at most|exceed\w*) \$?(\d+(?:\.\d+)?)\b(?![.,]\d)",
    re.IGNORECASE,
)
NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")
STRICT_BOUND = re.compile(r"\b(?:(?P<above>above|over|more than)|below|under|fewer than) (?P<number>\d+)\b(?![.,]\d)")
SCALING = re.compile(r"(?<=\) )[*/] (\d+(?:\.\d+)?)(?= ;|$|, \d+\))")  # of a whole result
GIVES_A_LABEL = re.compile(r"(?:round\()?(?:highest|lowest|mode|')")
NARROW_YARDSTICK = re.compile(r"where=.* [<>]=? (\w+\(\w+), where=")
ALL_OF = re.compile(r"\ball (?:the )?\w+(?: and \w+)?")  # "in all years" needs no column
FILTER = re.compile(r"\b(\w+) (?:[<>]=?|[=!]=) (?:-?(\d+(?:\.\d+)?)|'([^']*)')")


def doubts_about(formulas: dict[str, str], source: TableSource, request: str) -> list[str]:
    """`formulas` are by the name of the value that each gives. Each doubt also tells the model what to mend."""
    every = " ; ".join(formulas.values())
    found = [
        *_columns_unused(every, source, request),
        *_filters_not_asked_for(every, source, request),
        *_numbers_amiss(every, request),
        *_asked_and_not_given(every, source, request),
        *_names_and_formulas(formulas, source),
    ]
    return list(dict.fromkeys(found))


def methods_beyond(request: str) -> list[str]:
    """No other formula would mend these."""
    named = dict.fromkeys(match.lower() for match in BEYOND.findall(request))
    found = [f"The question speaks of '{method}', which no formula does." for method in named]
    if re.search(r"outlier[^.]* (?:each|separately)\b", request, re.IGNORECASE):
        found.append("Outliers were sought against the whole column, and not within each group.")
    return found


def _numbers_in(text: str) -> set[float]:
    return {float(number) for number in NUMBER.findall(text)}


def _uses(column: ColumnOffer, formulas: str) -> bool:
    return re.search(rf"(?<![\w']){column.word}(?![\w('])", formulas) is not None


def _is_quoted(column: ColumnOffer, text: str) -> bool:
    return re.search(rf"[\"'`]{re.escape(column.name.strip())} ?[\"'`]", text) is not None


def _value_named(column: ColumnOffer, text: str) -> str | None:
    """Not one that is in the column's own name: "hotels" is no filter on the hotel's type."""
    values = (one for one in column.values if isinstance(one, str) and len(one) > 3 and not is_said(one, column.name))
    return next((one for one in values if is_said(one, text)), None)


def _columns_unused(formulas: str, source: TableSource, request: str) -> Iterator[str]:
    used = [column for column in source.columns if _uses(column, formulas)]
    question = ALL_OF.sub("", cues.question_in(request))
    quoted_in = question if any(_is_quoted(one, request) for one in used) else request
    for column in source.columns:
        is_quoted = _is_quoted(column, quoted_in)
        is_part_of_another = any(is_said(column.name, other.name) and is_said(other.name, request) for other in used)
        is_named = is_quoted or (is_said(column.name, question) and (column.is_number or bool(column.values)))
        if column not in used and is_named and not is_part_of_another:
            yield f"The question names the column {column.word}, and no formula uses it."
        if column not in used and (value := _value_named(column, question)):
            yield f"The question names '{value}' of {column.word}, and no formula uses it."


def _filters_not_asked_for(formulas: str, source: TableSource, request: str) -> Iterator[str]:
    columns = {column.word: column for column in source.columns}
    asked = _numbers_in(request.replace(",", ""))
    for test in FILTER.finditer(formulas):
        if (column := columns.get(test[1])) is None:
            continue
        is_about_it = any(word[:4] in request.lower() for word in name_words(column.name))
        if test[3] is not None:
            is_asked = is_said(test[3], request) or is_about_it or column.is_date
        else:
            is_asked = (is_about_it and "==" in test[0]) or (float(test[2]) in asked and test[0][-4:] != " > 0")
        if not is_asked:
            yield f"The question does not ask for {test[0]}."


def _numbers_amiss(formulas: str, request: str) -> Iterator[str]:
    asked = _numbers_in(request.replace(",", ""))
    may_be_a_percentage = re.search(r"%|percent|pct|\brate\b", request, re.IGNORECASE)
    for scaling in SCALING.finditer(formulas):
        if float(scaling[1]) not in {1, *asked} and not (scaling[0] == "* 100" and may_be_a_percentage):
            yield f"The question does not ask for {scaling[0]}."
    for limit in STRICT_BOUND.finditer(request):
        sign = ">" if limit["above"] else "<"
        if re.search(rf"{sign}= {limit['number']}\b", formulas) and f"{sign} {limit['number']}" not in formulas:
            yield f"'{limit[0]}' is {sign} {limit['number']}."
    given = _numbers_in(formulas)
    for bound in BOUND.finditer(cues.question_in(request)):
        if float(bound[1]) not in given:
            yield f"The question says '{bound[0]}', and no formula has that."


def _asked_and_not_given(formulas: str, source: TableSource, request: str) -> Iterator[str]:
    said = source.plain(request)
    for cue in (*cues.METHODS, cues.SKEWNESS):
        if cue.is_in(said) and not cue.is_met_by(formulas):
            yield f"The question asks for {cue.what}, and no formula has that."
    if re.search(cues.BY_SCIPY, said) and (one := re.search(r"\b(skewness|kurtosis)\(", formulas)):
        yield f"What scipy gives is population_{one[1]}."


def _names_and_formulas(formulas: dict[str, str], source: TableSource) -> Iterator[str]:
    first_with: dict[str, str] = {}
    for name, formula in formulas.items():
        if (other := first_with.setdefault(formula, name)) != name:
            yield f"{other} and {name} need different formulas."
        if yardstick := NARROW_YARDSTICK.search(formula):
            yield f"{name} compares with some rows only. Of all rows it is {yardstick[1]})."
        named = cues.named_by(source.plain(name))
        if named and not any(cue.is_met_by(formula) for cue in named) and not GIVES_A_LABEL.match(formula):
            yield f"{name} is named for {named[0].what}, and its formula has none."
        for column in source.columns:
            if (value := _value_named(column, name)) and f"'{value.lower()}'" not in formula.lower():
                yield f"{name} is named for {column.word} == '{value}', and its formula does not have that."
