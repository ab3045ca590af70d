"""Runs inside the sandbox, as a script: executes `run_python`'s code, and explains a failure in a few lines.

It reads one JSON job from standard input, and imports nothing from Journeyman.
"""

import ast
import builtins
import importlib
import json
import linecache
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any

SCRIPT = "<script>"
USUAL_IMPORTS = {"pd": "pandas", "np": "numpy", "plt": "matplotlib.pyplot"}
MOST_NAMES_SHOWN = 40


class Tables(Mapping[str, Any]):
    """The inputs' cleaned tables, each loaded on first use."""

    def __init__(self, known: dict[str, dict[str, str]], problem: str) -> None:
        self.known, self.problem, self.folder = known, problem, os.getcwd()
        self.loaded: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self.known:
            by_file = [table for table, found in self.known.items() if found["source"] == name]
            if len(by_file) != 1:
                raise KeyError(f"There is no table {name!r}. {self!r}")
            name = by_file[0]
        if name not in self.loaded:
            import duckdb

            with open(os.path.join(self.folder, self.known[name]["source"]), "rb") as source:
                source.read(1)  # which marks the input as one that this script depends on
            configure_pandas()
            with duckdb.connect(config={"threads": 2}) as database:
                self.loaded[name] = database.read_parquet(self.known[name]["path"]).df()
        return self.loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self.known

    def __iter__(self) -> Iterator[str]:
        return iter(self.known)

    def __len__(self) -> int:
        return len(self.known)

    def __repr__(self) -> str:
        return f"Tables: {listed(self.known)}. {self.problem}".strip()


class Fallbacks(dict[str, Any]):
    """Built-in names, and behind them the tables and usual imports, so that the script's own names always win."""

    def __missing__(self, name: str) -> Any:
        if name in self["tables"]:
            return self["tables"][name]
        if name == "pd":
            configure_pandas()
        return self.setdefault(name, importlib.import_module(USUAL_IMPORTS[name]))


def configure_pandas() -> None:
    import pandas

    pandas.set_option("display.max_columns", 100, "display.width", 1000, "display.max_rows", 200)


def execute(code: str, namespace: dict[str, Any], tables: Tables) -> None:
    tree = ast.parse(code, SCRIPT)
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    if names & {*tables, *USUAL_IMPORTS}:  # only then, as it slows every use of a global name
        namespace["__builtins__"] = Fallbacks(vars(builtins), tables=tables)
    if "import pandas" in code:
        configure_pandas()
    # Models often end on a bare value, as in a notebook. A script that prints or writes has said what it meant to.
    last = tree.body[-1] if tree.body and not re.search(r"\bprint\(|\.write\w*\(", code) else None
    if isinstance(last, ast.Expr):
        tree.body.pop()
    exec(compile(tree, SCRIPT, "exec"), namespace)
    if isinstance(last, ast.Expr):
        value = eval(compile(ast.Expression(last.value), SCRIPT, "eval"), namespace)
        if value is not None:
            print(value)


def explain(error: Exception, namespace: dict[str, Any], tables: Tables) -> str:
    """The script's own failing lines, the error, and what exists in place of the thing that was not found."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == SCRIPT]
    lines = [f"Line {frame.lineno}: {(frame.line or '')[:200]}" for frame in frames[-3:]]
    lines.append("".join(traceback.format_exception_only(error)).strip()[:1000])
    if isinstance(error, FileNotFoundError):
        lines.append(f"Files here: {listed(sorted(os.listdir()))}.")
    elif isinstance(error, ModuleNotFoundError):
        lines.append("Packages cannot be installed. pandas, numpy, matplotlib, duckdb, docx and pypdf are there.")
    elif isinstance(error, NameError) and (tables or tables.problem):
        lines.append(repr(tables))
    elif isinstance(error, KeyError | AttributeError) and (pandas := sys.modules.get("pandas")):
        found = {**tables.loaded, **namespace}
        frames_by_id = {id(value): name for name, value in found.items() if isinstance(value, pandas.DataFrame)}
        lines += [f"Columns of {name}: {listed(found[name].columns)}." for name in list(frames_by_id.values())[-3:]]
    return "\n".join(lines)


def listed(names: Iterable[Any]) -> str:
    shown = [repr(name) for name in names]
    if len(shown) > MOST_NAMES_SHOWN:
        shown = [*shown[:MOST_NAMES_SHOWN], "..."]
    return ", ".join(shown) or "none"


def main() -> None:
    job = json.load(sys.stdin)
    tables = Tables(job["tables"], job["problem"])
    script = ModuleType("__main__")
    vars(script).update({"tables": tables, "params": job["params"], "__file__": os.path.abspath("script.py")})
    vars(script).update(job["params"])
    sys.modules["__main__"] = script  # where pickle and dataclasses look for the script's classes
    sys.argv = ["script.py"]
    sys.path.append(os.getcwd())  # last, so that an input named like a standard module does not replace it
    linecache.cache[SCRIPT] = (len(job["code"]), None, job["code"].splitlines(keepends=True), SCRIPT)
    try:
        execute(job["code"], vars(script), tables)
    except Exception as error:
        sys.exit(explain(error, vars(script), tables))


if __name__ == "__main__":
    main()
