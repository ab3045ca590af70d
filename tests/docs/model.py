"""The scripted model behind the manual's examples. It is the only thing in them that is not real."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.support import coding_team
from tests.support.desk import calls
from tests.support.plans import conforming, is_planning, llm, plan
from tests.support.providers import Say

SHARE = "select round(100.0 * avg((churned = 'yes')::int), 1) as churn_percent from customers"
ANAGRAMS = "def are_anagrams(a: str, b: str) -> bool:\n    return sorted(a) == sorted(b)\n"
ANAGRAMS_TEST = (
    "from anagrams import are_anagrams\n\n\n"
    'def test_anagrams():\n    assert are_anagrams("listen", "silent")\n    assert not are_anagrams("a", "b")\n'
)


def small_writer(seen):
    """It fills in a small model's plan, and writes one section at a time."""
    if seen.schema and "sentiment" in seen.schema.get("properties", {}):
        return Say(json.dumps({"sentiment": "negative" if re.search("Lost|slipped", seen.text) else "positive"}))
    if seen.schema:
        return Say(json.dumps(conforming(seen.schema)))
    if "List " in seen.text:
        return Say("1. Keep customers close.\n2. Listen to them.")
    return Say("We sell scheduling software to clinics.")


def analyst(seen):
    """It plans one step, asks for the churn if it may query, and reports the first number that came back."""
    if is_planning(seen):
        files = re.findall(r"^- (\S+\.md)", seen.text, re.MULTILINE) or ["churn.md"]
        tools = ["query_data"] if "Table customers" in seen.text else []
        fields = {"title": "Write the note", "explanation": "It is what was asked for."}
        return plan(llm("note", tools=tools, produces=files[:1], **fields), goal="A short note")
    if "query_data" in seen.tools and "Table customers" in seen.text and not seen.results:
        return calls("query_data", sql=SHARE, why="The note needs the rate.")
    if seen.results and (share := re.search(r"\[\[([\d.]+)", seen.results[0])):
        return Say(f"# Churn\n\n{share[1]}% of customers churned.")
    return Say("# Note\n\nThe work goes on.")


def team():
    files = {"anagrams.py": ANAGRAMS, "test_anagrams.py": ANAGRAMS_TEST}
    steps = coding_team.plan(("code", "Write the function and its test", list(files)))
    return coding_team.Team([steps], code=[coding_team.change(*files.items())])


def large_model():
    coders = team()
    return lambda seen: coders(seen) if ", one role" in seen.system else analyst(seen)


class _Acme(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        text = json.dumps({"tool": "finish"}) if '"finish"' in asked["system"] else "Hello."
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"text": text, "read": 10, "written": 2}).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def acme_server():
    """The made-up provider that the page on extending adds. It gives the variables that lead to it."""
    with HTTPServer(("127.0.0.1", 0), _Acme) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield {"ACME_BASE_URL": f"http://127.0.0.1:{server.server_port}", "ACME_API_KEY": "loopback"}
        finally:
            server.shutdown()
