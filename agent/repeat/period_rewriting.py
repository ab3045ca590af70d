"""Takes a period out of steps and puts parameters in its place, so that the same steps serve any later period."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agent.documents import sql
from agent.documents.periods import Period, parse_period, periods_in
from agent.engine.expressions import NEVER_EXPANDED, templates
from agent.repeat.periods import spellings
from agent.repeat.rewriting import (
    TextChange,
    arguments_of,
    each_text,
    outside_templates,
    parameter,
    rewrite,
    with_arguments,
    with_prompt_changed,
)
from agent.run.steps import ModelStep, StepSpec
from agent.run.stored import Json
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Gives
from agent.words import MONTH_NAMES, MONTH_SPELLINGS

# Such as `day.month == 9` in Python, or `month(day) = 9` in a string there.
PART_TEST = re.compile(r"""(year|quarter|month)((?:\s*\([^()]*\)|(?: from |', ?)[^()]*\)|\b)\s*==?\s*)(\d+)\b""", re.I)
# Anything that looks like a date in any argument. It only leads to a warning, or keeps a call with the model.
FIXED_DATE = re.compile(
    r"(?<![\w.])(?:19|20)\d\d(?:-\d\d(?:-\d\d)?|-?Q[1-4]|(?=, ?\d\d?, ?\d\d?\)))(?!\d)"
    r"""|(?:year|quarter|month)(?:\s*\([^()]*\)|(?: from |', ?)[^()]*\)|\b)"""
    r"""\s*(?:[<>=]=?|(?:\.is)?in|between)[\s(\[]*\d+"""
    rf"""|["'](?:(?:19|20)\d\d|Q[1-4]|{"|".join(MONTH_NAMES)})["']"""
    r"""|(?<=%m)[^=\n]{0,40}==? ?["']\d\d["']""",
    re.IGNORECASE,
)
PERIOD_TEMPLATE = re.compile(r"\{\{parameters\.(\w*?)period\w*\}\}")  # its group is a prefix such as "previous_"
IN_WORDS = {
    "": "the period",
    "previous_": "the period before",
    "next_": "the next period",
    "year_ago_": "a year earlier",
}
# As in "our October update", where "the period" cannot stand.
BEFORE_A_NOUN = re.compile(
    r"(^|\b(?:our|my|your|their|its|the|this|\w+['’]s) )"
    r"\{\{parameters\.(|previous_|next_|year_ago_)period\w*\}\} (?!(?:and|or|against|vs|in|to|by)\b)(?=\w)",
    re.IGNORECASE,
)
AS_AN_ADJECTIVE = {"": "", "previous_": "previous ", "next_": "next ", "year_ago_": "year-ago "}


def fixed_dates(spec: StepSpec) -> list[str]:
    """Dates in the arguments of a step, or of a step inside it, that stay as they are whatever the period."""
    found = []
    for part in spec.parts():
        text = " ".join(_texts(arguments_of(part)))
        found += [*FIXED_DATE.findall(text), *periods_in(text)]
    return list(dict.fromkeys(found))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)


def lift_strings(code: str, params: dict[str, Any], template: TextChange) -> str:
    """Python code in which each string that `template` changes is a variable. Its value is added to `params`."""
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError):
        return code
    before = len(params)

    class Lifter(ast.NodeTransformer):
        def visit_Constant(self, node: ast.Constant) -> ast.expr:
            if not isinstance(node.value, str) or "{{" in node.value or template(node.value) == node.value:
                return node
            return ast.Name(_bind(params, template(node.value), code))

        def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
            parts = [self.visit(part) for part in node.values]
            return ast.JoinedStr([ast.FormattedValue(p, -1) if isinstance(p, ast.Name) else p for p in parts])

    tree = Lifter().visit(tree)
    return ast.unparse(tree) + "\n" if len(params) > before else code


def _bind(params: dict[str, Any], value: str, script: str) -> str:
    """A name for the value that the script does not use for something else."""
    if known := next((name for name, held in params.items() if held == value), None):
        return known
    name = next(templates(value))[1][0]
    while name in params or re.search(rf"\b{name}\b", script):
        name += "_"
    params[name] = value
    return name


class PeriodRewriter:
    """Rewrites what was written for one period."""

    def __init__(self, period: Period) -> None:
        self._period, self._values = period, spellings(period)
        self._names: dict[str, str] = {}
        for name, value in self._values.items():
            if isinstance(value, str):
                self._names.setdefault(value.lower(), name)
        own = str(self._values["period_name"]).lower()
        self._casual = {name for name in MONTH_SPELLINGS if own.startswith(name)} - {"may"}  # "october" and "Oct"
        self._prefixes = {
            parse_period(self._values[f"{prefix}period"]): prefix for prefix in ("year_ago_", "next_", "previous_", "")
        }

    def step(self, spec: StepSpec) -> StepSpec:
        return rewrite(spec, self._step)

    def _step(self, spec: StepSpec) -> StepSpec:
        spec = with_prompt_changed(with_arguments(spec, self._arguments(spec)), self.text)
        spec = replace(spec, produces=each_text(spec.produces, self.text), explanation=self.label(spec.explanation))
        if isinstance(spec, ModelStep) and spec.sections:  # its description may become the document's title
            return replace(spec, description=self.text(spec.description), sections=each_text(spec.sections, self.label))
        return replace(spec, description=self.label(spec.description))

    def text(self, text: str) -> str:
        """The text as a template."""
        return outside_templates(text, self._text)

    def label(self, text: str) -> str:
        """For fields that take no template."""
        plain = BEFORE_A_NOUN.sub(lambda match: match[1] + AS_AN_ADJECTIVE[match[2]], self.text(text))
        plain = PERIOD_TEMPLATE.sub(lambda match: IN_WORDS.get(match[1], match[0]), plain)
        return plain[:1].upper() + plain[1:] if text[:1].isupper() else plain

    def _text(self, text: str) -> str:
        if self._period.months == 12 and text == str(self._period):
            return parameter("period")
        named = {spelling.lower(): period for spelling, period in periods_in(text.replace("_", " ")).items()}
        whole = "|".join(re.escape(s).replace(r"\ ", "[ _]") for s in sorted(named, key=len, reverse=True))
        bare = "|".join([*MONTH_NAMES, *self._casual, "Q[1-4]", r"(?:19|20)\d\d"])
        pattern = rf"(?<![^\W_])(?:\d{{4}}-\d\d-\d\d(?!\d)|(?:{whole or '$^'}|{bare})(?![^\W_]))"

        def as_template(match: re.Match[str]) -> str:
            name = self._parameter_for(match, named.get(match[0].lower().replace("_", " ")))
            return parameter(name) if name else match[0]

        return re.sub(pattern, as_template, text, flags=re.IGNORECASE)

    def _parameter_for(self, match: re.Match[str], period: Period | None) -> str | None:
        """`period` is the one that the match spells out in full, if it does."""
        spelling, before, after = match[0].lower(), match.string[: match.start()], match.string[match.end() :]
        in_file_name = re.match(r"[\w-]*\.[a-z]{2,4}\b", after) is not None
        name = self._names.get(spelling)
        if period in self._prefixes:
            if in_file_name:
                return f"{self._prefixes[period]}period_code"
            return name or f"{self._prefixes[period]}period"
        if spelling in self._casual and before.endswith(" ") and is_a_month(spelling.title(), before, after):
            return "period_name"
        if spelling.isalpha() and not in_file_name and not is_a_month(match[0], before, after):
            return None
        if spelling.isdigit() and not re.search(r"(?:\b(?:in|for|of|FY) ?|[a-z][_-])$", before):
            return None  # a quantity, for all that one can tell
        return name

    def _arguments(self, spec: StepSpec) -> Json:
        """A script takes no templates, so the period reaches it through its `params`."""
        given = arguments_of(spec)
        arguments = {
            key: value if key in NEVER_EXPANDED else each_text(value, self.text) for key, value in given.items()
        }
        listed = arguments.get("params") or {}
        if not isinstance(listed, dict | list):  # a template, to which nothing can be added
            return arguments
        params = dict(listed) if isinstance(listed, dict) else {f"p{n}": value for n, value in enumerate(listed, 1)}
        if isinstance(query := given.get("sql"), str):
            if conduct_of(spec.tool_name).gives is Gives.METRIC:
                return arguments | self._metric_arguments(query, params)
            if isinstance(listed, list):  # DuckDB takes no mixture of ? and $name
                query = sql.with_named_parameters(query, "p")
            return arguments | _if_changed("sql", query, self._sql(query, params), params)
        if isinstance(code := given.get("code"), str):
            return arguments | _if_changed("code", code, self._code(code, params), params)
        return arguments

    def _metric_arguments(self, query: str, params: Json) -> Json:
        """A metric takes no `params`. It binds the period's two ends itself, so its query may use only those."""
        changed = self._sql(query, params)
        if params and params.keys() <= {"period_start", "period_end"}:
            return {"sql": changed, "period": parameter("period")}
        return {}

    def _code(self, code: str, params: Json) -> str:
        lifted = lift_strings(code, params, self.text)
        if not self._are_this_period([(part.lower(), number) for part, _, number in PART_TEST.findall(lifted)]):
            return lifted
        return PART_TEST.sub(lambda test: test[1] + test[2] + self._bind_part(test[1].lower(), params, code), lifted)

    def _sql(self, query: str, params: Json) -> str:
        edits = []
        for literal in sql.literals(query):
            if literal.is_text and "{{" not in literal.value and (value := self.text(literal.value)) != literal.value:
                bound = f"${_bind(params, value, '')}"
                typed = f"CAST({bound} AS {literal.type})" if literal.type else bound
                edits.append(sql.Replacement(literal.start, literal.end, typed))
        tests = sql.date_part_tests(query)
        if self._are_this_period([(part, number.value) for part, number in tests]):
            for part, number in tests:
                edits.append(sql.Replacement(number.start, number.end, f"${self._bind_part(part, params, '')}"))
        return self._with_neutral_aliases(sql.edited(query, edits))

    def _are_this_period(self, tests: list[tuple[str, str]]) -> bool:
        """Whether tests such as `month(day) = 9` and `year(day) = 2026` name no other month or year."""
        unit = {1: "month", 3: "quarter", 12: "year"}[self._period.months]
        numbers = {unit: self._values["period_number"], "year": self._values["period_year"]}
        return all(numbers.get(part) == int(number) for part, number in tests)

    def _bind_part(self, part: str, params: Json, script: str) -> str:
        return _bind(params, parameter("period_year" if part == "year" else "period_number"), script)

    def _with_neutral_aliases(self, query: str) -> str:
        """A column that the query calls `q3_revenue` would mislabel the next quarter's."""
        for alias in sql.aliases(query):
            template = self.text(f"{alias}.sql").removesuffix(".sql")  # a name spells a period as a file's name does
            neutral = PERIOD_TEMPLATE.sub(lambda match: f"{match[1] or 'this_'}period", template)
            if neutral != alias:
                query = sql.rename_alias(query, alias, neutral)
        return query


def _if_changed(key: str, script: str, changed: str, params: Json) -> Json:
    if changed == script:
        return {}
    return {key: changed, "params": params} if params else {key: changed}


def is_a_month(word: str, before: str, after: str) -> bool:
    """Not the verb "may", and not part of a day such as "3 March"."""
    opens_a_sentence = word == "May" and not re.search(r"[\w,] $", before) and after[:1] == " "
    return word.istitle() and not (opens_a_sentence or re.search(r"\d $", before) or re.match(r" \d", after))
