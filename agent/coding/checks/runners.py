"""Puts a script in front of each test runner that cannot be given a probe through the environment alone."""

import json
import os
import shlex
import shutil

from agent.coding.checks.python import PROBES
from agent.coding.checks.stage import Stage

# A probe takes JOURNEYMAN_REPORT out of the environment, so a runner that one of its tests starts says nothing.
WRAPPER = """#!/bin/sh
for word in "$@"; do
  case $word in
    test|t) [ -z "$JOURNEYMAN_REPORT" ] || exec {python} -BES {probe} {program} "$@"; break;;
    [-+]*) ;;
    *) break;;
  esac
done
exec {program} "$@"
"""
# Test scripts often set NODE_OPTIONS for themselves, which would drop the probe.
NODE = """#!/bin/sh
probe={options}
case $NODE_OPTIONS in *"$probe"*) ;; *) export NODE_OPTIONS="$probe $NODE_OPTIONS";; esac
exec {program} "$@"
"""
# Says that it ran, as TAP is read in the output only then.
BATS = """#!/bin/sh
echo '{{"prints": "tap"}}' >> "${{JOURNEYMAN_REPORT:-/dev/null}}"
{program} "$@"
status=$?
echo '{{"printed": "tap", "status": '$status'}}' >> "${{JOURNEYMAN_REPORT:-/dev/null}}"
exit $status
"""
SCRIPTS = {"go": WRAPPER, "cargo": WRAPPER, "node": NODE, "bats": BATS}


def probing_environment(stage: Stage) -> dict[str, str]:
    """The variables that bring in the probes of the runners that are not Python's. This blocks."""
    # Coverage tools count every file that was loaded, unless it is in a folder of this name.
    probes = stage.root / "probes" / "node_modules" / "journeyman"
    shutil.copytree(PROBES, probes, ignore=shutil.ignore_patterns("*.py", "__pycache__"), copy_function=shutil.copyfile)
    node_options = f"--require {json.dumps(str(probes / 'node.cjs'), ensure_ascii=False)}"
    return {"NODE_OPTIONS": node_options, "PATH": _probing_path(stage, node_options)}


def _probing_path(stage: Stage, node_options: str) -> str:
    """The stage's PATH, led by those scripts."""
    folder, path = stage.root / "runners", stage.env["PATH"]
    folder.mkdir()
    for name, script in SCRIPTS.items():
        if program := shutil.which(name, path=path):
            values = {
                "program": program,
                "python": stage.root / "python" / "bin" / "python",
                "probe": PROBES / f"_journeyman_{name}.py",
                "options": node_options,
            }
            (folder / name).write_text(script.format(**{key: shlex.quote(str(value)) for key, value in values.items()}))
            (folder / name).chmod(0o755)
    return os.pathsep.join([str(folder), path])
