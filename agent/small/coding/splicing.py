"""Puts a small model's Python into a file, definition by definition, so that what it left out is not lost."""

import ast
import re
import textwrap

from agent.small.coding.syntax import Definition, Import, assigned_in, body_of, defined, names_in, parsed

MAIN = "__main__"


def without_demonstration(code: str, source: str = "") -> str:
    """Models follow a function with calls that show it off. What is used, or stands in `source` too, is kept."""
    body = body_of(code)
    definitions = [node for node in body if isinstance(node, Definition)]
    if not definitions:
        return code
    needed = _globals_used(definitions, body)
    for node in body_of(source):
        needed |= _names_of(node)
    lines, end = _lines(code), _span(definitions[-1])[1]
    kept = [node for node in body if node.lineno > end and _names_of(node) & needed]
    return "".join(lines[:end]) + "".join(f"\n\n{_text(lines, node)}" for node in kept)


def _globals_used(definitions: list[Definition], body: list[ast.stmt]) -> set[str]:
    """The names in the definitions, without those that they assign and those of any parameter in `body`."""
    used = {name for node in definitions for name in names_in(node)}
    assigned = {name for node in definitions for name in assigned_in(node)}
    parameters = {part.arg for node in body for part in ast.walk(node) if isinstance(part, ast.arg)}
    return used - assigned - parameters


def spliced(source: str, code: str) -> str | None:
    """`source` with the definitions, imports and constants of `code`. None if either is not Python."""
    old, new = parsed(source), parsed(code)
    if old is None or new is None:
        return None
    if not old.body:
        return source + code
    lines = _lines(code)
    for node in sorted(new.body, key=lambda node: isinstance(node, Definition)):  # so that each lands above its users
        if isinstance(node, Import):
            source = _with_import(source, node, _text(lines, node))
        elif isinstance(node, Definition):
            source = _with_definition(source, node, lines)
        elif _names_of(node):
            source = _with_constant(source, node, _text(lines, node))
    return source


def without(source: str, names: list[str]) -> str:
    for node in reversed(body_of(source)):
        if isinstance(node, Definition) and node.name in names:
            lines, (start, end) = _lines(source), _span(node)
            while end < len(lines) and not lines[end].strip():
                end += 1
            source = _replaced(source, start, end, "").rstrip() + "\n"
    return source


def _with_import(source: str, node: Import, text: str) -> str:
    body = body_of(source)
    have = {name for other in body if isinstance(other, Import) for name in _imported(other)}
    if _imported(node) <= have:
        return source
    top = _top(body)
    if any(isinstance(other, Import) and other.end_lineno == top for other in body):
        return _replaced(source, top, top, text)
    return _inserted_at_top(source, text)


def _with_constant(source: str, node: ast.stmt, text: str) -> str:
    body = body_of(source)
    for other in body:
        if not isinstance(other, Definition) and _names_of(other) == _names_of(node):
            return _replaced(source, *_span(other), text)
    if _names_of(node) == {MAIN}:  # a demonstration, in a file that is no program
        return source
    if names_in(node) & {*defined(source)}:
        return _appended(source, text)
    return _inserted_at_top(source, text)


def _inserted_at_top(source: str, text: str) -> str:
    """Below the docstring and the opening imports, and set apart from them."""
    if top := _top(body_of(source)):
        return _replaced(source, top, top, f"\n{text}")
    return _replaced(source, 0, 0, f"{text}\n\n")


def _with_definition(source: str, node: Definition, lines: list[str]) -> str:
    body = body_of(source)
    same = next((other for other in reversed(body) if isinstance(other, Definition) and other.name == node.name), None)
    if isinstance(same, ast.ClassDef) and isinstance(node, ast.ClassDef):
        for method in filter(_names_of, node.body):
            source = _with_method(source, node.name, method, lines)
        return source
    if same:
        return _replaced(source, *_span(same), _documented(_text(lines, node), same, source))
    if owner := _class_of(node, body):
        return _with_method(source, owner.name, node, lines)
    for other in body:
        if isinstance(other, ast.Assign | ast.AnnAssign) and node.name in names_in(other):  # it must come first
            return _replaced(source, other.lineno - 1, other.lineno - 1, f"{_text(lines, node)}\n\n")
    return _appended(source, _text(lines, node))


def _class_of(node: Definition, body: list[ast.stmt]) -> ast.ClassDef | None:
    """For a method that the model wrote without its class: the one class that it can belong to."""
    if isinstance(node, ast.ClassDef) or not node.args.args or node.args.args[0].arg not in ("self", "cls"):
        return None
    classes = [other for other in body if isinstance(other, ast.ClassDef)]
    owners = [other for other in classes if _member(other, node)] or classes
    return owners[0] if len(owners) == 1 else None


def _with_method(source: str, owner: str, method: ast.stmt, lines: list[str]) -> str:
    holder = next(node for node in reversed(body_of(source)) if isinstance(node, ast.ClassDef) and node.name == owner)
    margin = re.findall(r"^[ \t]*", _lines(source)[holder.body[0].lineno - 1])[0]
    text = textwrap.indent(textwrap.dedent(_text(lines, method)), margin)
    if same := _member(holder, method):
        return _replaced(source, *_span(same), _documented(text, same, source))
    return _replaced(source, _span(holder)[1], _span(holder)[1], f"\n{text}")


def _documented(text: str, old: ast.stmt, source: str) -> str:
    """The new definition, with the old one's docstring if it has none of its own."""
    new = next(iter(body_of(textwrap.dedent(text))), None)
    if not (isinstance(new, Definition) and isinstance(old, Definition)):
        return text
    if ast.get_docstring(new) or not ast.get_docstring(old):
        return text
    start, lines = _span(new.body[0])[0], _lines(text)
    while lines[start - 1].lstrip().startswith("#"):
        start -= 1
    merged = "".join([*lines[:start], _text(_lines(source), old.body[0]), *lines[start:]])
    kept = next(iter(body_of(textwrap.dedent(merged))), None)
    return merged if isinstance(kept, Definition) and ast.get_docstring(kept) else text


def _appended(source: str, text: str) -> str:
    """At the end, but before `if __name__ == "__main__"`, which may need it."""
    last = body_of(source)[-1]
    if _names_of(last) == {MAIN}:
        return _replaced(source, last.lineno - 1, last.lineno - 1, f"{text}\n\n")
    return f"{source.rstrip()}\n\n\n{text}"


def _member(holder: ast.ClassDef, like: ast.stmt) -> ast.stmt | None:
    """A property's getter and setter share a name, and differ in how they are decorated."""

    def key(node: ast.stmt) -> tuple[set[str], list[str]]:
        decorators = getattr(node, "decorator_list", ())
        return _names_of(node), [
            one.attr for one in decorators if isinstance(one, ast.Attribute) and "etter" in one.attr
        ]

    return next((node for node in holder.body if key(node) == key(like)), None)


def _names_of(node: ast.stmt) -> set[str]:
    """What a statement defines. The block under `if __name__ == "__main__"` counts as defining that name."""
    if isinstance(node, Definition):
        return {node.name}
    if isinstance(node, ast.If) and MAIN in ast.unparse(node.test):
        return {MAIN}
    return assigned_in(node) if isinstance(node, ast.Assign | ast.AnnAssign) else set()


def _top(body: list[ast.stmt]) -> int:
    """The number of lines that the docstring and the opening imports take."""
    end = 0
    for node in body:
        if not (isinstance(node, Import) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))):
            break
        end = _span(node)[1]
    return end


def _imported(node: Import) -> set[tuple[str | None, str, str | None]]:
    return {(getattr(node, "module", None), alias.name, alias.asname) for alias in node.names}


def _span(node: ast.stmt) -> tuple[int, int]:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return first - 1, node.end_lineno or node.lineno


def _lines(source: str) -> list[str]:
    """Split as the parser counts: a form feed ends no line."""
    return [f"{line}\n" for line in source.removesuffix("\n").split("\n")]


def _text(lines: list[str], node: ast.stmt) -> str:
    return "".join(lines[slice(*_span(node))])


def _replaced(source: str, start: int, end: int, text: str) -> str:
    """An edit that would break the file, as in a class written on one line, is not made."""
    lines = _lines(source)
    edited = "".join([*lines[:start], text, *lines[end:]])
    return edited if parsed(edited) else source
