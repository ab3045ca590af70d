"""Profile and query CSV files of growing size, and report the time and the peak memory of all processes together.

    python benchmarks/big_csv.py [--megabytes 100 1000] [--title]

Linux only: memory is the sum of the resident sizes in /proc, sampled every 20 ms. Exits with 1 if the peak reaches
1 GB, or if the time for each megabyte grows by more than half from the smallest file to the largest.
"""

import argparse
import asyncio
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

QUERIES = (
    "SELECT count(*), fsum(amount), count(DISTINCT id) FROM payments",  # sum() drifts by a cent over 10 million rows
    "SELECT strftime(day, '%Y-%m') AS month, plan, sum(amount) FROM payments WHERE status = 'paid' GROUP BY ALL",
    "SELECT customer, sum(amount) AS total FROM payments GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
)


def write_payments(path: Path, megabytes: int, title: bool) -> tuple[int, int]:
    """A seeded export whose ids are all different and whose amounts and dates need cleaning. Gives rows and cents."""
    chance = random.Random(1)
    days = [f"{date(2024, 1, 1) + timedelta(offset):%d/%m/%Y}" for offset in range(730)]
    amounts = [chance.randrange(500_000) for _ in range(20_000)]
    tails = [
        f"{chance.choice(days)},{chance.choice(['free', 'pro', 'team'])},{chance.choice(['paid', 'paid', 'failed'])},"
        f'"${cents / 100:,.2f}",{chance.choice(["", 1, 5, 20])},Invoice for order {chance.randrange(10**6)}\n'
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


def work(path: Path) -> None:
    from agent.documents.profile import describe
    from agent.engine.files import InputFile, file_hash
    from agent.tools.context import ToolContext
    from agent.tools.query import run_query

    start = time.perf_counter()
    context = ToolContext(path.parent, path.parent / "cache", (InputFile(path.name, str(path), file_hash(path)),))
    describe(context.inputs, context.cache, context.reading, budget_tokens=500)
    profiled = time.perf_counter()
    results = [asyncio.run(run_query(sql, None, context)) for sql in QUERIES]
    seconds = {"profile": profiled - start, "queries": time.perf_counter() - profiled}
    cpu = sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(json.dumps(seconds | {"cpu": cpu, "totals": results[0]["rows"][0]}))


def resident_bytes(pid: int) -> int:
    total = 0
    with suppress(OSError):  # a process may end while it is being read
        total += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(resident_bytes(int(child)) for child in children.read_text().split())
    return total


def measure(megabytes: int, title: bool) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "payments.csv")
        rows, cents = write_payments(path, megabytes, title)
        child = subprocess.Popen([sys.executable, __file__, "--work", str(path)], stdout=subprocess.PIPE)
        peak = 0
        while child.poll() is None:
            peak = max(peak, resident_bytes(child.pid))
            time.sleep(0.02)
        if child.returncode:
            sys.exit(f"The run on {megabytes} MB failed.")
        result = json.loads(child.communicate()[0])
    count, total, distinct = result["totals"]
    if (count, distinct, round(total * 100)) != (rows, rows, cents):
        sys.exit(f"Wrong totals: {result['totals']}, not {rows} rows and {cents / 100}.")
    print(
        f"{megabytes:>5} MB {rows:>11,} rows   profile {result['profile']:6.1f} s   "
        f"{len(QUERIES)} queries {result['queries']:5.1f} s   CPU {result['cpu']:6.1f} s   peak {peak / 1e6:4.0f} MB",
        flush=True,
    )
    return (result["profile"] + result["queries"]) / megabytes, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument(
        "--title", action="store_true", help="put a title above the header, which takes the slower reader"
    )
    parser.add_argument("--work", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        return work(options.work)
    if not any(Path("/proc/self/task").glob("*/children")):
        sys.exit("This system does not list a process's children in /proc, so their memory cannot be measured.")
    rates, peaks = zip(*(measure(size, options.title) for size in sorted(options.megabytes)), strict=True)
    print(f"Time for each megabyte, largest file over smallest: {rates[-1] / rates[0]:.2f}")
    sys.exit(max(peaks) >= 1e9 or rates[-1] / rates[0] > 1.5)


if __name__ == "__main__":
    main()
