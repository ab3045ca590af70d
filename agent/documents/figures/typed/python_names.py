"""What the operators and the well-known functions of a script do with their arguments, by name."""

import ast
import re

from agent.documents import sql

SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"}
NAMED_SIGNS = {"add": "+", "sub": "-", "subtract": "-", "mul": "*", "multiply": "*", "div": "/", "divide": "/"}
READS = re.compile(r"read|open|load|connect|sql|query|execute|glob|listdir|walk|stat$|get$|run$|table|input|parse")
_SELECTS = re.compile(
    r"head|tail|nlargest|nsmallest|most_common|quantile|percentile|shift|rolling|isin|between|query|[lg][te]|eq|ne|"
    r"sample|pct_change|diff|split|startswith|endswith|contains|strftime|strptime|to_datetime|read_\w+|open"
)
GROUPS = ("cut", "qcut", "histogram", "digitize")  # their edges are printed, but reach no count
PICKS = ("where", "fillna", "get", "max", "min", "maximum", "minimum", "clip")
STORES = ("append", "extend", "insert", "update", "add", "setdefault")
SHOWS = ("print", "pprint", "display", "write", "writerow", "writerows", "write_text", "dump")
KEEPS = ("float", "str", "Decimal", "list", "tuple", "array", "Series", "DataFrame", "dict", "dumps", "format", "join")
OPTIONS = ("axis", "indent", "ndigits", "decimals", "ddof", "n")


def name_of(node: ast.AST) -> str:
    """The last name in `f`, `a.f`, `a["f"]` or a call of one."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Constant(value=str(name)):
            return name
        case ast.Call(func=inner) | ast.Subscript(slice=inner):
            return name_of(inner)
        case ast.Tuple(elts=[*_, inner]):
            return name_of(inner)
    return ""


def only_selects(name: str, call: ast.Call) -> bool:
    """`head(5)` and `query("age > 30")` do, but not a call that is given SQL."""
    return bool(_SELECTS.fullmatch(name)) and not (call.args and sql.is_query(name_of(call.args[0])))
