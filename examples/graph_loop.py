"""A graph that loops: it drops a text's last sentence until the text fits.

python examples/graph_loop.py
"""

import asyncio

from agent import Graph, WorkflowRunner, node


@node(repeatable=True)
def measure(state: dict) -> dict:
    words = len(state["text"].split())
    return {"words": words, "next": "shorten" if words > state["most_words"] else "end"}


@node(repeatable=True)
async def shorten(state: dict) -> dict:
    return {"text": state["text"].rpartition(". ")[0] + "."}


graph = Graph(nodes={"measure": measure, "shorten": shorten}, edges={"shorten": "measure"}, max_visits=10)


async def main() -> None:
    text = "The export is fixed. It had dropped the last row. Nobody noticed for a week. We added a test."
    instance, _ = await WorkflowRunner().run(graph, parameters={"text": text, "most_words": 10})
    print(" -> ".join(visit["node"] for visit in instance.logs))
    print(instance.state["text"])


if __name__ == "__main__":
    asyncio.run(main())
