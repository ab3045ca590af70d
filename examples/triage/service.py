"""Classify a ticket, ask a person, wait a day, and refund once. docs/coming-from.md says how to run it."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Literal

import httpx2
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, PositiveInt

from agent import Graph, InputError, Model, NodeContext, RunNotFoundError, WorkflowRunner, WorkflowStore, node, tool


class Ticket(BaseModel):
    text: str
    cents: PositiveInt


class Triage(BaseModel):
    category: Literal["refund", "bug", "question"]
    reason: str


class Progress(BaseModel):
    status: str
    question: str | None
    wakes_at: float | None
    outcome: str | None


@tool(repeatable=True)  # only because the provider makes one refund for each idempotency key
def refund(ticket_id: str, cents: int) -> None:
    url, headers = f"{os.environ['PAYMENTS_URL']}/refunds", {"Idempotency-Key": ticket_id}
    httpx2.post(url, json={"cents": cents}, headers=headers, timeout=60).raise_for_status()


async def classify(ticket: dict[str, Any], context: NodeContext) -> dict[str, str]:
    """A node of its own, so that a reworded prompt does not reach the tickets that are already waiting."""
    triage = await context.complete(f"Classify this ticket:\n{ticket['text']}", output_type=Triage)
    if triage.category != "refund":
        return {"outcome": triage.category}
    return {"reason": triage.reason, "next": "settle"}


@node(max_retries=5)
async def settle(ticket: dict[str, Any], context: NodeContext) -> dict[str, str]:
    answer = await context.ask(f"Refund {ticket['cents']} cents? {ticket['reason']}")
    if answer.choice != "approve":
        return {"outcome": "declined"}
    await context.sleep(float(os.environ.get("COOL_OFF_SECONDS", 24 * 60 * 60)))
    await context.call(refund, context.instance_id, ticket["cents"])
    return {"outcome": "refunded"}


def create_app(model: Model | None = None) -> FastAPI:
    graph = Graph({"classify": classify, "settle": settle}, name="triage")
    runner = WorkflowRunner(store=WorkflowStore(os.environ["DATABASE_URL"]), model=model or os.environ["MODEL"])

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with runner.serving(graph):
            yield

    app = FastAPI(lifespan=lifespan)

    @app.exception_handler(InputError)
    async def refuse(request: Request, error: InputError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 404 if isinstance(error, RunNotFoundError) else 409)

    @app.put("/tickets/{ticket_id}", status_code=202)
    async def submit(ticket_id: str, ticket: Ticket) -> None:
        await runner.start(graph, ticket.model_dump(), instance_id=ticket_id)

    @app.get("/tickets/{ticket_id}")
    async def look_up(ticket_id: str) -> Progress:
        run, _ = await runner.load(ticket_id)
        question = run.questions[0].text if run.questions else None
        return Progress(status=run.status, question=question, wakes_at=run.wakes_at, outcome=run.state.get("outcome"))

    @app.post("/tickets/{ticket_id}/{choice}", status_code=202)
    async def decide(ticket_id: str, choice: Literal["approve", "reject"]) -> None:
        run, _ = await runner.load(ticket_id)
        if not run.questions:
            raise HTTPException(409, "This ticket is not waiting for a decision.")
        await runner.answer(ticket_id, run.questions[0].id, choice)

    return app
