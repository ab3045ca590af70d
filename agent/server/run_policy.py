"""What the operator allows a run: its limits, and the permissions that a client may grant it.

It is stored with a run, so a driver in any process enforces that of the server that took the request.
"""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from agent.engine.driver import Answer
from agent.engine.events import CLIENT, PEOPLE
from agent.engine.limits import FLAGS
from agent.engine.state import RunState
from agent.engine.step_state import Question
from agent.models.providers import is_local
from agent.orchestrator.policy import AUTO_PLAN, YES, Policy, scope_of
from agent.orchestrator.run_limits import HOSTED_LIMITS
from agent.run.details import Details
from agent.run.questions import DownloadPermission, HigherLimit, topic_of
from agent.run.stored import Json, from_json
from agent.tools.catalogue import names_where
from agent.tools.conduct import Does
from agent.wiring.settings import DEFAULT_LIMITS, Settings

WORKING_SECONDS = 300.0
EMBEDDED_WORKING_SECONDS = 1800.0
OPERATOR = "the server's settings"  # who answered, as the journal says it
# A permission with no scope is for a program that runs unconfined, which could do all that the others allow.
SHELL, DOWNLOAD = "shell", "download"
UNITS = {"timeout": "{:g} s of working time", "max_steps": "{:g} added steps", "max_cost": "${:g}"}


@dataclass(frozen=True)
class RunPolicy:
    model: str | None = None  # None leaves the choice to the process that drives
    limits: dict[str, float] = field(default_factory=dict)  # those that the operator set
    max_raise: float = 1.0
    allow: list[str] = field(default_factory=list)
    auto_plan: bool = False
    yes: bool = False
    run: str | None = None  # the run that it was stored with, since a repeat copies the details

    @classmethod
    def of_server(cls, settings: Settings, projects: list[Path]) -> "RunPolicy":
        allow = list(settings.allow)
        for folder in projects:
            allow += [f"{tool} {folder}" for tool in _reading_tools()]
        return cls(settings.model, settings.limits, settings.max_raise, allow, settings.auto_plan, settings.yes)

    @classmethod
    def of_run(cls, state: RunState) -> "RunPolicy | None":
        """None for a run that the service did not start, such as a terminal's rerun of one that it did."""
        policy: RunPolicy | None = from_json(cls, state.details.service)
        return policy if policy and policy.run in (None, state.run_id) else None

    def stored_with(self, run_id: str) -> Json:
        """For a new run's details."""
        return Details(service=asdict(replace(self, run=run_id))).stored()

    def limits_on(self, model: str) -> dict[str, float]:
        seconds = EMBEDDED_WORKING_SECONDS if is_local(model) else WORKING_SECONDS
        return DEFAULT_LIMITS | {"timeout": seconds} | self.limits

    def ceiling(self, limit: str, model: str) -> float:
        """The most that a client may raise a limit to."""
        return (HOSTED_LIMITS | self.limits_on(model))[limit] * self.max_raise

    def refusal(self, question: Question, model: str) -> str | None:
        """Why no client may approve this question, if none may."""
        if isinstance(topic := topic_of(question), HigherLimit):
            limit, value = topic.limit, topic.value
            if value < self.ceiling(limit, model):
                return None
            return (
                f"The run reached its limit of {UNITS[limit].format(value)}, which this server lets no client raise. "
                f"Finished work is kept. The operator can resume the run, or serve, with a higher {FLAGS[limit]}."
            )
        if question.kind != "permission" or self.allows(wanted := permission_of(question)):
            return None
        return f"This server does not allow '{wanted}'. Its operator can, with: serve --allow {wanted.split()[0]}"

    def allows(self, wanted: str) -> bool:
        name, _, target = wanted.partition(" ")
        for allowed_name, _, allowed in (entry.partition(" ") for entry in self.allow):
            is_below = allowed.startswith("/") and Path(target).is_relative_to(allowed)
            if allowed_name == name and (allowed in ("", target) or is_below):
                return True
        return name == DOWNLOAD and self.yes

    def decide(self, model: str, question: Question) -> Answer | None:
        """Answers at once what this policy settles. What nobody may approve is declined at once, with the reason."""
        if refusal := self.refusal(question, model):
            return Answer("reject", refusal, OPERATOR)
        if isinstance(topic_of(question), DownloadPermission):
            return Answer("approve", by=OPERATOR)
        if self.yes:
            return Policy(YES, "--yes")(question)
        if self.auto_plan:
            return Policy(AUTO_PLAN, "auto_plan")(question)
        return None


def _reading_tools() -> tuple[str, ...]:
    return names_where(lambda conduct: conduct.does is Does.READS)


def permission_of(question: Question) -> str:
    if isinstance(topic_of(question), DownloadPermission):
        return DOWNLOAD
    return scope_of(question) or SHELL


def is_the_services(state: RunState) -> bool:
    """Whether the service started the run, or it last went on at a client's answer or because its time had come."""
    answered = [asked for asked in state.questions.values() if asked.answer and asked.answer.by in PEOPLE]
    last = max(answered, key=lambda asked: asked.answered_at, default=None)
    if RunPolicy.of_run(state) is not None or state.woken_at > (last.answered_at if last else 0):
        return True
    return last is not None and last.answer is not None and last.answer.by == CLIENT
