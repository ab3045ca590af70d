import json

import pytest

from agent.small.briefing import SYSTEM as FOR_SMALL
from agent.writing.briefing import SYSTEM as FOR_CAPABLE
from tests.support.providers import Say, in_turn, provider_server
from tests.support.terminal import workflow

SIGN = {"id": "sign", "type": "approval", "prompt": "Go on?"}
GREET = {"id": "greet", "type": "llm", "prompt": "Say hello.", "tools": []}


def strategy_seen(server):
    system = server.requests[-1].system
    return {name for name, text in (("small", FOR_SMALL), ("capable", FOR_CAPABLE)) if text in system}


@pytest.mark.parametrize(
    ("window", "flags", "variable", "wanted"),
    [
        (8192, [], "", "small"),
        (8192, [], "capable", "capable"),
        (131_072, ["--strategy", "small"], "capable", "small"),
    ],
)
def test_the_user_overrules_the_guess(journeyman, tmp_path, window, flags, variable, wanted):
    with provider_server("openai", in_turn(Say("Hello.")), window=window) as server:
        env = server.env | {"JOURNEYMAN_MODEL": server.spec, "JOURNEYMAN_STRATEGY": variable}
        journeyman("run", "--workflow", workflow(tmp_path, GREET), *flags, **env)
    assert strategy_seen(server) == {wanted}


@pytest.mark.parametrize(
    ("flags", "wanted", "shown"),
    [
        ([], "small", "(small strategy)"),
        (["--strategy", "capable"], "capable", "(capable strategy)"),
        (["--model", "openai:another"], "capable", "openai:another\n"),
    ],
)
def test_a_run_keeps_its_strategy_until_a_flag_changes_it_or_the_model(journeyman, tmp_path, flags, wanted, shown):
    with provider_server("openai", in_turn(Say("Hello.")), window=131_072) as server:
        file = workflow(tmp_path, SIGN, GREET | {"depends_on": ["sign"]})
        journeyman("run", "--workflow", file, "--model", server.spec, "--strategy", "small", **server.env)
        assert journeyman("resume", *flags, **server.env).status == 3
        journeyman("resume", "--approve", "sign", JOURNEYMAN_STRATEGY="small" if flags else "capable", **server.env)
    assert strategy_seen(server) == {wanted}
    assert shown in journeyman("show").out


def test_a_model_with_no_tools_of_its_own_still_acts_through_schemas(journeyman, tmp_path):
    actions = [{"tool": "list_files", "arguments": {}}, {"tool": "finish"}]
    respond = in_turn(*(Say(json.dumps(action)) for action in actions), Say("There are none."))
    with provider_server("openai", respond, window=8192, flavour="llama.cpp", native_tools=False) as server:
        file = workflow(tmp_path, GREET | {"tools": ["list_files"]})
        ended = journeyman("run", "--workflow", file, "--model", server.spec, "--strategy", "capable", **server.env)
    assert (ended.status, strategy_seen(server), server.requests[0].tools) == (0, {"capable"}, [])
    assert "list_files" in json.dumps(server.requests[0].schema)


def test_a_bad_value_names_the_choices(journeyman):
    assert "--strategy must be small or capable, not 'big'." in journeyman("run", "x", "--strategy", "big").err
    assert "JOURNEYMAN_STRATEGY must be small or capable" in journeyman("run", "x", JOURNEYMAN_STRATEGY="big").err
