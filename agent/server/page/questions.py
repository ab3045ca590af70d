"""A question as a card: what is to be decided, then a form with a button for each choice."""

import re
from collections import Counter
from html import escape
from typing import Any

from agent.engine.state import Question
from agent.engine.workflow_file import dump_workflow, parse_workflow
from agent.server.page import changes
from agent.server.page.documents import Documents
from agent.server.page.markup import clipped, disclosure, key, listing, notes
from agent.tracer.text import LARGEST_VALUE, count, one_line, plain

TITLES = {
    "plan": "Approve the plan",
    "permission": "Permission needed",
    "approval": "Approval needed",
    "input": "A question for you",
    "limit": "A limit was reached",
    "unknown_outcome": "Did this happen?",
}
LABELS = {
    "": {"revise": "Request changes", "fix": "Propose a fix", "replace": "Replace the code"},
    "permission": {"approve": "Allow once"},
    "unknown_outcome": {"approve": "Do it again", "done": "It happened, go on", "reject": "Stop this step"},
    "limit": {"approve": "Raise the limit", "reject": "Stop here"},
    "input": {"approve": "Send answer", "reject": "Go on with an assumption"},
}
MOST_FLAGGED = 40
MOST_STEPS = 200


def card(question: Question, run: str, documents: Documents, refusal: str | None) -> str:
    """`refusal` says why the question can only be rejected here."""
    data, title = question.data, TITLES.get(question.kind, "Review")
    placed: tuple[str, ...] = ()  # choices that have their buttons in the body
    if question.kind == "plan" and "workflow" in data:
        body, placed = _plan(question), ("edit",)
    elif "changes" in data:
        title, body = "Review the change", changes.review_of(data, run)
        if "approve" in question.choices:
            body += f'<p class="soft lines">Approve writes these changes to <code>{escape(data["project"])}</code>.</p>'
    elif "documents" in data:
        title = f"Review {count(len(data['documents']), 'document')}"
        body, placed = (
            notes(_remarks(question.text)) + _flagged(question) + documents.show("review"),
            ("confirm", "remove", "correct"),
        )
    else:
        body = _words(question)
    # The service saves no permission, so it has no "always".
    choices = ["reject"] if refusal else [choice for choice in question.choices if choice not in (*placed, "always")]
    name = f"q{key(question.id)}"
    step = "" if question.kind in ("plan", "review") else f" <small>step {escape(question.step)}</small>"
    return (
        f'<section class="question" aria-labelledby="{name}"><h2 id="{name}">{title}{step}</h2>'
        f'<a class="skip" href="#{name}-end">Skip to your decision</a>{body}'
        f"{notes(filter(None, [refusal]))}"
        f'<span id="{name}-end"></span>{_decision(question, choices)}</section>'
    )


def _words(question: Question) -> str:
    text = question.text
    if question.kind == "unknown_outcome":  # its last line explains the choices, as the buttons do here
        text = re.sub(r"(\nCheck whether it happened):.*\Z", r"\1.", text)
    text, marker, rest = clipped(text).partition("\n@@")
    is_exact = question.kind == "permission" and "download" not in question.data
    html = f"<pre>{escape(text)}</pre>" if is_exact else f'<p class="lines">{escape(text)}</p>'
    return html + (changes.diff(f"@@{rest}", "the file") if marker else "")


def _decision(question: Question, choices: list[str]) -> str:
    """A choice that would drop the typed words is refused while there are any: "yes, but…" must not pass for a yes."""
    uses = dict.fromkeys(question.data.get("needs_text", ()), "required")
    label = ""
    if "revise" in choices:
        label, uses["reject"] = "What should change?", "optional"
    elif question.kind == "input" and "approve" in choices:
        label, uses["approve"] = "Your answer", "required"
    elif question.kind == "limit" and "approve" in choices:
        label, uses["approve"] = "Another limit (optional)", "optional"
    elif "replace" in choices:
        label, uses["fix"] = "New code, or how to fix it", "optional"
    elif uses or question.kind == "approval":
        label, uses = "Comment" if uses else "Comment (optional)", dict.fromkeys(choices, "optional") | uses
    # The box is named after the step, so that its words outlive a review that is asked again.
    box = f'id="t{key(question.step + question.kind)}" rows="1" aria-label="{label}" placeholder="{label}"'
    labels = LABELS[""] | LABELS.get(question.kind, {})
    looks = {"approve": "primary", "accept": "primary", "reject": "" if question.kind == "input" else "danger"}
    if question.kind == "unknown_outcome":  # repeating the call is no safer a default than the others
        del looks["approve"]
    buttons = "".join(
        _button(name, labels.get(name, name.capitalize()), f'data-words="{uses.get(name, "")}"', looks.get(name, ""))
        for name in choices
    )
    return _form(question, f"<textarea {box}></textarea>" * bool(label) + f"<div>{buttons}</div>", "decide")


def _form(question: Question, html: str, look: str) -> str:
    return f'<form class="{look}" data-question="{escape(question.id)}"><p role="alert"></p>{html}</form>'


def _button(choice: str, text: str, attributes: str, look: str = "small") -> str:
    return f'<button value="{escape(choice)}" class="{look}" {attributes}>{escape(text)}</button>'


def _plan(question: Question) -> str:
    data = question.data
    steps = data["workflow"]["steps"]
    more = [f"{count(len(steps) - MOST_STEPS, 'more step')} are under Edit the plan."] * (len(steps) > MOST_STEPS)
    text = data.get("draft") or dump_workflow(parse_workflow(data["workflow"]))
    editor = (
        f'<textarea id="e{key(question.id)}" class="code" rows="14" spellcheck="false" aria-label="The plan as YAML">\n'
        f"{escape(text)}</textarea>{_button('edit', 'Use this plan', 'data-words=required')}"
    )
    return (
        notes([f"Your edit was not used. {data['problem']}"] if "problem" in data else [], "bad")
        + f'<p class="lead">{escape(data["goal"])}</p>'
        + listing((_step(step, data.get("definitions", {})) for step in steps[:MOST_STEPS]), "plan", "ol")
        + notes([*data.get("notes", ()), *more])
        + disclosure(f"edit {question.id}", "Edit the plan", _form(question, editor, "edit"), is_open="problem" in data)
    )


def _step(step: dict[str, Any], definitions: dict[str, str]) -> str:
    what = step.get("description") or step.get("prompt") or step.get("tool") or step["type"]
    facts = {
        "step": [step["id"]],
        "after": step.get("depends_on"),
        "uses": [step["tool"]] if step.get("tool") else step.get("tools"),
        "writes": step.get("produces"),
        "only if": [step["when"]] if step.get("when") else None,
    }
    listed = " · ".join(f"{name} <code>{escape(', '.join(values))}</code>" for name, values in facts.items() if values)
    why = definitions.get(step["id"]) or step.get("explanation")
    html = f"<b>{escape(one_line(what, 200))}</b>" + (f"<p>{escape(why)}</p>" if why and why != what else "")
    if not (exact := step.get("prompt") or step.get("inputs")):
        return f'{html}<p class="soft">{listed}</p>'
    return html + disclosure(f"step {step['id']}", listed, f"<pre>{escape(plain(exact, LARGEST_VALUE))}</pre>")


def _remarks(text: str) -> list[str]:
    """What a review says besides its lists and instructions, which the page shows in its own way."""
    before, _, after = f"\n{text}".rpartition("\nReview th")
    said = [line for line in after.split("\n") if line.startswith(("Restated: ", "Flags are not marked"))]
    return [*filter(None, [before.strip()]), *said]


def _flagged(question: Question) -> str:
    if not (flagged := question.data.get("flagged")):
        return ""
    twins: Counter[str] = Counter()

    def row(figure: dict[str, Any]) -> str:
        number, text = figure["number"], escape(figure["text"])
        # Numbers shift as figures are settled, and a half-typed correction must stay with its own figure.
        name = key(f"{question.step} {figure['file']} {text} {figure['sentence']}")
        twins[name] += 1
        box = f'id="c{name}-{twins[name]}" aria-label="Correct {text} to" placeholder="Correct to…"'
        controls = (
            f"<input {box} autocomplete=off>"
            + _button(
                "correct", "Correct", f'data-words="required" data-prefix="{number}=" aria-label="Correct {text}"'
            )
            + _button("confirm", "Confirm", f'data-prefix="{number}" aria-label="Confirm {text}"')
            + _button("remove", "Remove", f'data-prefix="{number}" aria-label="Remove {text}"')
        )
        about = f'{escape(one_line(figure["sentence"], 200))} <span class="soft">{escape(figure["file"])}</span>'
        return f'<p><b class="bad">{text}</b> {about}</p>{_form(question, controls, "settle")}'

    rows = [*map(row, flagged[:MOST_FLAGGED])]
    if len(flagged) > 1:
        everything = _button("confirm", f"Confirm all {len(flagged):,}", 'data-prefix="all"')
        more = f"{len(flagged) - MOST_FLAGGED:,} more are marked below." * (len(flagged) > MOST_FLAGGED)
        rows.append(f"<p>{more}</p>{_form(question, everything, 'settle')}")
    hint = '<p class="hint">Confirming or correcting a figure makes you its source. Remove takes out its sentence.</p>'
    return f"<h3>No source was found for {count(len(flagged), 'figure')}</h3>{hint}{listing(rows, 'flagged')}"
