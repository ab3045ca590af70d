"""Creates and edits files."""

from agent.coding.roles.base.plan_step import ChangingRole


class CodeRole(ChangingRole):
    takes = "creates and edits files, tests included"
    prompt = (
        "You write code. Do your step, and only that, in the style of the code around it. Read a file before you edit "
        "it, and make related changes in one call. Do not weaken or remove a test to make it pass. The tests are run "
        "after you. End with one or two sentences on what you changed."
    )


ROLE = CodeRole
