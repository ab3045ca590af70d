"""A run's number, which is its place in the order of a store's runs.

A new run's number is above every other in its store, whatever the clock says. It is also no less than the time in
microseconds, so that runs that were never numbered here, which have only their times, can be set among the others.
"""

import time

from agent.engine.storage import Stored

LARGEST = 2**62


def number_after(highest: int) -> int:
    return max(highest + 1, time.time_ns() // 1000)


def number_of(first: Stored) -> int | None:
    """From the first entry of a run's journal. None if it says neither a number nor a time."""
    number, seconds = first.get("number"), first.get("ts")
    if isinstance(number, int) and 0 <= number < LARGEST:
        return number
    if isinstance(seconds, int | float) and 0 <= seconds * 1e6 < LARGEST:
        return round(seconds * 1e6)
    return None
