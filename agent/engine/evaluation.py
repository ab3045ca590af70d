"""Works out a condition: in full, or in a way that gives up before anything that is not known to be cheap."""

import ast
from collections.abc import Callable
from typing import Any

from simpleeval import DEFAULT_OPERATORS, EvalWithCompoundTypes

FUNCTIONS: dict[str, Any] = {
    f.__name__: f for f in (len, int, float, str, bool, abs, round, min, max, sum, any, all, sorted)
} | {"list": list, "tuple": tuple, "dict": dict, "set": set}
CONSTANTS = {"true": True, "false": False, "null": None}
LONGEST_ERROR = 300

ALLOWANCE = 500  # nodes evaluated and values touched: under a millisecond
CHARACTERS_A_VALUE = 32
COMPARISONS_A_VALUE = 50
CHEAP_SYNTAX = (
    *(ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.keyword, ast.expr_context),
    *(ast.BoolOp, ast.boolop, ast.UnaryOp, ast.unaryop, ast.BinOp, ast.operator, ast.Compare, ast.cmpop, ast.IfExp),
    *(ast.List, ast.Tuple, ast.Set, ast.ListComp, ast.GeneratorExp, ast.comprehension),
)
# What these cost is bounded by the size of their operands. That of `**`, `round` or `ljust` depends on the values.
CHEAP_OPERATORS = (
    *(ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
    *(ast.Add, ast.Sub, ast.Div, ast.FloorDiv, ast.USub, ast.UAdd),
)
CHEAP_FUNCTIONS = ("int", "float", "str", "abs", "min", "max", "sum", "any", "all", "sorted")
CHEAP_METHODS = ("startswith", "endswith", "lower", "upper", "strip", "lstrip", "rstrip", "split", "isdigit", "count")


class NotCheap(Exception):
    """The condition may be fine, but it cannot be worked out in place."""


def in_full(condition: str, names: dict[str, Any]) -> bool | str:
    """The answer, or what went wrong. Nothing bounds the cost, and a method such as `pop` may change `names`."""
    try:
        return bool(_Evaluator(names=CONSTANTS | names, functions=dict(FUNCTIONS)).eval(condition))
    except MemoryError:
        raise
    except Exception as error:
        return repr(error)[:LONGEST_ERROR]


def has_cheap_syntax(nodes: list[ast.AST]) -> bool:
    return len(nodes) <= ALLOWANCE and all(isinstance(node, CHEAP_SYNTAX) for node in nodes)


def cheaply(condition: str, tree: ast.expr, names: dict[str, Any]) -> bool | str:
    """As `in_full`, for a tree that `has_cheap_syntax`. It changes nothing, and may raise NotCheap."""
    try:
        return bool(_Metered(names).eval(condition, tree))
    except (NotCheap, RecursionError):
        raise NotCheap from None
    except Exception as error:
        return repr(error)[:LONGEST_ERROR]


class _Evaluator(EvalWithCompoundTypes):  # type: ignore[misc]
    def _check_disallowed_items(self, item: Any) -> None:
        """The library would search a whole list at each mention. An item is checked anyway when it is taken out."""
        if not isinstance(item, list | tuple | set | dict):
            super()._check_disallowed_items(item)


class _Metered(_Evaluator):
    """Pays for each operand before an operation and for each value that it builds, out of one small allowance."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._left = ALLOWANCE
        super().__init__(names=CONSTANTS | names, functions={})
        self.functions = dict.fromkeys(FUNCTIONS, _give_up) | {"len": len, "bool": bool}
        self.functions |= {name: self._paid(FUNCTIONS[name]) for name in CHEAP_FUNCTIONS}
        self.operators = dict.fromkeys(DEFAULT_OPERATORS, _give_up)
        self.operators |= {kind: DEFAULT_OPERATORS[kind] for kind in (ast.Is, ast.IsNot, ast.Not)}
        self.operators |= {kind: self._paid(DEFAULT_OPERATORS[kind]) for kind in CHEAP_OPERATORS}
        self.operators |= {kind: self._paid(_on_numbers(DEFAULT_OPERATORS[kind])) for kind in (ast.Mult, ast.Mod)}
        self.operators |= {ast.In: self._is_in, ast.NotIn: lambda item, container: not self._is_in(item, container)}

    def _is_in(self, item: Any, container: Any) -> bool:
        """A search costs at most one comparison with `item` for each entry, whatever the entries hold."""
        before = self._left
        self._pay_for(item)
        if isinstance(container, list | tuple):
            self._spend((before - self._left) * len(container) // COMPARISONS_A_VALUE)
        elif not isinstance(container, dict):
            self._pay_for(container)
        return item in container

    def _eval(self, node: ast.AST) -> Any:
        self._spend(1)
        value = super()._eval(node)
        if isinstance(node, ast.List | ast.Tuple | ast.Set | ast.ListComp | ast.GeneratorExp):
            self._pay_for(value)
        return value

    def _eval_subscript(self, node: ast.Subscript) -> Any:
        container, key = self._eval(node.value), self._eval(node.slice)
        self._pay_for(key)
        return container[key]

    def _eval_attribute(self, node: ast.Attribute) -> Any:
        found = super()._eval_attribute(node)
        if not callable(found):
            return found
        if node.attr in CHEAP_METHODS:
            self._pay_for(found.__self__)
        elif node.attr != "get":
            raise NotCheap
        return self._paid(found)

    def _paid(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            for operand in (*arguments, *options.values()):
                self._pay_for(operand)
            return function(*arguments, **options)

        return call

    def _pay_for(self, value: Any) -> None:
        if isinstance(value, str):
            self._spend(1 + len(value) // CHARACTERS_A_VALUE)
        elif isinstance(value, int):
            self._spend(1 + value.bit_length() // 64)
        elif value is None or isinstance(value, float):
            self._spend(1)
        elif isinstance(value, list | tuple | set | dict) and len(value) < self._left:
            self._spend(1)
            items = value.items() if isinstance(value, dict) else value
            for item in items:
                self._pay_for(item)
        else:
            raise NotCheap

    def _spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise NotCheap


def _give_up(*_: Any, **__: Any) -> Any:
    raise NotCheap


def _on_numbers(operator: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        if not (isinstance(left, int | float) and isinstance(right, int | float)):
            raise NotCheap
        return operator(left, right)

    return apply
