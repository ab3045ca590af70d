"""The `journeyman` command."""

import atexit
import gc
import sys
from collections.abc import Sequence
from pathlib import Path

SET_UP = """Journeyman needs {what}. In its folder, run one of:
  make run          sets up .venv and starts it
  uv run main.py
  pip install .     then: journeyman"""


def main(argv: "Sequence[str] | None" = None, checkout: "Path | None" = None) -> int:
    """Nothing here needs a package, or a recent Python, so that it can say what is missing."""
    if sys.version_info < (3, 11):  # noqa: UP036
        print(SET_UP.format(what="Python 3.11 or later"), file=sys.stderr)
        return 2
    gc.set_threshold(20_000)  # imports make many objects and no garbage, and collecting then slows the start
    atexit.register(gc.freeze)  # or Python walks a provider's whole SDK again before it exits, for half a second
    try:
        from agent.cli.program import run
        from agent.cli.streams import with_guarded_streams

        return with_guarded_streams(lambda: run(sys.argv[1:] if argv is None else argv, checkout))
    except ModuleNotFoundError as error:
        if (error.name or "agent").partition(".")[0] in ("agent", "use_cases"):
            raise
        print(SET_UP.format(what=f"packages that are not installed, such as '{error.name}'"), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
