"""Where storage and results go."""

import os
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path


class Places(NamedTuple):
    storage: Path
    outputs: Path

    @property
    def cache(self) -> Path:
        return self.storage / "cache"

    @property
    def conversations(self) -> Path:
        return self.storage / "conversations"


def places(home: str | os.PathLike[str] | None) -> Places:
    if not home:
        return Places(user_data_path("journeyman") / "storage", Path.cwd() / "outputs")
    root = Path(home).expanduser().resolve()
    return Places(root / "storage", root / "outputs")
