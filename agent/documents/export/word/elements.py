"""Word's XML, where python-docx has no method for it."""

from collections.abc import Iterable
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import nsmap, qn
from lxml import etree


def element(tag: str, *children: Any, **attributes: object) -> Any:
    made = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def select(root: Any, path: str, **variables: str) -> list[Any]:
    """XPath with Word's prefixes, which python-docx offers only on the elements that it has a class for."""
    return list(etree.XPath(path, namespaces=nsmap)(root, **variables))


def remove(elements: Iterable[Any]) -> None:
    for one in list(elements):
        if one.getparent() is not None:
            one.getparent().remove(one)


def keep_only(parent: Any, tags: Iterable[str]) -> None:
    kept = {qn(f"w:{tag}") for tag in tags}
    remove(child for child in parent if child.tag not in kept)


def text_of(root: Any) -> str:
    return "".join(select(root, ".//w:t/text()"))
