"""The bits of a slide's XML that python-pptx has no call for. No text of the document is ever put into one."""

from copy import deepcopy
from typing import Any

from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls


def element(markup: str) -> Any:
    return parse_xml(f"<a:any {nsdecls('a', 'c', 'p')}>{markup}</a:any>")[0]


def fill(theme_colour: str, opacity: float = 1) -> Any:
    alpha = f'<a:alpha val="{round(opacity * 100_000)}"/>' if opacity < 1 else ""
    return element(f'<a:solidFill><a:schemeClr val="{theme_colour}">{alpha}</a:schemeClr></a:solidFill>')


def in_ink(font: Any, ink: Any) -> None:
    """Gives text outside a placeholder the colour of the layout's own, which may be white on a dark slide."""
    font._rPr.insert(0, fill("tx1") if ink is None else deepcopy(ink))
