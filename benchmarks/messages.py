"""How often a model picks the right action for a message at the prompt.

python benchmarks/messages.py --model local:HuggingFaceTB/SmolLM3-3B [--part practice]

Each message of `data/messages.jsonl` is sent into one of five situations, through a real turn. The turn is stopped as
soon as the choice is known, and nothing is carried out.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from agent.conversation.record import Act, Call, Exchange, Response, Round, Transcript
from agent.conversation.scene import Scene
from agent.conversation.turn import response_in, turn_assignment, turn_runner
from agent.engine import events as ev
from agent.engine import runs
from agent.engine.assignment import Assignment, collect_inputs
from agent.engine.definitions import WorkflowDefinition
from agent.engine.driver import Hooks
from agent.engine.state import RunState
from agent.orchestrator.runner import Runner
from agent.small.choosing import Want
from agent.small.responding import WANT
from agent.tools.registry import ToolRegistry
from agent.wiring.parts import ServicesFactory, open_store
from agent.wiring.runner import build_runner
from agent.wiring.settings import Settings
from agent.writing.versions import version_file

MESSAGES = Path(__file__).parent / "data" / "messages.jsonl"
CUSTOMERS = Path(__file__).parents[1] / "use_cases" / "samples" / "customers.csv"
QUESTION, ANSWER = "What share of customers churned?", "20.5% of customers churned."
OFFER = "Would you like a one-page memo on it?"
MEMO = "# Churn is a concentrated risk\n\n20.5% of customers churned.\n\nMost left early, and we were slow to act.\n"
LABELS = {
    Want.CALCULATE: "answer",
    Want.EXPLAIN: "answer",
    Want.EDIT: "revise",
    Want.UNDO: "revise",
    Want.WRITE: "plan",
    Want.AGAIN: "plan",
    Want.CODE: "code",
    Want.REMEMBER: "remember",
    Want.CHAT: "reply",
}
ACTS = {Act.RESTORE: "revise", Act.REPEAT: "plan", Act.SET_ASIDE: "answer"}


class Choice:
    """An observer that waits for a small model's choice."""

    def __init__(self) -> None:
        self.made: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        wants = [want for step in state.steps.values() if (want := step.recorded(WANT))]
        if wants and not self.made.done():
            self.made.set_result(wants[0])

    def on_text(self, step: str, delta: str | None) -> None:
        pass


async def drafted(runner: Runner, *, is_revised: bool) -> RunState:
    names = [version_file("memo.md", 1), "memo.md"] if is_revised else ["memo.md"]
    steps = [
        {"id": f"write_{at}", "type": "tool", "tool": "write_file", "inputs": {"path": name, "content": MEMO}}
        for at, name in enumerate(names)
    ]
    work = WorkflowDefinition.model_validate({"name": "Write a memo on churn", "steps": steps})
    instance, _ = await runner.start(Assignment(work, [CUSTOMERS], {"period": "2026-06"}))
    return await runs.load_state(runner.store, instance.instance_id)


def answered(answer: str) -> Exchange:
    arguments = {"table": "customers", "statistic": "share", "column": "churned", "value": "yes"}
    look = Call(id="call_1", tool="measure", arguments=arguments, result="Share of customers that churned: 20.5%")
    return Exchange(number=1, message=QUESTION, turn="", response=Response(rounds=[Round(calls=[look])], answer=answer))


async def situations(runner: Runner) -> dict[str, tuple[list[Exchange], list[RunState]]]:
    return {
        "fresh": ([], []),
        "answered": ([answered(ANSWER)], []),
        "offered": ([answered(f"{ANSWER} {OFFER}")], []),
        "drafted": ([], [await drafted(runner, is_revised=False)]),
        "revised": ([], [await drafted(runner, is_revised=True)]),
    }


async def picked(runner: Runner, scene: Scene) -> str:
    """A capable model that only speaks has not said whether that is an answer or a reply, unless it looked."""
    choice = Choice()
    runner = turn_runner(replace(runner, hooks=Hooks([choice])), runner.store, scene)
    turn = asyncio.create_task(runner.start(turn_assignment(scene)))
    await asyncio.wait([turn, choice.made], return_when=asyncio.FIRST_COMPLETED)
    turn.cancel()
    with suppress(asyncio.CancelledError):
        await turn
    if choice.made.done():
        want = Want(choice.made.result())
        return "answer" if want is Want.AGAIN and not scene.runs else LABELS[want]
    response = response_in(await runs.load_state(runner.store, scene.exchange.turn))
    if response is None:
        return "failed"
    if response.actions:
        act = (response.work or response.actions[0]).act
        return ACTS.get(Act(act), act)
    return "answer" if response.looks else "reply"


async def measure(model: str, part: str, folder: Path) -> list[dict[str, str]]:
    services_for = ServicesFactory(ToolRegistry.with_builtins(), folder / "cache")
    runner = build_runner(Settings().with_flags(model=model), open_store(folder), folder / "outputs", services_for)
    cases = [case for case in map(json.loads, MESSAGES.read_text().splitlines()) if case["part"] == part]
    try:
        known, files = await situations(runner), collect_inputs([CUSTOMERS])
        for number, case in enumerate(cases):
            earlier, states = known[case["situation"]]
            exchange = Exchange(number=len(earlier) + 1, message=case["message"], turn=f"{number:012x}")
            transcript = Transcript(id="benchmark", title="", files=files, exchanges=[*earlier, exchange])
            began = time.monotonic()
            case["picked"] = await picked(runner, Scene(transcript, exchange, states))
            mark = "ok   " if case["picked"] == case["action"] else "WRONG"
            print(f"{mark} {time.monotonic() - began:4.1f} s {case['picked']:<8} {case['message']}", flush=True)
    finally:
        await services_for.close()
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--part", choices=("test", "practice"), default="test")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cases = asyncio.run(measure(arguments.model, arguments.part, Path(folder)))
    right = [case for case in cases if case["picked"] == case["action"]]
    for key in ("language", "action"):
        totals, hits = Counter(case[key] for case in cases), Counter(case[key] for case in right)
        print(", ".join(f"{name} {hits[name]}/{total}" for name, total in totals.items()))
    print(f"{len(right)} of {len(cases)} right")


if __name__ == "__main__":
    main()
