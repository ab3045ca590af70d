"""A code change as a reviewer reads it: summary, warnings, plan, checks and diffs."""

import re
from collections.abc import Iterator
from html import escape
from typing import Any

from agent.server.page.markup import disclosure, download, listing, notes
from agent.tracer.text import count

MOST_DIFF_LINES = 2_000  # of one file
MOST_OPEN_LINES = 1_500  # past these, files start closed
LONGEST_LINE = 2_000
VERDICTS = {"passed": "good", "failed": "bad"}
STATUSES = {"added": "good", "deleted": "bad"}
HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
# These reorder the text around them, so that code can read as something other than what it does.
BIDIRECTIONAL = re.compile("[\u202a-\u202e\u2066-\u2069]")


def review_of(data: dict[str, Any], run: str) -> str:
    """`run` is the run's address."""
    changes = data["changes"]
    html = f'<p class="lead">{escape(data["summary"])}</p>' * bool(data["summary"]) + notes(data["warnings"])
    checks = (
        f'<span class="{VERDICTS.get(check["verdict"], "warn")}">{escape(check["verdict"])}</span> '
        f'<div><b>{escape(check["label"])}</b> <span class="lines">{escape(check["text"])}</span></div>'
        for check in data["checks"]
    )
    halves = {"Plan": listing(map(escape, data["plan"]), tag="ol"), "Checks": listing(checks, "checks")}
    shown = "".join(f"<div><h3>{name}</h3>{half}</div>" for name, half in halves.items() if half)
    html += f'<div class="halves">{shown}</div><h3>{count(len(changes), "changed file")} '
    html += f"{_sizes(changes) if changes else ''}</h3>"
    lines = 0
    for change in changes:
        lines += change["diff"].count("\n")
        html += _file(change, run, is_open=lines <= MOST_OPEN_LINES or change is changes[0])
    return html


def _sizes(changes: list[dict[str, Any]]) -> str:
    added, removed = (sum(change.get(side, 0) for change in changes) for side in ("added", "removed"))
    return f'<span class="sizes"><ins>+{added:,}</ins> <del>−{removed:,}</del></span>'


def _file(change: dict[str, Any], run: str, is_open: bool) -> str:
    path, status = change["path"], change["status"]
    summary = f'<b>{_code(path)}</b> <span class="{STATUSES.get(status, "soft")}">{escape(status)}</span> '
    summary += '<span class="warn">existing test</span> ' * bool(change.get("existing_test")) + _sizes([change])
    copies = "".join(
        download(side.capitalize(), f"{run}/content/{change[side]}", f"{side}-{path.rpartition('/')[2]}")
        for side in ("before", "after")
        if change.get(side)
    )
    html = f'{diff(change["diff"], path)}<p class="downloads">Download {copies}</p>'
    return disclosure(f"diff {path} {change.get('after')}", summary, html, is_open=is_open, look="file")


def diff(text: str, name: str) -> str:
    lines = text.removesuffix("\n").split("\n")
    more = len(lines) - MOST_DIFF_LINES
    return (
        f'<div class="diff" role="group" aria-label="Changes in {escape(name)}">'
        f"<table role=presentation>{''.join(_rows(lines[:MOST_DIFF_LINES]))}</table></div>"
    ) + notes([f"{count(more, 'more line')} of this diff are not shown."] if more > 0 else [])


def _rows(lines: list[str]) -> Iterator[str]:
    old = new = 0
    for line in lines:
        if hunk := HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
        sign = line[:1] if old or new else ""
        in_old, in_new = sign in ("-", " "), sign in ("+", " ")
        look = {"+": "added", "-": "removed", " ": "same"}.get(sign, "remark")
        shown = line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]}… ({len(line) - LONGEST_LINE:,} more)"
        numbers = f'<td data-line="{old if in_old else ""}"></td><td data-line="{new if in_new else ""}"></td>'
        yield f'<tr class="{look}">{numbers}<td>{_code(shown)}</td></tr>'
        old, new = old + in_old, new + in_new


def _code(text: str) -> str:
    return BIDIRECTIONAL.sub(lambda mark: f'<span class="bad">U+{ord(mark[0]):04X}</span>', escape(text.rstrip("\r")))
