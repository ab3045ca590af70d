"""The parts of the coding team that are done differently for a small model."""

from agent.small.coding.debugging import SmallDebug
from agent.small.coding.guiding import SmallGuide
from agent.small.coding.judging import SmallOrchestrator, SmallReviewer
from agent.small.coding.planning import SmallContext, SteeredContext
from agent.small.coding.step_worker import FileByFile

FOR_SMALL: list[type] = [SmallOrchestrator, SmallContext, FileByFile, SmallDebug, SmallReviewer, SmallGuide]
FOR_STEERED: list[type] = [SteeredContext]
