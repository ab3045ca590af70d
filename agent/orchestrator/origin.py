"""Whose settings a run belongs to: the folder that started it, where its model is, and that model's strategy."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path

from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.models.base import Model
from agent.models.endpoint import Endpoint, endpoint_of
from agent.run.details import Details
from agent.run.stored import Json, from_json


@dataclass(frozen=True)
class Folder:
    path: str
    from_store: str | None = None  # the way from a store on this disk, which holds when the two are moved together

    @classmethod
    def at(cls, path: Path, store: Store) -> "Folder":
        if store.path is None:
            return cls(str(path))
        return cls(str(path), os.path.relpath(path, os.path.realpath(store.path)))

    def is_same(self, here: "Folder") -> bool:
        """A folder that was moved with its store is the same one. A copy is another, and may have other settings."""
        if self.path == here.path:
            return True
        return self.from_store is not None and self.from_store == here.from_store and not os.path.exists(self.path)


@dataclass(frozen=True)
class Origin:
    """A cluster's server that lacks a key, an address or a model leaves them to the first worker that drives."""

    folder: Folder
    model: str | None
    endpoint: Endpoint | None
    is_left_to_workers: bool = False
    strategy: str | None = None  # that the user named for this model

    @classmethod
    def of_model(cls, folder: Folder, model: Model) -> "Origin":
        return cls(folder, model.spec, endpoint_of(model))

    @classmethod
    def of_run(cls, state: RunState) -> "Origin | None":
        """None for a run that was stored in version 1."""
        return cls.read(state.settings) or from_json(cls, state.details.origin)

    @classmethod
    def read(cls, holder: Json) -> "Origin | None":
        """The reverse of `stored`."""
        origin: Origin | None = from_json(cls, Details.read(holder).origin)
        return origin

    def stored(self) -> Json:
        """Under its key in a run's details, which is also its key in the settings of a driver that changes it."""
        return Details(origin=asdict(self)).stored()

    def is_replaced_by(self, driver: "Origin") -> bool:
        """The record follows its own folder's settings. A resume from elsewhere does not hand the run over."""
        return driver != self and (self.is_left_to_workers or self.folder.is_same(driver.folder))

    def differences(self, here: "Origin") -> list[str]:
        found = []
        if not self.folder.is_same(here.folder):
            found.append(f"the folder is {here.folder.path}, not {self.folder.path}")
        if self.model not in (None, here.model):
            found.append(f"the model is {here.model}, not {self.model}")
        elif self.strategy != here.strategy and not self.is_left_to_workers:
            found.append(f"the strategy is {here.strategy or 'the default'}, not {self.strategy or 'the default'}")
        if self.endpoint is None or here.endpoint is None:
            return found
        if str(self.endpoint) != str(here.endpoint):
            found.append(f"its words go to {here.endpoint}, not {self.endpoint}")
        elif self.endpoint.key != here.endpoint.key and not self.is_left_to_workers:
            found.append("the key is another one")
        return found


def model_of(state: RunState) -> str | None:
    """The model that the run last used or, before it has been driven, the one that it was started for."""
    origin = Origin.of_run(state)
    return state.model or (origin.model if origin else None)


def strategy_of(state: RunState) -> str | None:
    """The one that the user named for the model that the run has now."""
    origin = Origin.of_run(state)
    return origin.strategy if origin and origin.model in (None, model_of(state)) else None
