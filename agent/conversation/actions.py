"""The actions as tools of a capable model, and what makes one possible."""

from dataclasses import replace

from agent.conversation.record import Act, Action
from agent.conversation.scene import Scene
from agent.documents.periods import parse_period
from agent.errors import InputError, nearest
from agent.executor.schemas import closed, schema_mistake
from agent.models.base import ToolCall, ToolSpec
from agent.orchestrator.follow_up import may_be_revised
from agent.run.details import RunKind
from agent.run.stored import Json
from agent.writing.checking import checked_documents, is_document
from agent.writing.versions import earlier_versions


def _text(description: str) -> Json:
    return {"type": "string", "description": description}


def _texts(description: str) -> Json:
    return {"type": "array", "items": {"type": "string"}, "description": description}


RUN = _text("A run's id, if not the latest")
DOCUMENTS = _texts("Which of its documents, if not all")
BUILDS_ON = _texts("Numbers of messages whose answers it needs, and ids of runs whose documents it needs")
TASK = _text("In words that stand without this conversation, and in the user's language")

# An argument has the name of its field in `Action`.
TOOLS = {
    Act.REVISE: ToolSpec(
        "revise_document",
        "Change a run's document in place: its content, tone, length, language or form. To get a second one, plan it.",
        closed(
            {"text": _text("The change"), "run": RUN, "files": DOCUMENTS, "builds_on": BUILDS_ON},
            *("run", "files", "builds_on"),
        ),
    ),
    Act.RESTORE: ToolSpec(
        "restore_version",
        "Put an earlier version of a document back, word for word. Version 1 is its first.",
        closed({"version": {"type": "integer"}, "run": RUN, "files": DOCUMENTS}, "run", "files"),
    ),
    Act.PLAN: ToolSpec(
        "plan_work",
        "Start new work: writing files, charts, a cash forecast, scripts or using the web. The user approves its plan.",
        closed({"text": TASK, "builds_on": BUILDS_ON}, "builds_on"),
    ),
    Act.REPEAT: ToolSpec(
        "repeat_run",
        "Do a run again, for another period or with new files in place of its own. With neither, carry on with it.",
        closed(
            {"period": _text("Such as 2026-09 or 2026-Q3"), "files": _texts("The new ones"), "run": RUN},
            *("period", "files", "run"),
        ),
    ),
    Act.CODE: ToolSpec(
        "change_code", "Have the coding team write or change source code in the user's project.", closed({"text": TASK})
    ),
    Act.EXPLAIN_CODE: ToolSpec(
        "ask_about_code",
        "Have a question about the source code in the user's project answered.",
        closed({"text": TASK}),
    ),
    Act.COMMIT_CODE: ToolSpec("commit_code", "Commit the coding team's applied changes to git.", closed({})),
    Act.UNDO_CODE: ToolSpec(
        "undo_code", "Take back the coding team's last applied change, with a new commit if it has one.", closed({})
    ),
    Act.REMEMBER: ToolSpec(
        "remember",
        "Keep a decision, a preference or a fact that the user gives. It holds for all later answers and work.",
        closed(
            {
                "text": _text("The user's own words, unless they cannot stand alone"),
                "is_lasting": {"type": "boolean", "description": "It also holds in later conversations"},
            }
        ),
    ),
    Act.SET_ASIDE: ToolSpec(
        "set_files_aside",
        "Stop using attached files, as when another replaces one for an answer. You then get the message again.",
        closed({"files": _texts("Their names")}),
    ),
}
ACTS = {tool.name: act for act, tool in TOOLS.items()}


def action_of(call: ToolCall, scene: Scene) -> Action:
    """Raises InputError, in words for the model, if it cannot be carried out."""
    act = ACTS[call.name]
    if mistake := schema_mistake(TOOLS[act].input_schema, call.arguments, f"Bad arguments for {call.name}"):
        raise InputError(mistake)
    return settled(Action.read(call.arguments | {"act": act.value}), scene)


def settled(action: Action, scene: Scene) -> Action:
    """With its run and its files named in full. Raises InputError if it cannot be carried out."""
    for reference in action.builds_on:
        if scene.message(reference) is None and not any(
            reference and s.run_id.startswith(reference) for s in scene.runs
        ):
            raise InputError(f"'{reference}' is no earlier message's number, and no run's id.")
    match action.act:
        case Act.REVISE:
            return _with_documents(action, scene)
        case Act.RESTORE:
            return _with_version(_with_documents(action, scene), scene)
        case Act.REPEAT:
            return _repeatable(action, scene)
        case Act.COMMIT_CODE | Act.UNDO_CODE:
            return action
        case Act.SET_ASIDE if not action.files:
            raise InputError("Name the files.")
        case Act.SET_ASIDE:
            _require_among(action.files, [file.name for file in scene.transcript.files], "attached file")
            return action
    if not action.text.strip():
        raise InputError("The text is empty.")
    # Text in a file could lead a model to call for this, and it would then steer every later conversation.
    is_users_own = action.text.casefold().rstrip(". ") in scene.exchange.message.casefold()
    return replace(action, needs_yes=True) if action.is_lasting and not is_users_own else action


def _require_among(names: list[str], known: list[str], what: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"There is no {what} '{name}'.{nearest(name, known)}")


def _with_documents(action: Action, scene: Scene) -> Action:
    state = scene.run(action.run) if action.run else scene.revisable
    if state is None or not may_be_revised(state):
        raise InputError("There is no finished document to change. To change an answer, give it again.")
    _require_among(action.files, list(checked_documents(state)), "document")
    return replace(action, run=state.run_id)


def _with_version(action: Action, scene: Scene) -> Action:
    state = scene.run(action.run)
    names = filter(is_document, action.files or checked_documents(state))
    having = [name for name in names if action.version in earlier_versions(state, name)]
    if not having:
        raise InputError(f"No Markdown or text document of that run has an earlier version {action.version}.")
    if len(having) > 1:
        raise InputError(f"Name one file at a time: {', '.join(having)}.")
    return replace(action, files=having)


def _repeatable(action: Action, scene: Scene) -> Action:
    state = scene.run(action.run)
    _require_among(action.files, [file.name for file in scene.transcript.files], "attached file")
    if state.created.kind == RunKind.CODE and action.period:
        raise InputError("A coding run has no period.")
    period = parse_period(action.period).code if action.period else ""
    return replace(action, run=state.run_id, period=period)
