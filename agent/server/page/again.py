"""A run's request as the form for a new run would hold it, so that a run that came to nothing can be started again."""

from agent.engine.state import RunState
from agent.run.details import RunKind
from agent.run.stored import Json


def request_of(state: RunState) -> Json | None:
    """`fields` go by their ids in the form. None for a workflow or a graph, which the form cannot start."""
    details, given = state.details, state.created.parameters
    fields: Json
    if details.use_case:
        fields = {"kind": "case", "case": details.use_case, "sample": details.is_sample}
        fields |= {f"ask-{name}": given[name] for name in details.essentials if name in given and not details.is_sample}
    elif state.created.kind == RunKind.CODE:
        fields = {"kind": "code", "task": state.created.task, "project": details.project, "test": details.test or ""}
    elif state.created.kind == RunKind.TASK:
        fields = {"kind": "task", "task": state.created.task}
    else:
        return None
    fields |= {name: given[name] for name in ("rates", "amounts_in") if isinstance(given.get(name), str)}
    return {"fields": fields, "files": [] if details.is_sample else [file.name for file in state.inputs]}
