"""What one more query costs, and what a file costs that no step reads. Both through the command line, on a cold cache.

python benchmarks/queries.py [--rounds 3] [--queries 100] [--files 500] [--rows 50]

Each cost is the difference between two runs that take turns, as a median of the rounds. CPU time includes every child
process. Files go under TMPDIR, which must be on a real disk. The exit status is 1 if either time misses a target.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.plans import is_planning, llm, plan
from tests.support.providers import Say, Seen, provider_server

ROOT = Path(__file__).resolve().parents[1]
FLOOR = [sys.executable, "-c", "import duckdb; duckdb.connect()"]
QUERY_SHARE = 0.25  # of the floor
FILE_MILLISECONDS = 25
CLOCKS = ("CPU", "wall")
SQL = "SELECT plan, sum(amount) AS total FROM {} WHERE id > {} GROUP BY plan"
TABLES = ("sales", "refunds")
TASK = "Write note.md about sales."

Times = dict[str, float]  # milliseconds by each clock


def timed(command: list[str], folder: Path, env: dict[str, str]) -> Times:
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed: {done.stdout[-1000:]}{done.stderr[-1000:]}")
    return {"CPU": 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime), "wall": 1000 * wall}


def write_inputs(folder: Path, unread: int, rows: int) -> None:
    folder.mkdir()
    for seed, name in enumerate([*TABLES, *(f"export_{number:04}" for number in range(unread))]):
        lines = [f"{n},2026-10-{n % 28 + 1:02},{'pro' if n % 3 else 'free'},{n * 7 + seed}.50\n" for n in range(rows)]
        (folder / f"{name}.csv").write_text("".join(["id,day,plan,amount\n", *lines]))


def workflow(folder: Path, queries: int) -> list[str]:
    """The arguments that run so many queries in a row. Each reads another table than the last, which costs most."""
    texts = [SQL.format(TABLES[n % len(TABLES)], -n) for n in range(queries)]
    steps = [
        {"id": f"q{n}", "type": "tool", "tool": "query_data", "inputs": {"sql": sql}} for n, sql in enumerate(texts)
    ]
    for earlier, later in pairwise(steps):
        later["depends_on"] = [earlier["id"]]
    path = folder / f"queries-{queries}.json"
    path.write_text(json.dumps({"name": "queries", "steps": steps}))
    return ["--workflow", str(path)]


def respond(seen: Seen) -> Say:
    """The task's model plans a query and a document, so that the profile and the figure check both take part."""
    if not is_planning(seen):
        return Say("# Sales\n\nMost of the revenue comes from the pro plan.")
    query = {
        "type": "tool",
        "prompt": "",
        "tool": "query_data",
        "arguments": json.dumps({"sql": SQL.format("sales", 0)}),
    }
    return plan(llm("total", **query), llm("note", depends_on=["total"], produces=["note.md"]))


def measure(options: argparse.Namespace, folder: Path, env: dict[str, str]) -> dict[str, list[Times]]:
    def run(work: list[str], inputs: str) -> Times:
        home = tempfile.mkdtemp(dir=folder)
        flags = ["--input", inputs, "--home", home, "--yes", "--no-memory", "--json"]
        return timed([sys.executable, str(ROOT / "main.py"), "run", *work, *flags], folder, env | {"HOME": home})

    def each(more: Times, fewer: Times, count: int) -> Times:
        return {clock: (more[clock] - fewer[clock]) / count for clock in CLOCKS}

    write_inputs(folder / "one", 0, options.rows)
    write_inputs(folder / "many", options.files, options.rows)
    few_queries, many_queries = workflow(folder, len(TABLES)), workflow(folder, len(TABLES) + options.queries)
    samples: dict[str, list[Times]] = {"floor": [], "query": [], "workflow": [], "task": []}
    for _ in range(options.rounds):
        samples["floor"] += [timed(FLOOR, folder, env) for _ in range(3)]
        least = run(few_queries, "one")
        samples["query"].append(each(run(many_queries, "one"), least, options.queries))
        samples["workflow"].append(each(run(few_queries, "many"), least, options.files))
        samples["task"].append(each(run([TASK], "many"), run([TASK], "one"), options.files))
    return samples


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("rounds", 3), ("queries", 100), ("files", 500), ("rows", 50)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, provider_server("openai", None, window=131_072) as server:
        server.respond = respond
        env = {"LANG": "C.UTF-8", "PYTHONPATH": str(ROOT), "JOURNEYMAN_MODEL": server.spec, **server.env}
        samples = measure(options, Path(folder), env)
    is_met = []
    for clock in CLOCKS:
        median = {name: statistics.median(one[clock] for one in times) for name, times in samples.items()}
        share = median["query"] / median["floor"]
        print(
            f"{clock}: one more query {median['query']:.1f} ms, which is {share:.2f} of starting Python with DuckDB "
            f"({median['floor']:.0f} ms; target {QUERY_SHARE})"
        )
        print(
            f"{clock}: each of {options.files} unread files adds {median['workflow']:.1f} ms to a workflow and "
            f"{median['task']:.1f} ms to a task (target: under {FILE_MILLISECONDS})"
        )
        is_met += [share <= QUERY_SHARE, max(median["workflow"], median["task"]) < FILE_MILLISECONDS]
    print("Every target is met." if all(is_met) else "A target is missed.")
    return 0 if all(is_met) else 1


if __name__ == "__main__":
    sys.exit(main())
