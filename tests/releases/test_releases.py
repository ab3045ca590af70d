"""A seeded sample of the cuts, and proof that each check can fail. `benchmarks/releases.py` runs every cut."""

import copy
import json
import re

import pytest

from tests.releases.recording import FIXTURES, SUFFIX, Cut, load, recordings, sample_of, save
from tests.releases.release import open_release
from tests.releases.resuming import other_ends

SEED = 1
KINDS = {"task", "use case", "workflow", "graph", "coding run", "served run"}
GRAPH = FIXTURES / "bd994f1" / f"graph{SUFFIX}"
SAMPLE = [cut for path in recordings() for cut in sample_of(path, 1, SEED)]
ONCE_FAILED = [
    Cut(GRAPH.with_name(f"task-replanned{SUFFIX}"), 35),  # the failed step was tried again beside the planner
    Cut(GRAPH.with_name(f"task-small{SUFFIX}"), 64, late=True),  # a document's earlier version was kept twice
    Cut(GRAPH.with_name(f"task{SUFFIX}"), 159, late=True),  # it was deleted after an edit that a person said was done
    Cut(GRAPH, 2),  # no driver had started, and there were no limits to give again
]


@pytest.fixture(scope="module")
def today():
    with open_release() as release:
        yield release


@pytest.mark.parametrize("cut", [*SAMPLE, *ONCE_FAILED], ids=str)
def test_a_cut_resumes_to_the_recorded_end(today, cut):
    assert today.resume(cut) == []


def test_the_first_release_recorded_every_kind_of_run():
    assert {load(path)["kind"] for path in recordings() if path.parent.name == "bd994f1"} == KINDS


def test_no_recording_holds_a_path_or_a_port_of_the_machine_that_made_it():
    for path in recordings():
        assert not re.findall(r"(?<![\w>.])/(?:tmp|home|root|usr|opt|Users|private)/|127\.0\.0\.1:\d", str(load(path)))


# A faulty replay is one that misreads its journal. Here its last line is changed instead, which needs no internals.
# In the graph's journal, 12 is the result of look_up, 15 a reply, 19 a yes, and 22 and 23 the call of send.
NOTHING = {"type": "driver_started", "ts": 0, "epoch": 1}
MISREADINGS = {
    "a result is lost": (12, False, NOTHING, ["Called again: look up round 1", "Called again, by the journal"]),
    "a reply is lost": (15, False, NOTHING, ["Called again: model first greeting"]),
    "an answer is lost": (19, False, NOTHING, ["Asked again: approval draft.1 approve"]),
    "another result comes back": (23, False, {"output": "Lost."}, ["Another end: state"]),
    "a call in doubt is repeated": (22, True, {"repeatable": True}, ["Happened 2 times, not 1", "Done unasked"]),
}


@pytest.mark.parametrize(("events", "late", "change", "wanted"), MISREADINGS.values(), ids=MISREADINGS)
def test_a_faulty_replay_is_caught(today, tmp_path, events, late, change, wanted):
    recording = copy.deepcopy(load(GRAPH))
    event = {"seq": events} if change is NOTHING else json.loads(recording["lines"][events - 1])
    recording["lines"][events - 1] = json.dumps(event | change, separators=(",", ":")) + "\n"
    save(path := tmp_path / GRAPH.name, recording)
    problems = today.resume(Cut(path, events, late))
    assert all(any(problem.startswith(start) for problem in problems) for start in wanted), problems


WRONG_DOCUMENTS = {
    "a figure": ("task", "29.2% of", "29.3% of"),
    "a word": ("task", "Support took", "Sales took"),
    "a key figure": ("task", "| 29.67% |", "| 19.67% |"),
    "a definition": ("task", "Left out: nothing", "Left out: trials"),
    "a lost chart": ("task", "![Share of rows in customers that churned by plan](churn.png)", ""),
    "a lost source": ("task", "- **58.9%**: Corrected by you", ""),
    "a lost mark": ("task-small", " [unsupported]", ""),
    "a lost verdict": ("task", '["note.md", "4.7", "sourced"], ', ""),
}


@pytest.mark.parametrize(("name", "old", "new"), WRONG_DOCUMENTS.values(), ids=WRONG_DOCUMENTS)
def test_a_wrong_document_is_caught(name, old, new):
    ends = load(GRAPH.with_name(f"{name}{SUFFIX}"))["ends"]
    assert not list(other_ends(ends, ends))
    assert list(other_ends(ends, json.loads(json.dumps(ends).replace(old, new))))
