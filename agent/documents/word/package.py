"""The XML parts of a Word file, each with every choice in it settled."""

import posixpath
from dataclasses import dataclass
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from agent.documents.word.markup import Element, attribute, children, find, is_on, name_of
from agent.documents.word.symbols import tick


@dataclass(frozen=True)
class Link:
    kind: str  # the last word of the relationship's type, such as "styles"
    target: str  # the part's name in the archive


class Part:
    """With no name, the package itself, which has only links."""

    def __init__(self, archive: ZipFile, name: str = "") -> None:
        self._archive = archive
        self._links = _links_of(archive, name)
        stored = _parse(archive, name) if name else None
        # Counted before anything is taken out, so that another reader of the file finds the same ones.
        self.numbers = {element: number for number, element in enumerate(paragraphs_and_rows(stored))}
        self.root: Element = _settled(stored) if name else None

    def linked(self, link_id: str | None) -> "Part | None":
        link = self._links.get(link_id or "")
        return Part(self._archive, link.target) if link else None

    def of_kind(self, kind: str) -> "Part | None":
        return self.linked(next((link_id for link_id, link in self._links.items() if link.kind == kind), None))

    def root_of(self, kind: str) -> Element | None:
        part = self.of_kind(kind)
        return part.root if part else None


def paragraphs_and_rows(root: Element | None) -> list[Element]:
    return [] if root is None else list(root.iter("{*}p", "{*}tr"))


def _parse(archive: ZipFile, name: str) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    with archive.open(name) as part:
        return etree.parse(part, parser).getroot()


def _links_of(archive: ZipFile, name: str) -> dict[str, Link]:
    """Only those to parts that are there. Names in a package have no letter case."""
    folder, file = posixpath.split(name)
    members = {member.lower(): member for member in archive.namelist()}
    listing = members.get(posixpath.join(folder, "_rels", f"{file}.rels").lower())
    if listing is None:
        return {}
    links = {}
    for link in _parse(archive, listing):
        target = posixpath.normpath(posixpath.join("/", folder, unquote(link.get("Target", "")))).lstrip("/").lower()
        if target in members and link.get("TargetMode") != "External":
            links[link.get("Id")] = Link(link.get("Type", "").rpartition("/")[2], members[target])
    return links


def _settled(root: Element) -> Element:
    for alternatives in list(root.iter("{*}AlternateContent")):
        _keep_one(alternatives)
    for deletion in list(root.iter("{*}del", "{*}moveFrom", "{*}cellDel")):
        _accept(deletion)
    for control in list(root.iter("{*}sdt")):
        _show_state(control)
    return root


def _keep_one(alternatives: Element) -> None:
    """Word saves a shape twice, for new readers and for old ones."""
    branches = list(alternatives)
    with_text = (branch for branch in branches if _texts(branch))
    kept = next(with_text, branches[0] if branches else ())
    for child in list(kept):
        alternatives.addprevious(child)
    _remove(alternatives)


def _accept(deletion: Element) -> None:
    """That of a paragraph's mark stays, as the sign that the paragraph runs on into the next."""
    holder = deletion.getparent()
    if name_of(holder) in ("trPr", "tcPr"):
        _remove(holder.getparent())
    elif name_of(holder) != "rPr":
        _remove(deletion)


def _show_state(control: Element) -> None:
    """Makes a content control's text say what was ticked or chosen, or that nothing was filled in."""
    properties, content = find(control, "sdtPr"), find(control, "sdtContent")
    if content is None:
        return
    texts = _texts(content)
    if (box := find(properties, "checkbox")) is not None:
        _set_mark(content, tick(is_on(find(box, "checked"))))
    elif is_on(find(properties, "showingPlcHdr")) and texts:
        texts[0].text = f"[not filled in: {texts[0].text}"
        texts[-1].text += "]"
    elif not texts and (chosen := _last_choice(properties)):
        _add_text(content, chosen)


def _set_mark(content: Element, mark: str) -> None:
    """The box's own character may be in any font, and a program that ticks it may leave the character as it was."""
    shown = next(content.iter("{*}t", "{*}sym"), None)
    if shown is None:
        _add_text(content, mark)
        return
    label = (shown.text or "").lstrip()
    if label[:2].isalnum() and len(label) > 1:  # words, with no box before them
        label = f"  {label}"
    shown.tag, shown.text = "t", mark + label[1:]


def _last_choice(properties: Element | None) -> str | None:
    for choices in (*children(properties, "dropDownList"), *children(properties, "comboBox")):
        last = attribute(choices, "lastValue")
        shown = {attribute(item, "value"): attribute(item, "displayText") for item in choices}
        return shown.get(last) or last
    return None


def _add_text(content: Element, text: str) -> None:
    paragraph = next(content.iter("{*}p"), content)
    etree.SubElement(etree.SubElement(paragraph, "r"), "t").text = text


def _texts(element: Element) -> list[Element]:
    return [text for text in element.iter("{*}t") if text.text]


def _remove(element: Element) -> None:
    if element.getparent() is not None:
        element.getparent().remove(element)
