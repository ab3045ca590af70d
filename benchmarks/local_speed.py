"""Times the embedded model: its start, reading a prompt, reading it again, and writing.

python -m benchmarks.local_speed [--model REPO_OR_PATH]
"""

import argparse
import asyncio
import time

from agent.models.base import Request, Usage, UserMessage
from agent.models.embedded import EmbeddedModel
from benchmarks.local_server import Silent


class Stopwatch(Silent):
    first_text = 0.0

    def text(self, delta: str) -> None:
        self.first_text = self.first_text or time.perf_counter()


async def timed(model: EmbeddedModel, prompt: str) -> tuple[Usage, float, float]:
    """The usage, the seconds until the first text, and the seconds after it."""
    watch, start = Stopwatch(), time.perf_counter()
    reply = await model.complete(Request("", [UserMessage(prompt)], 40), watch)
    return reply.usage, watch.first_text - start, time.perf_counter() - watch.first_text


async def measure(reference: str | None) -> None:
    model = EmbeddedModel(reference)
    try:
        print(f"start to first text: {(await timed(model, 'Say hello.'))[1]:.1f} s")
        for weeks in (12, 48, 96):
            # Each log begins differently, so that none is a cached prefix of the next.
            log = " ".join(
                f"In week {weeks + n} revenue was {100 + 7 * n} dollars and we shipped." for n in range(weeks)
            )
            usage, reading, writing = await timed(model, f"{log} Describe the trend at length.")
            _, again, _ = await timed(model, f"{log} Name the first week.")
            print(
                f"{usage.input_tokens} prompt tokens: read {usage.input_tokens / reading:.0f}/s ({reading:.1f} s), "
                f"again in {again:.1f} s, written {(usage.output_tokens - 1) / writing:.1f}/s"
            )
    finally:
        await model.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a hub repository, folder or GGUF file (default: as `--model local`)")
    asyncio.run(measure(parser.parse_args().model))
