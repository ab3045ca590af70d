"""The tables that a Python script is given: those that its code names, or all of them if it may come to use any."""

import ast
from typing import TypedDict

from agent.documents.tables import Table, likely_names, load_files, load_named, load_readable
from agent.tools.context import ToolContext


class ScriptTable(TypedDict):
    path: str  # empty for one that is not loaded, which the script knows only so that an error can list it
    source: str


def tables_for(code: str, context: ToolContext) -> tuple[dict[str, ScriptTable], str]:
    """Blocking. With them, why files cannot be read: that must not stop a script, which may be there to repair one."""
    where = (context.inputs, context.cache, context.reading)
    keys, variables = _names_in(code)
    if keys is None:
        tables, problems = load_readable(*where)
        return _by_name(tables), " ".join(problems.values())
    tables, problems = load_named(*where, keys | variables)
    likely, unknown = likely_names(context.inputs), keys - {table.name for table in tables}
    # A key may also be a file's name. And if a name is a workbook's, the error has to list its sheets.
    meant = [given for given, name in likely.items() if given.name in unknown or name in unknown | variables]
    opened = {*meant, *problems, *(table.source for table in tables)}
    tables, problems = load_files(*where, opened)
    listed = {name: ScriptTable(path="", source=given.name) for given, name in likely.items() if given not in opened}
    return listed | _by_name(tables), " ".join(problems.values())


def _by_name(tables: list[Table]) -> dict[str, ScriptTable]:
    return {table.name: ScriptTable(path=str(table.path), source=table.source.name) for table in tables}


def _names_in(code: str) -> tuple[set[str] | None, set[str]]:
    """Each KEY of `tables['KEY']`, or None if `tables` is used in any other way; and the code's variables."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # running it will say so
        return set(), set()
    variables = [node.id for node in nodes if isinstance(node, ast.Name)]
    keys = []
    for node in nodes:
        match node:
            case ast.Subscript(value=ast.Name(id="tables"), slice=ast.Constant(value=str(key))):
                keys.append(key)
    is_open = variables.count("tables") > len(keys) or not {"eval", "exec", "globals", "vars"}.isdisjoint(variables)
    return None if is_open else set(keys), set(variables)
