"""What was typed, ticked or chosen in a PDF: the values of form fields, and text that was typed on a page."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lxml import etree
from pypdf.generic import ByteStringObject, NullObject, StreamObject, create_string_object

DEEPEST = 32  # of fields within fields, which in a damaged file may form a circle
HIDDEN = 1 << 1  # among an annotation's flags
PASSWORD, RADIO, PUSH_BUTTON = 1 << 13, 1 << 15, 1 << 16  # among a field's
OFF = "Off"


@dataclass(frozen=True)
class Box:
    """A place on a page, in points from its lower left corner."""

    left: float = 0
    bottom: float = 0
    right: float = 0
    top: float = 0


@dataclass(frozen=True)
class Entry:
    box: Box
    text: str  # empty if it was left blank. Of a tick box, the name of the choice that it stands for, if any.
    name: str = ""  # its tooltip, or else its name. Text that was typed on the page has none.
    is_ticked: bool | None = None  # None unless it is a tick box or a radio button


def entries_on(page: Any) -> list[Entry]:
    """Blank ones too, since they show which text is whose label."""
    found = []
    for annotation in _dictionaries(_get(page, "/Annots")):
        kind = _get(annotation, "/Subtype")
        if kind == "/Widget" and not _flags(_get(annotation, "/F")) & HIDDEN:
            found.append(_field_entry(annotation))
        elif kind == "/FreeText" and not _flags(_get(annotation, "/F")) & HIDDEN:
            typed = _text(_get(annotation, "/Contents")) or _without_markup(_text(_get(annotation, "/RC")))
            found.append(Entry(_box_of(annotation), typed))
    return found


def entries_on_no_page(form: Any, pages: list[Any]) -> Iterator[Entry]:
    """Fields with a value but no box, as some programs leave them when they fill in a form or join pages."""
    placed = {_full_name(one) for page in pages for one in _dictionaries(_get(page, "/Annots"))}
    waiting, visited = _dictionaries(_get(form, "/Fields"))[::-1], set()
    while waiting:
        field = waiting.pop()
        if id(field) in visited:
            continue
        visited.add(id(field))
        named_kids = [kid for kid in _dictionaries(_get(field, "/Kids")) if "/T" in kid]
        waiting += reversed(named_kids)
        if not named_kids and _full_name(field) not in placed and _inherited(field, "/V") is not None:
            yield _field_entry(field)


def xfa_entries(form: Any) -> Iterator[Entry]:
    """The data of a form made with Adobe's LiveCycle, whose own pages may only say "Please wait"."""
    packets = _get(form, "/XFA")
    streams = _dictionaries(packets) if isinstance(packets, list) else [packets]
    for stream in streams:
        if not isinstance(stream, StreamObject) or b"datasets" not in stream.get_data():
            continue
        root = _parse(stream.get_data())
        for data in () if root is None else root.iterfind(".//{http://www.xfa.org/schema/xfa-data/1.0/}data"):
            for leaf in data.iterdescendants("{*}*"):
                if not len(leaf) and leaf.text:
                    yield Entry(Box(), leaf.text.strip(), leaf.tag.rpartition("}")[2])


def _field_entry(widget: Any) -> Entry:
    box, name = _box_of(widget), _text(_inherited(widget, "/TU")) or _full_name(widget)
    kind, flags, value = _inherited(widget, "/FT"), _flags(_inherited(widget, "/Ff")), _inherited(widget, "/V")
    if kind == "/Btn" and not flags & PUSH_BUTTON:
        choice, is_ticked = _state(widget, _text(value).removeprefix("/"))
        is_one_of_several = flags & RADIO or "/T" not in widget
        return Entry(box, _option_named(widget, choice) if is_one_of_several else "", name, is_ticked)
    if value is None or kind == "/Btn" or (kind == "/Tx" and flags & PASSWORD):
        text = ""
    elif kind == "/Sig":
        text = f"[has a digital signature, not verified] {_text(_get(value, '/Name'))}".strip()
    else:
        shown = _shown_options(widget)
        values = map(_text, value if isinstance(value, list) else [value])
        text = "; ".join(shown.get(one, one) for one in values)
    return Entry(box, text, name)


def _state(widget: Any, value: str) -> tuple[str, bool]:
    """The name of a button's "on" state, and whether it is in it. Its field's value counts before its appearance."""
    looks = _get(_get(widget, "/AP"), "/N")
    has_states = isinstance(looks, dict) and not isinstance(looks, StreamObject)
    states = [state[1:] for state in looks if state[1:] != OFF] if has_states else []
    appearance = _text(_get(widget, "/AS")).removeprefix("/")
    is_alone = "/T" in widget
    if not states:
        current = (value or appearance) if is_alone else (appearance or value)
        return ("", False) if current in ("", OFF) else (current, True)
    if is_alone and value not in (*states, OFF):  # a program wrote a word of its own, such as "Yes" for "On"
        return states[0], appearance in states if appearance else bool(value)
    return states[0], (value or appearance) in states


def _option_named(widget: Any, state: str) -> str:
    """A state may be only the place of its name in a list."""
    options = _inherited(widget, "/Opt")
    names = {str(index): _text(one) for index, one in enumerate(options)} if isinstance(options, list) else {}
    return names.get(state, state)


def _shown_options(field: Any) -> dict[str, str]:
    """A list may store one text for a choice and show another."""
    options = _inherited(field, "/Opt")
    pairs = (option.get_object() for option in options) if isinstance(options, list) else ()
    return {_text(pair[0]): _text(pair[1]) for pair in pairs if isinstance(pair, list) and len(pair) == 2}


def _lineage(field: Any) -> list[Any]:
    found: list[Any] = []
    while isinstance(field, dict) and len(found) < DEEPEST:
        found.append(field)
        field = _get(field, "/Parent")
    return found


def _inherited(field: Any, key: str) -> Any:
    return next((value for one in _lineage(field) if (value := _get(one, key)) is not None), None)


def _full_name(field: Any) -> str:
    return ".".join(filter(None, (_text(_get(one, "/T")) for one in reversed(_lineage(field)))))


def _box_of(annotation: Any) -> Box:
    try:
        x1, y1, x2, y2 = (float(number.get_object()) for number in _get(annotation, "/Rect"))
    except (TypeError, ValueError):
        return Box()
    return Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))


def _get(holder: Any, key: str) -> Any:
    value = holder[key] if isinstance(holder, dict) and key in holder else None
    return None if isinstance(value, NullObject) else value


def _dictionaries(array: Any) -> list[Any]:
    items = (item.get_object() for item in array) if isinstance(array, list) else ()
    return [item for item in items if isinstance(item, dict)]


def _flags(value: Any) -> int:
    return value if isinstance(value, int) else 0


def _text(value: Any) -> str:
    value = None if value is None else value.get_object()
    if isinstance(value, StreamObject):
        value = create_string_object(value.get_data())
    if isinstance(value, ByteStringObject):
        value = value.decode(errors="replace")
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _without_markup(rich: str) -> str:
    root = _parse(rich.encode()) if rich else None
    if root is None:
        return ""
    paragraphs = list(root.iter("{*}p")) or [root]
    return "\n".join("".join(paragraph.itertext()) for paragraph in paragraphs).strip()


def _parse(xml: bytes) -> Any:
    try:
        return etree.fromstring(xml.strip(), etree.XMLParser(resolve_entities=False, recover=True))
    except etree.XMLSyntaxError:
        return None
