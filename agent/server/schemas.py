"""The bodies of requests and responses, from which the OpenAPI document is made."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from agent.engine.assignment import LONGEST_TASK
from agent.run.alterations import ListedAlteration
from agent.run.card import ChangeBody, Choice, DocumentsBody, PlanBody, TextBody
from agent.run.coding import SourceLine
from agent.server.uploads import MOST_FILES

STATUS = Field(description="running, waiting, completed, failed, cancelled or interrupted. The list may grow.")
WAITS_FOR = Field(None, description="Why an interrupted or due run is not going on, such as another folder's.")
WAKES_AT = Field(None, description="When its next sleep ends or its next deadline passes, in seconds since 1970.")


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class NewFile(Body):
    name: str = Field(description="What tools call the file. It may have folders, as in data/sales.csv.")
    content: str | None = Field(None, description="The file as text.")
    content_base64: str | None = Field(None, description="The file's bytes, in place of `content`.")
    role: str | None = Field(None, description="The input of a workflow that it fills, and the name of its table.")


class NewRun(Body):
    """Exactly one of `task`, `use_case` and `workflow`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"use_case": "code-review", "sample": True}]})

    task: str | None = Field(None, max_length=LONGEST_TASK, description="What to do, in words.")
    use_case: str | None = Field(None, description="A name from `GET /about`.")
    workflow: dict[str, Any] | str | None = Field(None, description="The definition, or its YAML or JSON text.")
    files: list[NewFile] = Field([], max_length=MOST_FILES, description="The run's inputs.")
    parameters: dict[str, Any] = Field({}, description="As `--set KEY=VALUE`.")
    context: str = Field("", max_length=LONGEST_TASK, description="Background for the work.")
    sample: bool = Field(False, description="Run the use case on its sample data.")
    output_schema: dict[str, Any] | None = Field(None, description="A JSON Schema for the result of `task`.")
    auto_plan: bool = Field(False, description="Skip the approval of the plan.")
    attended: bool = Field(False, description="A person follows it, so open doubts and larger code plans are asked.")
    project: str | None = Field(None, description="Makes `task` a coding task in this folder: a served one, or below.")
    test: str | None = Field(None, max_length=10_000, description="The command that runs the project's tests.")
    follows: str | None = Field(None, description="An earlier run in the same `project`, which this one builds on.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(given is not None for given in (self.task, self.use_case, self.workflow)) != 1:
            raise ValueError("Give exactly one of 'task', 'use_case' and 'workflow'")
        if self.sample and self.use_case is None:
            raise ValueError("'sample' goes with 'use_case'")
        if self.project is not None and self.task is None:
            raise ValueError("'project' goes with 'task'")
        if self.output_schema is not None and (self.task is None or self.project is not None):
            raise ValueError("'output_schema' goes with a 'task' that has no 'project'")
        if self.test and self.project is None:
            raise ValueError("'test' goes with 'project'")
        if self.follows is not None and self.project is None:
            raise ValueError("'follows' goes with 'project'")
        return self


class CheckParameters(Body):
    period: str | int = Field(default="", description="That the document reports on, such as 2026-10.")
    rates: str | dict[str, float] = Field(default="", description="What other currencies are worth, such as EUR=1.08.")
    amounts_in: Literal["cents", "units"] | None = None


class NewCheck(Body):
    """A document, and either `files` or `run_id`."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "document": {"name": "update.md", "content": "We have 24 staff."},
                    "files": [{"name": "notes.md", "content": "We have 23 staff."}],
                }
            ]
        }
    )

    document: NewFile | None = Field(None, description="A Markdown, text, Word, PDF, HTML or PowerPoint file.")
    files: list[NewFile] = Field([], max_length=MOST_FILES, description="Tables and documents to check it against.")
    run_id: str | None = Field(None, description="Check it against this run's sources instead.")
    context: str = Field("", max_length=LONGEST_TASK, description="What the files do not say.")
    parameters: CheckParameters = Field(CheckParameters(), description="As `--set KEY=VALUE`.")
    annotate: bool = Field(False, description="Also give a copy with each finding in place.")


class NewAnswer(Body):
    id: str = Field(description="An open question's id.")
    choice: str = Field(description="One of its choices. `always` counts as `approve`, and is not saved.")
    text: str | None = Field(None, description="The words that go with the choice, or a new limit.")


class NewGraph(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"nodes": ["detect_issues", "suggest_improvements"], "edges": {"detect_issues": "suggest_improvements"}}
            ]
        }
    )

    nodes: list[str] = Field(min_length=1, max_length=1000, description="Names of registered nodes.")
    edges: dict[str, str | None] = Field({}, description='Each node\'s successor. None, or "end", ends the run.')
    start: str | None = Field(None, description="The first node. Default: the first of `nodes`.")
    max_visits: int = Field(100, ge=1, le=10_000, description="How often one node may be visited.")


class NewGraphRun(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"graph_id": "code-review", "state": {"input": "def f():\n    return 1\n"}}]}
    )

    graph_id: str = Field(description="From `POST /graph/create`, or `code-review`.")
    state: dict[str, Any] = Field({}, description="What the first node gets.")
    wait: bool = Field(
        True, description="Reply once the run ends, sleeps or waits for a person. False replies at once."
    )


class Problem(BaseModel):
    detail: str = Field(description="The cause and the fix.")
    plain: str | None = Field(None, description="The same for someone at a page, if `detail` names a flag or a route.")


class Health(BaseModel):
    status: str


class UseCase(BaseModel):
    name: str
    title: str
    summary: str
    has_sample: bool
    asks: dict[str, str] = Field(description="Essential parameters, each with its question.")
    wants: str = Field(description="The files that it works from.")


class About(BaseModel):
    version: str
    model: str
    strategy: str | None = Field(description="small or capable, if the operator named one.")
    projects: list[str]
    use_cases: list[UseCase]
    nodes: list[str] = Field(description="What a graph may name.")
    tools: list[str] = Field(description="What a workflow may name.")


class RunId(BaseModel):
    run_id: str


class GraphId(BaseModel):
    graph_id: str


class RunEntry(RunId):
    status: str = STATUS
    name: str
    kind: str = Field(description="task, workflow, graph or code.")
    created: float = Field(description="Seconds since 1970.")
    project: str | None
    workspace: str | None
    period: str | None = Field(description="The one that it was given, or else the latest that it measured.")
    context: str = Field(description="The opening of its background.")
    is_rejected: bool = Field(description="Whether it ended at a no to its work, its plan or an approval.")
    wakes_at: float | None = WAKES_AT
    is_sleeping: bool = Field(False, description="Whether it waits for its time alone, and for no person.")


class Step(BaseModel):
    status: str
    output: Any
    error: str | None
    reused: bool


class Card(BaseModel):
    """A question in the words that the terminal and the review page show."""

    title: str
    asked_by: str = Field(description="The step, or empty if the title says as much.")
    body: TextBody | PlanBody | DocumentsBody | ChangeBody = Field(
        description="Its `type` says which. The list may grow: for any other, show the question's `text`."
    )
    choices: list[Choice] = Field(description="Each one's `text` says whether words go with it.")
    deadline: str = Field("", description="A sentence, if having no answer by some time counts as a rejection.")


class Question(BaseModel):
    id: str
    kind: str = Field(description="plan, permission, approval, review, unknown_outcome, limit or input.")
    step: str
    text: str
    choices: list[str]
    data: dict[str, Any] = Field(description="The same for programs, such as a review's diffs.")
    card: Card


class Figure(BaseModel):
    file: str | None
    text: str
    status: str = Field(description="sourced, proposed or unsupported.")
    source: str | None
    verdict: str = Field(description="verified, found, assumed, proposed, contradicted or unsupported.")
    reason: str
    expected: str | None = Field(description="What should stand in its place, if that is known.")
    start: int = Field(description="In characters of the text without its marks.")
    end: int
    line: int


class CheckedFigure(Figure):
    place: str = Field(description="Such as a slide, a page or a line.")
    sentence: str


class Checked(BaseModel):
    run_id: str | None
    figures: list[CheckedFigure]
    notices: list[str] = Field(description="What was assumed, and what could not be read.")
    annotated: dict[str, str] | None = Field(description="The `name` and `content_base64` of a Word file or a page.")


class Usage(BaseModel):
    model_calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class Run(RunEntry):
    task: str
    answer: str
    steps: dict[str, Step]
    outputs: list[str] = Field(description="Paths on the machine that made them.")
    files: list[str] = Field(description="Names for `GET /runs/{run_id}/files/{path}`.")
    questions: list[Question]
    figures: list[Figure]
    alterations: list[ListedAlteration] = Field(description="What was changed in its documents after writing.")
    usage: Usage
    notices: list[str] = Field(description="Also says which limit or permission stopped a step.")
    waits_for: str | None = WAITS_FOR
    seq: int = Field(description="The number of events so far: a stream's `after`.")
    state: dict[str, Any] | None = Field(None, description="Of a graph run.")
    data: Any = Field(None, description="Of a run with a schema: the validated value, or null.")
    doubt: str | None = Field(None, description="A reason not to rely on `data`, or why there is none.")
    places: list[SourceLine] = Field([], description="Of a coding run: the lines that its answer to a question names.")
    commit: str | None = Field(None, description="Of a coding run: the commit that was made of its change.")
    answer_format: str = Field(description="markdown, lines (plain text) or exact (a tool's output).")
    review: str = Field(
        description="Of the latest review: none, waiting, revising, rejected, approved, applied or undone."
    )
    may_resume: bool = Field(description="Whether a resume would get it further.")
    may_undo: bool = Field(description="Whether it has applied a change that an undo can take back.")
    seconds: float = Field(description="How long its steps have run.")


class Visit(BaseModel):
    timestamp: float = Field(description="Seconds since 1970.")
    node: str
    status: str


class GraphRun(RunId):
    graph_id: str
    state: dict[str, Any]
    logs: list[Visit]
    finished: bool = Field(description="Whether the run has ended; `status` says how.")
    status: str = STATUS
    questions: list[Question] = Field(description="Answer these with `POST /runs/{run_id}/answers`.")
    waits_for: str | None = WAITS_FOR
    wakes_at: float | None = WAKES_AT
    error: str | None
