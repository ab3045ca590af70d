"""What this computer has to run a local model with. The menu's banner asks, so this loads next to nothing."""

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from agent.errors import UnavailableError

CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def has_local_engine() -> bool:
    return find_spec("mistralrs") is not None


def require_engine() -> None:
    if not has_local_engine():
        raise UnavailableError(
            "A local model needs the engine mistralrs, which is not installed. It has no build for Intel Macs or "
            "Alpine; elsewhere, run: pip install mistralrs. Or set ANTHROPIC_API_KEY or GEMINI_API_KEY, or use a "
            "server such as Ollama with --model openai:ID."
        )


def memory_bytes() -> int:
    """All that is fitted, or a container's share. What is free changes by the minute, and would change the offer."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # with no limit, the file says "max"
            sizes.append(int(path.read_text()))
    return min(sizes)
