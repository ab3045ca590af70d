"""A small model's conversation and tool loop."""

import re
from collections import Counter
from functools import cached_property
from typing import Any

from agent.executor.conversation import Conversation, ToolChoice
from agent.executor.opening import StepOpening
from agent.executor.recalling import MemoryPicker
from agent.executor.tool_loop import CallKey, ToolLoop
from agent.models.base import Request, ToolCall, UserMessage
from agent.run.stored import Json
from agent.tools.conduct import Conduct, Gives

MOST_STEERED_CALLS = 4
THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3})")


class CompactConversation(Conversation):
    longest_reply = 700

    def _schema_in_prompt(self, request: Request) -> Json | None:
        """The schema only constrains the decoding."""
        return None

    def _add_remarks(self, remarks: UserMessage) -> None:
        """Before its instruction, since it answers whatever it reads last."""
        ends_with_instruction = isinstance(self.history[-1], UserMessage)
        self.history.insert(len(self.history) - ends_with_instruction, remarks)


class CompactMemoryPicker(MemoryPicker):
    budget = 200


class CompactLoop(ToolLoop):
    def _shown(self, output: Any, conduct: Conduct) -> str:
        """Of a metric it reads only the sentence, with each number as one run of digits."""
        if conduct.gives is Gives.METRIC and isinstance(output, dict) and "statement" in output:
            return THOUSANDS_SEPARATOR.sub("", output["statement"])
        return super()._shown(output, conduct)


class SteeredLoop(CompactLoop):
    """Left alone, the model would answer from thin air before it has looked, and call tools for ever afterwards."""

    longest_result = 400
    most_failures_in_a_row = MOST_STEERED_CALLS

    @cached_property
    def _successes(self) -> Counter[CallKey]:
        return Counter()

    def _count_success(self, call: ToolCall) -> None:
        super()._count_success(call)
        self._successes[self._key(call)] += 1

    def _tool_choice(self) -> ToolChoice:
        if not self._successes:
            must_compute = isinstance(self._opening, StepOpening) and self._opening.must_compute
            return "required" if must_compute else "auto"
        has_repeated_itself = max(self._successes.values()) > 1
        if has_repeated_itself or self._successes.total() >= MOST_STEERED_CALLS:
            return "none"
        return "auto"
