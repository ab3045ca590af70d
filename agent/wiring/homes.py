"""What a home has saved follows it when it is moved or copied, so that work in the copy leaves the original alone."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.errors import StoreError
from agent.wiring.records import Records, StoredRecords


@dataclass(frozen=True)
class Move:
    home: str
    former: tuple[str, ...] = ()

    def __call__(self, text: str) -> str:
        """The text, with each path inside a former home now inside this one. One home may lie inside another."""
        if not any(home in text for home in self.former):
            return text
        homes = "|".join(map(re.escape, sorted({self.home, *self.former}, key=len, reverse=True)))
        return re.sub(rf"""(?<![\w./~-])(?:{homes})(?=[/'"\n]|$)""", lambda _: self.home, text)


class HomeRecords(Records):
    """Records in a home's storage, whose names may hold paths. The file notes each place where its home has been."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._home = path.parents[1]

    def move(self) -> Move:
        homes = self._checked(self._file.read())["homes"]
        return Move(str(self._home), tuple(homes[:-1]))

    def _checked(self, data: Any) -> StoredRecords:
        """With its paths moved to this home, which is put last in `homes`."""
        stored, home = super()._checked(data), str(self._home)
        homes = stored.get("homes") or self._copied_from(stored["entries"])
        if not (isinstance(homes, list) and all(isinstance(one, str) and os.path.isabs(one) for one in homes)):
            raise StoreError(f"'homes' in {self.path} is not a list of folders. Repair the file or delete it.")
        moved = Move(home, tuple(homes[-1:]))
        entries = {moved(name): value for name, value in stored["entries"].items()}
        return {**stored, "entries": entries, "homes": [*(one for one in homes if one != home), home]}

    def _copied_from(self, entries: dict[str, Any]) -> list[str]:
        """The first release noted no home. An original is known by having the same entry, about a path inside it."""
        for name, value in entries.items():
            for folder in self._folders_above(name):
                with suppress(StoreError):
                    if Records(folder / self.path.relative_to(self._home)).read().get(name) == value:
                        return [str(folder)]
        return []

    def _folders_above(self, name: str) -> Iterable[Path]:
        path = Path(name if os.path.isabs(name) else name.partition(" ")[2])  # a permission names its tool first
        return path.parents if path.is_absolute() else ()
