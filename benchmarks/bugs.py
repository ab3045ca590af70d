"""Real bugs from the releases of open-source packages, given to a coding agent as a user's report.

    python -m benchmarks.bugs prepare --work DIR
    python -m benchmarks.bugs run --work DIR --label new --model anthropic:ID
    python -m benchmarks.bugs run --work DIR --label old --agent bd994f1 --relay PATH/relay.py
    python -m benchmarks.bugs judge --work DIR --label old

The agent gets the older release, the symptom from bugs.toml and the test command. A fix passes if the newer release's
tests for the bug pass, and so does every test that passes on both releases. Tests are judged outside the sandbox.

With --relay, a case's requests wait in DIR/relay/LABEL/CASE, and tokens are estimated as characters / 4. Without it,
they are what the agent reports. Each changed project is kept in DIR/runs/LABEL/CASE, with the agent's log.
"""

import argparse
import json
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import bug_relay
from benchmarks.bug_agents import Agent, Attempt, Result, open_agent
from benchmarks.bug_projects import Case, fresh_copy, is_prepared, judge, load_cases, prepare

COLUMNS = {
    "calls": "Calls",
    "tokens_in": "Tokens in",
    "tokens_out": "Tokens out",
    "tokens": "Tokens",
    "whole_runs": "Whole test runs",
    "narrowed_runs": "Narrowed test runs",
}
SUITES_AT_ONCE = 2


def run_folder(case: Case, args: argparse.Namespace) -> Path:
    return Path(args.work, "runs", args.label, case.name)


def relay_folder(case: Case, args: argparse.Namespace) -> Path:
    return Path(args.work, "relay", args.label, case.name)


def run_case(case: Case, agent: Agent, version: str, args: argparse.Namespace) -> None:
    folder = run_folder(case, args)
    if args.relay:
        with bug_relay.serving(args.relay, relay_folder(case, args)) as url:
            result = agent(Attempt(case, folder, args.model or "openai:relay", url))
        result |= bug_relay.cost(relay_folder(case, args))
    else:
        result = agent(Attempt(case, folder, args.model, None))
    result |= {"agent": version, "tokens": result["tokens_in"] + result["tokens_out"]}
    (folder / "result.json").write_text(json.dumps(result, indent=2))
    print(f"{case.name}: finished after {result['calls']} calls", flush=True)


def run_all(cases: list[Case], args: argparse.Namespace) -> None:
    for case in cases:
        if not is_prepared(case, args.work):
            raise SystemExit(f"{case.name} is not prepared. Run the step `prepare` first.")
        if run_folder(case, args).exists() or relay_folder(case, args).exists():
            raise SystemExit(f"{case.name} has already run as {args.label}. Choose another --label.")
    agent, version = open_agent(args.agent, args.work)
    for case in cases:
        fresh_copy(args.work / "projects" / case.name, run_folder(case, args) / "project")
        if args.relay:
            relay_folder(case, args).mkdir(parents=True)
    with ThreadPoolExecutor(len(cases)) as pool:
        for running in [pool.submit(run_case, case, agent, version, args) for case in cases]:
            running.result()


def judge_case(case: Case, args: argparse.Namespace) -> Result:
    """A run that crashed or is still going has no result, and counts as a failure."""
    folder = run_folder(case, args)
    if not (folder / "result.json").exists():
        return {"case": case.name, "passed": False, "problems": ["has no result"]}
    result: Result = json.loads((folder / "result.json").read_text())
    unfixed, broken = judge(case, args.work, folder / "project")
    problems = [f"still fails {test}" for test in unfixed] + [f"broke {test}" for test in broken]
    result |= {"case": case.name, "passed": not problems, "problems": problems}
    (folder / "result.json").write_text(json.dumps(result, indent=2))
    return result


def report(results: list[Result]) -> None:
    columns = [key for key in COLUMNS if any(key in result for result in results)]
    rows = [["Case", "Passed", *(COLUMNS[key] for key in columns)], ["---"] * (len(columns) + 2)]
    for result in results:
        figures = [f"{result[key]:,}" if key in result else "" for key in columns]
        rows.append([result["case"], "yes" if result["passed"] else "no", *figures])
    medians = [statistics.median(result[key] for result in results if key in result) for key in columns]
    passed = sum(result["passed"] for result in results)
    rows.append(["median", f"{passed} of {len(results)}", *(f"{median:,.10g}" for median in medians)])
    for row in rows:
        print("|", " | ".join(row), "|")
    for result in results:
        if problems := result["problems"]:
            more = f", and {len(problems) - 3} more" if len(problems) > 3 else ""
            print(f"{result['case']}: {'; '.join(problems[:3])}{more}")


def main() -> None:
    known = {case.name: case for case in load_cases()}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["prepare", "run", "judge"])
    parser.add_argument("--work", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", nargs="+", choices=known, metavar="CASE", help=f"of: {', '.join(known)}")
    parser.add_argument("--label", help="a name for this run of the cases")
    parser.add_argument("--agent", default="checkout", help="checkout (the default), a commit, or aider")
    parser.add_argument("--model", help="as PROVIDER:ID; not needed with --relay")
    parser.add_argument("--relay", type=Path, metavar="SCRIPT", help="take the model's replies from files")
    args = parser.parse_args()
    args.work = args.work.resolve()
    if args.step != "prepare" and not args.label:
        parser.error(f"{args.step} needs --label")
    if args.step == "run" and not (args.model or args.relay):
        parser.error("run needs --model or --relay")
    cases = [known[name] for name in args.only] if args.only else [case for case in known.values() if not case.spare]

    if args.step == "run":
        run_all(cases, args)
        return
    with ThreadPoolExecutor(SUITES_AT_ONCE) as pool:
        if args.step == "prepare":
            for summary in pool.map(lambda case: prepare(case, args.work), cases):
                print(summary, flush=True)
        else:
            report(list(pool.map(lambda case: judge_case(case, args), cases)))


if __name__ == "__main__":
    main()
