"""Tells whether failing tests need something that the sandbox keeps from them: a socket, a lock or a service.

With a network of their own, tests fail only for what lies outside it. Without one, every socket and lock is refused.
"""

import os
import re
import stat
from collections.abc import Iterator

from agent.coding.checks.diagnosis import Diagnosis, Symptoms, hint
from agent.tools.sandbox import Network

DENIED = re.compile(
    r"(socket|_socket|synchronize|connection)\.py.*\n(.*\n){0,3}.*(Operation not permitted|Permission denied)"
    r"|(socket|connect|listen|dial|bind|Errno 1\]).{0,80}(Operation not permitted|EPERM)"
    r"|(urlopen error|new connection:|ConnectError:) \[Errno 1\]|SemLock|could not bind on any address"
    r"|name resolution|resolve host|EAI_AGAIN|Cannot connect to the Docker daemon",
    re.IGNORECASE,
)
DOWNLOAD = re.compile(
    r"failed to (download|get `\S+` as a dependency)|go: downloading|Could not find a version that satisfies"
    r"|Failed to (fetch|download)|npm (error|ERR!) (network|request to)"
)
NO_WAY_OUT = re.compile(
    r"Network is unreachable|ENETUNREACH|name resolution|resolve host|EAI_AGAIN|ENOTFOUND|dial \w+: lookup "
    r"|Name or service not known|failed to lookup address|fetch failed",
    re.IGNORECASE,
)
NO_ANSWER = re.compile(
    r"Connection ?refused|ECONNREFUSED|Connect call failed|connection attempts failed|(Can't|Couldn't) connect to"
    r"|fetch failed",
    re.IGNORECASE,
)
PATH = re.compile(r"(?:/[\w.@-]+){2,}")
DOCKER_SOCKET = "/var/run/docker.sock"  # Docker's Python client does not name it
MOST_PATHS = 2000
DOWNLOADS = "The test command downloads packages, and the sandbox has no network."


def find_services(symptoms: Symptoms, network: Network | None) -> Iterator[Diagnosis]:
    """For a run in the sandbox. `network` is None on a system that has no namespaces at all."""
    if network is None:
        return _without_network(symptoms, "")
    if network.why_none:
        return _without_network(symptoms, network.why_none)
    return _beyond_own_network(symptoms, network)


def _beyond_own_network(symptoms: Symptoms, network: Network) -> Iterator[Diagnosis]:
    """The facts are about the whole run, so it is a failure's words that tie it to one."""
    text = symptoms.text
    uses_network = "The tests use the network. In the sandbox they reach only servers that they start themselves."
    for pattern, explanation in ((DOWNLOAD, DOWNLOADS), (NO_WAY_OUT, uses_network)):
        if pattern.search(text) and network.tried_outside:
            yield Diagnosis("service", explanation, _reading_like(pattern, symptoms))
    if NO_ANSWER.search(text) and network.host_ports:
        ports = ", ".join(map(str, network.host_ports))
        yield Diagnosis("service", _out_of_reach(f"port {ports}"), _reading_like(NO_ANSWER, symptoms))
    for words, path in _host_sockets(text):
        yield Diagnosis("service", _out_of_reach(path), _reading_like(re.compile(re.escape(words)), symptoms))

    # Leaving the sandbox would not help. It may be the tests' own server that is broken, which code can mend.
    if NO_ANSWER.search(text) and network.closed_ports:
        ports = ", ".join(map(str, network.closed_ports))
        nobody = f"Nothing listened on port {ports}, in the sandbox or outside it."
        yield Diagnosis(None, f"{nobody} If the tests need a service there that they do not start, start it first.")
    if any(pattern.search(text) for pattern in (DOWNLOAD, NO_WAY_OUT, DENIED)):
        yield hint("the tests need the network")


def _out_of_reach(place: str) -> str:
    return f"The tests use this computer's service at {place}, which they cannot reach from the sandbox."


def _host_sockets(text: str) -> Iterator[tuple[str, str]]:
    """The unix sockets that the text is about and that exist outside the sandbox, each after the words for it."""
    paths = {path: path.rstrip(".") for path in PATH.findall(text)[:MOST_PATHS]}
    if "DockerException" in text:
        paths["DockerException"] = DOCKER_SOCKET
    for words, path in paths.items():
        if os.path.exists(path) and stat.S_ISSOCK(os.stat(path).st_mode):
            yield words, path


def _reading_like(pattern: re.Pattern[str], symptoms: Symptoms) -> list[str]:
    return [name for name, failure in symptoms.failures.items() if pattern.search(failure)]


def _without_network(symptoms: Symptoms, why_none: str) -> Iterator[Diagnosis]:
    uses = "The tests use the network, a local server or locks between processes, which the sandbox does not allow."
    if why_none:
        uses += f" With namespaces it allows the last two. {why_none}"
    for pattern, explanation in ((DOWNLOAD, DOWNLOADS), (DENIED, uses)):
        if not pattern.search(symptoms.text):
            continue
        blocked = _refused(pattern, symptoms)
        if blocked or (symptoms.found.refusals and not symptoms.failures):  # the command may not have got to a test
            yield Diagnosis("service", explanation, blocked)
        else:
            yield hint("the tests need the network")
    if any(symptoms.found.was_refused.values()):
        refusal = "The sandbox refused a socket or a lock during a test that failed. That may be why."
        yield Diagnosis(None, f"{refusal} {why_none}".strip())


def _refused(pattern: re.Pattern[str], symptoms: Symptoms) -> list[str]:
    """The failures that read like a refusal, and during which there was one."""
    found = symptoms.found
    suspects = [name for name in symptoms.failures if found.was_refused.get(name, found.refusals > 0)]
    if blocked := [name for name in suspects if pattern.search(symptoms.failures[name])]:
        return blocked
    if not pattern.search(symptoms.output):
        return []
    # A thread or a child process may have printed the error. A file that cannot be imported always has its own.
    return [name for name in suspects if not name.endswith(".py")]
