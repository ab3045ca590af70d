"""Has the `openai` and `anthropic` adapters finish a task with a tool, against a real llama.cpp or Ollama server.

    python -m benchmarks.real_servers --gguf SmolLM3-3B.gguf [--llama-server PATH] [--ollama PATH] [--own-template]

It starts each server on a free loopback port and runs the command line against it. A run passes if it completes, the
model called `query_data`, and its answer holds a word that only one row of the input has.

The model must use ChatML. It is served with the templates below, which show it its earlier tool calls, since SmolLM3's
own template drops them. `--own-template` serves the one in the GGUF file.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

MAIN = Path(__file__).parent.parent / "main.py"
MODEL = "tested"
WINDOW = "8192"
WORD = "marmalade"
PROMPT = "Call the function query_data to look up the name of the project with id 137. Then say that name."
STEP = {"id": "ask", "type": "llm", "tools": ["query_data"], "prompt": PROMPT}
# The prompt shows a table's first, least and greatest values, and the word is none of those.
PROJECTS = "id,name\n" + "".join(f"{n},{WORD if n == 137 else 'az'[n % 2] + str(n)}\n" for n in range(300))
START_SECONDS = 120
HOW_TO_CALL = """To call a function, write its name and arguments as JSON inside <tool_call></tool_call> tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>"""
JINJA_TEMPLATE = r"""{{- '<|im_start|>system\n' }}
{%- if messages[0].role == 'system' %}{{ messages[0].content }}{% endif %}
{%- if tools %}
{{- '\n\n### Tools\n\n<tools>\n' }}
{%- for tool in tools %}{{ (tool | tojson) + '\n' }}{% endfor %}
{{- '</tools>\n\n' }}HOW_TO_CALL
{%- endif %}
{{- '<|im_end|>\n' }}
{%- for message in messages %}
{%- if message.role == 'user' %}{{ '<|im_start|>user\n' + message.content + '<|im_end|>\n' }}
{%- elif message.role == 'tool' %}
{{- '<|im_start|>user\n<tool_response>\n' + message.content + '\n</tool_response><|im_end|>\n' }}
{%- elif message.role == 'assistant' %}
{{- '<|im_start|>assistant\n<think>\n\n</think>\n' + (message.content or '') }}
{%- for call in message.tool_calls or [] %}
{{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
{{- (call.function.arguments | tojson) + '}\n</tool_call>' }}
{%- endfor %}
{{- '<|im_end|>\n' }}
{%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n<think>\n\n</think>\n' }}{% endif %}"""
GO_TEMPLATE = """<|im_start|>system
{{ .System }}{{ if .Tools }}

### Tools

<tools>
{{ range .Tools }}{{ json . }}
{{ end }}</tools>

HOW_TO_CALL{{ end }}<|im_end|>
{{ range .Messages }}{{ if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
<tool_response>
{{ .Content }}
</tool_response><|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
<think>{{ .Thinking }}</think>
{{ .Content }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
{{ if and .IsThinkSet (not .Think) }}<think>

</think>
{{ end }}"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def environment(folder: Path, **variables: str) -> dict[str, str]:
    """With none of the user's keys, settings or proxies."""
    return {"PATH": os.environ["PATH"], "HOME": str(folder), **variables}


@contextmanager
def serving(command: list[str], env: dict[str, str], ready_url: str, log: Path) -> Iterator[None]:
    with log.open("w") as output, subprocess.Popen(command, env=env, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_ready(ready_url):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
                time.sleep(0.2)
            yield
        finally:
            server.terminate()


def is_ready(url: str) -> bool:
    with suppress(httpx2.TransportError):
        return httpx2.get(url, trust_env=False).is_success
    return False


@contextmanager
def llama_cpp(program: str, gguf: Path, own_template: bool, folder: Path) -> Iterator[tuple[str, str]]:
    """Gives the server's address and its version."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [program, "-m", str(gguf), "--alias", MODEL, "-c", WINDOW, "-np", "1", "--port", str(port), "--temp", "0"]
    if not own_template:
        command += ["--jinja", "--chat-template", JINJA_TEMPLATE.replace("HOW_TO_CALL", HOW_TO_CALL)]
    with serving(command, environment(folder), f"{url}/health", folder / "llama.log"):
        yield url, f"llama.cpp {httpx2.get(f'{url}/props', trust_env=False).json()['build_info']}"


@contextmanager
def ollama(program: str, gguf: Path, own_template: bool, folder: Path) -> Iterator[tuple[str, str]]:
    url = f"http://127.0.0.1:{free_port()}"
    env = environment(folder, OLLAMA_HOST=url, OLLAMA_CONTEXT_LENGTH=WINDOW, OLLAMA_NO_CLOUD="1")
    lines = [f"FROM {gguf}", "PARAMETER temperature 0"]
    if not own_template:
        lines.append(f'TEMPLATE """{GO_TEMPLATE.replace("HOW_TO_CALL", HOW_TO_CALL)}"""')
    (folder / "Modelfile").write_text("\n".join(lines))
    with serving([program, "serve"], env, url, folder / "ollama.log"):
        made = subprocess.run([program, "create", MODEL], cwd=folder, env=env, capture_output=True, text=True)
        if made.returncode:
            sys.exit(f"Ollama did not import {gguf}:\n{made.stderr[-500:]}")
        yield url, f"Ollama {httpx2.get(f'{url}/api/version', trust_env=False).json()['version']}"


def run_task(adapter: str, url: str, home: Path, seconds: int) -> tuple[bool, str]:
    """Whether it passed, and what happened."""
    home.mkdir()
    (home / "projects.csv").write_text(PROJECTS)
    (home / "task.json").write_text(json.dumps({"name": "look-up", "steps": [STEP]}))
    env = environment(home, OPENAI_BASE_URL=f"{url}/v1", ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="none")
    command = [sys.executable, str(MAIN), "run", "--workflow", "task.json", "--input", "projects.csv", "--no-memory"]
    command += ["--model", f"{adapter}:{MODEL}", "--home", str(home), "--yes", "--json"]
    try:
        done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return False, f"no end in {seconds} s"
    if not done.stdout:
        return False, done.stderr.strip()
    run = json.loads(done.stdout)
    if run["status"] != "completed":
        return False, f"{run['status']}: {run['steps']['ask'].get('error')}"
    events = [json.loads(line) for line in next(home.glob("storage/runs/*/journal.jsonl")).read_text().splitlines()]
    tools = [event["name"] for event in events if event["type"] == "effect_started" and event["kind"] == "tool"]
    answer = str(run["steps"]["ask"]["output"])
    passed = "query_data" in tools and WORD in answer.lower()
    return passed, f"{run['usage']['model_calls']} model calls, tools {tools}, answer {answer[:200]!r}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gguf", type=Path, required=True, help="the model to serve")
    parser.add_argument("--llama-server", metavar="PATH", help="llama.cpp's server program")
    parser.add_argument("--ollama", metavar="PATH", help="the ollama program")
    parser.add_argument("--adapter", choices=["openai", "anthropic"], help="only this one")
    parser.add_argument("--own-template", action="store_true", help="serve the chat template in the GGUF file")
    parser.add_argument("--seconds", type=int, default=300, help="the limit for each run")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the journals and the servers' logs")
    options = parser.parse_args()
    servers = [(start, path) for start, path in ((llama_cpp, options.llama_server), (ollama, options.ollama)) if path]
    if not servers:
        parser.error("give --llama-server, --ollama or both")
    failures = 0
    with tempfile.TemporaryDirectory() as temporary:
        for start, program in servers:
            folder = (options.keep or Path(temporary)).resolve() / start.__name__
            folder.mkdir(parents=True)
            with start(program, options.gguf.resolve(), options.own_template, folder) as (url, version):
                for adapter in [options.adapter] if options.adapter else ["openai", "anthropic"]:
                    began = time.monotonic()
                    passed, account = run_task(adapter, url, folder / adapter, options.seconds)
                    took = time.monotonic() - began
                    print(f"{'pass' if passed else 'FAIL'}  {version}, {adapter}, {took:.0f} s: {account}", flush=True)
                    failures += not passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
