"""What a role has at hand in its turn: the working copy, the model, and what the team knows so far."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypedDict, TypeVar, Unpack

from agent.coding.context.excerpts import Excerpt, quoted
from agent.coding.roles.base.records import BRIEFING, ProjectBriefing, Route, Verification
from agent.coding.workspace.changes import Change
from agent.coding.workspace.working_copy import WorkingCopy, record_changes
from agent.engine.effects import StepContext
from agent.engine.events import StepsAdded
from agent.engine.step_state import StepState
from agent.engine.threads import in_thread
from agent.executor.conversation import Conversation, start_conversation
from agent.executor.prompts import joined, section
from agent.executor.services import Services
from agent.executor.strategy import Strategy
from agent.executor.window import clip
from agent.models.base import Traits
from agent.run.coding import TurnResult
from agent.run.steps import RoleStep
from agent.run.values import T, Value

EARLIER_TOKENS = 300
OUTCOME_TOKENS = 2_000
EXCERPT_TOKENS = 8_000
QUOTED: Value[str] = Value("excerpts", str)

AnyResult = TypeVar("AnyResult", bound=TurnResult)


class HandOver(TypedDict, total=False):
    """The fields of a `RoleStep` by which one turn tells the next where the work stands."""

    missing: str
    redo: list[str]
    extra_rounds: int


@dataclass(frozen=True)
class RoleContext:
    services: Services
    context: StepContext
    copy: WorkingCopy
    traits: Traits
    attached: str = ""  # the files that came with the request, as a prompt shows them

    @property
    def spec(self) -> RoleStep:
        return self.context.step.spec.as_kind(RoleStep)

    @property
    def strategy(self) -> Strategy:
        return self.services.strategy_for(self.traits)

    @property
    def encoding(self) -> str:
        """Of the project's files that are not Unicode."""
        return self.services.reading(self.context.state).encoding

    @property
    def instruction(self) -> str:
        return self.spec.description

    @property
    def task(self) -> str:
        return self.context.state.created.task

    @property
    def feedback(self) -> list[str]:
        """The changes that the user has asked for at reviews, oldest first."""
        return [result.feedback for result in self.results_of("reviewer", TurnResult) if result.feedback]

    @property
    def request(self) -> str:
        return joined(self.task, self.attached, *self.steer, *self.feedback)

    @property
    def steer(self) -> list[str]:
        """The user's corrections of plans, oldest first. A turn that is planning hears its own in its conversation."""
        turns = {step.id for step in self.turns_of("context")} - {self.context.step.id}
        asked = [one for one in self.context.state.questions.values() if one.kind == "plan" and one.step in turns]
        return [one.answer.text or "" for one in asked if one.answer and one.answer.choice == "revise"]

    @property
    def is_fix(self) -> bool:
        return Route.read(self.turns_of("orchestrator")[0].output).fix

    @property
    def briefing(self) -> ProjectBriefing:
        """What Context found for this round."""
        found = (step.recorded(BRIEFING) for step in reversed(self.turns_of("context")))
        return next(filter(None, found))

    @property
    def verification(self) -> Verification:
        """Of the round that has just ended, whose last step is always Debug's."""
        return Verification.read(self.completed_turns_of("debug")[-1].output)

    def turns_of(self, role: str) -> list[StepState]:
        steps = self.context.state.steps.values()
        return [step for step in steps if isinstance(step.spec, RoleStep) and step.spec.role == role]

    def completed_turns_of(self, role: str) -> list[StepState]:
        return [step for step in self.turns_of(role) if step.status == "completed"]

    def results_of(self, role: str, kind: type[AnyResult]) -> list[AnyResult]:
        return [kind.read(step.output) for step in self.completed_turns_of(role)]

    def hand_to(self, role: str, description: str, why: str, **handed: Unpack[HandOver]) -> None:
        """Add the step that follows this one."""
        name = f"{role}.{len(self.turns_of(role)) + 1}"
        step = RoleStep(id=name, role=role, description=description, depends_on=[self.context.step.id])
        self.context.decide("route", f"Hand over to {role.capitalize()}", why)
        self.context.add_steps(StepsAdded(steps=[{**step.stored(), **handed}], origin="loop", why=why))

    async def record(self, value: Value[T], compute: Callable[[], T]) -> T:
        """Something blocking that reads files, recorded so that a replay sees the same."""
        return await self.context.record(value, lambda: in_thread(compute))

    async def changes(self) -> list[Change]:
        return await record_changes(self.context, self.copy)

    def ask_once(self, purpose: str, question: str, system: str = "") -> Conversation:
        """One question, with no tools."""
        conversation = start_conversation(
            self.services, self.context, self.traits, system, purpose=purpose, hears_remarks=True
        )
        conversation.say(question)
        return conversation

    @property
    def request_sections(self) -> str:
        """The request, as a prompt's first sections."""
        state, earlier = self.context.state, self.context.state.details.follows
        return joined(
            section("The request", self.task),
            section("It follows this earlier request", clip(earlier.request, EARLIER_TOKENS) if earlier else ""),
            section("Background from the user", str(state.parameters.get("context", ""))),
            section("Attached by the user", self.attached),
            section("The user's corrections of the plan", _listed(self.steer)),
            section("Changes that the user asked for at review", _listed(self.feedback)),
        )

    @property
    def earlier_work(self) -> str:
        """What came of the request that this one follows, as a section."""
        earlier = self.context.state.details.follows
        outcome = clip(earlier.outcome, min(OUTCOME_TOKENS, self.traits.window // 8)) if earlier else ""
        return section("What came of the earlier request", outcome)

    @property
    def house_rules(self) -> str:
        """What every role that writes or plans goes by, as sections of a prompt."""
        return joined(
            section("The user's preferences", "\n".join(self.briefing.preferences)),
            section("The project's conventions", self.briefing.conventions),
        )

    async def quote(self, excerpts: Iterable[str]) -> str:
        """Those lines of the working copy, as a section."""
        wanted, tokens = list(map(Excerpt.parse, excerpts)), min(EXCERPT_TOKENS, self.traits.window // 4)
        text = await self.record(QUOTED, lambda: quoted(self.copy.folder, wanted, tokens, self.encoding))
        return section("The code as it is now", text)


def _listed(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
