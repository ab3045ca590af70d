"""Words a question for people. Every title and label that a front end shows comes from here."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from itertools import takewhile

from agent.documents.figures.marks import FLAG
from agent.engine.expressions import with_parameters
from agent.engine.moments import in_words
from agent.engine.state import RunState
from agent.engine.step_state import Question
from agent.run.card import Body, Card, ChangeBody, Choice, DocumentsBody, PlanBody, PlannedStep, TextBody
from agent.run.questions import (
    ACCEPT,
    CHECK_AND_CHOOSE,
    ON_FIGURES,
    TAKE,
    UNDO,
    ChangePlan,
    ChangeReview,
    Clarification,
    DocumentReview,
    Flag,
    HigherLimit,
    OtherReview,
    PlanApproval,
    ToolPermission,
    Topic,
    UnconfinedTests,
    UnknownOutcome,
    choices_needing_text,
    topic_of,
)
from agent.run.steps import Approval, ModelStep, StepSpec, ToolStep
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Does
from agent.words import counted

# A kind or a choice that is not in these tables goes by its own name.
TITLES = {"unknown_outcome": "Unknown outcome", "input": "Question", "limit": "Limit reached"}
LABELS = {
    "permission": {"approve": "Allow once", "always": "Always allow", "reject": "No"},
    "unknown_outcome": {"approve": "Do it again", "done": "It happened, go on", "reject": "Stop this step"},
    "limit": {"approve": "Raise it", "reject": "Stop here"},
    "input": {"approve": "Send answer", "reject": "Go on with an assumption"},
}
TEXT_LABELS = {
    "revise": "What should change?",
    "edit": "The plan as YAML",
    "confirm": "Numbers",
    "remove": "Numbers",
    "correct": "N=TEXT",
    "replace": "New code, or how to fix it",
    "fix": "How to fix it",
    TAKE: "Files",
}


def card_of(question: Question, state: RunState) -> Card:
    topic = topic_of(question)
    is_about_the_run = isinstance(topic, PlanApproval | DocumentReview | ChangePlan | ChangeReview)
    return Card(
        id=question.id,
        kind=question.kind,
        title=TITLES.get(question.kind, question.kind.capitalize()),
        asked_by="" if is_about_the_run or question.step == question.kind else question.step,
        text=question.text,
        body=_body(topic, question.text, state),
        choices=[_choice(name, question, topic) for name in question.choices],
        deadline=f"With no answer by {in_words(question.expires)}, it is rejected." if question.expires else "",
    )


def _choice(name: str, question: Question, topic: Topic) -> Choice:
    label = LABELS.get(question.kind, {}).get(name, name[:1].upper() + name[1:])
    if name == "revise":
        label = "Request changes"
    elif name == TAKE and isinstance(topic, ChangeReview):
        label = "Take some files"
    choice = Choice(name=name, label=label, in_body=_acts_on_the_body(name, topic))
    if isinstance(topic, DocumentReview) and name == "approve" and topic.flagged:
        flags = counted(len(topic.flagged), "flag")
        choice = replace(choice, warning=f'{flags} would stay open, so "{FLAG.strip()}" will be in every copy.')
    return _with_tone(_with_text(choice, question, topic), topic)


def _acts_on_the_body(name: str, topic: Topic) -> bool:
    if isinstance(topic, PlanApproval):
        return name == "edit"
    if isinstance(topic, ChangeReview):
        return name == TAKE
    return isinstance(topic, DocumentReview) and name in (ACCEPT, *ON_FIGURES, UNDO)


def _with_text(choice: Choice, question: Question, topic: Topic) -> Choice:
    """Where words ask for changes, a yes takes none: "yes, but…" must not pass for a yes."""
    name, needing_text = choice.name, choices_needing_text(question)
    text_label = TEXT_LABELS.get(name, "Comment")
    if isinstance(topic, Clarification) and name == "approve":
        return replace(choice, text="required", text_label="Your answer")
    if isinstance(topic, HigherLimit) and name == "approve":
        return replace(choice, text="optional", text_label="Another limit")
    if isinstance(topic, DocumentReview) and name == ACCEPT:
        return replace(choice, text="optional", text_label="Numbers")
    if name in needing_text:
        return replace(choice, text="required", text_label=text_label)

    if "revise" in question.choices:
        takes_text = name in ("revise", "reject")
    elif isinstance(topic, OtherReview) and "replace" in question.choices:
        takes_text = name == "fix"
    else:
        takes_text = question.kind == "approval" or bool(needing_text)
    return replace(choice, text="optional", text_label=text_label) if takes_text else choice


def _with_tone(choice: Choice, topic: Topic) -> Choice:
    if choice.in_body:
        return choice
    # Repeating a call whose outcome is unknown is no safer than the other choices.
    if choice.name in ("approve", "accept") and not isinstance(topic, UnknownOutcome):
        return replace(choice, tone="primary")
    # Giving no answer stops nothing.
    if choice.name == "reject" and not isinstance(topic, Clarification):
        return replace(choice, tone="danger")
    return choice


def _body(topic: Topic, text: str, state: RunState) -> Body:
    match topic:
        case PlanApproval():
            return PlanBody(
                goal=with_parameters(topic.goal, state.parameters),
                steps=planned_steps(topic.steps, topic.definitions),
                notes=topic.notes,
                readings=topic.readings or [],
                workflow=topic.workflow,
                problem=topic.problem,
                draft=topic.draft,
            )
        case DocumentReview():
            return DocumentsBody(
                folder=state.created.folder,
                documents=topic.documents,
                flagged=topic.flags or [Flag(**asdict(figure)) for figure in topic.flagged],
                remarks=_remarks(text, topic.documents) if topic.remarks is None else topic.remarks,
                corrections=topic.corrections,
                alterations=topic.alterations,
                unconfirmed=topic.unconfirmed,
                messages=topic.messages,
                assumptions=topic.assumptions,
                revised=topic.revised,
                undoable=topic.undoable,
            )
        case ChangeReview():
            return change_body(topic)
        case ToolPermission():
            return replace(_text_body(text), is_exact=True, always_allows=topic.scope)
        case UnconfinedTests():
            return replace(_text_body(text), is_exact=True)
        case UnknownOutcome() if text.endswith(CHECK_AND_CHOOSE):  # the labels say what each choice does
            return _text_body(text.removesuffix(CHECK_AND_CHOOSE) + "Check whether it happened.")
        case _:
            return _text_body(text)


def change_body(review: ChangeReview) -> ChangeBody:
    extended = set(review.extended_tests)
    return ChangeBody(
        project=review.project,
        summary=review.summary,
        plan=review.plan,
        changes=[replace(file, existing_test=False) if file.path in extended else file for file in review.changes],
        checks=review.checks,
        warnings=review.warnings,
        caveats=review.caveats,
        remarks=review.remarks,
    )


def _text_body(text: str) -> TextBody:
    lines = text.split("\n")
    before = list(takewhile(lambda line: not line.startswith("@@"), lines))
    return TextBody(text="\n".join(before), diff="\n".join(lines[len(before) :]))


def _remarks(text: str, documents: list[str]) -> list[str]:
    """Of a review that an earlier release put, which has them only in its text.

    Its lines are a remark if there is one, a heading, an indented "NAME: ..." for each document, any notes, and one
    line that leads on to the indented figures or ends the text.
    """
    if not documents:
        return []
    before, found, rest = text.rpartition(f"\n  {documents[0]}: ")
    if not found:
        return []
    opening = before.rpartition("\n")[0].strip()  # without the heading
    after_the_documents = rest.split("\n")[len(documents) :]
    unindented = list(takewhile(lambda line: not line.startswith("  "), after_the_documents))
    notes = unindented[:-1]
    return [opening, *notes] if opening else notes


def planned_steps(specs: Iterable[StepSpec], definitions: Mapping[str, str]) -> list[PlannedStep]:
    return [_planned_step(spec, definitions.get(spec.id, "")) for spec in specs]


def _planned_step(spec: StepSpec, definition: str) -> PlannedStep:
    prompt = spec.prompt if isinstance(spec, ModelStep | Approval) else None
    what = spec.description or prompt or spec.tool_name or spec.type
    if isinstance(spec, ToolStep):
        notable_tools = [spec.tool]
    else:
        notable_tools = [name for name in spec.named_tools if not _is_routine(name)]
    return PlannedStep(
        id=spec.id,
        what=what,
        why="" if spec.explanation == what else spec.explanation,
        definition=definition,
        depends_on=spec.depends_on,
        tools=spec.named_tools,
        notable_tools=notable_tools,
        produces=spec.produces,
        when=spec.when,
        exact=prompt or getattr(spec, "inputs", None) or None,
    )


def _is_routine(tool: str) -> bool:
    """Nearly every model step has such tools, so naming them would bury those that deserve a look."""
    conduct = conduct_of(tool)
    return conduct.does in (Does.READS, Does.WRITES) or conduct.gives_rows


def plan_text(plan: PlanBody) -> str:
    """What a person edits: their own last try if it was refused, or else the plan as YAML."""
    from agent.engine.workflow_file import dump_workflow, parse_workflow  # YAML is slow to import

    return plan.draft or dump_workflow(parse_workflow(plan.workflow))
