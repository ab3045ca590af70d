"""The conversation at this prompt. Every change to it is on disk before it is acted on."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agent.conversation.record import Exchange, Response, Told, Transcript
from agent.conversation.shelf import Shelf
from agent.engine.assignment import collect_inputs
from agent.engine.files import InputFile, file_hash
from agent.engine.state import RunState
from agent.errors import InputError
from agent.run.details import RunKind
from agent.wiring.session import Session
from agent.words import clipped_line

LONGEST_TITLE = 60
MOST_MESSAGES = 1_000


class Talk:
    def __init__(self, session: Session, transcript: Transcript) -> None:
        self._shelf = Shelf(session.places.conversations)
        self._session = session
        self.transcript = transcript

    @classmethod
    def new(cls, session: Session, title: str) -> "Talk":
        """It is stored with its first change."""
        title = clipped_line(title, LONGEST_TITLE)
        return cls(session, Transcript(id=secrets.token_hex(4), title=title, workspace=session.settings.workspace))

    @property
    def has_asked(self) -> bool:
        """Whether the last answer ended with a question, to which one letter or digit may be the reply."""
        return any(response.answer.rstrip().endswith(("?", "？")) for _, response in self.transcript.responses[-1:])

    def _change(self, change: Callable[[Transcript], Transcript]) -> None:
        self.transcript = self._shelf.change(self.transcript, change)

    def files_with(self, paths: list[str]) -> tuple[list[InputFile], list[str]]:
        """Blocking. The conversation's files as they are now with these added, and the names of those."""
        new = collect_inputs(paths)
        kept = [] if new and self.transcript.sample_notice else self.transcript.files
        present = []
        for file in kept:
            with suppress(OSError):
                present.append(replace(file, sha256=file_hash(Path(file.path))))
        if gone := sorted({file.name for file in kept} - {file.name for file in present}):
            self._session.on_notice(
                f"No longer attached, since it cannot be read: {clipped_line(', '.join(gone), 300)}."
            )
        added, known = {file.path for file in new}, {file.path for file in present}
        files = collect_inputs([*present, *(file for file in new if file.path not in known)])
        return files, [file.name for file in files if file.path in added]

    def begin(self, message: str, files: list[InputFile], attached: list[str]) -> Exchange:
        if len(self.transcript.exchanges) >= MOST_MESSAGES:
            raise InputError(f"A conversation holds {MOST_MESSAGES:,} messages at most. /new starts another.")

        def with_message(old: Transcript) -> Transcript:
            number = max((exchange.number for exchange in old.exchanges), default=0) + 1
            exchange = Exchange(number=number, message=message, turn=secrets.token_hex(6), attached=attached)
            notice = None if attached else old.sample_notice
            return replace(old, files=files, sample_notice=notice, exchanges=[*old.exchanges, exchange])

        self._change(with_message)
        return self.transcript.exchanges[-1]

    def abandon(self, exchange: Exchange) -> None:
        """The message got no response, so no later request has it."""

        def without(old: Transcript) -> Transcript:
            others = [other for other in old.exchanges if other.turn != exchange.turn]
            return replace(old, exchanges=others, abandoned=[*old.abandoned, exchange.turn])

        self._change(without)

    def note_response(self, exchange: Exchange, response: Response, outcome: str = "") -> None:
        def noted(one: Exchange) -> Exchange:
            if one.turn == exchange.turn:
                return replace(one, response=response, outcome=outcome)
            if response.told.shortening and one.response and one.number < exchange.number:
                return replace(one, response=replace(one.response, told=Told()))  # it is never shown again
            return one

        self._change(lambda old: replace(old, exchanges=[*map(noted, old.exchanges)]))

    def note_look_at_code(self, turn: str, project: str) -> None:
        self._change(lambda old: replace(old, project=project, code_turns=[*old.code_turns, turn]))

    def set_aside(self, names: list[str]) -> None:
        self._change(lambda old: replace(old, files=[file for file in old.files if file.name not in names]))

    def note_run(self, state: RunState) -> None:
        """A run that is new to the conversation brings its inputs, in place of the files that were attached."""

        def with_run(old: Transcript) -> Transcript:
            if state.run_id in old.runs and state.created.kind == RunKind.CODE:  # later changes rest on this one
                return old
            new = replace(old, runs=[*(other for other in old.runs if other != state.run_id), state.run_id])
            new = replace(new, project=state.details.project or old.project)
            if state.run_id in old.runs or not state.inputs:
                return new
            files = [InputFile(**given) for given in state.created.inputs]
            return replace(new, files=files, sample_notice=state.details.notice)

        self._change(with_run)
