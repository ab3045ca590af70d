"""DABench through `journeyman run` and through smolagents' CodeAgent, on the same local model.

    python -m benchmarks.dabench --data PATH/dabench [--level easy] [--peer PYTHON_WITH_SMOLAGENTS] --out results.jsonl

Each case is a fresh process with no memory. Results are appended to --out, and cases already there are not run again.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from itertools import repeat
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
Case = dict[str, Any]


def prompt(case: Case) -> str:
    return f"{case['question']}\nConstraints: {case['constraints']}\nAnswer in this format: {case['format']}"


def same(got: str, wanted: str) -> bool:
    got, wanted = (text.strip().strip("'\"").strip().lower() for text in (got, wanted))
    try:
        return float(got) == float(wanted)
    except ValueError:
        return got == wanted


def passes(case: Case, reply: str) -> bool:
    given = dict(re.findall(r"@(\w+)\[(.*?)\]", reply))
    return all(name in given and same(given[name], wanted) for name, wanted in case["answers"].items())


def has_the_values(case: Case, reply: str) -> bool:
    """The lenient score: each answer is somewhere in the reply, in any format, or rounds to it."""
    words, numbers = re.findall(r"\w+", reply), re.findall(r"-?\d+(?:\.\d+)?", reply)

    def is_there(wanted: str) -> bool:
        rounded = [str(round(float(number), max(2, len(wanted.partition(".")[2])))) for number in numbers]
        return any(same(got, wanted) for got in (reply, *words, *rounded)) or (" " in wanted and wanted in reply)

    return all(map(is_there, case["answers"].values()))


def ours(case: Case, table: Path, model: str, seconds: int) -> tuple[str, int]:
    with tempfile.TemporaryDirectory() as home:
        options = ["--model", model, "--home", home, "--timeout", str(seconds), "--yes", "--json"]
        command = [sys.executable, str(ROOT / "main.py"), "run", prompt(case), "--input", str(table), *options]
        result = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)
    return result["answer"], result["usage"]["input_tokens"] + result["usage"]["output_tokens"]


def peer(case: Case, table: Path, python: str, url: str, seconds: int) -> tuple[str, int]:
    """The peer reports its tokens after every step, so a case that runs out of time still counts what it used."""
    task = f"{prompt(case)}\nThe data is in the CSV file {table.name}, in the current folder."
    command = [python, str(Path(__file__).with_name("smolagents_case.py")), url, task]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, table.name).write_bytes(table.read_bytes())
        try:
            printed = subprocess.run(command, cwd=folder, capture_output=True, timeout=seconds).stdout
        except subprocess.TimeoutExpired as late:
            printed = late.stdout or b""
    reports = [json.loads(line) for line in printed.decode().splitlines() if line.startswith('{"tokens"')]
    return (reports[-1].get("answer", ""), reports[-1]["tokens"]) if reports else ("", 0)


@contextmanager
def model_server() -> Iterator[str]:
    command = [sys.executable, "-m", "benchmarks.local_server", "--port", "0"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, env=os.environ) as server:
        try:
            assert server.stdout is not None
            yield re.findall(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--level", choices=["easy", "medium"])
    parser.add_argument("--ids", type=int, nargs="*")
    parser.add_argument("--model", default="local")
    parser.add_argument("--peer", metavar="PYTHON", help="run smolagents with this interpreter, instead of Journeyman")
    parser.add_argument("--peer-url", help="another OpenAI-compatible server of the same model, for the peer")
    parser.add_argument("--jobs", type=int, default=1, help="cases at a time")
    parser.add_argument("--seconds", type=int, default=300, help="for each case")
    args = parser.parse_args()
    cases = [json.loads(line) for line in (args.data / "cases.jsonl").read_text().splitlines()]
    by_id = {case["id"]: case for case in cases}
    cases = [case for case in cases if args.level in (None, case["level"]) and case["id"] in (args.ids or [case["id"]])]
    results = [json.loads(line) for line in args.out.read_text().splitlines()] if args.out.exists() else []
    name = "smolagents" if args.peer else "journeyman"
    done = {result["id"] for result in results if result["agent"] == name}

    def run(case: Case, url: str) -> None:
        table, start = args.data / "tables" / case["table"], time.monotonic()
        if args.peer:
            reply, tokens = peer(case, table, args.peer, url, args.seconds)
        else:
            reply, tokens = ours(case, table, args.model, args.seconds)
        result = {"agent": name, "id": case["id"], "level": case["level"], "passed": passes(case, reply)}
        result |= {"tokens": tokens, "seconds": round(time.monotonic() - start, 1), "reply": reply}
        results.append(result)
        with args.out.open("a") as out:
            print(json.dumps(result), file=out)

    serving = model_server() if args.peer and not args.peer_url else nullcontext(args.peer_url)
    with serving as url, ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(run, [case for case in cases if case["id"] not in done], repeat(url)))
    for group in sorted({(result["agent"], result["level"]) for result in results}):
        rows = [result for result in results if (result["agent"], result["level"]) == group]
        passed, tokens, seconds = (sum(row[key] for row in rows) for key in ("passed", "tokens", "seconds"))
        each = f"{tokens / len(rows):,.0f} tokens and {seconds / len(rows):.0f} s a case"
        lenient = sum(has_the_values(by_id[row["id"]], row["reply"]) for row in rows)
        print(f"{' '.join(group)}: {passed}/{len(rows)} ({lenient} in any format), {each}")


if __name__ == "__main__":
    main()
