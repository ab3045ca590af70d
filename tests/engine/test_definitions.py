"""Bad definitions are refused before anything runs, and files are read as people write them."""

import copy
import json
import random
from contextlib import suppress

import pytest

from agent import StepDefinition, load_workflow
from agent.engine.conditions import condition_names, holds
from agent.engine.expressions import escape, render
from agent.engine.validation import validate
from agent.engine.workflow_file import dump_workflow, parse_document, parse_workflow
from agent.errors import InputError
from tests.support.workflows import flow, step

FILE = """\
name: churn-note
parameters: {audience: investors, country: NO, zip: 01234, day: 2026-03-01, at: 12:30}
steps:
  - id: churn
    type: tool
    tool: echo
    inputs: {value: [1, 2.5, true]}
    max_retries: 2
  - id: each
    type: map
    map_input: "{{churn.output}}"
    map_step: {type: llm, prompt: "Tell {{parameters.audience}} of {{item}}", produces: "{{item}}.md"}
    depends_on: churn
    when: len(churn) > 0
  - {id: sign_off, type: Approval, prompt: "Send it?", depends_on: [each]}
"""


def load(tmp_path, text, name="flow.yaml"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_workflow(tmp_path / name)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([step("a", after=["b"]), step("b", after=["a"])], "cycle: a -> b -> a"),
        ([step("a", after=["a"])], "cycle"),
        ([step("fetch"), step("b", after=["fetc"])], "'b' depends on 'fetc'.*Did you mean 'fetch'"),
        ([step("a", "ecko")], "Step 'a': there is no tool 'ecko'. Did you mean 'echo'"),
        ([step("a"), step("b", value="{{a.output}}")], "Step 'b': it uses 'a' but does not depend on it"),
        ([step("a"), step("b", options={"when": "a > 1"})], "Step 'b': it uses 'a' but does not depend on it"),
        ([step("a"), step("b", after=["a"], value="{{a.rows}}")], r"Did you mean \{\{a.output.rows"),
        ([step("a", value="{{parameters.who}}")], "no parameter 'who'"),
        ([step("a", value="{{item}}")], "only inside a map"),
        ([step("a", options={"when": "1 +"})], "not an expression"),
        ([step("a", options={"when": "open('x')"})], "'open', which is not a step"),
        ([step("a", options={"when": "().__class__"})], "private attribute"),
        ([step("a", options={"when": "(lambda: 1)()"})], "may only read values"),
        ([step("a"), step("b", after=["a"], options={"when": "{{a.output}} > 1"})], "needs no braces"),
        ([step(n, options={"produces": [f]}) for n, f in (("a", "x.md"), ("b", "./X.md"))], "both produce 'x.md'"),
        ([step("a", options={"produces": ["../x.md"]})], "inside the run's folder"),
        ([step("a"), step("a")], "Two steps have the id 'a'"),
        ([step("item")], "neither 'parameters' nor 'item'"),
        ([step("a.b")], "letters, digits"),
        ([{"id": "a", "type": "llm"}], "needs 'prompt'"),
        ([{"id": "a", "type": "map", "map_input": "rows", "map_step": step("")}], "'map_input' is a list"),
        (
            [{"id": "m", "type": "map", "map_input": [1, 2], "map_step": step("", options={"produces": "x.md"})}],
            "every item would produce 'x.md'",
        ),
        ([{"id": "a", "type": "subworkflow", "sub_workflow": {"steps": [step("b", "no")]}}], "'a': Step 'b': .*'no'"),
        ([step("a", value=object())], "Step 'a'.*cannot be stored"),
    ],
)
async def test_a_bad_workflow_is_refused_before_anything_runs(rig, steps, message):
    with pytest.raises(InputError, match=message):
        await rig.run(flow(step("first", "send"), *steps))
    assert rig.sent == []


async def test_parameters_that_cannot_be_stored_are_refused(rig):
    with pytest.raises(InputError, match="cannot be stored"):
        await rig.run(flow(step("a", "send")), parameters={"x": object()})
    assert rig.sent == []


def test_words_dates_and_codes_stay_text(tmp_path):
    assert list(load(tmp_path, FILE).parameters.values()) == ["investors", "NO", "01234", "2026-03-01", "12:30"]


@pytest.mark.parametrize(
    "saved",
    [FILE.replace("\n", "\r\n"), FILE.encode("utf-8-sig"), FILE.encode("utf-16"), f"---\n# mine\n\n{FILE}\n\n"],
    ids=["crlf", "bom", "utf-16", "marker"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, FILE)


def test_a_key_left_empty_means_its_default(tmp_path):
    text = "parameters:\nsteps:\n  - id: a\n    type: approval\n    depends_on:\n    description:\n"
    assert load(tmp_path, text) == load(tmp_path, "steps: [{id: a, type: approval}]")


@pytest.mark.parametrize("name", ["saved.yaml", "saved.json"])
def test_a_saved_workflow_loads_unchanged(tmp_path, name):
    workflow = load(tmp_path, FILE)
    workflow.parameters |= {"tricky": ["1e3", "0x1F", "null", "09", "a: b\n c\n", "~", 1e22, 7]}
    assert load(tmp_path, dump_workflow(workflow, as_json=name.endswith("json")), name) == workflow


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_retries", "max_retry", "Step 'churn': unknown key 'max_retry'. Did you mean 'max_retries'"),
        ("type: llm", "type: llm, promt: x", "Step 'each': unknown key 'promt'. Did you mean 'prompt'"),
        ("type: tool", "type: tol", "Step 'churn': unknown type 'tol'. Did you mean 'tool'"),
        ("steps:", "step:", "unknown key 'step'. Did you mean 'steps'"),
        ("max_retries: 2", "timeout: 0", "Step 'churn': 'timeout'"),
        ("max_retries: 2", "tool: send", "'tool' is repeated on line 8"),
        ('"{{churn.output}}"', "{{churn.output}}", "in quotes"),
        ("name: churn-note", "version: 2", "newer Journeyman"),
        ("echo", "!!python/name:os.system", "not valid YAML"),
        ("[1, 2.5, true]", "&loop [*loop]", "aliases"),
        ("[1, 2.5, true]", "[" * 300 + "]" * 300, "nested|not valid"),
        (FILE, "", "a workflow is a mapping"),
        (FILE, f"```yaml\n{FILE}```", "line 1: .*Remove the ``` lines"),
        ("    tool: echo", "\ttool: echo", "line 6: .*not tabs"),
        ("    type: tool", "    type:\xa0tool", "non-breaking space"),
        ("2.5", ".nan", "the number nan"),
    ],
    ids=range(16),
)
def test_a_bad_file_is_explained(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"(?s)flow.yaml: .*({message})"):
        load(tmp_path, FILE.replace(old, new))


def test_sub_workflows_come_from_files_but_not_without_end(tmp_path):
    load(tmp_path, FILE, "inner.yaml")
    outer = "steps: [{id: s, type: subworkflow, sub_workflow: %s}]"
    assert load(tmp_path, outer % "inner.yaml").steps[0].sub_workflow.name == "churn-note"
    with pytest.raises(InputError, match="include itself") as raised:
        load(tmp_path, outer % "flow.yaml")
    assert str(raised.value).count("flow.yaml") <= 2
    with pytest.raises(InputError, match=r"Cannot read the workflow file .*gone\.yaml"):
        load(tmp_path, outer % "gone.yaml")


def test_any_mutation_of_a_file_is_a_workflow_or_a_clear_error():
    chance, accepted = random.Random(1), 0
    junk = [
        None,
        0,
        -1,
        1.5,
        True,
        "",
        "x",
        "{{",
        "{{each}}",
        [],
        [None],
        [[1]],
        {},
        {1: 2},
        {"steps": 3},
        b"\xff",
        {1},
    ]
    base = parse_document(FILE)
    for _ in range(1500):
        holder = data = copy.deepcopy(base)
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not isinstance(holder[key], dict | list) or chance.random() < 0.2:
                break
            holder = holder[key]
        if isinstance(holder, dict) and chance.random() < 0.3:
            key = chance.choice([*StepDefinition.model_fields, 7, None])
        holder[key] = chance.choice(junk)
        with suppress(InputError):
            validate(workflow := parse_workflow(data), ["echo"])
            json.dumps([each.as_step() for each in workflow.steps])
            accepted += 1
    assert 100 < accepted < 1400


def test_any_text_is_a_document_or_a_clear_error():
    chance, accepted = random.Random(2), 0
    pieces = [*"{}[]:,-&*!|>'\"#\t\n\0é", "!!int ", "!!bool ", "!!float ", "!!set ", "<<: ", "0x", "= ", "? "]
    for _ in range(200):
        at = chance.randrange(len(FILE))
        with suppress(InputError):
            parse_workflow(parse_document(FILE[:at] + chance.choice(pieces) + FILE[at + chance.randrange(3) :]))
            accepted += 1
    assert 10 < accepted < 190


def test_escaped_and_inserted_text_is_never_expanded():
    chance = random.Random(3)
    for _ in range(3000):
        text = "".join(chance.choices(["{", "}", "{{", "}}", "a", ".output", "\\", " ", "[0]", "['k']"], k=8))
        assert render(escape(text), lookup=None) == text
        assert render("<{{a.output}}>", {"a": text}.get) == f"<{text}>"


async def test_a_condition_means_what_it_means_in_python():
    chance, names = random.Random(4), {"a": {"rows": [1, 2], "n": 0}, "b": None, "sum": 3}
    values = [
        "a['n']",
        "len(a['rows'])",
        "sum",
        "2",
        "max(x * 2 for x in a['rows'])",
        "(b is None)",
        "(1 in a['rows'])",
    ]
    for _ in range(300):
        parts = [chance.choice(values)]
        for _ in range(chance.randrange(4)):
            parts += [chance.choice(["+", "-", "<", ">=", "==", "and", "or", "and not"]), chance.choice(values)]
        condition = " ".join(parts)
        assert condition_names(condition) <= names.keys()
        assert await holds(condition, names.get) == bool(eval(condition, dict(names))), condition
