"""Do runs that a release recorded still resume? Cuts each recording after every event, and resumes each cut.

python benchmarks/releases.py
python benchmarks/releases.py --only workflow bd994f1/task:57+
python benchmarks/releases.py --python RELEASE/.venv/bin/python                 # under that release, as a control
python benchmarks/releases.py --python RELEASE/.venv/bin/python --record NAME   # into tests/fixtures/releases/NAME
"""

import argparse
import random
import sys
import threading
from collections import Counter, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.releases.recording import FIXTURES, SUFFIX, Cut, load, name_of, recordings, sample_of
from tests.releases.release import Release, open_release


def record(release: Release, release_name: str, only: list[str]) -> bool:
    from tests.releases.scenarios.table import SCENARIOS

    succeeded = True
    for name in only or SCENARIOS:
        path = FIXTURES / release_name / f"{name}{SUFFIX}"
        if problems := release.record(path):
            succeeded = False
            print(f"{name} was not recorded:", *problems, sep="\n  ", flush=True)
        else:
            print(f"{name}: {len(load(path)['lines'])} events, {path.stat().st_size:,} bytes", flush=True)
    return succeeded


def resume(python: str | None, cuts: list[Cut], jobs: int) -> bool:
    waiting = deque(cuts)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    lock = threading.Lock()

    def work() -> None:
        with open_release(python) as release:
            while cut := take():
                report(cut, release.resume(cut))

    def take() -> Cut | None:
        with lock:
            return waiting.popleft() if waiting else None

    def report(cut: Cut, problems: list[str]) -> None:
        with lock:
            print(cut, "failed:" if problems else "resumed", file=sys.stdout if problems else sys.stderr, flush=True)
            for problem in problems:
                print(f"  {problem}", flush=True)
            counts[load(cut.path)["kind"]].update(cuts=1, late=int(cut.late), failed=int(bool(problems)))

    with ThreadPoolExecutor(jobs) as pool:
        for worker in [pool.submit(work) for _ in range(jobs)]:
            worker.result()
    print("| Kind of run | Cuts | Of those, with the world ahead of the journal | Failed |\n| --- | --- | --- | --- |")
    for kind, count in [*sorted(counts.items()), ("all", sum(counts.values(), Counter()))]:
        print(f"| {kind} | {count['cuts']} | {count['late']} | {count['failed']} |")
    return not any(count["failed"] for count in counts.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", help="the interpreter of a release; by default, this checkout's code is used")
    parser.add_argument("--record", metavar="NAME", help="record the scenarios as the release of this name")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="scenarios, or cuts as they are printed")
    parser.add_argument("--sample", type=int, metavar="N", help="only N cuts of each sort in each recording")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    if arguments.record:
        with open_release(arguments.python) as release:
            return 0 if record(release, arguments.record, arguments.only) else 1
    cuts = [cut for path in recordings() for cut in sample_of(path, arguments.sample, arguments.seed)]
    if unknown := set(arguments.only) - {name for cut in cuts for name in (name_of(cut.path), str(cut))}:
        parser.error(f"No recording or cut is called {', '.join(sorted(unknown))}.")
    if arguments.only:
        cuts = [cut for cut in cuts if name_of(cut.path) in arguments.only or str(cut) in arguments.only]
    random.Random(arguments.seed).shuffle(cuts)  # so that what has been printed at any moment is a fair sample
    return 0 if resume(arguments.python, cuts, arguments.jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
