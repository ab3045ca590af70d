"""DABench through `journeyman run --schema` and through smolagents' CodeAgent, on the same local model.

    python -m benchmarks.dabench --data PATH/dabench [--level easy] [--peer PYTHON_WITH_SMOLAGENTS] --out results.jsonl

Each case is a fresh process with no memory. Results are appended to --out, and cases already there are not run again.
The schema has each name in the case's format, and says only whether it is a number, true or false, or text.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from itertools import repeat
from pathlib import Path
from statistics import mean
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
Case = dict[str, Any]


def prompt(case: Case) -> str:
    return f"{case['question']}\nConstraints: {case['constraints']}\nAnswer in this format: {case['format']}"


def type_of(answer: str | None) -> Case:
    """A value that the format names and the case does not grade may be of any type."""
    if answer is None:
        return {"type": ["number", "string", "boolean"]}
    if answer.lower() in ("true", "false"):
        return {"type": "boolean"}
    return {"type": "number" if re.fullmatch(r"-?\d+(?:\.\d+)?(?:e-?\d+)?", answer) else "string"}


def schema_of(case: Case, *, is_typed: bool) -> Case:
    names = list(dict.fromkeys([*re.findall(r"@(\w+)\s*\[", case["format"]), *case["answers"]]))
    properties = {name: type_of(case["answers"].get(name)) if is_typed else {"type": "string"} for name in names}
    return {"type": "object", "properties": properties, "required": names, "additionalProperties": False}


def same(got: object, wanted: str) -> bool:
    said, wanted = (text.strip().strip("'\"").strip().lower() for text in (str(got), wanted))
    try:
        return float(said) == float(wanted)
    except ValueError:
        return said == wanted


def passes(case: Case, given: Case) -> bool:
    return all(name in given and same(given[name], wanted) for name, wanted in case["answers"].items())


def ours(case: Case, table: Path, model: str, seconds: int, *, is_typed: bool) -> Case:
    with tempfile.TemporaryDirectory() as home:
        schema = Path(home, "schema.json")
        schema.write_text(json.dumps(schema_of(case, is_typed=is_typed)))
        options = ["--schema", str(schema), "--model", model, "--home", home, "--timeout", str(seconds)]
        command = [sys.executable, str(ROOT / "main.py"), "run", prompt(case), "--input", str(table), *options]
        result = json.loads(subprocess.run([*command, "--yes", "--json"], capture_output=True, text=True).stdout)
    tokens = result["usage"]["input_tokens"] + result["usage"]["output_tokens"]
    return {"data": result["data"], "doubt": result["doubt"], "tokens": tokens}


def peer(case: Case, table: Path, python: str, url: str, seconds: int) -> Case:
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
    last = reports[-1] if reports else {"tokens": 0}
    data = dict(re.findall(r"@(\w+)\[(.*?)\]", last.get("answer", ""))) or None
    return {"data": data, "doubt": None, "tokens": last["tokens"], "reply": last.get("answer", "")}


@contextmanager
def model_server(model: str) -> Iterator[str]:
    command = [sys.executable, "-m", "benchmarks.local_server", "--port", "0"]
    if reference := model.partition(":")[2]:
        command += ["--model", reference]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, env=os.environ) as server:
        try:
            assert server.stdout is not None
            yield re.findall(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def summary(agent: str, rows: list[Case]) -> str:
    right = [row for row in rows if row["passed"]]
    misleading = [row for row in rows if not row["passed"] and row["data"] is not None and not row["doubt"]]
    levels = Counter(row["level"] for row in rows)
    lines = [f"{level}: {sum(row['level'] == level for row in right)}/{count}" for level, count in levels.items()]
    lines += [
        f"wrong with no doubt: {len(misleading)}/{len(rows)}",
        f"right with a doubt: {sum(bool(row['doubt']) for row in right)}/{len(right)}",
        f"{mean(row['tokens'] for row in rows):,.0f} tokens and {mean(row['seconds'] for row in rows):.0f} s a case",
    ]
    return f"{agent}: {'; '.join(lines)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--level", choices=["easy", "medium"])
    parser.add_argument("--ids", type=int, nargs="*")
    parser.add_argument("--model", default="local:HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--untyped", action="store_true", help="every value in the schema is text")
    parser.add_argument("--peer", metavar="PYTHON", help="run smolagents with this interpreter, instead of Journeyman")
    parser.add_argument("--peer-url", help="another OpenAI-compatible server of the same model, for the peer")
    parser.add_argument("--jobs", type=int, default=1, help="cases at a time")
    parser.add_argument("--seconds", type=int, default=300, help="for each case")
    args = parser.parse_args()
    cases = [json.loads(line) for line in (args.data / "cases.jsonl").read_text().splitlines()]
    cases = [case for case in cases if args.level in (None, case["level"]) and case["id"] in (args.ids or [case["id"]])]
    results = [json.loads(line) for line in args.out.read_text().splitlines()] if args.out.exists() else []
    name = "smolagents" if args.peer else "journeyman"
    done = {result["id"] for result in results if result["agent"] == name}

    def run(case: Case, url: str) -> None:
        table, start = args.data / "tables" / case["table"], time.monotonic()
        if args.peer:
            gave = peer(case, table, args.peer, url, args.seconds)
        else:
            gave = ours(case, table, args.model, args.seconds, is_typed=not args.untyped)
        result = {"agent": name, "id": case["id"], "level": case["level"], "passed": passes(case, gave["data"] or {})}
        result |= {"seconds": round(time.monotonic() - start, 1), **gave}
        results.append(result)
        with args.out.open("a") as out:
            print(json.dumps(result), file=out)

    serving = model_server(args.model) if args.peer and not args.peer_url else nullcontext(args.peer_url)
    with serving as url, ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(run, [case for case in cases if case["id"] not in done], repeat(url)))
    for agent in sorted({result["agent"] for result in results}):
        print(summary(agent, [result for result in results if result["agent"] == agent]))


if __name__ == "__main__":
    main()
