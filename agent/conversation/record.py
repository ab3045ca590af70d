"""A conversation as it is stored. Field names are stored keys, so add fields with defaults and never rename one."""

from dataclasses import dataclass, field
from enum import StrEnum

from agent.engine.files import InputFile
from agent.run.stored import Json, Stored
from agent.run.values import Value


class Act(StrEnum):
    """What a model can set going, beyond replying in words."""

    REVISE = "revise"
    RESTORE = "restore"
    PLAN = "plan"
    REPEAT = "repeat"
    CODE = "code"
    EXPLAIN_CODE = "explain_code"
    COMMIT_CODE = "commit_code"
    UNDO_CODE = "undo_code"
    REMEMBER = "remember"
    SET_ASIDE = "set_aside"


# Each of these drives a run, so a message gets one at most.
WORK = (Act.REVISE, Act.RESTORE, Act.PLAN, Act.REPEAT, Act.CODE, Act.EXPLAIN_CODE, Act.COMMIT_CODE, Act.UNDO_CODE)


@dataclass(frozen=True, kw_only=True)
class Action(Stored):
    act: str
    text: str = ""  # the task, the change or what to remember, as the model words it
    run: str = ""  # that is revised or repeated
    files: list[str] = field(default_factory=list)  # its documents, or else attached files, by name
    builds_on: list[str] = field(default_factory=list)  # messages by number, and runs by id
    is_a_document: bool = False  # a small model chose that, and its planner need not guess it again
    version: int | None = None
    period: str = ""
    is_lasting: bool = False  # it is to be remembered beyond this conversation
    needs_yes: bool = False  # and the user must agree to that first


@dataclass(frozen=True, kw_only=True)
class Call(Stored):
    id: str
    tool: str
    arguments: Json
    result: str | None  # as the model saw it. That of an action is its exchange's outcome.
    is_error: bool = False


@dataclass(frozen=True, kw_only=True)
class Round(Stored):
    """One reply that called tools."""

    text: str = ""
    calls: list[Call]
    native: Json | None = None  # as in `Reply`. With it, a later request repeats this one exactly.
    tokens: int = 0  # that the model wrote, with its thinking


@dataclass(frozen=True, kw_only=True)
class Shortening(Stored):
    summary: str  # of the messages before `start`
    start: int  # the first message that is still shown
    result_room: int  # tokens for each result of the messages from there to this one


@dataclass(frozen=True, kw_only=True)
class Told(Stored):
    """What the model was told along with a message. Later requests repeat it, so that they share a prefix."""

    news: str = ""
    digests: dict[str, str] = field(default_factory=dict)  # of the parts of the news, by title
    shortening: Shortening | None = None


@dataclass(frozen=True, kw_only=True)
class Response(Stored):
    told: Told = field(default_factory=Told)
    rounds: list[Round] = field(default_factory=list)
    answer: str = ""
    flags: list[str] = field(default_factory=list)  # what the check found wrong in it
    doubts: list[str] = field(default_factory=list)  # other reasons not to rely on it
    actions: list[Action] = field(default_factory=list)
    understood: str = ""  # the message as a small model restated it

    @property
    def looks(self) -> list[Call]:
        """The calls that found something out."""
        return [call for one in self.rounds for call in one.calls if call.result is not None and not call.is_error]

    @property
    def work(self) -> Action | None:
        return next((action for action in self.actions if action.act in WORK), None)


@dataclass(frozen=True, kw_only=True)
class Exchange(Stored):
    number: int  # from 1
    message: str
    turn: str  # the id of the journal in which it was responded to
    attached: list[str] = field(default_factory=list)  # by name
    response: Response | None = None
    outcome: str = ""  # of its actions


@dataclass(frozen=True, kw_only=True)
class Transcript(Stored):
    id: str
    title: str
    workspace: str | None = None
    files: list[InputFile] = field(default_factory=list)
    sample_notice: str | None = None  # if those files are sample data
    runs: list[str] = field(default_factory=list)  # the one that was worked on last is last; coding runs by their start
    exchanges: list[Exchange] = field(default_factory=list)
    abandoned: list[str] = field(default_factory=list)  # turns that failed or were stopped, to be deleted with it
    project: str | None = None  # the folder whose code it was last about
    code_turns: list[str] = field(default_factory=list)  # in which a question about that code was answered

    @property
    def responses(self) -> list[tuple[Exchange, Response]]:
        return [(exchange, exchange.response) for exchange in self.exchanges if exchange.response]

    @property
    def decisions(self) -> list[str]:
        actions = (action for _, response in self.responses for action in response.actions)
        return list(dict.fromkeys(action.text for action in actions if action.act == Act.REMEMBER))

    @property
    def turns(self) -> list[str]:
        return [*(exchange.turn for exchange in self.exchanges), *self.abandoned, *self.code_turns]


# Of a turn's step
TOLD: Value[Told] = Value("told", Told)
RESPONSE: Value[Response] = Value("response", Response)
