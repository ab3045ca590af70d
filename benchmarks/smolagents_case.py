"""One task through smolagents' CodeAgent. `dabench.py` runs this with an interpreter that has smolagents."""

import json
import sys
from typing import Any

from smolagents import CodeAgent, OpenAIServerModel

MOST_STEPS = 3
MOST_TOKENS_A_STEP = 300


def main(url: str, task: str) -> None:
    used = 0

    def report(step: Any) -> None:
        nonlocal used
        used += step.token_usage.total_tokens if step.token_usage else 0
        print(json.dumps({"tokens": used}), flush=True)

    model = OpenAIServerModel("local", api_base=url, api_key="none", max_tokens=MOST_TOKENS_A_STEP)
    imports = ["pandas", "numpy", "scipy", "scipy.*", "csv"]
    agent = CodeAgent(
        [],
        model,
        additional_authorized_imports=imports,
        max_steps=MOST_STEPS,
        step_callbacks=[report],
        verbosity_level=-1,
    )
    answer = agent.run(task)
    print(json.dumps({"tokens": used, "answer": str(answer)}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
