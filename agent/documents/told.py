"""What a workspace and a run have been told about their tables. It is quick to import, unlike what reads them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

if TYPE_CHECKING:
    from agent.documents.readings.propose import Decided, Understood
    from agent.documents.readings.shelf import Shelf


def workspace_folder(storage: Path, workspace: str | None) -> Path:
    return storage / "workspaces" / quote(workspace or "default", safe=" ").replace(".", "%2E")


@dataclass(frozen=True)
class Told:
    workspace: Path | None = None  # its folder. A program that uses the library has none.
    proposed: Mapping[str, Any] = field(default_factory=dict)  # stored readings by table: the model's
    agreed: Mapping[str, Any] = field(default_factory=dict)  # and those that this run goes by
    likely_scales: Mapping[str, float] = field(default_factory=dict)  # that the tables showed when read together
    rates: object = None  # as the parameter has them

    @property
    def metrics(self) -> Path | None:
        return self.workspace / "metrics" if self.workspace else None

    @property
    def shelf(self) -> "Shelf | None":
        from agent.documents.readings.shelf import Shelf

        return Shelf(self.workspace / "readings") if self.workspace else None

    def data_rows(self) -> tuple[str, ...]:
        if self.workspace is None or not (self.workspace / "readings").is_dir() or self.shelf is None:
            return ()
        return self.shelf.data_rows()

    def decided(self, amounts_in: str | None) -> "Decided":
        from agent.documents.metrics.currencies import parse_rates
        from agent.documents.readings.model import Reading
        from agent.documents.readings.propose import Decided

        proposed, agreed = ({name: Reading(**held) for name, held in of.items()} for of in (self.proposed, self.agreed))
        return Decided(self.shelf, proposed, agreed, self.likely_scales, amounts_in, parse_rates(self.rates))

    def keep_draft(self, understood: "Understood", *, always: bool = False) -> Path | None:
        """The file in which the user can change this reading. Work goes on without one if it cannot be written."""
        from agent.documents.readings.wording import remarks

        if self.shelf and (always or understood.has_meaning):
            with suppress(OSError):
                return self.shelf.put(understood.table, understood.settled, is_draft=True, remarks=remarks(understood))
        return None

    def confirm(self, understood: "Understood") -> Path | None:
        from agent.documents.readings.wording import remarks

        if self.shelf and understood.has_meaning:
            return self.shelf.put(understood.table, understood.settled, is_draft=False, remarks=remarks(understood))
        return None
