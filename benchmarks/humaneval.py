"""HumanEval through the coding team, and as one plain prompt, on the same model.

    python -m benchmarks.humaneval --data PATH/humaneval --out results.jsonl [--only plain|team] [--paired]

Both get the same words: the problem's signature and docstring. The hidden tests are run afterwards, in the sandbox.
Results are appended to --out, and cases already there are not run again.
With --paired, a team that asks exactly what the plain prompt asked gets that same code. Luck in the first attempt then
counts for neither, and the run is shorter.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import textwrap
import time
from pathlib import Path
from typing import Any

from agent.coding.start import coding_assignment
from agent.engine import runs
from agent.executor.conversation import Conversation
from agent.models.base import Model, Progress, Reply, Request, Usage, UserMessage
from agent.models.choose import open_model, resolve_spec
from agent.small.coding.replies import END_OF_BLOCK, code_in
from agent.small.coding.splicing import without_demonstration
from agent.small.coding.syntax import defined
from agent.tools import sandbox
from agent.tools.registry import ToolRegistry
from agent.wiring.parts import ServicesFactory, open_store
from agent.wiring.runner import build_runner
from agent.wiring.settings import Settings
from agent.wiring.strategy import strategy_for
from benchmarks.local_server import Silent

Case = dict[str, Any]


def request(case: Case) -> str:
    return f"Complete this Python function, in solution.py.\n\n```python\n{case['prompt'].strip()}\n```"


async def plain(case: Case, model: Model) -> dict[str, Any]:
    """The reply is cleaned as the team's are, so that the team gains nothing from tidying."""
    traits = await model.traits()
    room = strategy_for(traits).choose(Conversation).output_room(traits)
    reply = await model.complete(Request("", [UserMessage(request(case))], room, stop_at=[END_OF_BLOCK]), Silent())
    code = without_demonstration(code_in(reply.text))
    if case["entry_point"] not in defined(code):  # it may have written the body alone
        code = textwrap.indent(code, "    ")
    return {"code": code, "calls": 1, "tokens": reply.usage.input_tokens + reply.usage.output_tokens}


class Paired:
    """A model that has already answered the plain prompt of one case."""

    def __init__(self, model: Model, case: Case, plain_result: dict[str, Any]) -> None:
        self.spec, self.traits, self.price, self.close = model.spec, model.traits, model.price, model.close
        self._model = model
        self._asked = [UserMessage(request(case))]
        self._reply = Reply(f"```python\n{plain_result['code']}```", usage=Usage(plain_result["tokens"]))

    async def complete(self, request: Request, progress: Progress) -> Reply:
        if list(request.messages) == self._asked and not (request.system or request.varied):
            return self._reply
        return await self._model.complete(request, progress)


async def team(case: Case, model: Model) -> dict[str, Any]:
    """Every review is approved unread, whatever it says of the tests. The model stays loaded between cases."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as project:
        home = Path(folder)
        services = ServicesFactory(ToolRegistry.with_builtins(), home / "cache", models={model.spec: model})
        runner = build_runner(Settings().with_flags(model=model.spec), open_store(home / "storage"), home, services)
        run, _ = await runner.start(coding_assignment(request(case), project, home / "storage"))
        review = ""
        while run.questions:
            question = run.questions[0]
            review = question.text
            choice = "approve" if question.kind == "review" and "approve" in question.choices else "reject"
            await runs.answer(runner.store, run.instance_id, {question.id: (choice, None)})
            run, _ = await runner.resume(run.instance_id)
        usage = (await runs.load_state(runner.store, run.instance_id)).usage
        solution = Path(project, "solution.py")
        code = solution.read_text() if solution.exists() else ""
    tokens = usage.input_tokens + usage.output_tokens
    return {"code": code, "calls": usage.model_calls, "tokens": tokens, "review": review}


async def attempt(name: str, case: Case, model: Model, paired_with: list[dict[str, Any]]) -> dict[str, Any]:
    if name == "plain":
        return await plain(case, model)
    for result in paired_with:
        if (result["agent"], result["id"]) == ("plain", case["task_id"]):
            return await team(case, Paired(model, case, result))
    return await team(case, model)


async def passes(case: Case, code: str) -> bool:
    program = f"{case['prompt']}\n{code}\n{case['test']}\ncheck({case['entry_point']})\nprint('checked')"
    with tempfile.TemporaryDirectory() as folder:
        limits = sandbox.SandboxLimits(seconds=20)
        done = await sandbox.run([sys.executable, "-"], folder=Path(folder), stdin=program.encode(), limits=limits)
    return done.returncode == 0 and done.stdout.endswith(b"checked\n")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", choices=["plain", "team"])
    parser.add_argument("--paired", action="store_true")
    parser.add_argument("--model", default="local")
    args = parser.parse_args()
    cases = [json.loads(line) for line in (args.data / "problems.jsonl").read_text().splitlines()]
    results = [json.loads(line) for line in args.out.read_text().splitlines()] if args.out.exists() else []
    for name in [args.only] if args.only else ["plain", "team"]:
        model = open_model(resolve_spec(args.model))
        done = {result["id"] for result in results if result["agent"] == name}
        for case in (case for case in cases if case["task_id"] not in done):
            start = time.monotonic()
            result = await attempt(name, case, model, results if args.paired else [])
            result |= {"agent": name, "id": case["task_id"], "seconds": round(time.monotonic() - start, 1)}
            results.append(result | {"passed": await passes(case, result["code"])})
            with args.out.open("a") as out:
                print(json.dumps(results[-1]), file=out)
        await model.close()
    for name in sorted({result["agent"] for result in results}):
        rows = [result for result in results if result["agent"] == name]
        passed, tokens, calls = (sum(row[key] for row in rows) for key in ("passed", "tokens", "calls"))
        print(
            f"{name}: {passed}/{len(rows)}, {tokens / len(rows):,.0f} tokens and {calls / len(rows):.1f} calls a case"
        )


if __name__ == "__main__":
    asyncio.run(main())
