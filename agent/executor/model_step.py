"""Names that have moved."""

from agent.engine.effects import StepContext
from agent.executor.services import Services
from agent.run.steps import FollowUp, Revision
from agent.writing import model_step
from agent.writing.revision import revise


async def run_model_step(services: Services, context: StepContext) -> str:
    if isinstance(context.step.spec, Revision):
        return await revise(services, context)
    if isinstance(context.step.spec, FollowUp):
        return await model_step.run_follow_up(services, context)
    return await model_step.run_model_step(services, context)
