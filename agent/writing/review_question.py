"""What a review of documents asks, as data and in plain text."""

from collections.abc import Iterator, Mapping, Sequence

from agent.engine.state import RunState
from agent.executor.prompts import assumptions_in
from agent.run.documents import FiguresByFile, TextChange, tally
from agent.run.questions import Ask, Correction, DocumentReview, Flag, FlaggedFigure
from agent.tracer.text import one_line
from agent.writing import altered, checking
from agent.writing.corrections import OwnCorrection, corrections_for, flagged_in
from agent.writing.for_reviewer import changes_in, messages_of, revised_passages

MOST_LISTED = 40


def question(
    state: RunState,
    found: FiguresByFile,
    texts: Mapping[str, str],
    own: Sequence[OwnCorrection],
    restated: list[str],
    remark: str,
    last_edit: Mapping[str, TextChange],
) -> Ask:
    """`texts` are the documents as they are now, and `own` the corrections that the person has made so far.

    `last_edit` is what their last removal or correction did, by document.
    """
    flags = [
        Flag(
            number=number,
            file=name,
            text=figure.text,
            sentence=figure.sentence,
            line=figure.line,
            verdict=figure.verdict,
            reason=figure.reason,
            expected=figure.expected,
        )
        for number, (name, figure) in enumerate(flagged_in(found), start=1)
    ]
    notes = [f"Restated: {line}." for line in restated]
    if unmarked := dict.fromkeys(flag.file for flag in flags if checking.is_formatted(flag.file)):
        notes.insert(0, f"Flags are not marked in {', '.join(unmarked)}. To change a figure there, edit the file.")
    opening = [remark] if remark else []
    review = DocumentReview(
        documents=list(found),
        flagged=[FlaggedFigure(number=f.number, file=f.file, text=f.text, sentence=f.sentence) for f in flags],
        flags=flags,
        corrections=corrections_for(found, own, fixed=list(filter(checking.is_formatted, found))),
        alterations=altered.alterations_of(state, texts),
        unconfirmed=altered.unconfirmed_in(state, texts),
        remarks=[*opening, *notes],
        messages=[] if remark else messages_of(state),
        assumptions=assumptions_in(state.parameters),
        revised=revised_passages(state, texts),
        undoable=[one for name, edit in last_edit.items() for one in changes_in(name, edit.old, edit.new)],
    )
    lines = [
        *opening,
        f"Review {'these documents' if len(found) > 1 else 'this document'} in {state.created.folder}",
        *(f"  {name}: {tally(figures)}" for name, figures in found.items()),
        *notes,
        *_listed("Changed after writing:", altered.alteration_lines(review.alterations)),
        *_listed("To confirm:", [altered.unconfirmed_line(one) for one in review.unconfirmed]),
        *_flag_lines(flags),
        *_correction_lines(review.corrections),
        "Approve, ask for changes with revise, or reject. Edits that you make in the files are kept.",
    ]
    return review.ask("\n".join(lines))


def _listed(heading: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield heading
    yield from (f"  {line}" for line in lines[:MOST_LISTED])
    if len(lines) > MOST_LISTED:
        yield f"  and {len(lines) - MOST_LISTED} more, which --json lists"


def _flag_lines(flags: list[Flag]) -> Iterator[str]:
    if not flags:
        return
    yield "Flagged:"
    for flag in flags[:MOST_LISTED]:
        yield f"  {flag.number}. {flag.text} ({flag.file}, line {flag.line}): {flag.sentence[:200]}"
        yield f"     {one_line(flag.finding, 400)}"
    if len(flags) > MOST_LISTED:
        yield f"  and {len(flags) - MOST_LISTED} more, marked in the files"
    yield "Confirm or remove them by number (1, 3-4 or all), or correct one (1=NEW TEXT)."


def _correction_lines(corrections: list[Correction]) -> Iterator[str]:
    """All of them, since one answer accepts them all."""
    if corrections:
        yield "Corrections. Accept them all, or some by number:"
    for correction in corrections:
        yield f"  {', '.join(map(str, correction.numbers))}. {correction.basis}"
        yield from (f"     {at.old} → {at.new} ({at.file}, line {at.line})" for at in correction.places)
