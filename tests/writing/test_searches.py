"""Figures from a provider's web search, through real runs."""

from dataclasses import replace

import pytest

from agent.engine.definitions import WorkflowDefinition
from agent.models import gemini
from agent.orchestrator.assignment import Assignment
from agent.tools.registry import ToolRegistry
from agent.wiring.parts import ServicesFactory, open_store
from agent.wiring.runner import build_runner
from agent.wiring.settings import Settings
from tests.support.desk import mends, writer
from tests.support.providers import Say, in_turn, provider_server
from tests.support.providers.gemini_wire import with_free_key

PAGES = [("https://example.com/market", "Market survey")]
TRUE = "The payroll software market is worth $4.2 billion."
NOTE = f"{TRUE} The largest vendor has 8,350 employees."
WRITES = Say(calls=[("write_file", {"path": "note.md", "content": NOTE})], sources=PAGES)


@pytest.fixture
def figures_of(tmp_path, monkeypatch):
    """The checked figures of a note, by their text. The model mends nothing."""

    async def run(provider, respond):
        with provider_server(provider, lambda seen: mends() if seen.schema else respond(seen)) as server:
            monkeypatch.delenv("GOOGLE_API_KEY", raising=False)
            for name, value in server.env.items():
                monkeypatch.setenv(name, value)
            services = ServicesFactory(
                ToolRegistry.with_builtins(), tmp_path / "cache", None, storage=tmp_path / "runs"
            )
            settings = Settings().with_flags(model=server.spec, web_search=True)
            runner = build_runner(settings, open_store(tmp_path / "runs"), tmp_path / "outputs", services, None)
            work = WorkflowDefinition(name="test", steps=[writer(tools=["write_file"])])
            try:
                done, _ = await runner.start(Assignment(work, (), {}, details={"review": False}))
            finally:
                await services.close()
        assert (done.status, server.violations) == ("completed", []), done.summary()
        return {figure["text"]: figure for figure in done.figures}

    return run


def flagged(figures):
    return [text for text, figure in figures.items() if figure["status"] == "unsupported"]


@pytest.mark.parametrize("is_an_old_journal", [False, True])
async def test_geminis_own_words_source_nothing(figures_of, monkeypatch, is_an_old_journal):
    if is_an_old_journal:
        monkeypatch.setattr(
            gemini, "_citations", lambda grounding: ({"url": PAGES[0][0], "title": PAGES[0][1], "text": NOTE},)
        )
    figures = await figures_of("gemini", in_turn(Say(NOTE, sources=PAGES)))
    assert flagged(figures) == ["$4.2 billion", "8,350"]
    assert "(Market survey), it could not be checked" in figures["8,350"]["reason"]


async def test_gemini_searching_and_then_writing_is_said_to_be_unchecked(figures_of):
    figures = await figures_of("gemini", in_turn(WRITES, Say("Written.")))
    assert "web search, it could not be checked" in figures["$4.2 billion"]["reason"]


async def test_claude_searching_and_then_writing_is_asked_to_cite(figures_of):
    def respond(seen):
        if not seen.results:
            return WRITES
        return Say(NOTE, sources=PAGES, quote=TRUE) if "citing its page" in seen.text else Say("Written.")

    figures = await figures_of("anthropic", respond)
    assert flagged(figures) == ["8,350"] and "could not be checked" in figures["8,350"]["reason"]
    assert figures["$4.2 billion"]["source"] == PAGES[0][0]


async def test_a_task_is_finished_on_a_key_that_cannot_search(figures_of):
    figures = await figures_of("gemini", with_free_key(in_turn(replace(WRITES, sources=[]), Say("Written."))))
    assert "search" not in figures["8,350"]["reason"]
