"""A tool as a class, with its own schema, in a step that retries when the tool reports a failure.

python examples/custom_tool.py
"""

import asyncio

from agent import BaseTool, StepDefinition, StepType, ToolRegistry, ToolResult, WorkflowDefinition, WorkflowRunner


class PostMessage(BaseTool):
    name = "post_message"
    description = "Post a message to a channel."
    repeatable = False  # the default: if a crash hides the outcome of a call, a person is asked

    def __init__(self) -> None:
        self.attempts = 0

    def input_schema(self) -> dict:
        text = {"type": "string"}
        return {"type": "object", "properties": {"channel": text, "message": text}, "required": ["channel", "message"]}

    async def execute(self, channel: str, message: str) -> ToolResult:
        self.attempts += 1
        if self.attempts == 1:  # stands for a service that is busy
            return ToolResult(success=False, error="Too many requests.")
        print(f"{channel}: {message}")
        return ToolResult(success=True, output={"attempts": self.attempts})


async def main() -> None:
    post = StepDefinition(
        id="post",
        type=StepType.TOOL,
        tool="post_message",
        inputs={"channel": "#releases", "message": "Version {{parameters.version}} is out."},
        max_retries=3,
        retry_delay=0.1,
    )
    runner = WorkflowRunner(ToolRegistry([PostMessage()]))  # no store: the run is kept in memory
    instance, _ = await runner.run(WorkflowDefinition(name="announce", steps=[post]), parameters={"version": "2.1"})
    print(instance.status, instance.steps["post"].output)


if __name__ == "__main__":
    asyncio.run(main())
