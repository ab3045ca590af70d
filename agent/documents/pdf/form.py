"""What was filled into a PDF, as lines of text. None of it is among the text that its pages draw."""

from collections.abc import Iterable

from pypdf import PageObject, PdfReader

from agent.documents.pdf.entries import Entry, entries_on, entries_on_no_page, xfa_entries
from agent.documents.pdf.labels import Labels
from agent.documents.word.symbols import tick

LINE_HEIGHT = 6  # points within which boxes count as level with one another


def filled_in(page: PageObject) -> str:
    """In reading order. A label is found by its place, which can mislead, so the field's own name is given too."""
    entries = entries_on(page)
    filled = sorted(filter(_says_something, entries), key=lambda one: (round(one.box.top / -LINE_HEIGHT), one.box.left))
    if not filled:
        return ""
    labels = Labels(page, entries)
    return _listed("[Filled in on this page]", (_line(entry, labels.of(entry)) for entry in filled))


def filled_in_elsewhere(reader: PdfReader) -> str:
    """A LiveCycle form may hold each value twice, so its data is read only if no field has any text."""
    form = reader.root_object.get("/AcroForm")
    if form is None:
        return ""
    form, pages = form.get_object(), list(reader.pages)
    entries = list(entries_on_no_page(form, pages))
    placed = (entry for page in pages for entry in entries_on(page))
    if not any(entry.text and entry.is_ticked is None for entry in (*entries, *placed)):
        entries += xfa_entries(form)
    return _listed("[Filled in, on no page]", (_line(entry, "") for entry in entries if _says_something(entry)))


def _says_something(entry: Entry) -> bool:
    return bool(entry.text) or entry.is_ticked is not None


def _listed(heading: str, lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    return f"{heading}\n{text}" if text else ""


def _line(entry: Entry, label: str) -> str:
    label, text = label.rstrip(": "), "\n".join(entry.text.splitlines())
    source = f" [field: {entry.name}]" if label and entry.name.rstrip(": ").lower() not in ("", label.lower()) else ""
    if entry.is_ticked is not None:
        return f"{tick(entry.is_ticked)} {label or ': '.join(filter(None, [entry.name, text]))}{source}"
    label = label or entry.name.rstrip(": ")
    return f"{label}: {text}{source}" if label else text
