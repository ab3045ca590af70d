"""Kills real processes with SIGKILL while they apply or undo a change to many files, and then resumes the run.

    python -m tests.coding.apply_kills 100

The moment is the process's Nth change to the project's folder, so a seed always gives the same kill.
"""

import asyncio
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from agent.coding.workspace.changes import Change
from tests.coding.apply_rig import Run, lines, tree, write

ROOT = Path(__file__).parents[2]
WRITES = ("os.rename", "os.mkdir", "os.rmdir", "os.remove", "os.symlink")


def visible(project):
    return {name: entry for name, entry in tree(project).items() if not name.startswith(".journeyman-")}


async def prepare(home):
    """A run with 31 changes of every kind, and the project as it is and as it should become."""
    run = Run(home)
    edited = [f"src/m{number:02}.py" for number in range(20)]
    write(run.project, dict.fromkeys(edited, lines()) | {f"gone/{number}.py": "x\n" for number in range(3)})
    write(run.project, {"file": "f\n", "folder/inner": "i\n", "run.sh": "go\n"})
    await run.open()
    for name in ("gone", "folder"):
        shutil.rmtree(run.folder / name)
    write(run.folder, {"file": None, "file/inner": "i\n", "folder": "f\n", "run.sh": ("go\n", 0o755)})
    write(run.folder, dict.fromkeys(edited, lines(l1="team")) | {"new/a/b.py": "b\n", "new/c": "", "z": Path("src")})
    changes = await run.record()
    (home / "changes.json").write_text(json.dumps([change.to_json() for change in changes]))
    return run, changes, tree(run.project), tree(run.folder)


def killed(home, action, moment):
    """Whether the process got as far as `moment`: a number of changes, or the end of a path that it is to write."""
    command = [sys.executable, "-m", "tests.coding.apply_kills", str(home), action, str(moment)]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert ended.returncode in (0, -signal.SIGKILL), ended.stderr
    return ended.returncode != 0


async def trial(home, seed):
    """Odd seeds kill an undo. Two seeds in five also kill the first resume. Says where the kills landed."""
    rng, landed = random.Random(seed), Counter()
    run, changes, old, new = await prepare(home)
    action, start, goal = ("undo", new, old) if seed % 2 else ("apply", old, new)
    if action == "undo":
        await run.apply(changes)
    for moment in (rng.randint(1, 125), rng.randint(1, 60))[: 2 if seed % 5 < 2 else 1]:
        if killed(home, action, moment):
            now = visible(run.project)
            landed["before the first file" if now == start else "after the last" if now == goal else "half done"] += 1
    result = await (run.undo(action) if action == "undo" else run.apply(changes, action))
    assert not (result and result.conflicts), f"seed {seed}"
    assert tree(run.project) == goal, f"seed {seed}"
    if action == "apply":
        await run.undo()
        assert tree(run.project) == old, f"seed {seed}"
    return landed


def be_killed(home, action, moment):
    run, count = Run(home), 0

    def watch(event, arguments):
        nonlocal count
        if event not in WRITES and not (event == "open" and arguments[2] & os.O_CREAT):
            return
        paths = [str(argument) for argument in arguments[:2]]
        # A folder is emptied by names that are relative to it.
        if any(path.startswith(str(run.project)) for path in paths) or not os.path.isabs(paths[0]):
            count += 1
            if str(count) == moment or paths[-1].endswith(f"/{moment}"):
                os.kill(os.getpid(), signal.SIGKILL)

    changes = [*map(Change.from_json, json.loads((home / "changes.json").read_text()))]
    sys.addaudithook(watch)
    asyncio.run(run.undo(action) if action == "undo" else run.apply(changes, action))


def main(trials):
    landed = Counter()
    for seed in range(trials):
        with tempfile.TemporaryDirectory() as home:
            landed += asyncio.run(trial(Path(home).resolve(), seed))
    print(f"{trials} runs ended whole after {landed.total()} kills: {dict(landed)}")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(int(sys.argv[1]))
    else:
        be_killed(Path(sys.argv[1]), *sys.argv[2:])
