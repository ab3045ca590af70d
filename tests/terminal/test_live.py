import asyncio
from dataclasses import replace

from agent.engine import events as ev
from agent.engine.state import Totals, fold
from agent.terminal.live import FRAME_SECONDS, LiveProgress
from agent.terminal.screen import Screen


async def frame(events, prepare=lambda view: None, is_rich=False):
    """The lines that are drawn in a window of 60 by 12."""
    screen = Screen()
    screen.rich = is_rich
    screen.console.size = (60, 12)
    with LiveProgress(screen, Totals()) as view:
        view.on_events(events, fold(events))
        prepare(view)
        await asyncio.sleep(FRAME_SECONDS * 1.5)
        return view._live.renderable.renderables[0].plain.splitlines()


def running(count):
    steps = [{"id": f"s{number}", "type": "llm", "prompt": "p"} for number in range(count)]
    created = ev.RunCreated(format=ev.FORMAT, run_id="r", name="n", kind="workflow", folder="f")
    begun = [created, ev.StepsAdded(steps=steps), ev.DriverStarted(epoch=1, model="local")]
    return begun + [ev.StepStarted(step=step["id"]) for step in steps]


async def test_the_view_fits_the_window_however_much_runs():
    for count in (1, 3, 4, 5, 40):
        lines = await frame(running(count), lambda view: [view.on_text(f"s{n}", "word " * 200) for n in range(3)])
        assert len(lines) < 12
        assert max(map(len, lines)) < 60
        assert f"0/{count} steps" in lines[-1]


async def test_the_download_and_the_first_load_are_shown():
    lines = await frame(running(1), lambda view: view.on_download(10**9, 4 * 10**9))
    assert lines[2].startswith("━" * 5 + "─" * 15 + " Downloading the model: 1.00 of 4.00 GB")
    lines = await frame([*running(1), ev.EffectStarted(step="s0", pos=0, kind="model", name="local")])
    assert "Loading the local model" in lines[0]


async def test_an_answer_streams_as_markdown_without_its_citations():
    created, *rest = running(1)
    arriving = "It is **[60](=count(a))**.\n\n| Plan | N |\n|---|---|\n| Pro | [30](=count"
    lines = await frame([replace(created, kind="turn"), *rest], lambda view: view.on_text("s0", arriving), is_rich=True)
    assert (lines[0], ["Pro", "30"] in [line.split() for line in lines]) == ("It is 60.", True)
