"""The data that an Office chart keeps of what it draws, as a table."""

import re
from datetime import datetime, timedelta

from agent.documents.markdown_rows import markdown_rows
from agent.documents.pieces import BREAK, Piece
from agent.documents.tables.number_formats import parse_format
from agent.documents.word.markup import Element, children, find, integer, name_of

DAY_ZERO = datetime(1899, 12, 30)
_DATE_FORMAT = re.compile(r"yy|mmm|[dm][-/.][dm]", re.IGNORECASE)
_PLACEHOLDER_NAME = re.compile(r"(?:Series ?\d*|Values?)?")


def chart_pieces(root: Element, place: str) -> list[Piece]:
    """A row for each category, and a column for each series. The title leads in to them."""
    title = _title(find(root, "chart"))
    header, rows = [""], dict[tuple[int, str], dict[int, str]]()
    for series in filter(_is_seen, root.iter("{*}ser")):
        data = _either(series, "val", "yVal")
        code = _shown_format(series) or _format_of(data)
        categories = _categories(_either(series, "cat", "xVal"))
        for index, value in _points(data).items():
            rows.setdefault((index, categories.get(index, "")), {})[len(header)] = _as_amount(value, code)
        name = " ".join(text.text or "" for holder in children(series, "tx") for text in holder.iter("{*}v"))
        header.append(title if title and _PLACEHOLDER_NAME.fullmatch(name) else name)
    if not rows:
        return [Piece("", place, unread="a chart")]
    body = [[label, *(row.get(column, "") for column in range(1, len(header)))] for (_, label), row in rows.items()]
    axes = map(_title, root.iter("{*}valAx"))  # they often give the unit
    lead = ", ".join(dict.fromkeys(filter(None, [title, *axes])))
    lines = [f"{lead}:{BREAK}"] if lead else []
    return [Piece(line, place) for line in [*lines, *markdown_rows([header, *body])]]


def _is_seen(series: Element) -> bool:
    """A waterfall's bars stand on others that have no fill and no labels."""
    is_unfilled_bar = name_of(series.getparent()) == "barChart" and find(series, "spPr", "noFill") is not None
    has_outline = find(series, "spPr", "ln", "solidFill") is not None
    has_labels = any(one.get("val") in ("1", "true") for one in series.iter("{*}showVal"))
    return not is_unfilled_bar or has_outline or has_labels


def _either(series: Element, name: str, other: str) -> Element | None:
    return next(iter([*children(series, name), *children(series, other)]), None)


def _title(holder: Element | None) -> str:
    texts = (text.text or "" for title in children(holder, "title") for text in title.iter("{*}t", "{*}v"))
    return " ".join("".join(texts).split())


def _shown_format(series: Element) -> str:
    """That of the labels on its points, or else of the value axis if there is only one."""
    plot = series.getparent()
    axes = children(plot.getparent(), "valAx")
    for holder in (find(series, "dLbls"), find(plot, "dLbls"), axes[0] if len(axes) == 1 else None):
        shown = find(holder, "numFmt")
        if shown is not None and parse_format(shown.get("formatCode", "")):
            # The axis of a chart that is stacked to 100% says nothing of the values.
            is_shares = any(grouping.get("val") == "percentStacked" for grouping in children(plot, "grouping"))
            return "" if is_shares else str(shown.get("formatCode"))
    return ""


def _format_of(data: Element | None) -> str:
    return "" if data is None else data.findtext(".//{*}formatCode") or ""


def _points(data: Element | None) -> dict[int, str]:
    """By index."""
    points = () if data is None else data.iter("{*}pt")
    return {integer(point.get("idx"), 0): point.findtext("{*}v") or "" for point in points}


def _categories(data: Element | None) -> dict[int, str]:
    """Those on several levels are joined, the outer one first."""
    inner, *outer_levels = [_points(level) for level in ([] if data is None else data.iter("{*}lvl"))] or [
        _points(data)
    ]
    for outer in outer_levels:
        for index in inner:
            begun = max((first for first in outer if first <= index), default=-1)
            inner[index] = f"{outer.get(begun, '')} {inner[index]}".strip()
    return _as_dates(inner) if _DATE_FORMAT.search(_format_of(data)) else inner


def _as_dates(points: dict[int, str]) -> dict[int, str]:
    """Days that each begin or end a month stand for their months."""
    try:
        days = {index: DAY_ZERO + timedelta(days=float(text)) for index, text in points.items()}
        are_months = all(1 in (day.day, (day + timedelta(days=1)).day) for day in days.values())
    except (ValueError, OverflowError):
        return points
    return {index: day.strftime("%b %Y" if are_months else "%Y-%m-%d") for index, day in days.items()}


def _as_amount(text: str, code: str) -> str:
    """To two decimals at most, unless it is small: a chart's further digits claim nothing."""
    known = parse_format(code)
    try:
        value = float(text) * (known.factor if known else 1)
    except ValueError:
        return text
    size = round(abs(value), 2) if abs(value) >= 1 else float(f"{abs(value):.3g}")
    digits = f"{size:,.15g}"
    return ("-" if value < 0 else "") + (known.with_unit(digits) if known else digits)
