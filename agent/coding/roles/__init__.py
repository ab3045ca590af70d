"""The team. Each module here defines one `ROLE`, and is found by its name. `base/` holds what they are built on.

Each turn adds the next one as a step:

    Orchestrator   routes the request as a fix or a change, or as a question, which Guide answers
    Context        plans, and gives the plan's steps to Code and Debug, as its children
    Orchestrator   judges the work, and may send it back to Context
    Reviewer       shows the change, and applies it or sends it back to Context
"""
