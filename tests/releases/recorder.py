"""Plays a scenario under the release that this interpreter has, and keeps the world as it was at each sync."""

import json
import os
import threading
from contextlib import suppress
from dataclasses import asdict
from fnmatch import fnmatch
from unittest.mock import patch

from tests.releases.hashes import replaced
from tests.releases.playing import Player, remembered
from tests.releases.recording import calls_in, localised, name_of, read_events, save
from tests.releases.scenarios.table import SCENARIOS
from tests.releases.world import DERIVED, ledger, open_world

JOURNALS = "storage/runs/*/journal.jsonl"


def record(path, home):
    scenario = SCENARIOS[name_of(path)]
    with open_world(home, scenario) as world:
        door = scenario.door(world)
        scenario.prepare(world, Player(scenario, world, door).finish)
        earlier_acts = len(ledger)
        player, camera = Player(scenario, world, door), Camera(home)
        with patch("os.fsync", camera.after(os.fsync)), patch("os.fdatasync", camera.after(os.fdatasync)):
            ends = door.enter(lambda: player.play(scenario.start(world, door)))
        memory = remembered()
    assert {end["status"] for end in ends} == {"completed"}, ends
    events = read_events(camera.journal, home / "storage")
    recording = {
        "kind": scenario.kind,
        "run_id": camera.journal.parent.name,
        "journal": str(camera.journal.relative_to(home)),
        "lines": [line.decode("latin-1") for line in camera.journal.read_bytes().splitlines(keepends=True)],
        "moments": camera.moments,
        "acts": [asdict(act) for act in ledger[:earlier_acts]] + _placed(earlier_acts, camera.moments, events),
        "calls": [{key: call[key] for key in ("step", "name", "intent", "outcome")} for call in calls_in(events)],
        "ends": ends,
        "notices": sorted(player.notices),
        "memory": memory,
    }
    portable = replaced(recording, [(real, name) for name, real in world.placeholders.items()])
    assert localised(portable, world.placeholders) == replaced(recording, []), "hashes.py does not know this format."
    save(path, portable)
    return []


class Camera:
    """The driver waits for a sync, so what is on disk then is what a kill at that moment would leave."""

    def __init__(self, home):
        self.journal, self.moments = None, []
        self._home, self._earlier = home, set(home.glob(JOURNALS))
        self._files, self._events = {}, 0
        self._lock = threading.Lock()

    def after(self, sync):
        def synced(descriptor):
            sync(descriptor)
            with self._lock:
                self._look()

        return synced

    def _look(self):
        self.journal = self.journal or next(iter(set(self._home.glob(JOURNALS)) - self._earlier), None)
        events = self.journal.read_bytes().count(b"\n") if self.journal else 0
        if events == self._events:
            return
        acts, files = len(ledger), self._read_files()
        changed = {name: content for name, content in files.items() if self._files.get(name) != content}
        removed = dict.fromkeys(sorted(self._files.keys() - files.keys()))
        self.moments.append({"events": events, "acts": acts, "files": changed | removed})
        self._files, self._events = files, events

    def _read_files(self):
        files = {}
        for path in sorted(self._home.rglob("*")):
            name = str(path.relative_to(self._home))
            if path != self.journal and not any(fnmatch(name, pattern) for pattern in DERIVED):
                with suppress(FileNotFoundError):  # a step that runs beside the sync has removed it
                    files[name] = path.is_dir() or path.read_bytes().decode("latin-1")
        return files


def _placed(first, moments, events):
    """The ledger's acts, each with the events that tell of it."""
    acts, calls, taken = [], calls_in(events), set()
    for index, act in enumerate(ledger[first:], start=first):
        written = max(moment["events"] for moment in moments if moment["acts"] <= index)
        if act.kind in ("answer", "value"):
            place = _place_of_record(act, written, events)
        else:
            call = _call_of(act, written, [call for call in calls if call["intent"] not in taken])
            taken.add(call["intent"])
            place = {key: call[key] for key in ("step", "intent", "outcome")}
        acts.append(asdict(act) | place)
    return acts


def _place_of_record(act, written, events):
    wanted = ("question_answered", "id") if act.kind == "answer" else ("value_recorded", "name")
    for number, event in enumerate(events[written:], start=written + 1):
        if event["type"] == wanted[0] and event[wanted[1]].endswith(act.name):  # a node's read has a prefix
            return {"step": event.get("step"), "intent": None, "outcome": number}
    raise AssertionError(f"The journal does not tell of {act}.")


def _call_of(act, written, calls):
    under_way = [call for call in calls if call["intent"] <= written < call["outcome"] and call["kind"] == act.kind]
    named = [call for call in under_way if act.kind == "model" or call["name"] == act.name]
    if len(named) > 1:  # the items of a map, whose labels end with their argument
        named = [call for call in named if act.label.split()[-1] in json.dumps(call["request"])]
    assert len(named) == 1, f"{len(named)} calls in the journal could be {act}."
    return named[0]
