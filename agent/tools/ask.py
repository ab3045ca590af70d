"""`ask_user`: a model's question to the person."""

from typing import Any, ClassVar

from agent.tools.base import ToolQuestion
from agent.tools.builtin import BuiltinTool, text
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import current_context

NO_ANSWER = "The user gave no answer. Make a reasonable assumption, and state it plainly in your result."


class AskUserTool(BuiltinTool):
    name = "ask_user"
    conduct = Conduct(Does.ASKS, Gives.NO_FACTS)
    description = "Ask the user for something essential that the task and the files do not say."
    repeatable = True
    properties: ClassVar = {"question": text("One clear question")}
    required = ("question",)

    def ask_first(self, arguments: dict[str, Any]) -> ToolQuestion:
        return ToolQuestion(arguments["question"], kind="input")

    async def perform(self, question: str) -> str:
        return current_context().answer or NO_ANSWER
