import random
import re
from dataclasses import replace
from html.parser import HTMLParser
from itertools import combinations

from agent.tracer.page import report_page


class Page(HTMLParser):
    def __init__(self, events):
        super().__init__()
        self.tags, self.texts = [], []
        self.source = report_page(events)
        self.feed(self.source.encode().decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


async def test_text_stays_text_and_links_stay_on_the_page(rig):
    odd = '"><marquee onclick="x">&amp;</pre></title>\x1b[31m'
    rig.broken.add(odd)
    _, tracer = await rig.run(
        {"id": "a", "tool": "echo", "inputs": {"value": {odd: odd}}, "description": odd, "explanation": odd},
        {"id": "b", "tool": "use", "inputs": {"thing": odd}},
        {"id": "c", "type": "approval", "prompt": odd},
        name=odd,
    )
    page = Page([replace(tracer.events[0], task=f"{odd} \udce9"), *tracer.events[1:]])
    assert not page.all("marquee") and not page.all("script") and "\x1b" not in page.source
    assert not any({"onclick", "src"} & attributes.keys() for _, attributes in page.tags)
    assert sum(odd[:-5] in text for text in page.texts) >= 6
    links = {link["href"] for link in page.all("a")}
    assert len(links) == 3 and links <= {f"#{attributes.get('id')}" for _, attributes in page.tags}


async def test_a_thousand_steps_fold_in_the_graph_and_the_failed_one_stands_out(rig):
    each = {"type": "tool", "tool": "use", "inputs": {"thing": "{{item}}"}}
    chain = [{"id": f"s{n}", "tool": "echo", "depends_on": [f"s{n - 1}"] if n else []} for n in range(500)]
    items = ["disk" if n == 321 else "x" for n in range(499)]
    _, tracer = await rig.run(
        *chain, {"id": "each", "type": "map", "map_input": items, "map_step": each, "depends_on": "s499"}
    )
    page = Page(tracer.events)
    assert len(page.all("rect")) < 15 and any(text.startswith("each.321: failed") for text in page.texts)
    folded = [int(found[1]) for text in page.texts if (found := re.fullmatch(r"(\d+) more steps", text))]
    assert sum(folded) + len(page.all("rect")) - len(folded) == 1000
    assert len(page.all("tr")) == 1001 and len(page.source) < 2_000_000


async def test_any_graph_is_drawn_without_overlap_and_bars_stay_on_their_track(rig):
    chance = random.Random(3)
    for size in (1, 5, 12, 40, 80):
        steps = [
            {"id": f"s{n}", "tool": "echo", "depends_on": [f"s{m}" for m in range(n) if chance.random() < 0.2]}
            for n in range(size)
        ]
        chance.shuffle(steps)
        page = Page((await rig.run(*steps))[1].events)
        for a, b in combinations(page.all("rect"), 2):
            assert a["y"] != b["y"] or abs(float(a["x"]) - float(b["x"])) > float(a["width"])
        bars = [re.findall(r"-?[\d.]+", bar["style"]) for bar in page.all("i") if "style" in bar]
        assert len(bars) >= 2 * size
        assert all(float(left) >= 0 and float(left) + float(width) <= 100.1 for left, width in bars)
