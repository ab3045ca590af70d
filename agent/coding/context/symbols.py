"""What a source file defines. Patterns find it in any file, however broken; Python's parser gives exact ranges."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

LONGEST_SIGNATURE = 160
MOST_SYMBOLS = 3000  # of one file

# Each pattern is tried after the indentation of every line, and has the name in its only group that matches.
# Repeats are possessive or bounded, so that no line takes long.
_NAME = r"([\w$\x80-\U0010ffff]++)"
_NO_STATEMENT = r"(?!(?:if|for|foreach|while|switch|catch|return|else|new|throw|await|do|case|using|function|yield)\b)"
_MODIFIERS = (
    r"(?:(?:public|private|protected|internal|static|final|abstract|sealed|open|override|data|partial|async|suspend"
    r"|inline|readonly|export|default|declare|case|typedef|enum(?= class)) )*+"
)
_TYPE = rf"{_MODIFIERS}(?:class|interface|enum|struct|record|trait|object|protocol|extension|union) {_NAME}"
_SCRIPT = (
    rf"{_MODIFIERS}(?:(?:class|interface|(?:const )?enum|namespace) {_NAME}|function\b[ *]*+{_NAME}"
    rf"|type {_NAME}(?= =|<)"
    rf"|(?:(?<=\nexport )(?:const|let) |(?<=\n)(?:module\.)?exports\.){_NAME}"
    rf"|(?:(?:const|let|var) |[\w.]{{1,60}}\.prototype\.){_NAME} = (?:async )?"
    r"(?:function\b|(?:\([^()]{0,300}+\)(?::[^=\n]{0,80}+)?|\w++) ?=>)"
    rf"|(?:[gs]et )?{_NO_STATEMENT}#?{_NAME}(?:<[^>\n]{{0,80}}+>)? ?\([^()]{{0,300}}+\)(?::[^\n{{;]{{1,120}}+| ?)\{{)"
)
_TYPED = (
    rf"{_NO_STATEMENT}(?:[\w:<>\[\],.?*&]++ ){{1,8}}[*&]*+(?:\w++::)*+{_NAME}\("
    r"(?=[^;\n]{0,300}+\n|[^;{\n]{0,300}+\{)"
)
_PYTHON = rf"(?:def|class|async def) {_NAME}|(?<=\n)([A-Z][A-Z0-9_]++)(?= =|:)"
_KEYWORD = rf"{_TYPE}|{_MODIFIERS}(?:fun|func|function|def) (?:\w++\.)?{_NAME}"
LANGUAGES = {
    "Python": (".py .pyi .pyw", _PYTHON),
    "JavaScript": (".js .jsx .mjs .cjs .vue .svelte", _SCRIPT),
    "TypeScript": (".ts .tsx .mts .cts", _SCRIPT),
    "Go": (".go", rf"(?<=\n)(?:func (?:\([^)\n]{{0,200}}+\) )?|type ){_NAME}"),
    "Rust": (
        ".rs",
        r"(?:pub(?:\([\w :]++\))? )?(?:(?:async|unsafe|const|extern \"C\") )*+"
        rf"(?:fn|struct|enum|trait|type|mod|macro_rules!|impl(?:<[^>\n]{{0,80}}+>)?(?: [\w:<>]++ for)?) {_NAME}",
    ),
    "Java": (".java", f"{_TYPE}|{_TYPED}"),
    "C#": (".cs", f"{_TYPE}|{_TYPED}"),
    "C": (".c .h", rf"(?<=\n)(?:{_TYPE}|{_TYPED})"),
    "C++": (".cc .cpp .cxx .hpp .hh", f"{_TYPE}|{_TYPED}"),
    "Kotlin": (".kt .kts", _KEYWORD),
    "Swift": (".swift", _KEYWORD),
    "Scala": (".scala", _KEYWORD),
    "PHP": (".php", _KEYWORD),
    "Ruby": (".rb", rf"(?:def (?:self\.)?|class |module ){_NAME}"),
    "Shell": (".sh .bash", rf"function {_NAME}|{_NAME} ?\(\)"),
}
_BY_SUFFIX = {suffix[1:]: language for language, (suffixes, _) in LANGUAGES.items() for suffix in suffixes.split()}


@dataclass(frozen=True, slots=True)
class Symbol:
    name: str
    signature: str
    parent: int | None  # the position, in the file's symbols, of the class or the like that holds it
    line: int


def language_of(path: str) -> str | None:
    _, dot, suffix = path.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None


def names(source: str, language: str) -> list[str]:
    """The quick look that every file of a project gets."""
    return ["".join(groups) for groups in _pattern(language).findall(f"\n{source}")]


def symbols(source: str, language: str) -> list[Symbol]:
    """In the file's order, without what is local to a function."""
    source = "\n" + (_without_long_strings(source) if language == "Python" else source)
    found: list[Symbol] = []
    around: list[tuple[int, int | None]] = []  # indentation and position; None for a function
    line = counted_to = 0
    for match in islice(_pattern(language).finditer(source), MOST_SYMBOLS):
        line += source.count("\n", counted_to, match.start() + 1)
        counted_to = match.start() + 1
        text = source[match.start() + 1 : match.end() + 500]
        indent = len(text) - len(text.lstrip(" \t"))
        while around and around[-1][0] >= indent:
            around.pop()
        if around and around[-1][1] is None:
            continue
        signature = _signature(text[indent:], language)
        holds = re.search(
            r"\b(class|interface|impl|trait|struct|enum|object|mod|module|namespace|record|extension)\b",
            signature.partition("(")[0],
        )
        found.append(Symbol(match[match.lastindex or 0], signature, around[-1][1] if around else None, line))
        around.append((indent, len(found) - 1 if holds else None))
    return found


def bodies(source: str, found: list[Symbol], most_lines: int) -> list[str]:
    """The text from each symbol of the file to the next."""
    lines = source.split("\n")
    ends = [*(symbol.line for symbol in found[1:]), len(lines) + 1]
    spans = ((symbol.line, min(end, symbol.line + most_lines)) for symbol, end in zip(found, ends, strict=False))
    return ["\n".join(lines[start - 1 : end - 1]) for start, end in spans]


def definitions(source: str) -> list[tuple[str, int, int]]:
    """Qualified name, first line and last line of each Python class, function and method; none if it cannot be parsed.

    Lines count from 1 and include decorators. A class comes before its methods. Local functions are left out.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_definitions(ast.parse(source.removeprefix("\ufeff")), "", source.split("\n")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _definitions(parent: ast.AST, prefix: str, lines: list[str]) -> Iterator[tuple[str, int, int]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            while node.decorator_list and 1 < first <= len(lines) and not lines[first - 1].lstrip().startswith("@"):
                first -= 1  # a decorator in brackets starts above its expression
            yield prefix + node.name, first, node.end_lineno or node.lineno
            if isinstance(node, ast.ClassDef):
                yield from _definitions(node, f"{prefix}{node.name}.", lines)
        elif not isinstance(node, ast.expr):
            yield from _definitions(node, prefix, lines)


@cache
def _pattern(language: str) -> re.Pattern[str]:
    return re.compile(rf"\n[ \t]*+(?:{LANGUAGES[language][1]})", re.ASCII)


def _without_long_strings(source: str) -> str:
    """Examples in a docstring define nothing."""
    tokens = r"""(?s)#[^\n]*+|("{3}|'{3})(?:\\.|.)*?(?:\1|\Z)|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?"""

    def shortened(token: re.Match[str]) -> str:
        if token[1]:  # the triple quotes
            return '"..."' + "\n" * token[0].count("\n")
        if token[0].startswith("#"):
            return ""
        return token[0]

    return re.sub(tokens, shortened, source)


def _signature(text: str, language: str) -> str:
    """A definition up to its body, on one line."""
    depth, end = 0, len(text)
    for match in re.finditer(r"[()\[\]{}\n;]|=>| = |:(?=\s)", text):
        sign = match[0]
        is_body = sign in ("\n", "{", ";", "=>") or (language == "Python" and sign in (":", " = "))
        if depth <= 0 and is_body:
            end = match.start()
            break
        depth += (sign in "([{") - (sign in ")]}")
    line = " ".join(text[:end].split()).replace("( ", "(").replace(", )", ")").replace(" )", ")").rstrip(" =")
    return line if len(line) <= LONGEST_SIGNATURE else f"{line[:LONGEST_SIGNATURE]}..."
