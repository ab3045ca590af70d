"""What an editor is given to draw, and what it needs from /runs. The extension has its own walk-through."""

from pathlib import Path

import pytest

from agent.models.choose import open_model
from agent.models.retry import Cause, Fault
from agent.run.coding import SourceLine
from agent.server.editor.prose import nodes_of
from agent.server.editor.wording import without_flags
from tests.support.coding_team import Team, change, plan
from tests.support.projects import write
from tests.support.providers import RateLimited, SpentQuota, in_turn, provider_server
from tests.support.service import serving
from tests.support.terminal import start


@pytest.fixture
def project(shared, request):
    folder = shared.project / request.node.name[:40]
    write(folder, {"rate.py": "RATE = 1\n"})
    return folder


def raising_team(*more):
    return Team([plan(("code", "Raise it", ["rate.py"]))], [change(("rate.py", "= 1", "= 2"), *more)])


def shown(server, run_id, **query):
    return server.client.get(f"/editor/runs/{run_id}", params=query).raise_for_status().json()


def settled(server, run_id):
    server.settled(run_id)
    return shown(server, run_id)


def test_a_failed_run_keeps_its_change_and_request_in_view_and_a_terminal_is_followed(
    shared, api, project, monkeypatch
):
    monkeypatch.setattr(shared.model, "respond", raising_team())
    run_id = api.start(task="Raise the rate", project=str(project))
    card = settled(api, run_id)["card"]
    monkeypatch.setattr(shared.model, "respond", in_turn(RateLimited(), SpentQuota()))
    api.answer(run_id, card["id"], "revise", "Make it 3")
    failed = settled(api, run_id)
    assert (failed["status"], failed["requests"], failed["again"]["label"]) == ("Failed", ["Make it 3"], "Try again")
    assert failed["change"]["body"] == card["body"]
    assert failed["failure"].endswith("or choose another model.")
    assert "Tried again 1 time" in failed["steps"][-1]["retries"]

    monkeypatch.setattr(shared.model, "respond", raising_team())
    start(shared.home, "resume", run_id, "--home", str(shared.home), **shared.model.env).communicate()
    api.answer(run_id, shown(api, run_id, have=failed["version"])["card"]["id"], "reject")
    assert (settled(api, run_id)["status"], shown(api, run_id)["again"]) == ("Rejected", None)
    assert [run["status"] for run in api.client.get("/editor/runs", params={"project": project}).json()] == ["Rejected"]
    assert run_id not in api.client.post(f"/runs/{run_id}/resume").json()["plain"]


def test_a_question_takes_files_and_its_follow_up_is_shown_the_answer(shared, api, project, monkeypatch):
    asking = Team([], kind="question", answers=["It is set at rate.py:1."])
    monkeypatch.setattr(shared.model, "respond", asking)
    files = [{"name": "issue.md", "content": "Zanzibar finds the rate too low."}]
    asked = api.start(task="Where is the rate?", project=str(project), files=files)
    assert api.settled(asked)["places"] == [{"path": "rate.py", "line": 1, "text": "RATE = 1"}]
    assert "Zanzibar" in asking.told("guide")

    monkeypatch.setattr(shared.model, "respond", changing := raising_team())
    run_id = api.start(task="Raise it", project=str(project), follows=asked, files=files)
    assert settled(api, run_id)["follows"] == {"id": asked, "task": "Where is the rate?"}
    assert "It is set at" in changing.told("context")
    assert [Path(path).parent.parent.name for path in api.run(run_id)["outputs"]] == [run_id]

    def refusal(**body):
        response = api.client.post("/runs", json={"task": "More", **body})
        return response.status_code, response.json()["detail"]

    assert "not a coding run in" in refusal(project=str(shared.project), follows=asked)[1]
    assert "waits for its review" in refusal(project=str(project), follows=run_id)[1]
    assert (refusal(follows=asked)[0], refusal(project=str(project), follows="absent")[0]) == (422, 404)


def test_an_attended_change_shows_its_plan_and_its_files_are_read_in_their_own_encoding(
    shared, api, project, monkeypatch
):
    (project / "menu.txt").write_bytes("café\n".encode("latin-1"))
    team = raising_team(("menu.txt", "café", "thé"))
    team.plans[0]["assumptions"] = ["Tea is wanted."]
    monkeypatch.setattr(shared.model, "respond", team)
    run_id = api.start(task="Raise the rate", project=str(project), attended=True)
    card = settled(api, run_id)["card"]
    assert card["kind"] == "plan"
    api.answer(run_id, card["id"], "approve")
    menu, _ = settled(api, run_id)["card"]["body"]["changes"]
    assert api.client.get(f"/editor/runs/{run_id}/text/{menu['after']}").content == "thé\n".encode()
    assert api.client.get(f"/editor/runs/{run_id}/text/{'0' * 64}").status_code == 404


def test_a_run_that_was_stopped_at_a_limit_goes_on_only_with_a_raise_and_only_up_to_the_ceiling(tmp_path):
    write(project := tmp_path / "project", {"rate.py": "RATE = 1\n"})
    with (
        provider_server("openai", raising_team()) as model,
        serving(
            tmp_path / "home",
            *("--model", model.spec, "--project", project, "--max-steps", "1", "--max-raise", "2"),
            env=model.env,
        ) as server,
    ):
        run_id = server.start(task="Raise the rate", project=str(project))
        card = settled(server, run_id)["card"]
        assert (card["kind"], "--" in card["body"]["text"]) == ("limit", False)
        server.answer(run_id, card["id"], "reject")
        stopped = settled(server, run_id)
        assert stopped["again"]["hint"].startswith("This raises the limit to 2 added steps.")
        assert server.client.post(f"/runs/{run_id}/resume").status_code == 409

        assert server.client.post(f"/runs/{run_id}/resume?raise_limit=true").status_code == 200
        at_the_ceiling = settled(server, run_id)
        assert (at_the_ceiling["failure"], at_the_ceiling["again"]) == (
            "It stopped at its limit of 2 added steps.",
            None,
        )
        assert at_the_ceiling["notices"] == ["The settings let this run's limit of 2 added steps go no higher."]
        assert server.client.post(f"/runs/{run_id}/resume?raise_limit=true").status_code == 409


def test_the_setup_names_a_missing_key_and_ignored_settings_and_notices_a_new_key(tmp_path):
    write(project := tmp_path / "project", {".env": "OPENAI_BASE_URL=http://127.0.0.1:1\n"})
    with serving(tmp_path / "home", "--model", "gemini", cwd=project) as server:
        setup = server.client.get("/editor/setup").json()
        assert f"GEMINI_API_KEY=YOUR-KEY in {setup['key_file']}" in setup["no_model"]
        assert ("OPENAI_BASE_URL in .env" in setup["untrusted"], setup["is_stale"]) == (True, False)
        assert Path(setup["key_file"]).is_relative_to(tmp_path)
        write(Path(setup["key_file"]).parent, {".env": "GEMINI_API_KEY=a-new-key\n"})
        assert server.client.get("/editor/setup").json()["is_stale"]


@pytest.mark.parametrize("cause", Cause)
def test_no_advice_about_a_provider_names_a_flag(cause):
    assert "--" not in without_flags(open_model("gemini")._fix(Fault(cause)))


def test_an_answer_links_only_its_checked_places_and_holds_no_markup():
    place = SourceLine("src/a.py", 12, "x = 1")
    [paragraph] = nodes_of("`a.py:12`, a.py:120 <b>[x](command:y)</b> ![alt](far.png)", True, [place])
    link = {"tag": "span", "children": ["a.py:12"], "place": {"path": "src/a.py", "line": 12, "text": "x = 1"}}
    code, *rest = paragraph["children"]
    assert (code, "".join(rest)) == ({"tag": "code", "children": [link]}, ", a.py:120 <b>x (command:y)</b> alt")
