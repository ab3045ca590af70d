"""A system call filter for what Landlock lets through: sockets, files' attributes, and other ways out."""

import ctypes
import errno
import os
import socket
import struct

from .linux import call

MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}  # with the kernel's audit code for each
# Each call's number on those two machines, in that order; None where it does not exist.
# fmt: off
NUMBERS: dict[str, tuple[int, int | None]] = {
    "seccomp": (317, 277), "socketpair": (53, 199), "prlimit64": (302, 261), "ioctl": (16, 29),
    "socket": (41, 198), "connect": (42, 203), "bind": (49, 200), "io_uring_setup": (425, 425),
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "utimensat": (280, 88),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "truncate": (76, 45),
    "chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7),
    "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16),
    "add_key": (248, 217), "request_key": (249, 218), "keyctl": (250, 219),
    "shmget": (29, 194), "shmat": (30, 196), "shmctl": (31, 195),
    "semget": (64, 190), "semop": (65, 193), "semctl": (66, 191), "semtimedop": (220, 192),
    "msgget": (68, 186), "msgsnd": (69, 189), "msgrcv": (70, 188), "msgctl": (71, 187),
    "mq_open": (240, 180), "mq_unlink": (241, 181), "memfd_create": (319, 279), "memfd_secret": (447, 447),
    "unshare": (272, 97), "setns": (308, 268), "bpf": (321, 280), "perf_event_open": (298, 241),
    "userfaultfd": (323, 282), "syslog": (103, 116),
}
# fmt: on
INSPECTED = ("seccomp", "socketpair", "prlimit64", "ioctl")
SUPERVISED = ("chmod", "fchmod", "fchmodat", "utimensat")  # done by the supervisor, inside the folder only
IGNORED = ("chown", "fchown", "lchown", "fchownat")  # tar and cp call these in passing, and stop if they fail
PAIRS = (socket.SOCK_STREAM, socket.SOCK_SEQPACKET)
# What namespaces keep apart from the host's. Of the other socket families some, such as vsock, ignore them.
PRIVATE_CALLS = (
    *("socketpair", "connect", "bind", "memfd_create"),
    *("shmget", "shmat", "shmctl", "semget", "semop", "semctl", "semtimedop"),
)
PRIVATE_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6)
NETLINK, ROUTES = 16, 0  # the family and the protocol with which a program lists its network interfaces
FIRST_UNKNOWN = 452  # newer calls (fchmodat2, setxattrat) and the x32 range look absent, so libraries use older ones
SET_FILE_FLAGS = (0x40086602, 0x401C5820)  # the requests behind chattr

LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
NUMBER_AT, MACHINE_AT, ARGUMENTS_AT = 0, 4, 16
ALLOW, NOTIFY, FAIL, KILL = 0x7FFF0000, 0x7FC00000, 0x00050000, 0x80000000
SET_FILTER, WITH_LISTENER, PR_GET_SECCOMP = 1, 8, 21


def supported() -> bool:
    try:
        call("prctl", PR_GET_SECCOMP, 0, 0, 0, 0)
    except OSError:
        return False
    return os.uname().machine in MACHINES and struct.calcsize("P") == 8


def numbers() -> dict[str, int]:
    column = list(MACHINES).index(os.uname().machine)
    return {name: number for name, row in NUMBERS.items() if (number := row[column]) is not None}


def install(*, reports_sockets: bool = False, in_namespaces: bool = False) -> int | None:
    """Filter this process and its children. Returns the descriptor on which the supervised calls arrive.

    With `reports_sockets`, a request for a socket arrives there too, and it is the supervisor that refuses it.
    A process `in_namespaces` may have sockets and shared memory.
    """
    try:
        return _load(_program(NOTIFY, reports_sockets, in_namespaces), WITH_LISTENER)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
    # A container already has the one listener: those calls succeed and change nothing.
    _load(_program(FAIL, False, in_namespaces), 0)
    return None


def _load(program: bytes, flags: int) -> int:
    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    return call("syscall", numbers()["seccomp"], SET_FILTER, flags, header)


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)


def _when(value: int, *steps: bytes) -> bytes:
    body = b"".join(steps)
    return _step(IF_EQUAL, value, 0, len(body) // 8) + body


def _allow_what_is_private() -> bytes:
    """Any other call goes on to the steps that follow."""
    number, allow = numbers(), _step(RETURN, ALLOW)
    family, protocol = _step(LOAD, ARGUMENTS_AT), _step(LOAD, ARGUMENTS_AT + 16)
    sockets = [
        family,
        *(_when(private, allow) for private in PRIVATE_FAMILIES),
        _when(NETLINK, protocol, _when(ROUTES, allow)),
        _step(LOAD, NUMBER_AT),
    ]
    return b"".join([*(_when(number[name], allow) for name in PRIVATE_CALLS), _when(number["socket"], *sockets)])


def _program(supervised: int, reports_sockets: bool, in_namespaces: bool) -> bytes:
    number = numbers()
    allow, deny = _step(RETURN, ALLOW), _step(RETURN, FAIL | errno.EPERM)
    first, second = _step(LOAD, ARGUMENTS_AT), _step(LOAD, ARGUMENTS_AT + 8)
    steps = [
        _step(LOAD, MACHINE_AT),
        _step(IF_EQUAL, MACHINES[os.uname().machine], 1, 0),
        _step(RETURN, KILL),
        _step(LOAD, NUMBER_AT),
        _step(IF_AT_LEAST, FIRST_UNKNOWN, 0, 1),
        _step(RETURN, FAIL | errno.ENOSYS),
        _allow_what_is_private() if in_namespaces else b"",
        # asyncio needs a stream pair, and Rust a packet pair to start a program. Both are connected for good,
        # whereas a datagram pair could send to any address.
        _when(number["socketpair"], second, _step(AND, 0xF), *(_when(kind, allow) for kind in PAIRS), deny),
        _when(number["prlimit64"], first, _when(0, allow), deny),  # its own limits only
        _when(number["ioctl"], second, *(_when(request, deny) for request in SET_FILE_FLAGS), allow),
    ]
    for name in number:
        if name in SUPERVISED:
            steps.append(_when(number[name], _step(RETURN, supervised)))
        elif name == "socket" and reports_sockets:
            steps.append(_when(number[name], _step(RETURN, NOTIFY)))
        elif name in IGNORED:
            steps.append(_when(number[name], _step(RETURN, FAIL)))
        elif "xattr" in name:  # an access list is a mode by another name; copying tools accept "not supported"
            steps.append(_when(number[name], _step(RETURN, FAIL | errno.ENOTSUP)))
        elif name not in INSPECTED:
            steps.append(_when(number[name], deny))
    return b"".join([*steps, allow])
