"""Runs a project's tests from inside namespaces that the test makes, as an ordinary user with no way out.

There it can turn namespaces off, or play a computer on the network, without touching the real system.
"""

import asyncio
import ctypes
import fcntl
import functools
import json
import os
import select
import socket
import struct
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

USER = 1234
OTHER_COMPUTER = "10.9.8.7"  # an address of the test's own network
NEW_USERS, NEW_NETWORK = 0x10000000, 0x40000000
SET_FLAGS, SET_ADDRESS = 0x8914, 0x8916
ROOT = Path(__file__).parents[3]
START = [sys.executable, "-m", __name__]


@functools.cache
def has_namespaces():
    """Found without the product, so that a fault in it fails the tests and does not skip them."""
    return subprocess.run([*START, "on", "true"], cwd=ROOT, capture_output=True).returncode == 0


def in_own_system(*argv, namespaces):
    """The JSON that a program prints. `namespaces` is "on", "off" or "powerless"."""
    command = [*START, namespaces, *map(str, argv)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def run_in_own_system(folder, command, *, namespaces):
    """The fields of the `TestRun`, and under "connections" how many reached port 8000 of the other computer."""
    code = f"import sys, {__name__} as own; own.report(*sys.argv[1:])"
    return in_own_system(sys.executable, "-c", code, folder, command, namespaces=namespaces)


def report(folder, command):
    from agent.coding.checks import run_tests

    with socket.create_server((OTHER_COMPUTER, 8000)) as listener:
        run = asyncio.run(run_tests(Path(folder), Path(folder), command))
        print(json.dumps(asdict(run) | {"connections": len(select.select([listener], [], [], 0)[0])}))


def _enter(namespaces):
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None).unshare(NEW_USERS | NEW_NETWORK):
        sys.exit("Namespaces are off.")
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{USER} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{USER} {group} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, SET_FLAGS, struct.pack("16sH22x", b"lo", 1))
        address = struct.pack("16sHH4s16x", b"lo:1", socket.AF_INET, 0, socket.inet_aton(OTHER_COMPUTER))
        fcntl.ioctl(control, SET_ADDRESS, address)
    if namespaces == "off":
        Path("/proc/sys/user/max_user_namespaces").write_text("0")  # that of the namespace just made
    if namespaces == "powerless":  # they can be made but not set up, as under Ubuntu's AppArmor
        from agent.tools.sandbox import landlock  # only now, since a process with threads cannot unshare

        landlock.restrict([], ["/"])  # which forbids every mount


if __name__ == "__main__":
    _enter(sys.argv[1])
    os.execvp(sys.argv[2], sys.argv[2:])
