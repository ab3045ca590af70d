"""Tells what a program tried to reach from its own network and did not, from the kernel's packets and counters.

It only watches. No call of the program's waits for it, and it connects to nothing.
"""

import contextlib
import ctypes
import os
import re
import socket
import struct
from collections.abc import Sequence
from typing import TypedDict

ATTACH_FILTER = 26
LOAD_WORD, LOAD_BYTE, IF_EQUAL, IF_ANY_SET, RETURN = 0x20, 0x30, 0x15, 0x45, 0x06
TCP_STARTS_AT = {socket.AF_INET: 20, socket.AF_INET6: 0}  # in what a raw socket receives
SEQUENCE_AT, FLAGS_AT, RESET = 4, 13, 0x04
LISTENING = "0A"
MOST_PORTS = 20
# A name is looked up at 127.0.0.1, for want of a resolv.conf, and so counts as a datagram to a closed port.
LOST = ("OutNoRoutes", "NoPorts")
LOST_IN_IPV6 = re.compile(r"^Ip6OutNoRoutes\s+[1-9]", re.MULTILINE)


class Unreached(TypedDict):
    network: bool  # a packet had no route, or nobody to receive it
    closed_ports: list[int]  # that refused a TCP connection, and on which the host does not listen either
    host_ports: list[int]  # that refused one, and on which the host listens


def open_sources() -> list[int]:
    """Inside the namespaces: descriptors with which `Traffic` can watch from outside."""
    sources = []
    for family, start in TCP_STARTS_AT.items():
        with contextlib.suppress(OSError):  # a kernel without IPv6
            sources.append(_refusals_socket(family, start).detach())
    for name in ("snmp", "snmp6"):
        with contextlib.suppress(FileNotFoundError):
            sources.append(os.open(f"/proc/self/net/{name}", os.O_RDONLY))
    return sources


def _refusals_socket(family: int, start: int) -> socket.socket:
    """Receives the packets with which a closed port answers: resets whose sequence number is 0."""
    steps = [
        (LOAD_WORD, 0, 0, start + SEQUENCE_AT),
        (IF_EQUAL, 0, 3, 0),
        (LOAD_BYTE, 0, 0, start + FLAGS_AT),
        (IF_ANY_SET, 0, 1, RESET),
        (RETURN, 0, 0, start + 2),  # as far as the port
        (RETURN, 0, 0, 0),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    raw = socket.socket(family, socket.SOCK_RAW, socket.IPPROTO_TCP)
    raw.setsockopt(socket.SOL_SOCKET, ATTACH_FILTER, struct.pack("HP", len(steps), ctypes.addressof(code)))
    return raw


class Traffic:
    def __init__(self, sources: Sequence[int]) -> None:
        self._counters = [source for source in sources if os.path.isfile(source)]
        self._sockets = [socket.socket(fileno=source) for source in sources if source not in self._counters]
        self._refused: set[int] = set()

    def collect(self) -> None:
        """To be called now and then, as a socket holds only so many packets."""
        for raw in self._sockets:
            with contextlib.suppress(BlockingIOError):
                for _ in range(1000):  # a program that keeps trying must not hold up its supervisor
                    self._refused.add(int.from_bytes(raw.recv(64, socket.MSG_DONTWAIT)[-2:], "big"))

    def unreached(self) -> Unreached:
        self.collect()
        on_host = _host_ports() if self._refused else set()
        return {
            "network": any(_lost_packets(os.pread(source, 2**16, 0).decode()) for source in self._counters),
            "closed_ports": sorted(self._refused - on_host)[:MOST_PORTS],
            "host_ports": sorted(self._refused & on_host)[:MOST_PORTS],
        }


def _lost_packets(counters: str) -> bool:
    """For IPv4 a line of names is followed by one of values. For IPv6 each line is a name and its value."""
    lines = [line.split() for line in counters.splitlines()]
    for names, values in zip(lines[::2], lines[1::2], strict=False):
        if any(name in LOST and value != "0" for name, value in zip(names, values, strict=False)):
            return True
    return bool(LOST_IN_IPV6.search(counters))


def _host_ports() -> set[int]:
    ports = set()
    for name in ("tcp", "tcp6"):
        with contextlib.suppress(OSError), open(f"/proc/self/net/{name}") as table:
            for _, address, _, state, *_ in map(str.split, table):
                if state == LISTENING:
                    ports.add(int(address.rpartition(":")[2], 16))
    return ports
