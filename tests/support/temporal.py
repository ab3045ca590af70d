"""Real clusters for tests. They are skipped where a program is missing, unless JOURNEYMAN_TEST_CLUSTER is set."""

import os

import pytest

from agent.errors import InputError
from agent.server.cluster.programs import find_postgres, find_temporal

VARIABLE = "JOURNEYMAN_TEST_CLUSTER"


def require_programs():
    try:
        find_temporal()
        find_postgres()
    except InputError as error:
        (pytest.fail if os.environ.get(VARIABLE) else pytest.skip)(str(error))
