"""The servers of a cluster on one machine."""

import socket
import sys

import pytest

from agent.server.cluster.programs import free_port


@pytest.mark.skipif(sys.platform != "linux", reason="other systems choose ports in other ways")
def test_a_free_port_is_offered_to_nobody_else_and_can_be_listened_on():
    ours = {free_port() for _ in range(50)}
    for _ in range(3000):
        with socket.create_server(("127.0.0.1", 0)) as other:
            assert other.getsockname()[1] not in ours
    for port in ours:
        socket.create_server(("127.0.0.1", port)).close()
