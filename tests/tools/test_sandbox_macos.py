"""The trial of `sandbox-exec`, with stand-ins for that program. Whether macOS accepts the profile is not tested."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from agent.tools import QueryDataTool, RunShellTool, sandbox
from agent.tools.sandbox import policy
from tests.support.tool_calls import Workplace

RUN = "os.execv(sys.argv[3], sys.argv[3:])"
# Grants the profile's paths with Landlock.
CONFINE = f"""
sys.path.insert(0, {str(Path(policy.__file__).parents[3])!r})
from agent.tools.sandbox import landlock, linux
reads, writes = (re.findall('subpath "(.*?)"', line) for line in sys.argv[2].splitlines()[-3::2])
linux.drop_privileges()
landlock.restrict([path for path in reads if not path.endswith(LEFT_OUT)] + ["/proc/self"], writes + [os.devnull])
{RUN}
"""
needs_landlock = pytest.mark.skipif(sys.platform != "linux" or not sandbox.status().available, reason="needs Landlock")


@pytest.fixture
def on_a_mac(tmp_path, monkeypatch):
    program, starts = tmp_path / "sandbox-exec", tmp_path / "starts"

    def install(code):
        program.write_text(
            f"#!{sys.executable}\nimport os, re, sys\nprint(file=open({str(starts)!r}, 'a'), flush=True)\n{code}"
        )
        program.chmod(0o755)
        return starts

    monkeypatch.setattr(policy, "sys", SimpleNamespace(**vars(sys) | {"platform": "darwin"}))
    monkeypatch.setattr(policy, "SANDBOX_EXEC", str(program))
    policy._macos_failure.cache_clear()
    yield install
    policy._macos_failure.cache_clear()


async def test_after_a_failed_trial_queries_work_and_scripts_ask(on_a_mac, tmp_path):
    starts = on_a_mac("sys.exit('sandbox_apply: Operation not permitted')")
    work = Workplace(tmp_path)
    work.give("sales.csv", "amount\n2\n3\n")
    assert (await work.output(QueryDataTool(), sql="SELECT sum(amount) FROM sales"))["rows"] == [[5]]
    assert "no sandbox" in work.ask(RunShellTool(), command="ls").text
    assert "sandbox_apply: Operation not permitted" in sandbox.status().gaps[0]
    assert starts.read_text() == "\n"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        pytest.param(f"LEFT_OUT = ()\n{CONFINE}", None, marks=needs_landlock, id="it works"),
        pytest.param(
            f"LEFT_OUT = 'lib', 'site-packages'\n{CONFINE}",
            "failed its trial",
            marks=needs_landlock,
            id="a rule is missing",
        ),
        pytest.param(RUN, "could read outside its folder", id="it confines nothing"),
    ],
)
def test_the_sandbox_counts_only_if_it_runs_a_query_and_confines_it(on_a_mac, code, cause):
    on_a_mac(code)
    status = sandbox.status()
    assert status.available == (cause is None), status.gaps
    assert cause is None or cause in status.gaps[0]
