"""A workflow that has one run in each calendar period, and the id that each of those runs has."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path

from agent.run.stored import Json, Stored

MONTHS_IN = {"month": 1, "quarter": 3}
LOOKS_BACK = timedelta(days=800)


@dataclass(frozen=True, kw_only=True)
class Schedule(Stored):
    workflow: str  # every path is absolute
    every: str  # day, week, month or quarter
    folders: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)  # files that are taken as they are, as PATH or ROLE=PATH
    parameters: Json = field(default_factory=dict)
    workspace: str | None = None

    @classmethod
    def of(
        cls, workflow: str, every: str, inputs: Iterable[str], parameters: Json, workspace: str | None
    ) -> "Schedule":
        folders, fixed = [], []
        for given in inputs:
            if not Path(given).exists() and (named := re.fullmatch(r"([\w-]+)=(.+)", given, re.DOTALL)):
                fixed.append(f"{named[1]}={_absolute(named[2])}")
            elif Path(path := _absolute(given)).is_file():
                fixed.append(path)
            else:  # also one that has gone, so that its run is still found
                folders.append(path)
        return cls(
            workflow=_absolute(workflow),
            every=every,
            folders=folders,
            fixed=fixed,
            parameters=parameters,
            workspace=workspace,
        )

    @property
    def key(self) -> str:
        """It is part of every run's id, so a change to it would give each schedule a second run in its period."""
        folders = self.folders or [os.path.dirname(re.sub(r"^[\w-]+=", "", given)) for given in self.fixed]
        places = sorted({os.path.realpath(folder) for folder in folders})
        return _digest(os.path.realpath(self.workflow), self.workspace or "default", places, self.every)

    @property
    def name(self) -> str:
        return f"journeyman-{self.key}"

    @property
    def is_hourly(self) -> bool:
        """It is started more often than it runs, which catches late files and a machine that was off."""
        return self.every == "day"

    def period(self, day: date) -> str:
        return {
            "day": f"{day}",
            "week": f"{day:%G-W%V}",
            "month": f"{day:%Y-%m}",
            "quarter": f"{day.year}-Q{(day.month + 2) // 3}",
        }[self.every]

    def run_id(self, day: date) -> str:
        return _digest(self.key, self.period(day))

    def earlier_ids(self, day: date) -> Iterator[str]:
        """Of the periods before that day's, latest first."""
        key, periods = self.key, dict.fromkeys(self.period(day - timedelta(back)) for back in range(LOOKS_BACK.days))
        return (_digest(key, period) for period in list(periods)[1:])


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]
