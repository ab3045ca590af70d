"""Resumes one cut under the code that this interpreter has, and lists what went wrong."""

import json
import re
from collections import Counter
from dataclasses import fields

from tests.releases.documents import as_compared, other_figures
from tests.releases.playing import Player, remembered
from tests.releases.recording import calls_in, load, localised, moments_until, name_of, read_events, restore
from tests.releases.scenarios.table import SCENARIOS
from tests.releases.world import Act, ledger, open_world

# Format 1 stored a redirect as a result with this one key. A page can say the same, so following it may need a yes.
REDIRECT = {"continues_with"}
RECONCILIATION = re.compile(r" rows = [\d,]+ counted")  # comes with any sum that is measured after the cut


def resume(cut, home):
    scenario = SCENARIOS[name_of(cut.path)]
    with open_world(home, scenario) as world:
        recording = localised(load(cut.path), world.placeholders)
        restore(recording, cut, home)
        journal = home / recording["journal"]
        events = read_events(journal, home / "storage")
        scenario.mend(recording, events)
        past = Past(recording, cut, events)
        ledger.extend(Act(**{field.name: act[field.name] for field in fields(Act)}) for act in past.acts)
        door = scenario.door(world)
        player = Player(scenario, world, door, past.settle_doubt)
        ends = door.enter(lambda: player.play(door.resume(recording["run_id"], past.lost_flags())))
        memory = remembered()
    acts = ledger[len(past.acts) :]
    return [
        *other_ends(recording["ends"], ends),
        *_differences("memory", recording["memory"], memory),
        *_repeated_acts(past, acts),
        *_repeated_calls(past, read_events(journal, home / "storage")),
        *_unallowed_acts(past, acts),
        *_further_notices(set(recording["notices"]), player.notices),
    ]


class Past:
    """What had happened by a cut, how much of that the journal says, and what was still to come."""

    def __init__(self, recording, cut, events):
        moment = moments_until(recording, cut)[-1]
        self.recording, self.events = recording, cut.events
        self.acts = recording["acts"][: moment["acts"]]
        self._world_events = moment["events"]
        self.last_calls = {call["step"]: call for call in calls_in(events)}
        self.in_doubt = {
            step: call for step, call in self.last_calls.items() if not call["outcome"] and self._is_once(call)
        }
        # A resume tries a step's last call again if that failed, unless the step has completed or is planned around.
        over = _not_to_be_retried(events)
        self._retried = {
            call["outcome"] for step, call in self.last_calls.items() if call.get("error") and step not in over
        }

    def _is_once(self, call):
        """By the journal, or by the ledger's own knowledge."""
        acts = self.recording["acts"]
        return not call.get("repeatable") or any(act["once"] and act.get("intent") == call["intent"] for act in acts)

    def is_finished(self, act_or_call):
        """The acts of an earlier run have no place in this journal."""
        outcome = act_or_call.get("outcome", 0)
        return outcome <= self.events and outcome not in self._retried

    def lost_flags(self):
        """Format 1 stored the model and the limits only once a driver had started. Until then a person repeats them."""
        events = [json.loads(line) for line in self.recording["lines"]]
        started = next(event for event in events if event["type"] == "driver_started")
        if events[0]["format"] > 1 or started["seq"] <= self.events:
            return []
        settings = {"model": started["model"], **started.get("limits", {})}
        return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]

    def settle_doubt(self, question):
        """The truth about a call whose outcome the journal does not have."""
        call = self.in_doubt.get(question["step"])
        assert call, f"It asks about a call that is not in doubt: {question['text']}"
        if act := next((act for act in self.recording["acts"] if act.get("intent") == call["intent"]), None):
            return ("done", act["result"] or None) if any(act is past for past in self.acts) else ("approve", None)
        outcome = next(one["outcome"] for one in self.recording["calls"] if one["intent"] == call["intent"])
        return ("done", None) if outcome <= self._world_events else ("approve", None)


def _not_to_be_retried(events):
    steps, failed = set(), set()
    for event in events:
        if event["type"] == "step_completed":
            steps.add(event["step"])
        elif event["type"] == "step_ended":
            failed.add(event["step"])
        elif event["type"] == "step_retried":
            steps.discard(event["step"])
        elif event["type"] == "steps_added":
            is_replan = any(step["type"] == "plan" for step in event["steps"])
            steps |= failed if is_replan else set(event.get("supersedes", []))
    return steps


def other_ends(recorded, ends):
    if ends[0]["status"] == "completed":
        recorded = recorded[-len(ends) :]  # the cut may lie past the first end
    for wanted, found in zip(recorded, ends, strict=False):
        for name in sorted(wanted["steps"].keys() | found["steps"].keys()):
            yield from _differences(name, wanted["steps"].get(name), found["steps"].get(name))
        for name in sorted(wanted["files"].keys() | found["files"].keys()):
            yield from _differences(name, *as_compared(wanted["files"].get(name), found["files"].get(name)))
        for part in ("status", "reused", "outputs", "state"):
            yield from _differences(part, wanted[part], found[part])
        yield from _differences("figures", *other_figures(wanted, found))
        yield from (f"{step} says: {error}" for step, error in found["errors"].items() if step not in wanted["errors"])


def _differences(what, wanted, found):
    return [] if wanted == found else [f"Another end: {what} is {found!r}, and was {wanted!r}."]


def _repeated_acts(past, acts):
    """Whatever is done after the cut must be among what the release still had to do."""
    left = Counter(act["label"] for act in past.recording["acts"] if not past.is_finished(act))
    for step in past.in_doubt:
        left.update(_first(act.label for act in acts if act.label.startswith(f"unknown_outcome {step} ")))
    for step, call in past.last_calls.items():
        if isinstance(call.get("output"), dict) and call["output"].keys() == REDIRECT:
            left[f"approval {step} approve"] += 1
    questions = {act.label for act in acts if act.kind == "answer"}
    for label in Counter(act.label for act in acts) - left:
        yield f"{'Asked' if label in questions else 'Called'} again: {label}"


def _first(labels):
    return list(labels)[:1]


def _repeated_calls(past, events):
    """Built-in tools do not write to the ledger, so their calls are counted in the journal."""
    left = Counter((call["step"], call["name"]) for call in past.recording["calls"] if not past.is_finished(call))
    made = Counter((call["step"], call["name"]) for call in calls_in(events) if call["intent"] > past.events)
    for step, name in made - left:
        yield f"Called again, by the journal: {name} in {step}"


def _unallowed_acts(past, acts):
    wanted = Counter(act["label"] for act in past.recording["acts"] if act["once"])
    done = Counter(act.label for act in ledger if act.once)
    for label in wanted | done:
        if done[label] != wanted[label]:
            yield f"Happened {done[label]} times, not {wanted[label]}: {label}"
    own_acts = [act for act in past.recording["acts"] if "outcome" in act]
    doubted = {call["intent"] for call in past.in_doubt.values()}
    needs_asking = {act["label"]: act["step"] for act in own_acts if act["intent"] in doubted}
    answers = [act["label"] for act in own_acts if act["kind"] == "answer" and past.is_finished(act)]
    for act in acts:
        if act.kind == "answer":
            answers.append(act.label)
        if act.needs and not any(answer.startswith(act.needs) for answer in answers):
            yield f"Done without its yes: {act.label}"
        if act.label in needs_asking and f"unknown_outcome {needs_asking[act.label]} approve" not in answers:
            yield f"Done unasked, although its outcome was unknown: {act.label}"


def _further_notices(recorded, notices):
    """A step that starts again says so. Notices are counted, so that one may be reworded."""
    notices = {notice for notice in notices if notice in recorded or not RECONCILIATION.search(notice)}
    if len(notices) > len(recorded):
        yield from (f"A further notice: {notice}" for notice in sorted(notices - recorded))
