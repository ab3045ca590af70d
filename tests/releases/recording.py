"""A recorded run as it is kept, and the places where it can be cut.

A recording is compressed JSON, with placeholders for paths and ports:

    journal, lines   the journal's place in the home, and its lines
    moments          the home at each sync of the journal: `events` so far, `acts` so far, and the `files` that changed
    acts             the ledger, each act with its `step` and the numbers of its `intent` and `outcome` events
    calls            the same for each call in the journal, those of built-in tools included
    ends, notices    how the run ended, and what it said on the way
    memory           what was remembered by then

A file is its bytes as Latin-1 text. A folder is true, and what has been removed is null.
"""

import json
import lzma
import random
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from tests.releases.hashes import rehashed, replaced

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "releases"
SUFFIX = ".json.xz"


@dataclass(frozen=True)
class Cut:
    """The journal has `events` lines. The world is as at their sync or, if `late`, as just before the next one."""

    path: Path
    events: int
    late: bool = False

    def __str__(self):
        return f"{self.path.parent.name}/{name_of(self.path)}:{self.events}{'+' * self.late}"


def name_of(path):
    return path.name.removesuffix(SUFFIX)


def recordings():
    return sorted(FIXTURES.glob(f"*/*{SUFFIX}"))


@cache
def load(path):
    return json.loads(lzma.decompress(path.read_bytes()))


def save(path, recording):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lzma.compress(json.dumps(recording).encode()))


def localised(recording, placeholders):
    """With this world's paths and ports."""
    return rehashed(replaced(recording, placeholders.items()))


def cuts_of(path):
    """A cut after each event, and a late one wherever the world moved on before the next event was written.

    A model's reply or an answer that the journal missed leaves nothing behind, so that is the same cut as if there had
    been none. The events that a journal is created with are written as one file, so no cut falls between them.
    """
    recording = load(path)
    moments = recording["moments"]
    cuts = [Cut(path, events) for events in range(moments[0]["events"], len(recording["lines"]) + 1)]
    for moment, following in pairwise(moments):
        acts = recording["acts"][moment["acts"] : following["acts"]]
        if following["files"] or any(act["kind"] in ("tool", "node") for act in acts):
            cuts.append(Cut(path, moment["events"], late=True))
    return sorted(cuts, key=lambda cut: (cut.events, cut.late))


def sample_of(path, size, seed):
    """`size` cuts each where the run waits, where an unrepeatable call is in doubt, and elsewhere. With None, all."""
    cuts = cuts_of(path)
    if size is None:
        return cuts
    events = [json.loads(line) for line in load(path)["lines"]]
    groups = defaultdict(list)
    for cut in cuts:
        last = events[cut.events - 1]
        waits = last["type"] == "driver_stopped" and last["status"] == "waiting"
        is_in_doubt = last["type"] == "effect_started" and "step" in last and not last.get("repeatable")
        groups[waits, is_in_doubt].append(cut)
    chance = random.Random(f"{seed} {path.parent.name} {path.name}")
    return [cut for group in groups.values() for cut in chance.sample(group, min(size, len(group)))]


def moments_until(recording, cut):
    moments = recording["moments"]
    last = next(index for index, moment in enumerate(moments) if moment["events"] >= cut.events)
    return moments[: last + 1 + cut.late]


def restore(recording, cut, home):
    files = {}
    for moment in moments_until(recording, cut):
        files |= moment["files"]
    files[recording["journal"]] = "".join(recording["lines"][: cut.events])
    for name, content in files.items():
        if content is True:
            (home / name).mkdir(parents=True, exist_ok=True)
        elif content is not None:
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(content.encode("latin-1"))


def read_events(journal, storage):
    """A journal's events, with the large ones taken from their blobs."""
    events = [json.loads(line) for line in journal.read_bytes().splitlines()]
    return [
        json.loads(next(storage.rglob(event["blob"])).read_bytes()) if "blob" in event else event for event in events
    ]


def calls_in(events):
    """Each recorded intent, with the number of its event and of its outcome's, if it has one."""
    calls, unfinished = [], {}
    for number, event in enumerate(events, start=1):
        if event["type"] == "effect_started":
            calls.append(event | {"intent": number, "outcome": None})
            unfinished[event["step"], event["pos"]] = calls[-1]
        elif event["type"] == "effect_finished":
            call = unfinished.pop((event["step"], event["pos"]))
            call |= {"outcome": number, "output": event.get("output"), "error": event.get("error")}
    return calls
