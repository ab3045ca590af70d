"""The review's nodes. Each measure needs only `input`, so that other graphs can use any of them."""

import hashlib
from pathlib import Path
from typing import Any, cast

from agent.documents.text import read_text
from agent.engine.graph import END, node
from agent.engine.outcomes import Rejected
from agent.errors import InputError, JourneymanError, StoreError
from agent.executor.node_context import NodeContext
from agent.run.details import Details
from use_cases.code_review import fixes, measures, report
from use_cases.code_review.measures import checked_source, checked_threshold

State = dict[str, Any]  # open, since a graph of the user's may mix these nodes with others

REPORT, DIFF = "code-review.md", "proposed.diff"
MOST_DIFF_LINES = 200


@node(repeatable=True)
def extract_functions(state: State) -> State:
    source = checked_source(state.get("input"))
    return {"functions_extracted": measures.functions(source), "threshold": checked_threshold(state)}


@node(repeatable=True)
def check_complexity(state: State) -> State:
    """The score is that of the most complex function: an average would let many small ones hide it."""
    measured = measures.complexities(checked_source(state.get("input")))
    return {"complexities": measured, "complexity_score": max((f["complexity"] for f in measured), default=0)}


@node(repeatable=True)
def detect_issues(state: State) -> State:
    source = checked_source(state.get("input"))
    found = measures.issues(source)
    return {"issues_found": found, "quality_score": measures.score(source, found)}


@node(repeatable=True)
def suggest_improvements(state: State) -> State:
    measured = {} if "issues_found" in state else detect_issues(state)
    return measured | {"suggestions": report.suggestions((state | measured)["issues_found"])}


@node
async def review_wait(state: State, context: NodeContext) -> State:
    """Writes the report, and ends the review or waits for the code to change."""
    for key, measure in (("complexities", check_complexity), ("suggestions", suggest_improvements)):
        if key not in state:
            state |= await context.read(key, measure, state)
    state |= {"threshold": checked_threshold(state), "passed": state["quality_score"] >= checked_threshold(state)}
    review, remark = _Review(state, context), state.get("remark")
    if "scores" not in state and (newer := await context.read("file now", review.newer_file)):
        return dict(newer)  # a rerun starts from the text of an earlier day
    if not remark:  # else this is the same round, asking again
        state["scores"] = [*state.get("scores", ()), state["quality_score"]]
        await review.save()
    state |= {"answer": review.summary(), "remark": ""}
    if state["passed"]:
        return state | {"next": END}
    answer = await context.ask(review.question(remark), review.choices(), "review", needs_text=["replace"])
    try:
        return state | await review.follow(answer.choice, answer.text or "")
    except StoreError:
        raise
    except (JourneymanError, Rejected) as error:  # a model that cannot be reached must not block the other choices
        return state | {"remark": str(error), "next": "review_wait"}


class _Review:
    """The person's own file is only ever read. Code from anywhere else is kept in a copy in the run's folder."""

    def __init__(self, state: State, context: NodeContext) -> None:
        self._state, self._context = state, context
        self._source = checked_source(state["input"])
        self._measured = cast(report.Measured, state)
        details = Details.read(context.details)
        self._name = details.name or "input.py"
        self._own = Path(details.path) if details.path else None
        self._reading = context.reading
        self._is_copy = self._own is None or state.get("in_copy", False)
        self._path = self._own if self._own and not self._is_copy else context.folder / self._name
        state.setdefault("last_read", _digest(self._source))  # of the person's own file

    async def save(self) -> None:
        if self._is_copy:
            await self._context.write(self._name, self._source)
        await self._context.write(REPORT, report.markdown(self._measured, self._name, str(self._path)))

    def summary(self) -> str:
        text = report.headline(self._measured, self._name)
        if self._is_copy and self._own:
            return f"{text} That is the code in {self._path}; your own file was not changed."
        return text

    def choices(self) -> list[str]:
        if self._measured["issues_found"]:
            return ["recheck", "replace", "fix", "stop"]
        return ["recheck", "replace", "stop"]

    def question(self, remark: str | None) -> str:
        lines = [remark] if remark else []
        lines.append(report.headline(self._measured, self._name))
        lines += report.listing(self._measured["issues_found"], self._name)
        lines += [f"Report: {self._context.folder / REPORT}", f"Code: {self._path}"]
        lines.append("Edit the code and recheck, replace it with new code, have the model propose a fix, or stop.")
        return "\n".join(lines)

    async def follow(self, choice: str, text: str) -> State:
        if choice == "stop":
            return {"next": END}
        if choice == "recheck":
            changes: State = await self._context.read("edited code", self._read_again)
            return changes
        code = await self._propose(text) if choice == "fix" else checked_source(fixes.unfenced(text), "The new code")
        if code.strip() == self._source.strip():
            raise InputError("That is the same code, so it has the same score.")
        return {"input": code, "in_copy": True}

    def newer_file(self) -> State:
        """The changes that take in the person's own file, if they have edited it since it was last read."""
        if self._own and _digest(code := self._read(self._own)) != self._state["last_read"]:
            return {"input": code, "in_copy": False, "last_read": _digest(code)}
        return {}

    def _read_again(self) -> State:
        """Of the copy and the person's own file, whichever they have changed."""
        if self._is_copy and self._path.is_file() and (code := self._read(self._path)) != self._source:
            return {"input": code}
        if changes := self.newer_file():
            return changes
        raise InputError(f"{self._path} has not changed, so neither has the score. Save your edits first.")

    async def _propose(self, wish: str) -> str:
        context, found, before = self._context, self._measured["issues_found"], self._measured["quality_score"]
        span = fixes.part_to_fix(self._source, found)
        reply = await context.complete(fixes.prompt(self._source, found, span, wish), fixes.SYSTEM)
        fix: fixes.Proposal = await context.read("proposal", fixes.assess, self._source, span, reply, self._name)
        await context.write(DIFF, fix["diff"])
        lines = fix["diff"].splitlines()
        if len(lines) > MOST_DIFF_LINES:
            lines = [*lines[:MOST_DIFF_LINES], f"The rest is in {context.folder / DIFF}"]
        change = "raises" if fix["score"] > before else "does not raise"
        lines += [
            "",
            f"The model's fix {change} the score: {before:g} before, {fix['score']:g} after.",
            *fix["cautions"],
        ]
        lines.append(f"It has not been run or tested. Accepting saves it as {context.folder / self._name}")
        if (await context.ask("\n".join(lines), ["accept", "reject"], "review")).choice == "reject":
            raise InputError("The fix was not taken.")
        return fix["code"]

    def _read(self, path: Path) -> str:
        return checked_source(read_text(path, self._reading), path.name)


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()[:16]


NODES = {n.name: n for n in (extract_functions, check_complexity, detect_issues, suggest_improvements, review_wait)}
