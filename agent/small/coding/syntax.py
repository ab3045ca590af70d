"""Questions about Python source that may not even parse."""

import ast
import warnings

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom


def parsed(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def body_of(source: str) -> list[ast.stmt]:
    tree = parsed(source)
    return tree.body if tree else []


def definitions_in(source: str) -> list[Definition]:
    """The functions and classes at its top level."""
    return [node for node in body_of(source) if isinstance(node, Definition)]


def defined(source: str) -> list[str]:
    return [node.name for node in definitions_in(source)]


def names_in(node: ast.AST) -> set[str]:
    """Every variable that it reads or assigns."""
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def assigned_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
