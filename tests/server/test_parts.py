"""What needs no server process: policy, the shared's format, old uploads and settings."""

import os
import time
from pathlib import Path

import pytest

from agent.cli.arguments import parse
from agent.engine.step_state import Question
from agent.errors import InputError, StoreError
from agent.server import uploads
from agent.server.run_policy import RunPolicy
from agent.server.shared_state.files import FileSharedState
from agent.store.files import FileStore
from agent.wiring.places import places
from agent.wiring.precedence import load_settings
from agent.wiring.settings import SERVICE_OPTIONS, Settings
from agent.wiring.sources import Sources, read_sources
from tests.support.terminal import ROOT


def choice(policy, kind="permission", model="local", **data):
    answer = policy.decide(model, Question("q", kind, "step", "", ["approve", "reject"], data))
    return answer and answer.choice


def test_the_download_is_the_operators_decision():
    decided = [
        choice(policy, download="a/b") for policy in (RunPolicy(), RunPolicy(allow=["download"]), RunPolicy(yes=True))
    ]
    assert decided == ["reject", "approve", "approve"]


def test_a_permission_is_left_to_the_client_only_if_it_is_allowed():
    policy = RunPolicy(allow=["http_request a.example", "read_file /srv/data", "git_log"])
    for scope in ("http_request a.example", "read_file /srv/data/q3 final.csv", "git_log"):
        assert choice(policy, scope=scope) is None
    for scope in ("http_request a.example.net", "read_file /srv/database", "write_file /srv/data/a", "git_log_all"):
        assert choice(policy, scope=scope) == "reject"
    unconfined = [choice(given, tests="pytest") for given in (policy, RunPolicy(yes=True), RunPolicy(allow=["shell"]))]
    assert unconfined == ["reject", "reject", None]


def test_a_served_project_may_be_read_with_three_tools_and_no_others():
    policy = RunPolicy.of_server(Settings(home=ROOT), [ROOT])
    assert policy.allow == [f"read_file {ROOT}", f"list_files {ROOT}", f"search_files {ROOT}"]


def test_the_embedded_model_gets_longer_and_no_limit_is_raised_by_default():
    assert [RunPolicy().limits_on(model)["timeout"] for model in ("anthropic:x", "local", "local:a/b")] == [
        300,
        1800,
        1800,
    ]
    assert choice(RunPolicy(), "limit", limit="max_cost", value=5.0, proposed=0) == "reject"
    assert choice(RunPolicy(max_raise=2, yes=True), "limit", limit="max_cost", value=5.0, proposed=0) is None


async def test_the_shared_states_first_format_opens_and_a_newer_one_is_refused(tmp_path):
    shared = FileSharedState(ROOT / "tests" / "fixtures" / "service-v1")
    [graph] = (ROOT / "tests" / "fixtures" / "service-v1" / "graphs").iterdir()
    assert (await shared.get(f"graphs/{graph.stem}"))["start"] == "detect_issues"
    assert list(await shared.get("runs-started")) == ["127.0.0.1"]
    assert list((await shared.get("stopped")).values()) == [1]
    (tmp_path / "stopped.json").write_text('{"version": 2, "value": {}}')
    with pytest.raises(StoreError, match="newer"):
        await FileSharedState(tmp_path).update("stopped", lambda _: {})


async def test_uploads_go_when_they_are_old_or_their_run_is_deleted(tmp_path):
    where = places(tmp_path)
    store, ages = FileStore(where.storage), {"recent": 6, "old": 8, "driven": 8, "deleted": 1, "arriving": 0}
    leases = {name: await store.create(name, ['{"n":1}']) for name in ("recent", "old", "driven")}
    await leases["old"].release()
    for name, days in ages.items():
        uploads.save(uploads.folder_of(where, name), [uploads.Upload("a.txt", b"Text")])
        os.utime(uploads.folder_of(where, name), (time.time() - days * 86400,) * 2)
    await uploads.drop_old(where, store, days=7)
    assert sorted(path.name for path in (where.storage / "uploads").iterdir()) == ["arriving", "driven", "recent"]
    for name in ("recent", "driven"):
        await leases[name].release()


def settings(*words, sources=None):
    command, arguments = parse(words)
    return load_settings(vars(arguments), sources or Sources(Path(".env")), None, serves=bool(command.serves))


def test_a_setting_comes_from_a_flag_a_variable_or_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "JOURNEYMAN_ALLOW": "shell, git_log", "PORT": "81"})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "journeyman.toml").write_text('project = "app"\nallow = ["download"]\nruns-per-hour = 7')
    (tmp_path / ".env").write_text("DATABASE_URL=postgresql://localhost/another_program")
    found = settings("serve", "--public-url", "https://a.example", sources=read_sources(tmp_path, serves=True))
    assert (found.project, found.allow) == ((str(tmp_path / "app"),), ("shell", "git_log"))
    assert (found.port, found.store, found.runs_per_hour, found.public_url) == (81, None, 7, ("https://a.example",))
    assert (settings("serve", "--port", "0").port, settings("code", "Fix it").project) == (0, ())


@pytest.mark.parametrize(
    "words",
    [("--port", "70000"), ("--trusted-proxy", "*"), ("--public-url", "a.example"), ("--token", "two words")],
)
def test_a_bad_setting_is_named(words):
    with pytest.raises(InputError, match=words[0]) as refused:
        settings("serve", *words)
    assert "two words" not in str(refused.value)


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "reference.md").read_text()
    assert [option.flag for option in SERVICE_OPTIONS if f"`{option.flag} " not in manual] == []
