"""Takes a period out of steps and puts parameters in its place, so that the same steps serve any later period."""

import ast
import calendar
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from typing import Any

from agent.documents.metrics.periods import Period, parse_period, periods_in
from agent.engine.events import StoredStep
from agent.engine.expressions import TEMPLATE, templates
from agent.errors import InputError

SQL_TOKEN = re.compile(r"""(?:\b(date|timestamp)\s*)?'((?:[^']|'')*)'|"(?:[^"]|"")*"|--[^\n]*|\?""", re.IGNORECASE)
PART_TEST = re.compile(r"""(year|quarter|month)((?:\s*\([^()]*\)|(?: from |', ?)[^()]*\)|\b)\s*==?\s*)(\d+)\b""", re.I)
FIXED_DATE = re.compile(
    r"(?<![\w.])(?:19|20)\d\d(?:-\d\d(?:-\d\d)?|-?Q[1-4]|(?=, ?\d\d?, ?\d\d?\)))(?!\d)"
    r"""|(?:year|quarter|month)(?:\s*\([^()]*\)|(?: from |', ?)[^()]*\)|\b)"""
    r"""\s*(?:[<>=]=?|(?:\.is)?in|between)[\s(\[]*\d+"""
    rf"""|["'](?:(?:19|20)\d\d|Q[1-4]|{"|".join(calendar.month_name[1:])})["']"""
    r"""|(?<=%m)[^=\n]{0,40}==? ?["']\d\d["']""",
    re.IGNORECASE,
)
TEXT_FIELDS = ("prompt", "produces", "map_input")


def period_of(parameters: Mapping[str, Any]) -> Period | None:
    try:
        return parse_period(parameters.get("period"))
    except InputError:  # a workflow of the user's may mean something else by that name
        return None


def spellings(period: Period) -> dict[str, Any]:
    """Every parameter that follows from `period`. Where two have one value, the earlier is the likelier meaning."""
    found: dict[str, Any] = {}
    for prefix, months in (("", 0), ("previous_", -period.months), ("next_", period.months), ("year_ago_", -12)):
        one = Period(period.shifted(months), period.months)
        last, name = one.end - timedelta(days=1), str(one).partition(" ")[0]
        own = {
            "": str(one),
            "_start": str(one.start),
            "_end": str(one.end),
            "_last_day": str(last),
            "_code": {1: f"{last:%Y-%m}", 3: f"{last.year}-{name}", 12: name}[one.months],
            "_first_month": f"{one.start:%Y-%m}",
            "_last_month": f"{last:%Y-%m}",
            "_name": name,
            "_year": last.year,
            "_number": last.month // one.months,
        }
        found |= {f"{prefix}period{suffix}": value for suffix, value in own.items()}
    return found


def refreshed(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters, with those that follow from `period` brought into line with it."""
    period = period_of(parameters) if "period_start" in parameters else None
    return {**parameters, **{k: v for k, v in (spellings(period) if period else {}).items() if k in parameters}}


def spelt_like(given: Any, period: Period) -> str:
    """A workflow that compares its `period` with text such as 2026-09 needs the next one written the same way."""
    old = period_of({"period": given})
    return str(spellings(period)["period_code" if old and given == spellings(old)["period_code"] else "period"])


def used_by(value: Any, period: Period) -> dict[str, Any]:
    """The parameters of the period that these steps or texts need."""
    used = {path[0] for name, path in templates(value) if name == "parameters" and path}
    return {k: v for k, v in spellings(period).items() if k in used or k in ("period", "period_start", "period_end")}


def parameter(name: str) -> str:
    return f"{{{{parameters.{name}}}}}"


def outside_templates(text: str, change: Callable[[str], str]) -> str:
    parts, position = [], 0
    for match in TEMPLATE.finditer(text):
        parts += [change(text[position : match.start()]), match[0]]
        position = match.end()
    return "".join([*parts, change(text[position:])])


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def rewrite(spec: StoredStep, change: Callable[[StoredStep], StoredStep]) -> StoredStep:
    """Apply a change to a step and to its `map_step`. A sub-workflow has parameters of its own, and is left alone."""
    return change(spec) | ({"map_step": rewrite(spec["map_step"], change)} if "map_step" in spec else {})


def fixed_dates(spec: StoredStep) -> list[str]:
    """Dates in a step's query or code that stay as they are whatever the period."""
    inner = [spec["map_step"]] if "map_step" in spec else spec.get("sub_workflow", {}).get("steps", ())
    text = " ".join(_texts(spec.get("inputs", {})))
    own = [*FIXED_DATE.findall(text), *periods_in(text)]
    return list(dict.fromkeys([*own, *(found for step in inner for found in fixed_dates(step))]))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def lift_strings(code: str, params: dict[str, Any], template: Callable[[str], str]) -> str:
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


class Rolling:
    """Rewrites what was written for one period."""

    def __init__(self, period: Period) -> None:
        self._period, self._values = period, spellings(period)
        self._names: dict[str, str] = {}
        for name, value in self._values.items():
            if isinstance(value, str):
                self._names.setdefault(value.lower(), name)
        self._prefixes = {
            parse_period(self._values[f"{prefix}period"]): prefix for prefix in ("year_ago_", "next_", "previous_", "")
        }

    def step(self, spec: StoredStep) -> StoredStep:
        return rewrite(spec, self._step)

    def _step(self, spec: StoredStep) -> StoredStep:
        changed = {key: each_text(spec[key], self.text) for key in TEXT_FIELDS if key in spec}
        if "description" in spec and "sections" in spec:  # it may become the document's title
            changed["description"] = self.text(spec["description"])
        else:
            changed |= {key: self.label(spec[key]) for key in ("description",) if key in spec}
        changed |= {key: each_text(spec[key], self.label) for key in ("explanation", "sections") if key in spec}
        if "inputs" in spec:
            changed["inputs"] = self._arguments(spec["inputs"], spec.get("tool"))
        return spec | changed

    def _arguments(self, given: dict[str, Any], tool: str | None) -> dict[str, Any]:
        arguments = {k: v if k in ("sql", "code", "command") else each_text(v, self.text) for k, v in given.items()}
        listed = arguments.get("params") or {}
        if isinstance(listed, str):
            return arguments
        params = dict(listed) if isinstance(listed, dict) else {f"p{n}": value for n, value in enumerate(listed, 1)}
        if isinstance(sql := given.get("sql"), str):
            changed = self._sql(sql, params)
            if tool == "measure":  # it takes no params: it binds the period's two ends itself
                if params and params.keys() <= {"period_start", "period_end"}:
                    arguments |= {"sql": changed, "period": parameter("period")}
            elif changed != sql:
                arguments |= {"sql": changed} | ({"params": params} if params else {})
        elif isinstance(code := given.get("code"), str):
            changed = self._parts(lift_strings(code, params, self.text), params, code, "")
            arguments |= {"code": changed, "params": params} if changed != code else {}
        return arguments

    def text(self, text: str) -> str:
        """The text as a template."""
        return outside_templates(text, self._text)

    def _text(self, text: str) -> str:
        if self._period.months == 12 and text == str(self._period):
            return parameter("period")
        named = {spelling.lower(): period for spelling, period in periods_in(text.replace("_", " ")).items()}
        whole = "|".join(re.escape(s).replace(r"\ ", "[ _]") for s in sorted(named, key=len, reverse=True))
        bare = "|".join([*calendar.month_name[1:], "Q[1-4]", r"(?:19|20)\d\d"])
        pattern = rf"(?<![^\W_])(?:\d{{4}}-\d\d-\d\d(?!\d)|(?:{whole or '$^'}|{bare})(?![^\W_]))"

        def replace(match: re.Match[str]) -> str:
            spelling = match[0].lower()
            in_file_name = re.match(r"[\w-]*\.[a-z]{2,4}\b", text[match.end() :]) is not None
            name = self._names.get(spelling)
            if (prefix := self._prefixes.get(named.get(spelling.replace("_", " ")))) is not None:  # type: ignore[arg-type]
                name = f"{prefix}period_code" if in_file_name else name or f"{prefix}period"
            elif spelling.isalpha() and not in_file_name and not _is_a_month(match, text):
                name = None
            elif spelling.isdigit() and not re.search(r"(?:\b(?:in|for|of|FY) ?|[a-z][_-])$", text[: match.start()]):
                name = None  # a quantity, for all that one can tell
            return parameter(name) if name else match[0]

        return re.sub(pattern, replace, text, flags=re.IGNORECASE)

    def label(self, text: str) -> str:
        """For fields that take no template."""
        said = {"": "the period", "previous_": "the period before", "next_": "the next period"}
        said["year_ago_"] = "a year earlier"
        plain = re.sub(r"\{\{parameters\.(\w*?)period\w*\}\}", lambda m: said.get(m[1], m[0]), self.text(text))
        return plain[:1].upper() + plain[1:] if text[:1].isupper() else plain

    def _sql(self, sql: str, params: dict[str, Any]) -> str:
        marks = 0

        def replace(match: re.Match[str]) -> str:
            nonlocal marks
            if match[0] == "?":  # DuckDB takes no mixture of ? and $name
                return f"$p{(marks := marks + 1)}"
            if match[2] is None or (value := self.text(text := match[2].replace("''", "'"))) == text:
                return match[0]
            name = _bind(params, value, "")
            return f"CAST(${name} AS {match[1].upper()})" if match[1] else f"${name}"

        before = len(params)
        lifted = self._parts(SQL_TOKEN.sub(replace, sql), params, "", "$")
        return self._aliases(lifted if len(params) > before or not marks else sql)

    def _parts(self, script: str, params: dict[str, Any], original: str, sign: str) -> str:
        """`month(day) = 9 AND year(day) = 2026`, if no other month or year is named that way."""
        unit = {1: "month", 3: "quarter", 12: "year"}[self._period.months]
        names = {unit: "period_number", "year": "period_year"}
        tests = PART_TEST.findall(script)
        if any(self._values.get(names.get(part.lower(), "")) != int(number) for part, _, number in tests):
            return script
        return PART_TEST.sub(
            lambda m: f"{m[1]}{m[2]}{sign}{_bind(params, parameter(names[m[1].lower()]), original)}", script
        )

    def _aliases(self, sql: str) -> str:
        """A column that the query calls `q3_revenue` would mislabel the next quarter's."""
        for alias in dict.fromkeys(re.findall(r'\bAS\s+("[^"]+"|\w+)', sql, re.IGNORECASE)):
            template = self.text(alias.strip('"') + ".sql").removesuffix(".sql")
            neutral = re.sub(r"\{\{parameters\.(\w*?)period\w*\}\}", lambda m: f"{m[1] or 'this_'}period", template)
            if neutral != alias.strip('"'):
                neutral = f'"{neutral}"' if alias[0] == '"' else neutral
                sql = re.sub(rf"(?<![\w'$]){re.escape(alias)}(?![\w'])", neutral.replace("\\", r"\\"), sql)
        return sql


def _is_a_month(match: re.Match[str], text: str) -> bool:
    """Not the verb "may", and not part of a day such as "3 March"."""
    before, after = text[: match.start()], text[match.end() :]
    opens_a_sentence = match[0] == "May" and not re.search(r"[\w,] $", before) and after[:1] == " "
    return match[0].istitle() and not (opens_a_sentence or re.search(r"\d $", before) or re.match(r" \d", after))
