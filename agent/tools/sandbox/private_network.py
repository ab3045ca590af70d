"""Journeyman's side of namespaces: how a program asks for them, and what became of its network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A setting, the value with which it turns namespaces off, and one with which it turns them on.
SWITCHES = (
    ("user.max_user_namespaces", "0", "15000"),
    ("user.max_net_namespaces", "0", "15000"),
    ("user.max_mnt_namespaces", "0", "15000"),
    ("user.max_ipc_namespaces", "0", "15000"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
)
SETTINGS = Path("/proc/sys")


@dataclass(frozen=True, slots=True)
class Namespaces:
    """Asks for a loopback, unix sockets and shared memory that only the program has. Linux may allow them."""

    stands_for: Path | None = None  # a folder of which the program's is a copy, and whose paths then lead to the copy


@dataclass(frozen=True, slots=True)
class Network:
    why_none: str = ""  # if the system refused the namespaces: sentences that say so, and how to turn them on
    tried_outside: bool = False  # it looked a name up, or sent to an address beyond its loopback
    host_ports: Sequence[int] = ()  # that refused it a connection, and on which the host listens
    closed_ports: Sequence[int] = ()  # that refused it one, and on which the host does not listen either


def network_from(verdict: Mapping[str, Any] | None) -> Network | None:
    """From that part of the supervisor's verdict."""
    if verdict is None:
        return None
    if "refusal" in verdict:
        return Network(why_none=_how_to_turn_on(verdict["refusal"]))
    return Network("", verdict["network"], verdict["host_ports"], verdict["closed_ports"])


def _how_to_turn_on(refusal: str) -> str:
    if changes := [f"{name}={on}" for name, off, on in SWITCHES if _setting(name) == off]:
        return f"Namespaces are off here. `sudo sysctl {' '.join(changes)}` turns them on for all programs."
    return (
        f"Namespaces are off here ({refusal}). To turn them on in a Docker container, start it with "
        "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined`, which confines it less."
    )


def _setting(name: str) -> str | None:
    try:
        return SETTINGS.joinpath(*name.split(".")).read_text().strip()
    except OSError:
        return None
