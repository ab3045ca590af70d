"""Formulas that were saved without a result, as programs other than spreadsheets save them.

Such a cell holds nothing, or 0 as a placeholder. Only those cells are calculated: a saved result is never replaced.
"""

import html
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring
from xml.parsers import expat
from zipfile import ZipFile

from agent.documents.tables.model import shown
from agent.documents.tables.sheet_xml import BOOK, Cursor, sheet_members
from agent.words import counted

FIX = "Open the file in a spreadsheet program, let it calculate, and save it."
FORMULA = re.compile(rb"<(?:\w+:)?f(?: [^<>]*)?>([^<]*)")
CALL = re.compile(r""""[^"]*"|'[^']*'|\[[^\]]*\]|\b([A-Za-z_][\w.]*+)\(""")  # what is quoted is passed over

Place = tuple[int, int]  # the row and the column, from 0


@dataclass(slots=True)
class Results:
    """For the formulas of one sheet that had none."""

    values: dict[Place, object] = field(default_factory=dict)  # None where it is not known
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)


def calculate_missing(archive: ZipFile | None, path: Path, scratch: Path) -> dict[str, Results]:
    """By the sheet's name."""
    if archive is None or not (missing := _missing(archive)):
        return {}
    import formualizer
    import python_calamine as calamine

    if unknown := _unknown_function(archive):  # IFERROR would hide its failure, so no result could be trusted
        return _not_calculated(missing, f"the function {shown(unknown)} is not known")
    copy = scratch / "calculated.xlsx"
    try:
        summary = formualizer.recalculate_xlsx_file(str(path), str(copy))["summary"]
        with calamine.CalamineWorkbook.from_path(copy) as book:
            return {
                name: _results(saved, book.get_sheet_by_name(name).to_python(skip_empty_area=False), summary, name)
                for name, saved in missing.items()
            }
    except OSError as error:
        return _not_calculated(missing, shown(str(error).rpartition("failed: ")[2], 120))
    finally:
        copy.unlink(missing_ok=True)


def _unknown_function(archive: ZipFile) -> str | None:
    import formualizer

    names = set()
    for member in sheet_members(archive).values():
        for formula in FORMULA.finditer(archive.read(member)):
            names.update(CALL.findall(html.unescape(formula[1].decode(errors="replace"))))
    trial = formualizer.Workbook()
    trial.add_sheet("trial")
    for name in sorted(names - {""}):
        trial.set_formula("trial", 1, 1, f"={name}(1)")
        result = trial.evaluate_cell("trial", 1, 1)
        if isinstance(result, dict) and result.get("kind") == "Name":
            return str(name)
    return None


def _not_calculated(missing: dict[str, dict[Place, str]], reason: str) -> dict[str, Results]:
    return {
        name: Results(dict.fromkeys(saved), caveats=[without_results(len(saved), reason)])
        for name, saved in missing.items()
    }


def without_results(formulas: int, reason: str) -> str:
    return (
        f"The file has no result for {counted(formulas, 'formula')}, which could not be calculated here ({reason}). "
        f"Those cells are empty, so sums leave them out. {FIX}"
    )


def _results(saved: dict[Place, str], rows: list[list[Any]], summary: dict[str, Any], sheet: str) -> Results:
    results = Results()
    for row, column in saved:
        is_within = row < len(rows) and column < len(rows[row])
        results.values[row, column] = rows[row][column] if is_within else None
    if changed := sum(not saved[place] or value != 0 for place, value in results.values.items()):
        results.notes.append(f"Calculated {counted(changed, 'formula')} for which the file has no result.")
    if changed and (errors := summary["sheets"].get(sheet, {}).get("errors")):
        results.caveats.append(without_results(errors, " or ".join(summary["error_summary"])))
    return results


def _missing(archive: ZipFile) -> dict[str, dict[Place, str]]:
    """For each sheet, what is saved for the formulas that lack a result.

    A 0 is a placeholder if the workbook asks to be calculated on opening, or no formula has another result.
    """
    saved = {name: _saved_results(archive, member) for name, member in sheet_members(archive).items()}
    if not any(saved.values()):
        return {}
    settings = fromstring(archive.read(BOOK)).find("{*}calcPr")
    asks = settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")
    has_results = any(text not in ("", "0") for sheet in saved.values() for text in sheet.values())
    lacking = ("", "0") if asks or not has_results else ("",)
    found = {name: {place: text for place, text in sheet.items() if text in lacking} for name, sheet in saved.items()}
    return {name: sheet for name, sheet in found.items() if sheet}


def _saved_results(archive: ZipFile, member: str) -> dict[Place, str]:
    """Of each formula. One whose result is an empty text has a space, to set it apart from one with no result."""
    xml = archive.read(member)
    if not FORMULA.search(xml):
        return {}
    saved: dict[Place, str] = {}
    cursor, parser = Cursor(), expat.ParserCreate()
    is_text = False

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal is_text
        is_extension = tag.startswith("xm:")  # a rule for validation or colours has formulas of its own
        tag = cursor.enter(tag, attributes)
        place = cursor.row - 1, cursor.column - 1
        if tag == "c":
            is_text = attributes.get("t") == "str"
        elif tag == "f" and not is_extension:
            saved[place] = ""
        elif tag in ("v", "t") and place in saved:
            saved[place] = " " if is_text else ""
            parser.CharacterDataHandler = lambda text: saved.update({place: "0" if text == "0.0" else text})

    def end(tag: str) -> None:
        parser.CharacterDataHandler = None

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.Parse(xml, True)
    return saved
