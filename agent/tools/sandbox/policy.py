"""What a sandboxed program may see, and how much of that this system can enforce."""

import functools
import json
import os
import site
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

SANDBOX_EXEC = "/usr/bin/sandbox-exec"
# Named one by one: their parents also hold checkouts (/usr/src/app), storage (~/.local/share) and keys (/etc).
PROGRAM_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include")
SYSTEM_FILES = (
    *("/usr/share", "/usr/local/share", "/nix/store", "/var/cache/fontconfig"),
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/timezone", "/etc/fonts", "/etc/mime.types", "/etc/os-release"),
    *("/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/ssl/openssl.cnf", "/etc/ssl/certs"),
    *("/dev/zero", "/dev/random", "/dev/urandom"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu", "/sys/fs/cgroup"),
)
MACOS_FILES = (
    *("/System/Library", "/System/Volumes/Preboot/Cryptexes", "/Library/Frameworks", "/Library/Fonts"),
    *("/Library/Developer/CommandLineTools", "/private/var/db/timezone", "/private/var/db/dyld"),
    *("/private/var/select", "/opt/homebrew/Cellar", "/opt/homebrew/lib", "/usr/local/Cellar"),
)
INHERITED = ("PATH", "LANG", "LC_ALL", "TZ")
INHERITED_UNCONFINED = ("HOME", "USER", "LOGNAME", "SSL_CERT_FILE", "SSL_CERT_DIR")
DISK_GAP = "disk: each file is limited, but not their total size"
PROBE_SECONDS = 60
# Does what a query and a script need, and then tries the folder beside its own.
PROBE = """
import os, sys, duckdb
duckdb.connect("probe.duckdb").execute("CREATE TABLE probe AS SELECT 1").close()
try:
    os.listdir("../outside")
except PermissionError:
    sys.exit(0)
sys.exit("a program could read outside its folder")
"""


@dataclass(frozen=True, slots=True)
class Status:
    available: bool
    mechanism: str
    gaps: list[str]  # each limit that this system does not enforce


def status() -> Status:
    if sys.platform == "linux":
        return _linux_status()
    gaps = ["memory: not limited", "processes: one that starts its own session can outlive the run", DISK_GAP]
    if sys.platform != "darwin" or not os.path.exists(SANDBOX_EXEC):
        return _missing("this system has neither Landlock nor sandbox-exec", gaps)
    if failure := _macos_failure():
        return _missing(f"sandbox-exec failed its trial ({failure})", gaps)
    return Status(True, "sandbox-exec", gaps)


@functools.cache
def _macos_failure() -> str | None:
    """Tries the profile, once. Apple documents no rules for it, and it cannot be applied inside another sandbox."""
    try:
        with tempfile.TemporaryDirectory(prefix="journeyman-") as parent:
            folder = os.path.join(os.path.realpath(parent), "inside")
            os.mkdir(folder)
            os.mkdir(os.path.join(parent, "outside"))
            ended = subprocess.run(
                [*macos_prefix(system_paths(), [folder]), sys.executable, "-P", "-c", PROBE],
                cwd=folder,
                env=environment(folder, confined=True),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=PROBE_SECONDS,
            )
    except subprocess.TimeoutExpired:
        return f"no end in {PROBE_SECONDS} s"
    except OSError as error:
        return str(error)
    if ended.returncode == 0:
        return None
    last_line = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return last_line[:200] or f"exit status {ended.returncode}"


def _linux_status() -> Status:
    from agent.tools.sandbox import landlock, seccomp  # they load ctypes, and are for Linux only

    version = landlock.version()
    if not version:
        return _missing("this kernel has no Landlock (Linux 5.13 or later, with it enabled)", [DISK_GAP])
    if not seccomp.supported():
        return _missing("the system call filter needs seccomp on x86-64 or aarch64", [DISK_GAP])
    gaps = [DISK_GAP]
    if version < landlock.TRUNCATE_SINCE:
        gaps.append("files: a readable file can be emptied (Linux 6.2 prevents it)")
    if version < landlock.SIGNALS_SINCE:
        gaps.append("processes: a script can signal your other processes, and so outlive the run (fixed in Linux 6.12)")
    if version < landlock.SOCKET_PATHS_SINCE:
        gaps.append("sockets: tests can reach a unix socket kept among installed packages (Linux 7.1 prevents it)")
    return Status(True, f"Landlock {version} and seccomp", gaps)


def _missing(reason: str, gaps: list[str]) -> Status:
    return Status(False, "none", [f"files: not confined, as {reason}", "network: not blocked", *gaps])


def system_paths() -> list[str]:
    return sorted({os.path.realpath(path) for path in system_spellings() if os.path.exists(path)})


def system_spellings() -> list[str]:
    """Programs, libraries and this Python. Never `sys.path`: an editable install puts the whole checkout there."""
    prefixes = ("/", "/usr", "/usr/local", sys.prefix, sys.base_prefix)
    paths = [os.path.join(prefix, name) for prefix in prefixes for name in PROGRAM_FOLDERS]
    paths += SYSTEM_FILES
    if sys.platform == "darwin":
        paths += MACOS_FILES
    paths += [os.path.join(sys.prefix, "pyvenv.cfg"), *site.getsitepackages(), str(Path(__file__).parents[2])]
    if site.ENABLE_USER_SITE:
        paths.append(site.getusersitepackages())
    return paths


def environment(scratch: str, *, confined: bool) -> dict[str, str]:
    """Built from a short list, so that no key can arrive under a name that we did not think of."""
    names = INHERITED if confined else INHERITED + INHERITED_UNCONFINED
    inherited = {name: os.environ[name] for name in names if name in os.environ}
    return {
        "HOME": scratch,
        "LANG": "C.UTF-8",
        **inherited,
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), inherited.get("PATH", os.defpath)]),
        "TMPDIR": scratch,
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONUTF8": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "MPLBACKEND": "Agg",
        "OPENBLAS_NUM_THREADS": "2",  # each thread reserves memory, which on a large machine would use up the limit
        "GIT_CONFIG_NOSYSTEM": "1",
    }


def macos_prefix(readable: Sequence[str], writable: Sequence[str]) -> list[str]:
    """The words that put a command under `sandbox-exec`."""

    def below(paths: Sequence[str]) -> str:
        return " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in paths)

    profile = f"""(version 1) (deny default)
        (allow process-fork process-exec file-read-metadata)
        (allow sysctl-read) (deny sysctl-read (sysctl-name-prefix "kern.proc"))
        (allow signal process-info* (target same-sandbox))
        (allow file-read* file-map-executable (literal "/") {below([*readable, *writable])})
        (allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
        (allow file-write* {below(writable)})"""
    return [SANDBOX_EXEC, "-p", profile]
