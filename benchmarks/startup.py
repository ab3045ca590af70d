"""Time until the menu's prompt is drawn, against importing the libraries that any such program needs.

python benchmarks/startup.py [--rounds N] [--runs N]
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pexpect

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

FLOOR = "import rich.console, prompt_toolkit, pydantic"
TARGET = 1.5


async def store_runs(home: Path, count: int) -> None:
    """Real runs. One in ten waits for an approval."""
    from agent import StepDefinition, ToolRegistry, WorkflowDefinition, WorkflowRunner, WorkflowStore

    async def nothing() -> int:
        return 0

    runner = WorkflowRunner(ToolRegistry([nothing]), WorkflowStore(home / "storage"), outputs=home / "outputs")
    for number in range(count):
        step = {"type": "tool", "tool": "nothing"} if number % 10 else {"type": "approval", "prompt": "Go on?"}
        await runner.run(WorkflowDefinition(steps=[StepDefinition(id="only", **step)]))


def time_floor(environment: dict[str, str]) -> float:
    """Until the imports are done. Like the menu's time, it leaves out the interpreter's exit."""
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-uc", f"{FLOOR}; print()"], env=environment, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        return time.perf_counter() - began


def time_menu(home: Path, environment: dict[str, str]) -> float:
    began = time.perf_counter()
    child = pexpect.spawn(sys.executable, [str(ROOT / "main.py"), "--home", str(home)], cwd=home, env=environment)
    try:
        child.expect_exact("›".encode(), timeout=60)
        return time.perf_counter() - began
    finally:
        child.close(force=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        homes = {"no runs": Path(folder, "empty"), f"{options.runs:,} runs": Path(folder, "full")}
        for home in homes.values():
            home.mkdir()
            (home / ".env").write_text("ANTHROPIC_API_KEY=never-sent-anywhere\n")
        asyncio.run(store_runs(Path(folder, "full"), options.runs))
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        ratios: dict[str, list[float]] = {name: [] for name in homes}
        floors = []
        for _ in range(options.rounds):  # in turns, so that the machine's load falls on both sides alike
            for name, home in homes.items():
                floors.append(time_floor(environment))
                ratios[name].append(time_menu(home, environment) / floors[-1])
    print(f"Floor ({FLOOR}): median {statistics.median(floors) * 1000:.0f} ms")
    for name, found in ratios.items():
        low, median, high = statistics.quantiles(found)
        print(f"Menu, {name}: median {median:.2f}x the floor, quartiles {low:.2f}x to {high:.2f}x (target {TARGET}x)")


if __name__ == "__main__":
    main()
