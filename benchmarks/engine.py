"""Measures the engine on its default store beside LangGraph and DBOS, with real syncs on for all.

python benchmarks/engine.py [--peers PATH/peer_baseline.py] [--peers-python VENV/bin/python] [--repeat 3]

The peers' script sets them up and times them; it needs langgraph, langgraph-checkpoint-sqlite, aiosqlite and dbos in
the interpreter given. Ours are timed the same way: a fresh process and store for each sample, a warm-up, then all of
`runner.run`, checking the definition included. Cases take turns, and each figure is a median. Files go under
TMPDIR, which must be on a real disk. The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from agent import StepDefinition, StepType, ToolRegistry, WorkflowDefinition, WorkflowRunner, WorkflowStore, tool

PAYLOAD = 2048
BUSY_CORES = 0.5  # other programs that use more than this disturb a sample
LONG_SLEEP, SHORT_SLEEP = 1.0, 0.1
OURS = ["chain/1000", "fan/1000", "payload/1000", "uneven/10", "chain/10000", "resume/1000", "resume/10000"]
TIMED_PEERS = ("langgraph-sqlite", "dbos", "dbos-wal")
PEERS = [
    *(f"overhead/{peer}/{shape}/1000" for shape in ("chain", "fan") for peer in TIMED_PEERS),
    "floor/append-fdatasync/line/2000",
]
# No target depends on these, so they run once. LangGraph's plain list channel would write 1 GB, and is left out.
PEERS_ONCE = [
    "disk/langgraph-delta/payload/1000",
    "disk/dbos/payload/1000",
    "makespan/langgraph-sqlite/uneven/10",
    "makespan/langgraph-sqlite/nested/10",
    "makespan/dbos/uneven/10",
]
Figures = dict[str, dict[str, float]]


def build(shape: str, size: int) -> WorkflowDefinition:
    def step(name: str, after: list[str], **inputs: Any) -> StepDefinition:
        return StepDefinition(id=name, type=StepType.TOOL, tool="work", depends_on=after, inputs=inputs)

    inputs: Any = {"payload": {"output": True}, "uneven": {"sleep": SHORT_SLEEP}}.get(shape, {})
    steps = [step(f"s{n}", [f"s{n - 1}"] if n and shape != "fan" else [], **inputs) for n in range(size)]
    if shape == "fan":
        steps.append(step("join", [each.id for each in steps]))
    elif shape == "uneven":
        steps += [step("long", [], sleep=LONG_SLEEP), step("join", ["long", steps[-1].id])]
    elif shape == "resume":
        steps.append(StepDefinition(id="pause", type=StepType.APPROVAL, depends_on=[steps[-1].id]))
    return WorkflowDefinition(name=shape, steps=steps)


async def sample(shape: str, size: int, folder: Path) -> dict[str, float]:
    calls = 0

    @tool
    async def work(sleep: float = 0.0, output: bool = False) -> str | None:
        """Do nothing, slowly or at length."""
        nonlocal calls
        calls += 1
        if sleep:
            await asyncio.sleep(sleep)
        return os.urandom(PAYLOAD // 2).hex() if output else None

    def runner_on(name: str) -> WorkflowRunner:
        return WorkflowRunner(ToolRegistry([work]), store=WorkflowStore(str(folder / name)))

    await runner_on("warm-up").run(build("chain", 3))
    runner, workflow, calls = runner_on("store"), build(shape, size), 0
    job = runner.run(workflow)
    if shape == "resume":
        run_id = (await job)[0].instance_id
        await runner.answer(run_id, "pause", "approve")
        job = runner_on("store").resume(instance_id=run_id)
    wall, cpu = time.perf_counter(), time.process_time()
    instance, _ = await job
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    if instance.status != "completed" or calls != sum(step.type == StepType.TOOL for step in workflow.steps):
        raise RuntimeError(f"{shape}/{size} ended {instance.status} after {calls} calls")
    allocated = sum(path.stat().st_blocks * 512 for path in (folder / "store").rglob("*"))
    return {
        "wall_ms_per_step": wall * 1e3 / size,
        "cpu_ms_per_step": cpu * 1e3 / size,
        "times_payload": allocated / (size * PAYLOAD),
        "times_critical_path": wall / LONG_SLEEP,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
    }


def others_cpu() -> float:
    """CPU seconds used so far by all but this benchmark. Only Linux tells."""
    if not (stat := Path("/proc/stat")).exists():
        return 0.0
    user, nice, system = map(int, stat.read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def take(command: list[str], deadline: float) -> tuple[Any, bool]:
    """A sample, and whether other programs disturbed it. Until the deadline, such a sample is taken again."""
    while True:
        start, before = time.monotonic(), others_cpu()
        child = subprocess.run(command, capture_output=True, text=True)
        if child.returncode:
            sys.exit(f"{command[-1]} failed:\n{child.stderr[-2000:]}")
        disturbed = others_cpu() - before > BUSY_CORES * (time.monotonic() - start)
        if not disturbed or time.monotonic() > deadline:
            return json.loads(child.stdout), disturbed
        while disturbed and time.monotonic() < deadline:
            before = others_cpu()
            time.sleep(1)
            disturbed = others_cpu() - before > BUSY_CORES


def collect(options: argparse.Namespace) -> tuple[Figures, list[bool]]:
    samples, disturbances, deadline = defaultdict(list), [], time.monotonic() + options.patience
    for turn in range(options.repeat):
        for case in [*OURS, *([*PEERS, *([] if turn else PEERS_ONCE)] if options.peers else [])]:
            program = [sys.executable, __file__] if case in OURS else [options.peers_python, options.peers]
            result, disturbed = take([*program, "--sample", case], deadline)
            samples[case].append(result)
            disturbances.append(disturbed)
            print(f"[{turn + 1}/{options.repeat}] {case}{' (disturbed)' * disturbed} {result}", file=sys.stderr)
    return {
        case: {key: statistics.median(s[key] for s in taken) for key in taken[0] if not isinstance(taken[0][key], str)}
        for case, taken in samples.items()
    }, disturbances


def rows(figures: Figures) -> list[tuple[str, float | None, float, str]]:
    """Each measure's name, its value (None when it needs the peers), the most that it may be, and details."""

    def peers(prefix: str, suffix: str, key: str) -> dict[str, float]:
        cases = (case for case in figures if case.startswith(prefix) and case.endswith(suffix))
        return {case.removeprefix(prefix).removesuffix(suffix): figures[case][key] for case in cases}

    def listed(values: dict[str, float], unit: str) -> str:
        return ", ".join(f"{name} {value:.3g}{unit}" for name, value in values.items())

    table: list[tuple[str, float | None, float, str]] = []
    for shape, name in (("chain", "chain"), ("fan", "fan-out")):
        ours = figures[f"{shape}/1000"]["wall_ms_per_step"]
        others = peers("overhead/", f"/{shape}/1000", "wall_ms_per_step")
        ratio = ours / min(others.values()) if others else None
        details = listed({"ours": ours} | others, " ms")
        table.append((f"Time per step, {name} of 1,000, against the fastest peer", ratio, 0.25, details))
    for name, case, group, suffix, key, most in (
        ("Disk against the payload", "payload/1000", "disk/", "/payload/1000", "times_payload", 1.6),
        ("Uneven branches against the critical path", "uneven/10", "makespan/", "/10", "times_critical_path", 1.04),
    ):
        table.append((name, figures[case][key], most, listed(peers(group, suffix, key), "x")))
    for shape, name in (("chain", "Time"), ("resume", "Resume")):
        small, large = (figures[f"{shape}/{size}"]["wall_ms_per_step"] for size in (1000, 10000))
        table.append((f"{name} per step, 10,000 against 1,000", large / small, 1.3, f"{large:.3g} ms, {small:.3g} ms"))
    peak = max(figures[f"{shape}/10000"]["peak_mb"] for shape in ("chain", "resume"))
    return [*table, ("Peak memory at 10,000 steps, MB", peak, 200, "")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", metavar="PATH", help="peer_baseline.py; without it only our side is measured")
    parser.add_argument("--peers-python", metavar="PATH", default=sys.executable, help="an interpreter with the peers")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument(
        "--patience", type=float, default=0, metavar="SECONDS", help="retake disturbed samples this long"
    )
    parser.add_argument("--sample", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.sample:
        shape, size = options.sample.split("/")
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            print(json.dumps(asyncio.run(sample(shape, int(size), Path(folder)))))
        return 0
    figures, disturbances = collect(options)
    table = rows(figures)
    print("| Measure | Result | At most | Met | Details |\n| --- | --- | --- | --- | --- |")
    for name, value, most, details in table:
        result, met = ("", "needs --peers") if value is None else (f"{value:.4g}", "yes" if value <= most else "NO")
        print(f"| {name} | {result} | {most:g} | {met} | {details} |")
    if floor := figures.get(PEERS[-1]):
        print(f"\nOne synced append takes {floor['mean_ms']:.3g} ms.")
    print(f"{os.cpu_count()} cores; other programs disturbed {sum(disturbances)} of {len(disturbances)} samples.")
    return int(any(value is not None and value > most for _, value, most, _ in table))


if __name__ == "__main__":
    sys.exit(main())
