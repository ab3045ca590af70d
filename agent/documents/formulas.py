"""Keeps the cells of a produced spreadsheet from running as formulas when someone opens it."""

import codecs
import io
import re
import zipfile
from pathlib import Path

from agent.documents.bounded import ReaderLimits, UnreadableError, run_bounded
from agent.documents.formats import BINARY_SUFFIXES, SPREADSHEET_SUFFIXES
from agent.documents.options import ReadingOptions
from agent.documents.packed import OFFICE_CONTAINER
from agent.documents.tables.delimited import is_tab_separated
from agent.engine.files import write_atomically
from agent.errors import InputError

MAX_SHEET_BYTES = 1 << 30
BASE_SECONDS = 30
UNREAD_WORKBOOKS = (".xlt", ".xltx", ".xltm", ".xlam", ".ots", ".fods")  # a tool can write them, but they are no inputs
SPREADSHEETS = {*SPREADSHEET_SUFFIXES, *UNREAD_WORKBOOKS}
UNCHECKABLE = (".slk", ".sylk", ".dif")
SEPARATORS = {".tsv": "\t", ".tab": "\t", ".txt": "\t", ".psv": "|"}

_TRIGGER = re.compile(r"\s*[=+\-@]")
# A signed amount has no letters to call a function with. One or two dashes are a placeholder for "none".
_HARMLESS = re.compile(
    r"\s*(?:[-+][^\x00-\x1f!-#%-\x7f]{0,4}\d[\d.,' \xa0]*(?:[eE][-+]?\d+)?[^\x00-$&-\x7f]{0,4}\$?|--?|\+)\s*"
)
_CELL = re.compile(rb"<((?:\w+:)?)c\b([^>]*)(?<!/)>(.*?)</\1c>", re.DOTALL)
_FORMULA = re.compile(rb"<(?:\w+:)?f\b[^>]*?(?:/>|>(.*?)</(?:\w+:)?f>)", re.DOTALL)
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
_FORMULA_ATTRIBUTE = re.compile(rb"""(<[^<>]*?)\s(?:\w+:f(?:ormula|mla)|\w+:Formula)\s*=\s*(?:"[^"<]*"|'[^'<]*')""")
_HTML_FORMULA = re.compile(rb"<t[dh]\b[^<>]*>\s*(?==)", re.IGNORECASE)


def defuse(path: Path, reading: ReadingOptions) -> None:
    """Turn formulas in a spreadsheet or a delimited table into text, in place. A file with none keeps every byte."""
    _, dot, ending = path.name.rstrip(". ").lower().rpartition(".")  # Windows drops dots and spaces at the end
    suffix = dot + ending
    if dot and suffix in UNCHECKABLE:
        raise InputError(f"A {suffix} file cannot be checked for formulas. Write {path.name} as .csv or .xlsx.")
    if suffix not in SPREADSHEETS or (suffix == ".txt" and not is_tab_separated(path, reading)):
        return
    # A spreadsheet goes by the content: text that is named .xls opens as a table.
    if zipfile.is_zipfile(path):
        limits = ReaderLimits.for_size(path.stat().st_size, BASE_SECONDS)
        try:
            run_bounded(_defuse_archive, str(path.absolute()), limits=limits, advice="Write it as CSV.")
        except UnreadableError as error:
            raise InputError(f"{path.name} cannot be checked for formulas: {error}") from error
    elif not (content := path.read_bytes()).startswith(OFFICE_CONTAINER):
        is_markup = suffix in (*BINARY_SUFFIXES, *UNREAD_WORKBOOKS) and _MARKUP.match(content)
        safe = _markup(content) if is_markup else _delimited(content, suffix)
        if safe != content:
            write_atomically(path, safe)


def _defuse_archive(name: str) -> None:
    path = Path(name)
    content = path.read_bytes()
    if (safe := _workbook(content, path.name)) != content:
        write_atomically(path, safe)


def _markup(content: bytes) -> bytes:
    """In OpenDocument and Excel's XML a formula is an attribute beside the cell's value. In HTML it is the text."""
    return _HTML_FORMULA.sub(rb"\g<0>'", _FORMULA_ATTRIBUTE.sub(rb"\1", content))


def _delimited(content: bytes, suffix: str) -> bytes:
    # Latin-1 maps bytes to characters one to one, so any encoding that extends ASCII survives unchanged.
    marks = {codecs.BOM_UTF8: "latin-1", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    mark = next((mark for mark in marks if content.startswith(mark) and (len(mark) == 3 or len(content) % 2 == 0)), b"")
    encoding = marks.get(mark, "latin-1")
    text = content[len(mark) :].decode(encoding, "surrogatepass")
    # Which separator applies is up to the reader's spreadsheet, so each one outside quotes starts a cell.
    separators = SEPARATORS.get(suffix, ",;\t")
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
    safe = {
        part: _CELL.sub(_as_text, xml) for part, xml in parts.items() if "worksheets/" in part and _FORMULA.search(xml)
    }
    if "content.xml" in parts:
        safe["content.xml"] = _markup(parts["content.xml"])
    if all(parts[part] == xml for part, xml in safe.items()):
        return content
    parts |= safe
    # Excel calls a workbook damaged if its calculation chain lists a cell that has no formula.
    parts.pop("xl/calcChain.xml", None)
    for index in parts.keys() & {"[Content_Types].xml", "xl/_rels/workbook.xml.rels"}:
        parts[index] = re.sub(rb"<[^<>]*calcChain[^<>]*/>", b"", parts[index])
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for part, data in parts.items():
            packing = zipfile.ZIP_STORED if part == "mimetype" else zipfile.ZIP_DEFLATED  # as OpenDocument requires
            archive.writestr(zipfile.ZipInfo(part), data, packing)
    return result.getvalue()


def _as_text(cell: re.Match[bytes]) -> bytes:
    prefix, attributes, body = cell.groups()
    if not (formula := _FORMULA.search(body)):
        return cell[0]
    attributes = re.sub(rb"""\s(?:t|cm)=["'][^"']*["']""", b"", attributes)
    template = b'<@c%s t="inlineStr"><@is><@t>=%s</@t></@is></@c>'.replace(b"@", prefix)
    return template % (attributes, formula[1] or b"")
