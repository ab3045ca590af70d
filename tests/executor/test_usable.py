"""The verdict on one reply, for the forms that models print."""

import pytest

from agent.executor.usable import Due, Flaw, flaw_of, judged, objection_to_file
from agent.models.base import Reply, Request, ToolCall, ToolSpec, Usage, UserMessage

TOOLS = [ToolSpec(name, "", {}) for name in ("measure", "read_file", "list_files")]
NOTE = "# Note\n\nChurn fell in October."
CALL = '{"name": "measure", "arguments": {"metric": "mrr"}}'


def request(prompt="Write the note.", tools=TOOLS):
    return Request("Be brief.", [UserMessage(prompt)], 150, tools)


def verdict(text, due=Due.DOCUMENT, *, stop="end", **asked):
    """The flaw, or else the text that is kept."""
    reply = judged(Reply(text, stop=stop), request(**asked), due, may_be_cut=due in (Due.SENTENCES, Due.CODE))
    return flaw_of(reply) or reply.text


MARKED_CALLS = [
    f"<tool_call>\n{CALL}\n</tool_call>",
    '<tool_call>{"name": "no_such_tool", "arguments": {',
    "<tool_call>",
    "<tool_call>measure\n<arg_key>metric</arg_key><arg_value>mrr</arg_value></tool_call>",
    "<tool_call>\n<function=measure>\n<parameter=metric>\nmrr\n</parameter>\n</function>\n</tool_call>",
    "<function=measure><parameter=metric>mrr</parameter></function>",
    f"{CALL}\n</tool_call>",
    f"[TOOL_CALLS] [{CALL}]",
    '[TOOL_CALLS]measure[ARGS]{"metric": "mrr"}',
    '<|python_tag|>brave_search.call(query="churn")',
    f"<|python_tag|>{CALL}",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>measure\n```json\n{}\n```<｜tool▁call▁end｜>",
    '<｜DSML｜function_calls>\n<｜DSML｜invoke name="measure">',
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.measure:0",
    '<|tool_call_start|>[measure(metric="mrr")]<|tool_call_end|>',
    '<function_calls>\n<invoke name="measure">\n</invoke>\n</function_calls>',
    '<invoke name="measure"><parameter name="metric">mrr</parameter></invoke>',
    '<|channel|>commentary to=functions.measure <|constrain|>json<|message|>{"metric": "mrr"}<|call|>',
]
NAMED_CALLS = [
    CALL,
    f"[{CALL}]",
    '{"name": "measure", "parameters": {"metric": "mrr"}}',
    '{"arguments": {"metric": "mrr"}, "name": "measure"}',
    '{"type": "function", "function": {"name": "measure", "arguments": "{}"}}',
    '{\n  "tool": "list_files"\n}',
    '{"tool": "finish"}',
    "{'name': 'measure', 'args': {'metric': 'mrr'}}",
    '{"measure": {"metric": "mrr"}}',
    f"```json\n{CALL}\n```",
    'measure(metric="mrr")',
    '[measure(metric="mrr"), list_files()]',
    'read_file(\n    path="a.md",\n)',
    '```python\nread_file("a.md")\n```',
    '```tool_code\nprint(default_api.measure(metric="mrr"))\n```',
    'Action: measure\nAction Input: {"metric": "mrr"}',
    "<read_file>\n<path>a.md</path>\n</read_file>",
]


@pytest.mark.parametrize("call", MARKED_CALLS + NAMED_CALLS)
def test_a_printed_call_is_found_alone_or_after_other_text(call):
    for before in ("", "First the figures.\n\n", "<think>Measure it.</think>\n", f"{NOTE}\n\nLet me check that.\n\n"):
        assert verdict(before + call) is Flaw.PRINTED_CALL, before


@pytest.mark.parametrize(
    "text",
    [
        f"I will look it up. <tool_call>{CALL}</tool_call>",
        f"I will look it up: {CALL}",
        'I will look it up: measure(metric="mrr")',
        '`measure(metric="mrr")`',
        f"```xml\n<tool_call>{CALL}</tool_call>\n```",
        f"    <tool_call>{CALL}</tool_call>",
        f"<tool_call>{CALL}</tool_call>\n\n{NOTE}",
        f"Let me measure it.\n\n```json\n{CALL}\n```\n\nThen the note follows.",
    ],
)
def test_a_printed_call_is_found_in_other_places(text):
    assert verdict(text) is Flaw.PRINTED_CALL


def test_with_no_tools_only_markup_is_a_call():
    assert {verdict(call, tools=()) for call in MARKED_CALLS} == {Flaw.PRINTED_CALL}
    assert verdict(CALL, tools=()) == CALL


@pytest.mark.parametrize(
    "text",
    [
        f"<think>\nThey want a note.\n</think>\n\n{NOTE}",
        f"\n<think></think>{NOTE}",
        f"<think>One.</think><think>Two.</think>{NOTE}",
        f"<think>I could send <tool_call>{CALL}</tool_call>, and end with `</think>`.\n```\n</think>\n{NOTE}",
        f"They want a note.\n</think>\n\n{NOTE}",
        f"They want a note.</think>{NOTE}",
        f"<thinking>Hm.</thinking>\n{NOTE}",
        f"[THINK]Hm.[/THINK]{NOTE}",
        f"<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>{NOTE}<|return|>",
        f"<|channel|>final<|message|>{NOTE}",
        f"analysisWe need a note.assistantfinal{NOTE}",
        f"{NOTE}<|im_end|>",
    ],
)
def test_finished_reasoning_is_taken_off_the_answer(text):
    assert verdict(text) == NOTE


@pytest.mark.parametrize(
    "text",
    [
        "<think>They want a note, so",
        "<think>They want a note.</think>",
        "They want a note.\n</think>\n",
        f"<think>Hm.\n\n{NOTE}",
        f"{NOTE}\n\n<think>Is that enough?",
        f"{NOTE}\n</think>\nIt rose.",
        f"{NOTE} <think>Is that so?</think> It rose.",
        "<|channel|>analysis<|message|>They want a note.<|end|>",
        "analysisWe need a note.",
    ],
)
def test_other_reasoning_is_a_flaw(text):
    assert verdict(text) is Flaw.REASONING


@pytest.mark.parametrize(
    "text", ["", " \n\u200b", "...", "---", "**", "# Note", "# Note\n\n## Risks\n-", "Note\n====", "```markdown\n```"]
)
def test_a_reply_with_nothing_in_it(text):
    assert (verdict(text), verdict(text, Due.ANSWER), verdict(text, Due.LAST_WORD)) == (Flaw.EMPTY, Flaw.EMPTY, "")


@pytest.mark.parametrize(
    "text",
    [
        "0",
        "[]",
        "👍",
        "#1 in sales",
        "減少した",
        f"# Formats\n\nQwen prints:\n\n```\n<think>Hm.</think>\n<tool_call>{CALL}</tool_call>\n```",
        f"# Formats\n\n- Qwen:\n\n  ~~~\n  <tool_call>{CALL}\n  ~~~\n",
        f"# Formats\n\nQwen prints:\n\n    <tool_call>{CALL}</tool_call>\n",
        f"# API\n\nSend:\n\n```json\n{CALL}\n```",
        "`<think>` opens the reasoning, `</think>` ends it, and `<function=measure>` is a call.",
        "Qwen wraps its reasoning in <think> and </think> tags, and a call in <tool_call> tags.",
        "Some templates leave only </think> in the reply. Mistral starts a call with [TOOL_CALLS] instead.",
        "We measure (roughly) each month, and read_file(path) opens a file.",
        'Call `measure(metric="mrr")` to get it.',
        '{"name": "measure", "kind": "noun"}',
        'OPEN, CLOSE = "<think>", "</think>"\nEND = "</think>"\nCALL = "<tool_call>{"\n',
        'def measure(metric):\n    return 1\n\n\nmeasure(metric="mrr")',
        "I can't help but notice that churn fell.",
        "Dear Ann,\n\nI cannot provide a refund.",
    ],
)
def test_an_answer_is_kept_as_it_is(text):
    assert verdict(text) == text


def test_markup_from_the_inputs_may_be_repeated_but_excuses_no_call():
    log = '<think>\nIt is late.\n</think>\n<tool_call>{"name": "get_time", "arguments": {}}</tool_call>'
    prompt = f"Report on this log:\n\n{log}"
    for text in (log, f"# Fault\n\nThe bot printed:\n\n{log}\n\nIt should not.", "It printed <tool_call>{...} twice."):
        assert verdict(text, prompt=prompt) == text
        assert verdict(text) != text
    assert verdict(f"I will check.\n<tool_call>{CALL}</tool_call>", prompt=prompt) is Flaw.PRINTED_CALL
    assert verdict(f"<think>A log.</think>{NOTE}", prompt=prompt) == NOTE
    assert verdict(f"It is a log.\n</think>\n\n{NOTE}", prompt=prompt) == NOTE


def test_the_strings_in_json_are_left_alone():
    value = '{"text": "It ends.</think>Then more."}'
    assert verdict(value, Due.JSON) == value
    assert verdict("<think>Hm.</think>[1]", Due.JSON) == "[1]"


def test_headings_alone_are_an_outline_if_one_was_asked_for():
    assert verdict("# Plan\n## Risks", prompt="Give me an outline.") == "# Plan\n## Risks"


@pytest.mark.parametrize(
    "text",
    [
        "I'm sorry, but I can't help with that.",
        "As an AI language model, I cannot write financial documents.",
        "# Note\n\nI am unable to assist with this request.",
        "I must respectfully decline this request.",
    ],
)
def test_a_refusal_in_words_is_no_document_but_may_be_an_answer(text):
    assert {verdict(text, due) for due in (Due.DOCUMENT, Due.SENTENCES, Due.CODE)} == {Flaw.DECLINED}
    assert verdict(text, Due.ANSWER) == text


@pytest.mark.parametrize(
    ("text", "stop", "wanted"),
    [
        ("Churn fell. It was 2.5 and", "length", "Churn fell."),
        ("- Hire\n- Ship\n- Rai", "length", "- Hire\n- Ship"),
        ("Churn fell to 2.", "length", Flaw.NO_ROOM),
        ("", "length", Flaw.NO_ROOM),
        ("<think>First, the risks. Then", "length", Flaw.NO_ROOM),
        ("Here are the risks:", "end", Flaw.NO_SENTENCE),
    ],
)
def test_a_capped_reply_is_its_whole_sentences(text, stop, wanted):
    assert verdict(text, Due.SENTENCES, stop=stop) == wanted


def test_a_call_that_used_every_token_was_cut_off_whatever_the_server_says():
    def after(tokens):
        call = ToolCall("1", "write_file", {"path": "a.md", "content": "Churn fe"})
        return judged(Reply("", (call,), "tool_calls", Usage(10, tokens)), request(), Due.DOCUMENT)

    assert (flaw_of(after(150)), after(150).tool_calls, flaw_of(after(149))) == (Flaw.CUT_OFF, (), None)


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.md", f"<think>Hm.</think>{NOTE}", "reasoning"),
        ("a.py", "<think>\nHm.\n</think>\nx = 1", "reasoning"),
        ("a.md", f"{NOTE}\n<tool_call>{CALL}", "tool call"),
        ("a.md", "I cannot help with that.", "refusal"),
        ("a.py", f'SAMPLE = """\n<think>Hm.</think>\n<tool_call>{CALL}\n"""', None),
        ("a.json", f"[{CALL}]", None),
    ],
)
def test_the_text_of_a_file(name, text, problem):
    objection = objection_to_file(name, text, request(), is_owed=True)
    assert problem in objection if problem else objection is None
