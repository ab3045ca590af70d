import subprocess
import sys


def test_listing_the_use_cases_loads_neither_the_engine_nor_a_third_party_package():
    program = """
import sys
before = set(sys.modules)
from use_cases import USE_CASES
loaded = set(sys.modules) - before
print(list(USE_CASES), "agent.engine" in loaded)
print(sorted({name.partition(".")[0] for name in loaded} - sys.stdlib_module_names))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    listed = "['saas-launch', 'investor-update', 'code-review', 'board-pack'] False"
    assert done.stdout.splitlines() == [listed, "['agent', 'use_cases']"], done.stderr
