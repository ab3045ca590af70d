"""Runs git with no key, no hook, no prompt and no endless wait."""

import os
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from agent.errors import InputError
from agent.tools.sandbox.policy import INHERITED, INHERITED_UNCONFINED

GIT_SECONDS = 120
# Where the user's settings, name and signing key are. GIT_DIR, GIT_INDEX_FILE and their like are left out on purpose.
INHERITED_BY_GIT = (
    *("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CEILING_DIRECTORIES"),
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "EMAIL"),
    *("GNUPGHOME", "SSH_AUTH_SOCK", "GIT_EXEC_PATH", "TMPDIR"),
)
SETTINGS = (
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.splitIndex=false"),  # a scratch index would leave its shared half in the repository
    *("-c", "i18n.commitEncoding=UTF-8"),
    *("-c", "i18n.logOutputEncoding=UTF-8"),
)
Ended = subprocess.CompletedProcess[bytes]


@dataclass(frozen=True)
class Git:
    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)

    def attempt(self, *arguments: str, feed: bytes = b"") -> Ended:
        """Leaves the exit status to the caller."""
        with self._start(arguments) as process:
            try:
                output, errors = process.communicate(feed, timeout=GIT_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGTERM)  # on this signal git removes its lock files
                raise InputError(
                    f"git {arguments[0]} did not end in {GIT_SECONDS} s. If a filter or a signing key waits for a "
                    "passphrase, unlock it first. Then try again."
                ) from None
        return Ended(arguments, process.returncode, output, errors)

    def run(self, *arguments: str, feed: bytes = b"") -> bytes:
        ended = self.attempt(*arguments, feed=feed)
        if ended.returncode:
            raise InputError(f"git {arguments[0]} failed: {complaint(ended)}. Fix that, then try again.")
        return ended.stdout

    def line(self, *arguments: str, feed: bytes = b"") -> str:
        return _line(self.run(*arguments, feed=feed))

    def ask(self, *arguments: str) -> str | None:
        """For a command that says "there is none" by failing."""
        ended = self.attempt(*arguments)
        return None if ended.returncode else _line(ended.stdout)

    def _start(self, arguments: tuple[str, ...]) -> subprocess.Popen[bytes]:
        names = (*INHERITED, *INHERITED_UNCONFINED, *INHERITED_BY_GIT)
        inherited = {name: os.environ[name] for name in names if name in os.environ}
        try:
            return subprocess.Popen(
                ["git", "-C", str(self.folder), *SETTINGS, *arguments],
                env={**inherited, "GIT_TERMINAL_PROMPT": "0", **self.variables},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # without a terminal, nothing that git starts can ask on it
            )
        except OSError as error:
            raise InputError(
                f"This needs git, which cannot be started: {error.strerror}. Install git, or add it to PATH."
            ) from error


def complaint(ended: Ended) -> str:
    """What git said went wrong, as one line with no full stop."""
    words = " ".join(ended.stderr.decode(errors="replace").split())
    return words.removeprefix("fatal: ")[:600].rstrip(".") or f"exit status {ended.returncode}"


def _line(output: bytes) -> str:
    return os.fsdecode(output).removesuffix("\n")
