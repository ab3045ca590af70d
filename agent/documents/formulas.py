"""Keeps the cells of a produced spreadsheet from running as formulas when someone opens it."""

import codecs
import io
import re
import zipfile
from pathlib import Path

from agent.engine.files import write_atomically
from agent.errors import InputError

MAX_SHEET_BYTES = 1 << 30

_TRIGGER = re.compile(r"\s*[=+\-@]")
# A signed amount has no letters to call a function with. One or two dashes are a placeholder for "none".
_HARMLESS = re.compile(
    r"\s*(?:[-+][^\x00-\x1f!-#%-\x7f]{0,4}\d[\d.,' \xa0]*(?:[eE][-+]?\d+)?[^\x00-$&-\x7f]{0,4}\$?|--?|\+)\s*"
)
_CELL = re.compile(rb"<((?:\w+:)?)c\b([^>]*)(?<!/)>(.*?)</\1c>", re.DOTALL)
_FORMULA = re.compile(rb"<(?:\w+:)?f\b[^>]*?(?:/>|>(.*?)</(?:\w+:)?f>)", re.DOTALL)


def defuse(path: Path) -> None:
    """Turn formulas in a CSV, TSV or Excel file into text, in place. A file with none keeps every byte."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".xlsx", ".xlsm"):
        return
    content = path.read_bytes()
    safe = _delimited(content, suffix) if suffix.endswith("sv") else _workbook(content, path.name)
    if safe != content:
        write_atomically(path, safe)


def _delimited(content: bytes, suffix: str) -> bytes:
    # Latin-1 maps bytes to characters one to one, so any encoding that extends ASCII survives unchanged.
    marks = {codecs.BOM_UTF8: "latin-1", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    mark = next((mark for mark in marks if content.startswith(mark) and (len(mark) == 3 or len(content) % 2 == 0)), b"")
    encoding = marks.get(mark, "latin-1")
    text = content[len(mark) :].decode(encoding, "surrogatepass")
    # Which separator applies is up to the reader's spreadsheet, so each one outside quotes starts a cell.
    separators = "\t" if suffix == ".tsv" else ",;\t"
    cell = re.compile(rf'"((?:[^"]|"")*+)"?[^{separators}\r\n]*|[^{separators}\r\n]+')

    def quote(match: re.Match[str]) -> str:
        quoted = match[1] is not None
        value = match[0].replace('"', "") if quoted else match[0]
        if not _TRIGGER.match(value) or _HARMLESS.fullmatch(value):
            return match[0]
        return "\"'" + match[0][1:] if quoted else "'" + match[0]

    return mark + cell.sub(quote, text).encode(encoding, "surrogatepass")


def _workbook(content: bytes, name: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(item.file_size for item in archive.infolist()) > MAX_SHEET_BYTES:
                raise InputError(f"{name} unpacks to more than 1 GiB. Write it as several files, or as CSV.")
            parts = {item.filename: archive.read(item) for item in archive.infolist()}
    except zipfile.BadZipFile:
        return content  # no spreadsheet opens it either
    sheets = {part: xml for part, xml in parts.items() if "worksheets/" in part and _FORMULA.search(xml)}
    if not sheets:
        return content
    parts |= {part: _CELL.sub(_as_text, xml) for part, xml in sheets.items()}
    # Excel calls a workbook damaged if its calculation chain lists a cell that has no formula.
    parts.pop("xl/calcChain.xml", None)
    for index in parts.keys() & {"[Content_Types].xml", "xl/_rels/workbook.xml.rels"}:
        parts[index] = re.sub(rb"<[^<>]*calcChain[^<>]*/>", b"", parts[index])
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for part, data in parts.items():
            archive.writestr(zipfile.ZipInfo(part), data, zipfile.ZIP_DEFLATED)
    return result.getvalue()


def _as_text(cell: re.Match[bytes]) -> bytes:
    prefix, attributes, body = cell.groups()
    if not (formula := _FORMULA.search(body)):
        return cell[0]
    attributes = re.sub(rb"""\s(?:t|cm)=["'][^"']*["']""", b"", attributes)
    template = b'<@c%s t="inlineStr"><@is><@t>=%s</@t></@is></@c>'.replace(b"@", prefix)
    return template % (attributes, formula[1] or b"")
