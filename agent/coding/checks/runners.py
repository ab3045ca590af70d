"""Makes the test runners that have no probe say that they ran, so that only their formats are read in the output."""

import os
import shlex
import shutil

from agent.coding.checks.stage import Stage

FORMATS = {"cargo": "cargo", "go": "go", "bats": "tap"}  # by program. Node's runners are known to probes/node.cjs.
# A probe takes JOURNEYMAN_REPORT out of the environment, so a runner that one of its tests starts says nothing.
ANNOUNCER = """#!/bin/sh
echo '{{"prints": "{format}"}}' >> "${{JOURNEYMAN_REPORT:-/dev/null}}"
{program} "$@"
status=$?
echo '{{"printed": "{format}", "status": '$status'}}' >> "${{JOURNEYMAN_REPORT:-/dev/null}}"
exit $status
"""


def announcing_path(stage: Stage) -> str:
    """The stage's PATH, led by scripts that write to the report before and after they start the real runner."""
    folder, path = stage.root / "runners", stage.env["PATH"]
    folder.mkdir()
    for name, printed in FORMATS.items():
        if program := shutil.which(name, path=path):
            (folder / name).write_text(ANNOUNCER.format(format=printed, program=shlex.quote(program)))
            (folder / name).chmod(0o755)
    return os.pathsep.join([str(folder), path])
