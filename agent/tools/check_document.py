"""`check_document`: one input's figures, held against the other inputs."""

from pathlib import Path
from typing import Any, ClassVar, TypedDict

from agent.documents.formats import TableFormat, format_of
from agent.documents.periods import parse_period
from agent.documents.text import read_visible
from agent.engine.files import InputFile
from agent.engine.threads import in_thread
from agent.errors import InputError, nearest
from agent.run.documents import Figure, tally
from agent.tools import paths
from agent.tools.builtin import BuiltinTool, text
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import ToolContext, current_context

MOST_FLAGS = 40


class Findings(TypedDict):
    """Its keys are a stored format."""

    document: str  # the input's name
    not_sources: list[str]  # it, and any other input that is the same document
    tally: str
    flags: list[str]
    notices: list[str]
    facts: list[dict[str, Any]]  # those that its figures were held against, as `Fact.stored` gives them


class CheckDocumentTool(BuiltinTool):
    name = "check_document"
    conduct = Conduct(Does.COMPUTES, Gives.NO_FACTS, checks_an_input=True)
    description = (
        "Check every figure in an attached draft against the other inputs, and list the wrong ones with the right "
        "values. Always use it when asked to check or review a draft, which then stops being a source."
    )
    repeatable = True
    properties: ClassVar = {"path": text("The input's name"), "period": text("That it reports on, such as 2026-09")}
    required = ("path",)

    async def perform(self, path: str, period: str | None = None) -> Findings:
        return await in_thread(_checked, path, period, current_context())


def _checked(path: str, period: str | None, context: ToolContext) -> Findings:
    from agent.documents import figures  # every session loads this tool, and the check is slow to load
    from agent.documents.figures.inputs import gather

    draft = paths.for_reading(context, path).given
    if draft is None:
        names = [given.name for given in context.inputs]
        raise InputError(f"'{path}' is not an input, and only an input is checked this way.{nearest(path, names)}")
    document = figures.strip(read_visible(Path(draft.path), context.reading).text)
    same = [given for given in context.inputs if given.sha256 == draft.sha256 or _is_twin(given, document, context)]
    others = [given for given in context.inputs if given not in same]
    if not others:
        raise InputError(f"There is nothing to check {draft.name} against. Attach the files that its figures are from.")
    for given in context.inputs:
        context.note_input(given)
    where = (others, context.cache, context.reading, context.told)
    gathered = gather(*where, period=parse_period(period) if period else None, amounts_in=context.amounts_in)
    found = figures.check(document, gathered.evidence)
    flags = [_flag(figure) for figure in found if figure.is_unsupported]
    if len(flags) > MOST_FLAGS:
        flags[MOST_FLAGS:] = [f"and {len(flags) - MOST_FLAGS} more, which `journeyman check` lists."]
    ids = dict.fromkeys(id for figure in found for id in figure.facts)
    facts = [gathered.evidence.fact(id).stored() for id in ids]
    return Findings(
        document=draft.name,
        not_sources=[given.name for given in same],
        tally=tally(found),
        flags=flags,
        notices=gathered.notices,
        facts=facts,
    )


def _is_twin(given: InputFile, document: str, context: ToolContext) -> bool:
    from agent.documents.twins import Wording

    kind = format_of(Path(given.path))
    if isinstance(kind, TableFormat) and not kind.may_be_prose:
        return False
    try:
        return Wording(document).is_twin_of(Wording(read_visible(Path(given.path), context.reading).text))
    except InputError:  # gathering the sources says why it cannot be read
        return False


def _flag(figure: Figure) -> str:
    return f'{figure.text} is {figure.verdict}, in "{figure.sentence[:200]}" {figure.reason}'.strip()


def findings_in_words(findings: Findings) -> str:
    heading = f"{findings['document']}, against the other inputs: {findings['tally']}."
    return "\n".join([heading, *(f"- {flag}" for flag in findings["flags"]), *findings["notices"]])
