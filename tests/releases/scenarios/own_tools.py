"""A user's own tools, which write to the ledger."""

from agent import tool
from tests.releases.world import note, times


@tool
def send(to: str, message: str) -> str:
    """Send a message."""
    return note("tool", "send", f"send to {to}: {message}", f"Sent to {to}.", once=True, needs="approval")


@tool(repeatable=True)
def look_up(name: str) -> str:
    """Say who looks after a region."""
    return note("tool", "look_up", f"look up {name}", f"The {name} desk")


@tool(repeatable=True)
def flaky() -> str:
    """Fail the first time."""
    note("tool", "flaky", "flaky")
    if times("flaky") == 1:
        raise ConnectionError("The line is busy.")
    return "Through."


@tool(repeatable=True)
def archive() -> str:
    """Read the archive, which is always closed."""
    note("tool", "archive", "archive")
    raise ConnectionError("The archive is closed.")


@tool(repeatable=True)
def history() -> list:
    """Give a result that is too large for a line of the journal."""
    note("tool", "history", "history")
    return ["An uneventful day, on which nothing at all was sold or sent back."] * 1_200
