"""An answer as a tree of elements and text, so that an editor's view never parses markup."""

import re
from collections.abc import Sequence

from markdown_it.tree import SyntaxTreeNode

from agent.coding.roles.guide import CITATION
from agent.documents.blocks import parser
from agent.run.coding import SourceLine
from agent.run.stored import Json, to_json

Node = str | Json  # text, or a `tag` with its `children`

HEADING = re.compile(r"h[1-6]")


def nodes_of(text: str, is_markdown: bool, places: Sequence[SourceLine]) -> list[Node]:
    """Blocking. A mention of one of the `places` is a node with that `place`. Other links and images become text."""
    if not text.strip():
        return []
    if not is_markdown:
        return [_element("p", [text])]
    return _Tree(places).children(SyntaxTreeNode(parser().parse(text)))


class _Tree:
    def __init__(self, places: Sequence[SourceLine]) -> None:
        self._places = places

    def children(self, parent: SyntaxTreeNode) -> list[Node]:
        return [node for child in parent.children for node in self._nodes(child)]

    def _nodes(self, node: SyntaxTreeNode) -> list[Node]:
        match node.type:
            case "text":
                return self._linked(node.content)
            case "code_inline":
                return [_element("code", self._linked(node.content))]
            case "fence" | "code_block":
                return [_element("pre", [node.content.removesuffix("\n")])]
            case "softbreak" | "hardbreak":  # models end a line where they mean one to end
                return ["\n"]
            case "inline" | "image":
                return self.children(node)
            case "link":
                return self._link(node)
            case "paragraph" if node.hidden:  # in a tight list
                return self.children(node)
            case "ordered_list":
                return [_element("ol", self.children(node)) | {"start": node.attrs.get("start", 1)}]
        return [_element("h4" if HEADING.fullmatch(node.tag) else node.tag, self.children(node))]

    def _link(self, node: SyntaxTreeNode) -> list[Node]:
        label, address = self.children(node), str(node.attrs["href"])
        if address in (child.content for child in node.children):
            return label
        return [*label, " (", *self._linked(address), ")"]

    def _linked(self, text: str) -> list[Node]:
        nodes: list[Node] = []
        end = 0
        for found in CITATION.finditer(text):
            if place := self._place(found[1].removeprefix("./"), int(found[2])):
                nodes += [text[end : found.start()], _element("span", [found[0]]) | {"place": to_json(place)}]
                end = found.end()
        return [node for node in (*nodes, text[end:]) if node]

    def _place(self, name: str, line: int) -> SourceLine | None:
        """An answer may leave out a file's first folders."""
        on_that_line = [place for place in self._places if place.line == line]
        exact = [place for place in on_that_line if place.path == name]
        matches = exact or [place for place in on_that_line if place.path.endswith(f"/{name}")]
        return matches[0] if len(matches) == 1 else None


def _element(tag: str, children: list[Node]) -> Json:
    return {"tag": tag, "children": children}
