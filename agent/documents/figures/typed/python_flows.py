"""Follows a script's constants and random numbers to what it prints, as far as its tree tells.

A value can leave a script by many roads, so every constant that is handed to a function or stored in an object is
suspected wherever it turns up. What a computed number rests on is told by the words that are printed before it.
"""

import ast
import builtins
import operator
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from agent.documents import sql
from agent.documents.figures.text.words import plain
from agent.documents.figures.typed import flows, python_names
from agent.documents.figures.typed.flows import DATA, NOTHING, RANDOM, Flow, blend, either, has_data, picked, tested
from agent.documents.figures.typed.python_names import name_of

MOST_CALLS = 200  # of the script's own functions, that are followed into their bodies


@dataclass
class Script:
    shown: list[tuple[frozenset[str], Flow]] = field(default_factory=list)  # with the words that name each
    keyed: list[tuple[frozenset[str], Flow]] = field(default_factory=list)  # its columns and keys, perhaps shown too
    escaped: set[flows.Way] = field(default_factory=set)  # whatever was handed over or stored
    bounds: list[tuple[str, float]] = field(default_factory=list)
    reads_data: bool = False

    def flow_of(self, heading: str) -> Flow:
        """Of the values whose names fit these words best. If none fits, of all that it shows."""
        said = _words(heading)
        fitting = [(len(name), flow) for name, flow in (*self.shown, *self.keyed) if name and name <= said]
        best = max((size for size, _ in fitting), default=0)
        return either(*([flow for size, flow in fitting if size == best] or [flow for _, flow in self.shown]))


def follow(code: str, params: Any) -> Script | None:
    """None if it is not Python, or is nested too deeply."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
        follower = _Follower(params if isinstance(params, Mapping) else {}, flows.constant(params))
        follower.run(tree.body)
        if tree.body and isinstance(last := tree.body[-1], ast.Expr) and name_of(last.value) not in python_names.SHOWS:
            follower.show([last.value])
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return follower.script


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+", plain(text)))


class _Follower:
    def __init__(self, params: Mapping[str, Any], all_params: Flow) -> None:
        self.script = Script()
        self._names = {"params": all_params} | {name: flows.constant(value) for name, value in params.items()}
        self._columns: dict[str, Flow] = {}  # those that the script added to any table
        self._functions: dict[str, ast.FunctionDef] = {}
        self._control = NOTHING  # what decides whether, and how often, the present statement runs
        self._returned = NOTHING
        self._calls = 0
        self._is_selecting = False

    def run(self, statements: Sequence[ast.AST]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                for target, flow in zip(targets, list(map(self._flow, values)), strict=False):
                    self._assign(target, flow)
            case ast.Assign(targets=targets, value=value):
                flow = picked(self._control, self._flow(value))
                for target in targets:
                    self._assign(target, flow)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, self._flow(value))
            case ast.AugAssign(target=target, op=sign, value=value):
                flow = self._flow(ast.BinOp(target, sign, value))
                self._assign(target, blend(flow, self._control) if self._control else flow)
            case ast.For(target=target, iter=items):
                self._assign(target, flow := self._flow(items))
                self._perhaps(flow or flows.constant(1), node.body, node.orelse)
            case ast.If(test=test) | ast.While(test=test):
                self._perhaps(self._selecting(test), node.body, node.orelse)
            case ast.withitem(context_expr=value, optional_vars=ast.expr() as target):
                self._assign(target, self._flow(value))
            case ast.Import(names=names) | ast.ImportFrom(names=names):
                self._import(getattr(node, "module", ""), names)
            case ast.FunctionDef(name=name):
                self._names[name] = NOTHING
                self._functions[name] = node
            case ast.ClassDef(name=name):
                self._class_body(node.body)
                self._names[name] = NOTHING
            case ast.Return(value=ast.expr() as value):
                flow = picked(self._control, self._flow(value))
                self._returned = either(self._returned, flow)
            case ast.expr():
                self._flow(node)
            case _:
                self.run(list(ast.iter_child_nodes(node)))

    def _import(self, module: str | None, names: list[ast.alias]) -> None:
        for name in names:
            path = f"{module}.{name.name}".split(".")
            is_random = "random" in path or "secrets" in path
            self._names[name.asname or name.name.partition(".")[0]] = RANDOM if is_random else NOTHING

    def _class_body(self, body: list[ast.stmt]) -> None:
        self.run(body)
        for method in (inner for inner in body if isinstance(inner, ast.FunctionDef)):
            self._escape(self._enter(method, [], {}))

    def _perhaps(self, test: Flow, *branches: list[ast.stmt]) -> None:
        before, outer, outcomes = self._names, self._control, []
        self._control = tested(outer, test)
        for branch in branches:
            self._names = dict(before)
            self.run(branch)
            outcomes.append(self._names)
        self._names, self._control = dict(before), outer
        for name in {name for names in outcomes for name in names if names[name] is not before.get(name)}:
            self._names[name] = picked(test, *(names.get(name, NOTHING) for names in outcomes))

    def _assign(self, target: ast.expr, flow: Flow) -> None:
        match target:
            case ast.Name(id=name):
                self._names[name] = flow
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                for part in parts:
                    self._assign(part, flow)
            case ast.Subscript(value=owner) | ast.Attribute(value=owner):
                self._escape(flow)
                key = target.slice if isinstance(target, ast.Subscript) else target
                if not isinstance(key, ast.Name) and (name := name_of(key)):
                    others = self._columns.get(name, NOTHING) if isinstance(key, ast.Tuple) else NOTHING  # of `loc`
                    self._add_column(name, picked(self._flow(owner), flow, others))
                    if has_data(self._flow(owner)):
                        return
                self._store(owner, flow)

    def _store(self, owner: ast.expr, flow: Flow) -> None:
        while isinstance(owner, ast.Subscript | ast.Attribute):
            owner = owner.value
        if isinstance(owner, ast.Name):
            self._names[owner.id] = either(self._flow(owner), flow, self._control)

    def _add_column(self, name: str, flow: Flow) -> None:
        self._columns[name] = flow
        self.script.keyed.append((_words(name), flow))

    def _escape(self, flow: Flow) -> None:
        if not self._is_selecting:
            self.script.escaped |= flow

    def _selecting(self, node: ast.AST) -> Flow:
        """The flow of a test, an index or an option, whose numbers are not shown."""
        with self._only_selecting():
            return self._flow(node)

    @contextmanager
    def _only_selecting(self) -> Iterator[None]:
        was, self._is_selecting = self._is_selecting, True
        yield
        self._is_selecting = was

    def show(self, parts: Sequence[ast.expr]) -> Flow:
        """Each value goes by the text before it."""
        name, found = "", []
        for part in chain.from_iterable(one.values if isinstance(one, ast.JoinedStr) else [one] for one in parts):
            flow = self._flow(part)
            self._escape(flow)
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                name = part.value.rpartition("\n")[2]
            elif flow:
                self.script.shown.append((_words(name), flow))
                name = ""
            found.append(flow)
        return either(*found)

    def _flow(self, node: ast.AST) -> Flow:
        match node:
            case ast.Constant(value=str(text)):
                return self._text(text)
            case ast.Constant(value=value):
                return flows.constant(value)
            case ast.Name(id=name):
                return self._variable(name)
            case ast.Attribute(value=owner, attr=name):
                flow = self._flow(owner)
                return RANDOM if name == "random" else self._columns.get(name, flow)
            case ast.Subscript(value=owner, slice=key):
                flow, _ = self._flow(owner), self._selecting(key)
                return self._columns.get(name_of(key)) or either(flow, *self._mentioned([key]))
            case ast.BinOp(left=ast.Constant(value=str()) | ast.List() as left, op=ast.Mult()):
                return self._flow(left)  # as in "-" * 40
            case ast.BinOp(left=ast.Constant(value=str()) as text, op=ast.Mod(), right=values):
                return self.show([text, values])
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in python_names.SIGNS:
                return flows.combined(self._flow(left), python_names.SIGNS[type(sign)], self._flow(right))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return flows.mapped(self._flow(operand), operator.neg)
            case ast.Compare():
                return self._compared([node.left, *node.comparators], node.ops)
            case ast.IfExp(test=test, body=one, orelse=other):
                return picked(self._selecting(test), self._flow(one), self._flow(other))
            case ast.BoolOp(values=values):
                found = either(*map(self._flow, values))
                return picked(found, found)
            case ast.FormattedValue(value=value):
                return self._flow(value)
            case ast.JoinedStr():
                return self.show([node])
            case ast.Dict(keys=keys, values=values):
                return either(*(self._entry(key, value) for key, value in zip(keys, values, strict=True)))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehended(node.generators, node.value if isinstance(node, ast.DictComp) else node.elt)
            case ast.Lambda():
                return self._enter(node, [], {})
            case ast.NamedExpr(target=target, value=value):
                self._assign(target, flow := self._flow(value))
                return flow
            case ast.Call():
                return self._called(node, name_of(node.func))
        return either(*map(self._flow, ast.iter_child_nodes(node)))

    def _variable(self, name: str) -> Flow:
        if name in self._functions:  # handed to another function, as to `apply`
            return self._enter(self._functions[name], [], {})
        if name in self._names or hasattr(builtins, name):
            return self._names.get(name, NOTHING)
        self.script.reads_data = True  # a table, which the script is given
        return DATA

    def _text(self, text: str) -> Flow:
        if sql.is_query(text):
            from agent.documents.figures.typed import sql_flows  # loads sqlglot

            if followed := sql_flows.follow(text, None):
                self.script.bounds += followed.bounds
                self.script.keyed += [(_words(column.name), column.flow) for column in followed.result.columns]
                return followed.result.everything()
        flow = flows.constant(text)
        if re.fullmatch(r"[-\d.]+", text):
            return flow
        self._escape(flow)
        return NOTHING

    def _entry(self, key: ast.expr | None, value: ast.expr) -> Flow:
        flow = self._flow(value)
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            self._text(key.value)
            if has_data(flow):
                self.script.keyed.append((_words(key.value), flow))
        return flow

    def _mentioned(self, nodes: Sequence[ast.AST]) -> list[Flow]:
        """The script's own columns that are named in quotes, as in `agg({"ltv": "mean"})`."""
        texts = (inner.value for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Constant))
        return [self._columns[text] for text in texts if isinstance(text, str) and text in self._columns]

    def _compared(self, sides: list[ast.expr], signs: list[ast.cmpop]) -> Flow:
        found = list(map(self._selecting, sides))
        names = [name_of(side) for side, flow in zip(sides, found, strict=True) if has_data(flow)]
        if names and names[0] and isinstance(signs[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            self.script.bounds += [(names[0], edge) for edge in map(flows.value_of, found) if edge is not None]
        return tested(*found)

    def _comprehended(self, loops: list[ast.comprehension], item: ast.expr) -> Flow:
        control = NOTHING
        for loop in loops:
            self._assign(loop.target, items := self._flow(loop.iter))
            control = tested(control, items, *map(self._selecting, loop.ifs))
        return either(picked(control, self._flow(item)), control if has_data(control) else NOTHING)

    def _enter(self, function: ast.FunctionDef | ast.Lambda, given: list[Flow], named: dict[str, Flow]) -> Flow:
        """What it returns. An argument that is not given here is taken for data."""
        self._calls += 1
        if self._calls > MOST_CALLS and isinstance(function, ast.FunctionDef):
            return blend(DATA, *given, *named.values())
        names = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
        defaults = dict(zip(reversed(names), map(self._flow, reversed(function.args.defaults)), strict=False))
        outer = self._names, self._returned, self._functions
        bound = dict.fromkeys(names, DATA) | defaults | dict(zip(names, given, strict=False)) | named
        self._names, self._returned = self._names | bound, NOTHING
        self._functions = {name: other for name, other in self._functions.items() if other is not function}
        self.run(function.body if isinstance(function, ast.FunctionDef) else [ast.Return(function.body)])
        returned = self._returned
        self._names, self._returned, self._functions = outer
        return returned

    def _called(self, call: ast.Call, name: str) -> Flow:
        if isinstance(call.func, ast.Name) and name in self._functions:
            named = {keyword.arg or "": self._flow(keyword.value) for keyword in call.keywords}
            return self._enter(self._functions[name], list(map(self._flow, call.args)), named)
        if name in python_names.SHOWS:
            return self.show(call.args)
        owner = self._flow(call.func)
        if python_names.READS.match(name) and not (name == "get" and owner):
            self.script.reads_data = True
            owner = either(owner, DATA)
        if name == "round" or python_names.only_selects(name, call):
            return self._selected(call, name, owner)
        return self._handed_over(call, name, owner)

    def _selected(self, call: ast.Call, name: str, owner: Flow) -> Flow:
        """Of a call such as `head(5)` or `round(x, 2)`, whose other arguments are only options."""
        first = owner or either(*map(self._flow, call.args[:1]))
        rest = call.args if owner else call.args[1:]
        options = list(map(self._selecting, [*rest, *call.keywords]))
        return flows.rounded(first, either(*options)) if name == "round" else first

    def _handed_over(self, call: ast.Call, name: str, owner: Flow) -> Flow:
        """Of any other call, whose arguments may turn up anywhere."""
        given = list(map(self._flow, call.args))
        named = {one.arg or "": self._flow(one.value) for one in call.keywords if one.arg not in python_names.OPTIONS}
        flow = self._result(name, [owner, *given] if owner else given, named)
        self._escape(flow if name in (*python_names.PICKS, *python_names.NAMED_SIGNS) else either(*given))
        self._escape(either(*named.values()))
        if name in python_names.STORES and isinstance(call.func, ast.Attribute):
            self._store(call.func.value, picked(self._control, *given))
        return either(flow, *self._mentioned([*call.args, *call.keywords]))

    def _result(self, name: str, given: list[Flow], named: dict[str, Flow]) -> Flow:
        if name == "assign":
            for column, flow in named.items():
                self._add_column(column, flow)
        if not given or name in python_names.KEEPS:
            return either(*given, *named.values())
        if name in python_names.NAMED_SIGNS and len(given) == 2:
            return flows.combined(given[0], python_names.NAMED_SIGNS[name], given[1])
        if name in python_names.PICKS:
            return picked(either(*given), *given)
        if name in ("len", "count", "nunique", "size", "range", *python_names.GROUPS):
            return tested(*given)
        if name in ("abs", "int"):
            return flows.mapped(given[0], abs if name == "abs" else int)
        return flows.applied(*given)
