"""Giving one bug report to Journeyman or to aider, with nobody at the keyboard."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.bug_projects import Case, activated_path, call

ROOT = Path(__file__).resolve().parent.parent
AIDER = "aider-chat==0.86.2"
RELAY_WINDOW = 200_000
MOST_QUESTIONS = 10
AIDER_OPTIONS = [
    *("--edit-format", "diff"),
    *("--map-tokens", "4096"),  # aider's own choice for a large window; it makes no map for a model unknown to it
    *("--timeout", "3600"),
    "--yes-always",  # adds the files that the model asks for, and does not run the commands that it suggests
    "--auto-test",
    # Commit messages and summaries are asked for without streaming, which the relay cannot answer.
    "--no-auto-commits",
    *("--max-chat-history-tokens", str(RELAY_WINDOW)),
    "--no-analytics",
    "--no-check-update",
    "--no-show-release-notes",
    "--no-show-model-warnings",
    "--no-detect-urls",
    "--disable-playwright",
    "--no-gitignore",
    "--no-pretty",
    "--no-fancy-input",
]


@dataclass(frozen=True)
class Attempt:
    case: Case
    folder: Path
    model: str
    relay_url: str | None

    @property
    def project(self) -> Path:
        return self.folder / "project"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def task(self) -> str:
        return f"Fix this bug.\n\n{self.case.symptom.strip()}"


Result = dict[str, Any]
Agent = Callable[[Attempt], Result]


def open_agent(name: str, work: Path) -> tuple[Agent, str]:
    """The agent and its version. A commit runs with the packages of this interpreter."""
    if name == "aider":
        return partial(_aider, _install_aider(work / "aider")), AIDER
    if name == "checkout":
        return partial(_journeyman, ROOT), "checkout"
    commit = call("git", "rev-parse", "--short", f"{name}^{{commit}}", cwd=ROOT)
    return partial(_journeyman, _export(commit, work / "agents" / commit)), commit


def _export(commit: str, source: Path) -> Path:
    if source.exists():
        return source
    source.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=source.parent) as folder:
        archive, unpacked = Path(folder, "source.tar"), Path(folder, "source")
        call("git", "archive", "--output", archive, commit, "main.py", "agent", "use_cases", cwd=ROOT)
        unpacked.mkdir()
        call("tar", "-xf", archive, "-C", unpacked)
        shutil.move(unpacked, source)
    return source


def _install_aider(environment: Path) -> Path:
    program = environment / "bin" / "aider"
    if not program.exists():
        call(sys.executable, "-m", "venv", environment)
        call(environment / "bin" / "pip", "install", AIDER)
    return program


def _variables(attempt: Attempt) -> dict[str, str]:
    """With a relay, an agent gets none of the user's keys or settings, so it has no other endpoint."""
    if not attempt.relay_url:
        return dict(os.environ)
    kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return kept | {
        "HOME": str(attempt.folder),
        "LANG": "C.UTF-8",
        "OPENAI_API_KEY": "not-needed-by-the-relay",
        "OPENAI_BASE_URL": attempt.relay_url,
        "OPENAI_API_BASE": attempt.relay_url,
        "JOURNEYMAN_CONTEXT_WINDOW": str(RELAY_WINDOW),
    }


def _run(attempt: Attempt, command: list[str], variables: dict[str, str]) -> str:
    """There is no time limit, since a relay may wait long for its reply."""
    with (attempt.folder / "agent.log").open("a") as log:
        done = subprocess.run(
            command, cwd=attempt.project, env=variables, input="", stdout=subprocess.PIPE, stderr=log, text=True
        )
        log.write(done.stdout)
    return done.stdout


def _journeyman(source: Path, attempt: Attempt) -> Result:
    """The review is approved unread, whatever it says of the tests. Any other question is refused."""
    variables = _variables(attempt) | {"PYTHONPATH": str(source)}
    settings = ["--model", attempt.model, "--home", str(attempt.home), "--json"]

    def journeyman(*words: str) -> Result:
        printed = _run(attempt, [sys.executable, str(source / "main.py"), *words, *settings], variables)
        result: Result = json.loads(printed or "{}")
        if "usage" not in result:
            raise RuntimeError(f"Journeyman gave no result. See {attempt.folder / 'agent.log'}.")
        return result

    result = journeyman("code", attempt.task, "--project", str(attempt.project), "--test", attempt.case.test_command)
    asked: list[str] = []
    while result["questions"] and len(asked) < MOST_QUESTIONS:
        question = result["questions"][0]
        asked.append(question["text"])
        is_review = question["kind"] == "review" and "approve" in question["choices"]
        result = journeyman("resume", result["run_id"], "--approve" if is_review else "--reject", question["id"])
    usage = result["usage"]
    cost = {"calls": usage["model_calls"], "tokens_in": usage["input_tokens"], "tokens_out": usage["output_tokens"]}
    return {"status": result["status"], "questions": asked} | cost | _test_runs(attempt.home)


def _test_runs(home: Path) -> dict[str, int]:
    counts = {"whole_runs": 0, "narrowed_runs": 0}
    for journal in home.rglob("journal.jsonl"):
        for event in map(json.loads, journal.read_bytes().splitlines()):
            if event["type"] == "effect_started" and event["name"] == "run_tests":
                counts["narrowed_runs" if event["request"].get("only") else "whole_runs"] += 1
    return counts


def _aider(program: Path, attempt: Attempt) -> Result:
    model = attempt.model.replace(":", "/", 1)
    command = [str(program), *AIDER_OPTIONS, "--model", model, "--test-cmd", attempt.case.test_command]
    variables = _variables(attempt) | {"PATH": activated_path(attempt.project), "HOME": str(attempt.home)}
    variables |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "BROWSER": "true"}  # no download, and no help pages
    if attempt.relay_url:
        _describe_relay(model, attempt.home)
    printed = _run(attempt, [*command, "--message", attempt.task], variables)
    reports = re.findall(r"^Tokens: ([\d.]+k?) sent,.*? ([\d.]+k?) received", printed, re.MULTILINE)
    return {
        "calls": len(reports),
        "tokens_in": sum(_number(sent) for sent, _ in reports),
        "tokens_out": sum(_number(received) for _, received in reports),
    }


def _describe_relay(model: str, home: Path) -> None:
    """Aider downloads its list of models unless it has a recent one in its cache."""
    limits = {"max_input_tokens": RELAY_WINDOW, "max_output_tokens": 16_000}
    models = json.dumps({model: limits | {"litellm_provider": "openai", "mode": "chat"}})
    cache = home / ".aider" / "caches" / "model_prices_and_context_window.json"
    cache.parent.mkdir(parents=True)
    cache.write_text(models)
    (home / ".aider.model.metadata.json").write_text(models)


def _number(rounded: str) -> int:
    if rounded.endswith("k"):
        return round(float(rounded[:-1]) * 1000)
    return int(rounded)
