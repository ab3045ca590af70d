"""Reads a formula, and makes a step of each statistic in it. Python's parser reads it, and nothing runs it."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeGuard

from agent.documents.metrics.builder import MOST_GROUPS, Metric, Step
from agent.documents.metrics.formula import terms
from agent.documents.metrics.formula.functions import OF_ONE, OF_TWO, SHORTHANDS, rounded
from agent.documents.metrics.formula.names import column_called, columns_of
from agent.documents.metrics.formula.steps import Asked, StepBuilder, checked
from agent.documents.metrics.formula.terms import Sort, Term
from agent.documents.metrics.statistics import EVERY
from agent.documents.periods import Period
from agent.documents.readings.propose import Understood
from agent.documents.tables import sql_name
from agent.errors import InputError, nearest

LONGEST = 1_000  # characters
DEEPEST = 30
MOST_STEPS = 40
STATISTICS = {name: name for name in EVERY if name not in ("share", "recurring")} | {"percent": "share"}
RANKS = {"highest": "max", "lowest": "min"}
FUNCTIONS = (*STATISTICS, *RANKS, *OF_ONE, *OF_TWO, *SHORTHANDS)
ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
COMPARISONS = {ast.Eq: "=", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
OTHER_ARGUMENTS = ("statistic", "column", "op", "value", "other", "where", "by", "per", "date_column", "amounts_in")


def compile_formula(spec: dict[str, Any], understood: Understood, period: Period | None) -> Metric:
    """Raises InputError, which says what to write instead."""
    if stray := [key for key in OTHER_ARGUMENTS if key in spec]:
        raise InputError(f"`formula` says all that is measured, so it takes no `{stray[0]}`. Put that in the formula.")
    walk = _Walk(understood, period, as_is=bool(spec.get("as_is")))
    metric = walk.whole(parsed(spec["formula"]), spec.get("decimals"))
    return replace(metric, name=spec.get("name") or metric.name)


def parsed(formula: str) -> ast.expr:
    if len(formula) > LONGEST:
        raise InputError(f"A formula may have {LONGEST:,} characters. Split it, or use `sql`.")
    try:
        whole = ast.parse(formula.strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else "it is not a formula"
        raise InputError(
            f"The formula cannot be read: {cause}. It is written like mean(price, where=units > 1)."
        ) from None
    level: list[ast.AST] = [whole]
    for _ in range(DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise InputError(f"A formula may be nested {DEEPEST} deep. Split it.")
    return whole


def _called(node: ast.expr) -> str:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


class _Walk:
    def __init__(self, understood: Understood, period: Period | None, *, as_is: bool) -> None:
        self._understood, self._period, self._as_is = understood, period, as_is
        self._columns = columns_of(understood.table)
        self._x: Term | None = None  # inside a shorthand
        self._tables: dict[str, str] = {}  # each query so far, and its name in the WITH clause
        self._built: list[Metric] = []
        self._steps: dict[str, Step] = {}

    def whole(self, node: ast.expr, decimals: int | None) -> Metric:
        inner, places = node, None if decimals is None else terms.of_constant(decimals)
        if isinstance(node, ast.Call) and _called(node) == "round" and len(node.args) == 2 and not node.keywords:
            inner, places = node.args[0], self._term(node.args[1])
        if self._has_groups(inner) and not self._is_a_ranking(inner):
            return self._broken_down(self._asked(inner), places)
        term = self._term(inner)
        if term.reads:
            raise InputError(f"{term.said} has a value for each row. Put it inside a statistic, such as mean or count.")
        if not self._built:
            raise InputError("The formula measures nothing of the table. Use a statistic, such as mean or count.")
        value = rounded(term, places) if places and term.sort is Sort.NUMBER else term
        return self._metric(_capitalised(term.said), f"SELECT {value.sql} AS value", value.unit)

    def _broken_down(self, asked: Asked, places: Term | None) -> Metric:
        built, table = self._table_of(asked)
        value = Term("value", "", asked.sort)
        shown = rounded(value, places) if places and asked.sort is Sort.NUMBER else value
        labels = ", ".join(map(sql_name, built.groups))
        is_in_order = asked.by is not None and (asked.by.sort is not Sort.TEXT or asked.by.column is None)
        order = labels if is_in_order else f"value {'ASC' if asked.statistic == 'min' else 'DESC'} NULLS LAST, 1"
        query = f"SELECT {labels}, {shown.sql} AS value FROM {table} ORDER BY {order} LIMIT {MOST_GROUPS + 1}"
        return replace(self._metric(built.name, query, built.unit), groups=built.groups)

    def _metric(self, name: str, query: str, unit: str) -> Metric:
        built = self._built
        definitions = list(dict.fromkeys(one.definition for one in built))
        is_one_step = [one.name for one in built] == [name]
        return Metric(
            name,
            self._with(query),
            definitions[0] if is_one_step else f"{name}. Steps: {'; '.join(definitions)}",
            unit,
            str(self._period or ""),
            "; ".join(dict.fromkeys(one.left_out for one in built if one.left_out)),
            understood=self._understood,
            notes=list(dict.fromkeys(note for one in built for note in one.notes)),
            steps=list(self._steps.values()),
            doubts=list(dict.fromkeys(doubt for one in built for doubt in one.doubts)),
        )

    def _with(self, query: str) -> str:
        named = ",\n".join(f"{name} AS ({sql})" for sql, name in self._tables.items())
        return f"WITH {named}\n{query}" if named else query

    def _named(self, query: str) -> str:
        if len(self._tables) >= MOST_STEPS:
            raise InputError(f"A formula may have {MOST_STEPS} statistics in it. Split it.")
        return self._tables.setdefault(query, f"_step_{len(self._tables) + 1}")

    # Terms

    def _term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(value):
                return terms.of_constant(value)
            case ast.Name(name):
                return self._x or terms.of_column(column_called(name, self._columns))
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return terms.of_constant(-value)
            case ast.UnaryOp(ast.USub(), operand):
                return terms.calculated(terms.of_constant(0), "-", self._term(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return terms.negated(self._term(operand))
            case ast.BinOp(left, operator, right) if type(operator) in ARITHMETIC:
                return terms.calculated(self._term(left), ARITHMETIC[type(operator)], self._term(right))
            case ast.BoolOp(operator, values):
                return terms.joined("and" if isinstance(operator, ast.And) else "or", list(map(self._term, values)))
            case ast.Compare(left, operators, others):
                tests = list(map(self._compared, [left, *others], operators, others))
                return tests[0] if len(tests) == 1 else terms.joined("and", tests)
            case ast.IfExp(test, then, otherwise):
                return terms.chosen(self._term(test), self._term(then), self._term(otherwise))
            case ast.Call() if _called(node):
                return self._call(node)
        raise InputError(f"A formula cannot hold {ast.unparse(node)[:80]}. It has columns, operators and functions.")

    def _compared(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Term:
        if type(operator) in COMPARISONS:
            return terms.compared(self._term(left), COMPARISONS[type(operator)], self._term(right))
        if isinstance(operator, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple) and right.elts:
            term = self._term(left)
            any_of = terms.joined("or", [terms.compared(term, "=", self._term(item)) for item in right.elts])
            return any_of if isinstance(operator, ast.In) else terms.negated(any_of)
        raise InputError("Compare with ==, !=, <, <=, >, >= or `in [...]`. For a blank cell use is_missing(column).")

    def _call(self, node: ast.Call) -> Term:
        name = _called(node)
        if name in RANKS or (name in RANKS.values() and "by" in self._keywords(node)):
            return self._ranked(node, RANKS.get(name, name))
        if name in RANKS.values() and len(node.args) == 1 and not node.keywords and self._has_groups(node.args[0]):
            return self._extreme(self._asked(node.args[0]), name)
        if name in STATISTICS:
            return self._value_of(self._asked(node))
        if name not in FUNCTIONS:
            raise InputError(f"There is no function '{name}'.{nearest(name, FUNCTIONS)}")
        given = [self._term(argument) for argument in node.args]
        if name == "round" and len(given) == 1:
            given.append(terms.of_constant(0))
        if node.keywords or len(given) != (2 if name in OF_TWO else 1):
            raise InputError(f"{name} takes {'two values' if name in OF_TWO else 'one value'}, and no `where` or `by`.")
        if name in OF_TWO:
            return OF_TWO[name](*given)
        return OF_ONE[name](*given) if name in OF_ONE else self._spelled_out(name, terms.as_number(*given))

    def _spelled_out(self, name: str, x: Term) -> Term:
        outer, self._x = self._x, x
        with self._against_cells():
            term = self._term(parsed(SHORTHANDS[name].formula))
        self._x = outer
        return replace(term, said=SHORTHANDS[name].said.format(x.bracketed), is_joined=False, unit="")

    @contextmanager
    def _against_cells(self) -> Iterator[None]:
        """Inside a statistic, another one is held against single cells. So it takes money as those have it."""
        before, self._as_is = self._as_is, True
        yield
        self._as_is = before

    # Statistics

    def _keywords(self, node: ast.Call) -> dict[str, ast.expr]:
        given = {str(keyword.arg): keyword.value for keyword in node.keywords}
        if len(given) < len(node.keywords) or given.keys() - {"where", "by"}:
            raise InputError(f"{_called(node)} takes `where=` and `by=`, once each, and nothing else by name.")
        return given

    def _has_groups(self, node: ast.expr) -> TypeGuard[ast.Call]:
        return isinstance(node, ast.Call) and _called(node) in STATISTICS and "by" in self._keywords(node)

    def _is_a_ranking(self, node: ast.Call) -> bool:
        """`max(city, by=price)` can only mean `highest`."""
        is_extreme = _called(node) in RANKS.values() and len(node.args) == 1
        return is_extreme and isinstance(node.args[0], ast.Name) and self._term(node.args[0]).sort is Sort.TEXT

    def _asked(self, node: ast.Call) -> Asked:
        with self._against_cells():
            given = [self._term(argument) for argument in node.args]
            named = {key: self._term(value) for key, value in self._keywords(node).items()}
        where = terms.as_truth(named["where"]) if "where" in named else None
        statistic = STATISTICS[_called(node)]
        if statistic == "count" and len(given) == 1 and given[0].sort is Sort.TRUTH:
            where, given = terms.joined("and", [given[0], where]) if where else given[0], []
        if statistic == "share" and where and not given:
            given = [where]
            where = None
        if "by" in named and not named["by"].reads:
            raise InputError(
                "`by` takes a column. To find the group with the largest value use highest(group, by=...)."
            )
        return checked(Asked(statistic, given, where, named.get("by")))

    def _table_of(self, asked: Asked) -> tuple[Metric, str]:
        built = StepBuilder(asked, self._understood, self._period, as_is=self._as_is).build()
        if asked.by and EVERY[asked.statistic].test:
            raise InputError(f"{asked.statistic} takes no `by`. Use `where` for one group at a time.")
        if built.sql not in self._tables:
            self._built.append(built)
        return built, self._named(built.sql)

    def _in_one_currency(self, asked: Asked) -> tuple[Metric, str]:
        built, table = self._table_of(asked)
        if added := built.groups[1 if asked.by else 0 :]:
            raise InputError(f"The amounts are in several currencies. Choose one with where={added[0]} == '...'.")
        return built, table

    def _extreme(self, asked: Asked, statistic: str) -> Term:
        """`max(mean(price, by=city))` is the highest of the cities' means."""
        built, table = self._in_one_currency(asked)
        said = f"{EVERY[statistic].said.lower()} {built.name[:1].lower()}{built.name[1:]}"
        return Term(f"(SELECT {statistic}(value) FROM {table})", said, asked.sort, unit=built.unit)

    def _value_of(self, asked: Asked) -> Term:
        if asked.by:
            raise InputError("`by` gives a value for each group, so it cannot be part of a sum. Use `where` instead.")
        built, table = self._in_one_currency(asked)
        step = Step(built.name, self._with(f"SELECT value FROM {table}"), built.unit)
        self._steps.setdefault(table, step)
        if test := EVERY[asked.statistic].test:
            parameter = table.strip("_")
            self._steps[table] = replace(self._steps[table], parameter=parameter, test=test)
            table = self._named(f"SELECT ${parameter}::DOUBLE AS value FROM {table}")
        said = built.name if built.name[1:2].isupper() else built.name[:1].lower() + built.name[1:]
        return Term(f"(SELECT value FROM {table})", said, asked.sort, unit=built.unit, is_joined=bool(asked.where))

    def _ranked(self, node: ast.Call, statistic: str) -> Term:
        """`highest(city, by=price)` is the city of one row, and `highest(city, by=mean(price))` that of a group."""
        named = self._keywords(node)
        if len(node.args) != 1 or "by" not in named:
            raise InputError(f"Write {_called(node)}(label, by=value), such as highest(city, by=mean(price)).")
        by = named["by"]
        if not (isinstance(by, ast.Call) and _called(by) in STATISTICS):
            by = ast.Call(ast.Name(statistic), [by], [])
        inner = self._keywords(by)
        wheres = [where for where in (named.get("where"), inner.get("where")) if where]
        keywords = [ast.keyword("by", node.args[0])]
        if wheres:
            keywords.append(ast.keyword("where", ast.BoolOp(ast.And(), wheres) if wheres[1:] else wheres[0]))
        asked = self._asked(ast.Call(by.func, by.args, keywords))
        assert asked.by is not None
        built, table = self._in_one_currency(asked)
        first = self._named(f"SELECT * FROM {table} WHERE value = (SELECT {statistic}(value) FROM {table})")
        label, word = sql_name(built.groups[0]), "highest" if statistic == "max" else "lowest"
        measured = asked.terms[0].said if by is not named["by"] else built.name.lower().rpartition(" by ")[0]
        among = f" where {asked.where.said}" if asked.where and by is not named["by"] else ""
        said = f"{asked.by.said} with the {word} {measured}{among}"
        tie = f"There is a tie for the {said}, and only the first is given."
        self._steps[table] = Step(_capitalised(f"{word} {measured}"), self._with(f"SELECT max(value) FROM {first}"))
        self._steps[first] = Step("", self._with(f"SELECT count(*) > 1 FROM {first}"), caution=tie)
        return Term(f"(SELECT min({label}) FROM {first})", said, asked.by.sort)
