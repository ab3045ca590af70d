"""Shows the change and waits. It is the only role that writes to the user's folder, and only on their word."""

from typing import Any

from agent.coding.presenting import as_text, checks_text, described, diff_text, size_of
from agent.coding.role import Role
from agent.coding.role_context import RoleContext, steps_of
from agent.coding.workspace.applying import FITTED, Applied, apply, rebase
from agent.coding.workspace.changes import Change
from agent.engine.effects import Ask, Rejected
from agent.engine.threads import in_thread
from agent.executor.briefing import section
from agent.executor.window import clip
from agent.tracer.text import names

LONGEST_SUMMARY = 1_500  # characters
PROMPT = (
    "You present a change to the person who must approve it. In at most three plain sentences, say what the diff "
    "does, and anything in it that was not asked for or looks risky. Say nothing of tests passing or failing: the "
    "real results are shown beside your words."
)


async def run(member: RoleContext) -> dict[str, Any]:
    context, changes = member.context, await member.changes()
    review = await _prepare(member, changes, await _summary(member, changes))
    conflicts: list[str] = []
    while True:
        shown = review | {"warnings": review["warnings"] + conflicts}
        choices = ("approve", "revise", "reject") if changes else ("revise", "reject")
        data = shown | {"needs_text": ["revise"]}
        # A project that moves with its home is a new question, unless an apply has begun there and must be finished.
        subject = ("changes",) if context.step.value(FITTED) else ("project", "changes")
        answer = await context.ask(Ask("review", as_text(shown), choices, data, subject=subject))
        if answer.choice == "reject":
            await _clear_away(member)
            raise Rejected(f"The change was rejected, and {member.copy.project} is as it was.")
        if answer.choice == "revise":
            return await _send_back(member, (answer.text or "").strip())
        if (now := await member.changes()) != changes:  # a yes holds for what was shown
            changes, review = now, await _prepare(member, now, review["summary"])
            continue
        applied = await apply(context, member.copy.project, changes)
        if not applied.conflicts:
            await _clear_away(member)
            return _result(member, review, applied)
        advice = (
            "Nothing was applied. Take your edit out and approve, or request changes: the team then works on yours."
        )
        conflicts = [*applied.conflicts, advice]


async def _summary(member: RoleContext, changes: list[Change]) -> str:
    if member.traits.compact or not changes:  # a small model's account of a diff cannot be trusted
        return ""
    diff = clip(diff_text(await described(member.context, changes)), member.traits.window // 3)
    conversation = member.ask_once("summary", f"{member.asked}\n\n{section('The diff', diff)}", member.system)
    return (await conversation.reply(may_be_cut=True)).text.strip()[:LONGEST_SUMMARY]


async def _prepare(member: RoleContext, changes: list[Change], summary: str) -> dict[str, Any]:
    checked, entries = member.results_of("debug")[-1], await described(member.context, changes)
    warnings = list(checked["warnings"])
    if edited := [entry["path"] for entry in entries if entry["existing_test"]]:
        warnings.append(f"Existing tests were changed: {names(edited)}")
    if since := sorted({change.path for change in {*changes} ^ {*map(Change.from_json, checked["checked"])}}):
        warnings.append(f"Edited in the working copy after the checks ran: {names(since)}")
    to_redo = {path for step in steps_of(member.context.state, "context") for path in step.stored_spec.get("redo", ())}
    if undone := sorted(to_redo - {change.path for change in changes}):
        warnings.append(f"The team's earlier edit clashed with yours, and was not made again: {names(undone)}")
    if missing := member.results_of("orchestrator")[-1].get("missing"):
        warnings.append(f"Not complete. {missing}")
    if not changes:
        said = [result["statement"] for result in member.results_of("code")[-1:] if not member.traits.compact]
        summary = " ".join(["The team changed nothing.", *said])
    plan = [step for result in member.results_of("context") for step in result["plan"][:-1]]
    return {
        "project": str(member.copy.project),
        "summary": summary,
        "plan": [*dict.fromkeys(plan), member.results_of("context")[-1]["plan"][-1]],
        "changes": entries,
        "checks": checked["checks"],
        "warnings": warnings,
    }


async def _send_back(member: RoleContext, feedback: str) -> dict[str, Any]:
    dropped = await rebase(member.context, member.copy, await member.changes())
    more = {"redo": dropped} if dropped else {}
    member.hand_to("context", "Plan the changes that you asked for", f"You asked for changes: {feedback}", **more)
    return {"statement": f"Changes were requested: {feedback}", "feedback": feedback}


async def _clear_away(member: RoleContext) -> None:
    """The record says that the copy's files are gone, so that no later resume puts them back."""
    gone: dict[str, str | None] = dict.fromkeys(member.context.state.files)

    async def nothing() -> None:
        pass

    await member.context.value("cleared", nothing, gone)
    await member.context.commit()
    await in_thread(member.copy.discard)


def _result(member: RoleContext, review: dict[str, Any], applied: Applied) -> dict[str, Any]:
    project = member.copy.project
    lines = [f"Applied to {project}: {size_of(review['changes'])}.", checks_text(review["checks"])]
    lines += [f"Warning: {warning}" for warning in review["warnings"]]
    if applied.merged:
        lines.append(f"Merged with your own edits, and not tested in that form: {names(applied.merged)}")
    outputs = [str(project / change.path) for change in applied.changes if change.after]
    return {"statement": "\n".join(lines), "outputs": outputs}


ROLE = Role(PROMPT, run)
