"""YAML as workflows use it, read within limits that count what aliases stand for."""

from typing import Any

import yaml

from agent.engine.sizes import MB, MOST_VALUES, Size
from agent.errors import InputError


class TooMuchTextError(InputError):
    """A document is over its size once its aliases are written out."""


class TooDeepError(InputError):
    """A document nests too deeply."""


def read_yaml(content: bytes | str, most_characters: int, deepest: int) -> Any:
    loader = _Loader(content, most_characters, deepest)
    try:
        return loader.get_single_data()
    finally:
        loader.dispose()


def write_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


class _Loader(yaml.SafeLoader):
    """Keeps dates and words such as `no` as the text they are, and refuses a repeated key.

    It adds up the document's size as it reads, so that nothing is built, or merged with `<<`, from one too large.
    """

    def __init__(self, content: bytes | str, most_characters: int, deepest: int) -> None:
        super().__init__(content)
        self._most_characters, self._deepest = most_characters, deepest
        self._depth = 0
        self._size = Size()
        self._anchored: dict[str, Size] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        event, before = self.peek_event(), self._size  # type: ignore[no-untyped-call]
        if self._depth > self._deepest:
            raise TooDeepError(f"its values are nested more than {self._deepest} deep.")
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchored:
                raise InputError(f"*{event.anchor} is used inside itself. YAML aliases cannot form a loop.")
            self._size = self._size.plus(self._anchored[event.anchor])
        else:
            self._size = self._size.plus(Size(1, 1 + len(event.value) if isinstance(event, yaml.ScalarEvent) else 1))
            if event.anchor is not None:
                self._anchored[event.anchor] = self._size.plus(before, times=-1)
        if isinstance(parent, yaml.MappingNode) and index is None:  # a key counts as text, but not as a value
            self._size = self._size.plus(Size(values=-1))
        self._check_size()
        return node

    def _check_size(self) -> None:
        if self._size.values > MOST_VALUES:
            raise InputError(f"it expands to more than {MOST_VALUES:,} values. Use fewer YAML aliases.")
        if self._size.characters > self._most_characters:
            raise TooMuchTextError(f"it expands to more than {self._most_characters // MB} MB. Use fewer YAML aliases.")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.YAMLError(f"the key '{key.value}' is repeated on line {key.start_mark.line + 1}.")
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_boolean(self, node: yaml.ScalarNode) -> bool | str:
        return {"true": True, "false": False}.get(node.value.lower(), str(node.value))

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        is_code = ":" in node.value or (node.value.isdigit() and node.value.startswith("0") and node.value != "0")
        return str(node.value) if is_code else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: str(node.value))
_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_boolean)
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)
