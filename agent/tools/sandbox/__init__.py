"""Runs untrusted programs: no network, no keys, one writable folder, and limits on time, memory and output."""

from agent.tools.sandbox.policy import Status, status
from agent.tools.sandbox.private_network import Namespaces, Network
from agent.tools.sandbox.process import Completed, SandboxLimits, run
from agent.tools.sandbox.warm import WarmProgram, ask

__all__ = ["Completed", "Namespaces", "Network", "SandboxLimits", "Status", "WarmProgram", "ask", "run", "status"]
