"""What a conversation with tools begins with. It is recorded once, so that a replay begins alike."""

from dataclasses import dataclass

from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.models.base import ToolSpec
from agent.run.stored import Json
from agent.run.values import Value


@dataclass(frozen=True, kw_only=True)
class Opening:
    system: str
    tools: list[ToolSpec]
    explained: list[str]  # the tools whose `why` is the model's word to the user, and not an argument


@dataclass(frozen=True, kw_only=True)
class StepOpening(Opening):
    """That of a model step, which also has its first message."""

    prompt: str = ""
    # What the prompt shows of the inputs. Older journals have neither.
    inputs_shown: list[str] | None = None  # the names of those whose text it holds
    has_profile: bool | None = None  # whether it describes them all
    may_cite: bool = False  # the model can cite, and so mends a flagged sentence without the conversation
    # For the parts that a strategy puts in, from the one that briefs the model to those that carry the step out.
    material: Json | None = None
    must_compute: bool = False


OPENING: Value[Opening] = Value("opening", Opening)
STEP_OPENING: Value[StepOpening] = Value("opening", StepOpening)


def inputs_known_from_prompt(step: StepState, state: RunState) -> tuple[list[str], bool]:
    """What a model knew of the inputs with no call: the names of those it was shown, and whether it had the profile."""
    opening = step.recorded(STEP_OPENING)
    if opening is None:
        return [], False
    if opening.inputs_shown is not None:
        return opening.inputs_shown, bool(opening.has_profile)
    # An older journal tells it only by the headings that prompts had when it was written.
    prompt = f"\n{opening.prompt}"
    return [given.name for given in state.inputs if f"\n# {given.name}\n" in prompt], "\n# Inputs\n" in prompt
