"""The `why` of each kind of decision: the reason that the journal states, or else the one that it implies."""

from agent.engine import events as ev
from agent.run.documents import ANSWER, Figure, tally
from agent.run.questions import HigherLimit, finding, topic_of
from agent.run.steps import MapStep, StepSpec, ToolStep, Visit
from agent.tracer.text import names, one_line


def place(file: str) -> str:
    """Where checked figures stand."""
    return "the answer" if file == ANSWER else file


def for_run(created: ev.RunCreated, files: list[str]) -> str:
    why = "The user asked for it" if created.task else "The user started it"
    why += f", with {names(files)}." if files else "."
    if created.reuses:
        why += f" It repeats run {created.reuses}, and keeps the steps that have not changed."
    return why


def for_resume(stopped: str | None, unfinished: list[str]) -> str:
    """`stopped` is the status that the last driver left, if it left one."""
    if stopped is None:
        why = "The process that ran it ended without warning"
    elif stopped == "waiting":
        why = "It had stopped to wait for an answer or a time"
    else:
        why = f"It had stopped as {stopped}"
    return f"{why}, with {names(unfinished)} unfinished." if unfinished else f"{why}."


def for_plan(added: ev.StepsAdded, work: str) -> str:
    if added.why:
        return added.why
    return f"'{added.by}' added them." if added.by else f"The {work} lists them."


def for_children(added: ev.StepsAdded, parent: StepSpec) -> str:
    if added.why:
        return added.why
    if isinstance(parent, MapStep):
        return "It is a map, which runs one step for each item of its list."
    return "They are the steps of its sub-workflow."


def for_start(spec: StepSpec, added: ev.StepsAdded, skipped: list[str]) -> str:
    """`skipped` names those of its dependencies that were skipped."""
    stated = _stated_reason(spec, added)
    if isinstance(spec, Visit):
        return stated or f"The graph starts at '{spec.node}'."
    sentences = [stated] if stated else []
    sentences += _waits(spec, skipped)
    if spec.when:
        sentences.append(f"It runs on the condition: {spec.when}")
    if sentences:
        return " ".join(sentences)
    if not added.children:
        return "It depends on no other step, so it starts at once."
    if spec.bind:
        return f"It is part of '{added.by}', for the item {one_line(spec.bind.get('item'), 60)}."
    return f"It is part of '{added.by}'."


def _stated_reason(spec: StepSpec, added: ev.StepsAdded) -> str:
    stated = spec.explanation or ""
    if not stated and added.origin in ("loop", "system"):
        stated = added.why
    if stated and not stated.endswith((".", "?", "!")):
        stated += "."
    return stated


def _waits(spec: StepSpec, skipped: list[str]) -> list[str]:
    sentences = []
    if finished := [name for name in spec.depends_on if name not in skipped]:
        sentences.append(f"It waited for {names(finished)}, which finished.")
    if skipped:
        verb = "was" if len(skipped) == 1 else "were"
        sentences.append(f"It waited for {names(skipped)}, which {verb} skipped.")
    return sentences


def for_call(call: ev.EffectStarted, spec: StepSpec) -> str:
    if call.why:
        return call.why
    match spec:
        case ToolStep():
            return spec.explanation or f"Step '{spec.id}' is defined as a call to {call.name}."
        case Visit():
            return f"The code of node '{spec.node}' calls it."
    return "The model gave no reason."


def for_check(figures: list[Figure]) -> str:
    why = f"Against this run's sources: {tally(figures)}."
    if contradicted := [figure.text for figure in figures if figure.verdict == "contradicted"]:
        why += f" They contradict {names(contradicted)}."
    if lacking := [figure.text for figure in figures if figure.verdict == "unsupported"]:
        why += f" Nothing supports {names(lacking)}."
    return why


def for_figure(figure: Figure) -> str:
    if figure.is_unsupported:
        return finding(figure.verdict, figure.reason, figure.expected)
    if not figure.source:
        return figure.reason or "The document offers it as a target or an assumption, so it has no source."
    label = f" ({one_line(figure.label, 200)})" if figure.label else ""
    return f"{figure.reason} Its source{label} is: {one_line(figure.source, 400)}".lstrip()


def for_question(question: ev.QuestionAsked) -> str:
    topic = topic_of(question)
    if isinstance(topic, HigherLimit):
        return f"The run reached its limit {topic.limit} = {topic.value}."
    match question.kind:
        case "plan":
            return "No step of a plan runs until the plan is approved."
        case "permission":
            return "This call goes beyond what a run may do without permission."
        case "approval":
            return f"'{question.step}' goes on only with a person's approval."
        case "review":
            return "The result is reviewed before the run ends."
        case "unknown_outcome":
            return "A call was started and has no recorded outcome, and repeating it may not be safe."
        case "input":
            return f"'{question.step}' needs something that the task and its files do not say."
    return f"'{question.step}' waits for the answer."


def for_answer(answer: ev.QuestionAnswered) -> str:
    if answer.by == "person":
        return "A person answered."
    if answer.by == ev.DEADLINE:
        return "Nobody answered before its deadline."
    if answer.by == ev.CLIENT:
        return "It was answered through the service."
    return f"Answered by {answer.by}, without asking a person."
