"""What a scenario is.

Its model and its person keep no state, since a run may be resumed anywhere. They go by the scenario's own words, by
schemas and by the number of turns, and not by the product's wording.
"""

import json
from typing import ClassVar

from tests.releases.doors import CommandLine
from tests.support.providers import Say


class Scenario:
    kind: str
    provider = "openai"
    provider_options: ClassVar = {}
    post_needs = ""  # how the label of the answer that allows a POST starts

    def door(self, world):
        return CommandLine(world)

    def prepare(self, world, finish):
        """What comes before the recorded run. `finish` answers an earlier run's questions until it ends."""

    def start(self, world, door):
        raise NotImplementedError

    def follow_up(self, run):
        """A further command on the run once it has ended, if one is due."""

    def mend(self, recording, events):
        """Where a recorded end shows a fault of its release, put in the end that a run cut after `events` must have."""

    def reply(self, seen):
        """A label for the request, and the model's reply."""
        raise NotImplementedError

    def answer(self, world, question):
        """The person's choice and text."""
        return "approve", None


def turn(seen):
    return sum(message["role"] == "assistant" for message in seen.body["messages"])


def in_order(name, seen, *replies):
    """The reply for this turn of a conversation. The last one repeats."""
    reply = replies[min(turn(seen), len(replies) - 1)]
    return f"{name}, turn {turn(seen) + 1}", Say(reply) if isinstance(reply, str) else reply


def wants(seen, field):
    """Whether the reply must be JSON with this field."""
    return field in (seen.schema or {}).get("properties", {})


def as_json(**fields):
    return Say(json.dumps(fields))


def document(world, name):
    (path,) = world.home.glob(f"outputs/*/{name}")
    return path
