"""Creates and edits files."""

from agent.coding.roles.base.plan_step import ChangingRole


class CodeRole(ChangingRole):
    takes = "creates and edits files, tests included"
    prompt = (
        "You write code. Do your step, and only that, in the style of the code around it. Read only what you have not "
        "been shown. Make all your changes in one call, and call finish in the same reply: the tests are run after "
        "you. Do not weaken or remove a test to make it pass."
    )


ROLE = CodeRole
