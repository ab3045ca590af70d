"""Requests that Schemathesis generates from the OpenAPI document. FUZZ_EXAMPLES sets how many, for each route.

Nothing can leave loopback: the model is local to the test, and the server declines every request to the network.
"""

import os
import subprocess
import sys
from pathlib import Path

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_no_generated_request_meets_a_server_error(shared, api, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{api.url}/openapi.json", "--checks", CHECKS]
    command += ["--header", f"Authorization: Bearer {api.token}", "--seed", "1", "--no-color", "--max-redirects", "0"]
    if examples := os.environ.get("FUZZ_EXAMPLES"):
        command += ["--max-examples", examples]
    else:
        command += ["--max-examples", "10", "--phases", "examples,fuzzing"]
    command += ["--suppress-health-check", "all"]
    done = subprocess.run(command, cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert "Tested: 15" in done.stdout
    assert '"level": "ERROR"' not in "".join(
        line for line in (shared.home / "storage" / "logs" / "journeyman.jsonl").open() if '"agent.run"' not in line
    )
