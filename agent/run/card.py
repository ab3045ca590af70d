"""A question as people see it. `orchestrator/cards.py` builds it, and the terminal, the page and editors draw it.

The service sends a card as JSON with these field names, so add fields and never rename one.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agent.run.alterations import ListedAlteration, Unconfirmed
from agent.run.questions import (
    CheckRow,
    Correction,
    FileDiff,
    Flag,
    QuestionKind,
    RevisedPassage,
    TableReading,
    WriterMessage,
)
from agent.run.stored import Json


@dataclass(frozen=True, kw_only=True)
class Choice:
    name: str  # what the answer sends
    label: str
    text: Literal["none", "optional", "required"] = "none"  # whether the person's words go with it
    text_label: str = ""  # what those words are
    tone: Literal["plain", "primary", "danger"] = "plain"
    in_body: bool = False  # it acts on a part of the body, such as one figure, and is drawn beside that part
    warning: str = ""  # why it takes a second, deliberate yes


@dataclass(frozen=True, kw_only=True)
class TextBody:
    type: Literal["text"] = "text"
    text: str
    is_exact: bool = False  # a command or an address, which is never wrapped or restyled
    diff: str = ""  # follows the text, from its first hunk on
    always_allows: str | None = None  # what the choice "always" would allow


@dataclass(frozen=True, kw_only=True)
class PlannedStep:
    id: str
    what: str
    why: str  # empty if it would only repeat `what`
    definition: str  # of its metric, in words
    depends_on: list[str]
    tools: list[str]
    notable_tools: list[str]  # without those that nearly every model step has
    produces: list[str]
    when: str | None
    exact: Any  # its prompt, or its tool's arguments


@dataclass(frozen=True, kw_only=True)
class PlanBody:
    type: Literal["plan"] = "plan"
    goal: str
    steps: list[PlannedStep]
    notes: list[str]
    readings: list[TableReading] = field(default_factory=list)
    workflow: Json  # what the choice "edit" starts from
    problem: str | None  # why the person's edit was not used
    draft: str | None  # that edit


@dataclass(frozen=True, kw_only=True)
class DocumentsBody:
    type: Literal["documents"] = "documents"
    folder: str
    documents: list[str]
    flagged: list[Flag]
    remarks: list[str]  # such as why the last answer changed nothing
    corrections: list[Correction] = field(default_factory=list)  # what the choice "accept" applies
    alterations: list[ListedAlteration] = field(default_factory=list)
    unconfirmed: list[Unconfirmed] = field(default_factory=list)
    messages: list[WriterMessage] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    revised: list[RevisedPassage] = field(default_factory=list)  # since the last review
    undoable: list[RevisedPassage] = field(default_factory=list)  # what the choice "undo" takes back


@dataclass(frozen=True, kw_only=True)
class ChangeBody:
    type: Literal["change"] = "change"
    project: str
    summary: str
    plan: list[str]
    changes: list[FileDiff]
    checks: list[CheckRow]
    warnings: list[str]
    caveats: list[str] = field(default_factory=list)  # the team's own assumptions and doubts
    remarks: dict[str, list[str]] = field(default_factory=dict)  # by file, what its changed lines do not show


Body = TextBody | PlanBody | DocumentsBody | ChangeBody


@dataclass(frozen=True, kw_only=True)
class Card:
    id: str
    kind: QuestionKind
    title: str
    asked_by: str  # the step, unless the title says as much
    text: str  # the whole question in plain text, for a front end that does not draw its type of body
    body: Body
    choices: list[Choice] = field(default_factory=list)
    deadline: str = ""  # a sentence, if having no answer by some time counts as a rejection

    def choice(self, name: str) -> Choice | None:
        return next((choice for choice in self.choices if choice.name == name), None)

    def without(self, *names: str) -> "Card":
        return replace(self, choices=[choice for choice in self.choices if choice.name not in names])

    @property
    def decisions(self) -> list[Choice]:
        """The choices that answer the question as a whole."""
        return [choice for choice in self.choices if not choice.in_body]

    @property
    def text_label(self) -> str:
        """For one box of text that serves all the decisions. Empty if none of them takes any."""
        required = [choice for choice in self.decisions if choice.text == "required"]
        optional = [choice for choice in self.decisions if choice.text == "optional"]
        if required:
            return required[0].text_label
        return f"{optional[0].text_label} (optional)" if optional else ""
