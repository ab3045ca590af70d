"""Load and query CSV files of growing size, and report the CPU time and the peak memory of all processes together.

    python benchmarks/big_csv.py [--megabytes 100 1000] [--title] [--total] [--plain] [--repeats 3] [--queries 3]
    python benchmarks/big_csv.py --step query_data|measure ...

With --step, the work is `journeyman run --workflow` with that one step and a new home, and not the library's calls.

The CPU time is set against what DuckDB takes, in a fresh Python, to turn the same file into Parquet. The two take
turns, and the ratio is that of their medians. Linux only: memory is the sum of the resident sizes in /proc, sampled
every 20 ms. Exits with 1 if the ratio is over 2 for a file of 100 MB or more, if the peak reaches 1 GB, or if the time
for each megabyte grows by more than half from the smallest file to the largest.
"""

import argparse
import compileall
import ctypes
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
MAX_RATIO = 2
PR_SET_CHILD_SUBREAPER = 36
QUERIES = (
    "SELECT count(*), fsum(amount), count(DISTINCT id) FROM payments",  # sum() drifts by a cent over 10 million rows
    "SELECT strftime(day, '%Y-%m') AS month, plan, sum(amount) FROM payments WHERE status = 'paid' GROUP BY ALL",
    "SELECT customer, sum(amount) AS total FROM payments GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
)
JOURNEYMAN = """
import asyncio, json, sys
from pathlib import Path
from agent.documents.profile import describe
from agent.engine.files import InputFile, file_hash
from agent.tools.context import ToolContext
from agent.tools.query import run_query

async def work(path, queries):
    context = ToolContext(path.parent, path.parent / "cache", (InputFile(path.name, str(path), file_hash(path)),))
    describe(context.inputs, context.cache, context.reading, budget_tokens=500)
    results = [await run_query(sql, None, context) for sql in queries]
    print(json.dumps(results[0]["rows"][0]))

asyncio.run(work(Path(sys.argv[1]), sys.argv[2:]))
"""
STEPS = {
    "query_data": {"sql": QUERIES[0]},
    "measure": {"name": "Amounts", "table": "payments", "statistic": "sum", "column": "amount"},
}
COMMAND = "import runpy; runpy.run_path('main.py', run_name='__main__')"
DUCKDB = """
import duckdb, sys
duckdb.sql(f"COPY (FROM read_csv('{sys.argv[1]}')) TO '{sys.argv[1]}.parquet'")
"""


@dataclass(frozen=True)
class Cost:
    cpu: float
    seconds: float
    peak: int
    output: bytes


def write_payments(path: Path, megabytes: int, title: bool, plain: bool) -> tuple[int, int]:
    """A seeded export whose ids are all different. Unless it is plain, its amounts and dates need cleaning.

    Gives its rows and cents.
    """
    chance = random.Random(1)
    day, amount = ("{:%Y-%m-%d}", "{:.2f}") if plain else ("{:%d/%m/%Y}", '"${:,.2f}"')
    days = [day.format(date(2024, 1, 1) + timedelta(offset)) for offset in range(730)]
    amounts = [chance.randrange(500_000) for _ in range(20_000)]
    tails = [
        f"{chance.choice(days)},{chance.choice(['free', 'pro', 'team'])},{chance.choice(['paid', 'paid', 'failed'])},"
        f"{amount.format(cents / 100)},{chance.choice(['', 1, 5, 20])},Invoice for order {chance.randrange(10**6)}\n"
        for cents in amounts
    ]
    rows = 0
    with path.open("w") as file:
        file.write("Payments export\n\n" * title + "id,customer,day,plan,status,amount,seats,description\n")
        while file.tell() < megabytes * 10**6:
            file.writelines(
                f"ch_{chance.getrandbits(96):024x},cus_{chance.randrange(10**6):07},{tail}" for tail in tails
            )
            rows += len(tails)
    return rows, sum(amounts) * (rows // len(tails))


def add_total(path: Path, cents: int) -> None:
    with path.open("a") as file:
        file.write(f'Total,,,,,"${cents / 100:,.2f}",,\n\nExported from the billing system\n')


def resident_bytes(pid: int) -> int:
    total = 0
    with suppress(OSError):  # a process may end while it is being read
        total += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(resident_bytes(int(child)) for child in children.read_text().split())
    return total


def cost_of(program: str, *arguments: str) -> Cost:
    """Of a fresh Python and every process that it starts, also one that outlives it."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    child = subprocess.Popen([sys.executable, "-c", program, *arguments], stdout=subprocess.PIPE, cwd=ROOT)
    peak = 0
    while child.poll() is None:
        peak = max(peak, resident_bytes(child.pid))
        time.sleep(0.02)
    seconds = time.perf_counter() - start
    if child.returncode:
        sys.exit("A run failed.")
    with suppress(ChildProcessError):
        while True:
            os.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(sum(after[:2]) - sum(before[:2]), seconds, peak, child.communicate()[0])


def cost_of_queries(path: Path, queries: int, rows: int, cents: int) -> Cost:
    cost = cost_of(JOURNEYMAN, str(path), *QUERIES[:queries])
    shutil.rmtree(path.with_name("cache"))
    check_totals(json.loads(cost.output), rows, cents)
    return cost


def cost_of_step(path: Path, tool: str, rows: int, cents: int) -> Cost:
    workflow, home = path.with_name("workflow.json"), path.with_name("home")
    step = {"id": "step", "type": "tool", "tool": tool, "inputs": STEPS[tool]}
    workflow.write_text(json.dumps({"name": "big", "steps": [step]}))
    cost = cost_of(COMMAND, "run", f"--workflow={workflow}", f"--input={path}", f"--home={home}", "--yes", "--json")
    shutil.rmtree(home)
    output = json.loads(cost.output)["steps"]["step"]["output"]
    if tool == "query_data":
        check_totals(output["rows"][0], rows, cents)
    elif f"{rows:,} rows =" not in " ".join(output["notes"]):
        sys.exit(f"Not reconciled to {rows:,} rows: {output['notes']}")
    return cost


def check_totals(found: list[float], rows: int, cents: int) -> None:
    count, total, distinct = found
    if (count, distinct, round(total * 100)) != (rows, rows, cents):
        sys.exit(f"Wrong totals: {count}, {total} and {distinct}, not {rows} rows and {cents / 100}.")


def measure(megabytes: int, options: argparse.Namespace) -> tuple[float, float, int]:
    """The CPU time for each megabyte, its ratio to DuckDB's, and the peak memory."""
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "payments.csv")
        rows, cents = write_payments(path, megabytes, options.title, options.plain)
        bare = path
        if options.total:  # DuckDB is not asked to make sense of it
            bare = shutil.copyfile(path, path.with_name("bare.csv"))
            add_total(path, cents)
        for _ in range(options.repeats):
            theirs.append(cost_of(DUCKDB, str(bare)))
            Path(f"{bare}.parquet").unlink()
            if options.step:
                ours.append(cost_of_step(path, options.step, rows, cents))
            else:
                ours.append(cost_of_queries(path, options.queries, rows, cents))
    cpu, baseline = (median(cost.cpu for cost in costs) for costs in (ours, theirs))
    peak = max(cost.peak for cost in ours)
    work = f"a run of {options.step}" if options.step else f"load and {options.queries} of the queries"
    print(
        f"{megabytes:>5} MB {rows:>11,} rows   {work} "
        f"{median(cost.seconds for cost in ours):5.1f} s   CPU {cpu:5.2f} s   DuckDB's {baseline:5.2f} s   "
        f"ratio {cpu / baseline:.2f}   peak {peak / 1e6:4.0f} MB",
        flush=True,
    )
    return cpu / megabytes, cpu / baseline, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--title", action="store_true", help="put a title above the header")
    parser.add_argument("--total", action="store_true", help="put a row of totals and a footer below the table")
    parser.add_argument("--step", choices=STEPS, help="run this one step through the command line")
    parser.add_argument("--plain", action="store_true", help="write dates and amounts that need no cleaning")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--queries", type=int, choices=range(1, len(QUERIES) + 1), default=len(QUERIES))
    options = parser.parse_args()
    if not any(Path("/proc/self/task").glob("*/children")):
        sys.exit("This system does not list a process's children in /proc, so their memory cannot be measured.")
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans become children, so their time is counted
    compileall.compile_dir(ROOT / "agent", quiet=1)  # as installing does, and did for DuckDB
    sizes = sorted(options.megabytes)
    rates, ratios, peaks = zip(*(measure(size, options) for size in sizes), strict=True)
    print(f"CPU time for each megabyte, largest file over smallest: {rates[-1] / rates[0]:.2f}")
    is_slow = any(ratio > MAX_RATIO for size, ratio in zip(sizes, ratios, strict=True) if size >= 100)
    sys.exit(int(is_slow or max(peaks) >= 1e9 or rates[-1] / rates[0] > 1.5))


if __name__ == "__main__":
    main()
