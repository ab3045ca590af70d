"""Does one company give the same metrics however it was saved?

    python benchmarks/saved_ways.py [--seed 0] [--only WORD...] [--keep DIR]

A simulated company is saved in each of the ways in tests/support/company, and `journeyman metrics` is asked for a
month and a quarter of each. Every way gets one line:

    SAME         every true value is there, and nothing was asked
    SAME, ASKED  every true value is there, and a question's assumed answer was right
    ASKED        values are missing, and a question names the cause
    WRONG        a value differs, or is missing with no question that names the cause

It exits 1 on any WRONG, or if a run of all the ways has under 24 SAME. The ways are model-written.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.support.company import WAYS, Company, Outcome, Verdict, Way, judge, simulate  # noqa: E402

FEWEST_SAME = 24


class NoJSONError(Exception):
    pass


def metrics(folder: Path, workspace: Path, period: str) -> dict[str, Any]:
    command = [sys.executable, str(ROOT / "main.py"), "metrics", "--input", str(folder), "--json", "--yes"]
    command += ["--set", f"period={period}", "--home", str(workspace / "home")]
    done = subprocess.run(command, cwd=workspace, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    try:
        printed = json.loads(done.stdout)
    except json.JSONDecodeError:
        printed = {}
    if "facts" not in printed:
        raise NoJSONError(f"exit {done.returncode}: {' '.join((done.stderr or done.stdout).split())[-200:]}")
    return printed


def try_way(way: Way, company: Company, keep: Path | None) -> Outcome:
    """Each way has a workspace of its own, so that none profits from a reading that another left."""
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch)
        folder = way.save(company, keep.resolve() / way.name if keep else workspace / "exports")
        try:
            return judge(way, company, partial(metrics, folder, workspace))
        except NoJSONError as error:
            return Outcome(Verdict.WRONG, [str(error)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", metavar="WORD", help="only the ways whose name has one of these words")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each way's files in a folder under DIR")
    args = parser.parse_args()
    ways = [way for name, way in WAYS.items() if not args.only or any(word in name for word in args.only)]
    if not ways:
        parser.error(f"no way has such a name. The ways are: {', '.join(WAYS)}")

    company = simulate(args.seed)
    counts: Counter[Verdict] = Counter()
    for way in ways:
        outcome = try_way(way, company, args.keep)
        counts[outcome.verdict] += 1
        details = "; ".join(outcome.details[:2])
        if len(outcome.details) > 2:
            details += f"; and {len(outcome.details) - 2} more"
        print(f"{outcome.verdict:<12} {way.name:<54} {details}".rstrip(), flush=True)
    print(f"\n{len(ways)} ways: " + "; ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict))
    too_few = not args.only and counts[Verdict.SAME] < FEWEST_SAME
    return 1 if counts[Verdict.WRONG] or too_few else 0


if __name__ == "__main__":
    sys.exit(main())
