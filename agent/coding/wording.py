"""The earlier place of `agent.coding.context.wording`."""

from agent.coding.context.wording import is_code_change

__all__ = ["is_code_change"]
