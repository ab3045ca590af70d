"""Loading a long journal in time that grows no faster than the journal."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def building() -> Iterator[None]:
    """Pause the cycle collector, which would walk the whole heap again and again while nothing is garbage.

    The pause is for the whole process, so the block must not await.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
