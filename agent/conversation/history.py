"""The conversation as a model is shown it.

Each request begins as the last one did, so that a provider can cache it. When that no longer fits, the earlier
messages become a line each, all at once, and the requests share a prefix again. No model writes those lines, so they
cost nothing and hold no new claim.
"""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace

from agent.conversation.record import Act, Call, Exchange, Response, Round, Shortening, Told
from agent.conversation.scene import Scene
from agent.executor import window
from agent.executor.prompts import joined, section
from agent.models.base import Message, Reply, ToolCall, ToolOutcome, ToolResults, Usage, UserMessage, estimate_tokens
from agent.words import clipped_line, search_words

# Of the history's room, just after a shortening. The rest is for the messages to come.
FOR_NEWS, FOR_SUMMARY, FOR_RECENT = 0.35, 0.25, 0.1
MOST_RECALLED = 3
INTERRUPTED = "It was interrupted."
GONE = "There is none now."
# It is tried once a sentence, as a paste may be one long line.
_QUESTION = re.compile(r"(?<![^.;!\n。！])[^.;!\n。！]*[?？؟]")

Earlier = list[tuple[Exchange, Response]]
Replies = Callable[[Exchange, Response], list[Message]]  # what follows a message


def statements_in(message: str) -> str:
    """Without its questions: "Is MRR $2M?" does not say that it is."""
    return _QUESTION.sub("", message).strip()


def with_calls(exchange: Exchange, response: Response) -> list[Message]:
    """As the model gave them."""
    messages: list[Message] = []
    for one in response.rounds:
        outcomes = tuple(_outcome(call, exchange) for call in one.calls)
        calls, usage = tuple(outcome.call for outcome in outcomes), Usage(output_tokens=one.tokens)
        messages += [Reply(one.text, calls, "tool_calls", usage, native=one.native), ToolResults(outcomes)]
    is_in_a_round = bool(response.actions and response.rounds and response.rounds[-1].text)
    if response.answer and not is_in_a_round:
        messages.append(Reply(response.answer))
    return messages or [Reply(exchange.outcome or INTERRUPTED)]


def _outcome(call: Call, exchange: Exchange) -> ToolOutcome:
    content = (exchange.outcome or INTERRUPTED) if call.result is None else call.result
    return ToolOutcome(ToolCall(call.id, call.tool, call.arguments), content, call.is_error)


class History:
    def __init__(self, scene: Scene, room: int, replies: Replies = with_calls) -> None:
        """`room` is in tokens."""
        self._exchange, self._earlier = scene.exchange, scene.earlier
        self._room, self._replies = room, replies

    @property
    def room_for_news(self) -> int:
        return int(self._room * FOR_NEWS)

    def tell(self, situation: dict[str, str]) -> Told:
        """What goes with the new message, after a shortening if it takes one."""
        told = self._news(situation, None)
        if not self._earlier or sum(map(window.size, self.before(told))) + self._size_of_new(told) <= self._room:
            return told
        return self._news(situation, self._shortened())

    def before(self, told: Told) -> list[Message]:
        """All that comes before the new message."""
        at, shortening = self._in_force(told.shortening)
        messages: list[Message] = []
        if shortening and shortening.summary:
            messages.append(UserMessage(section("Earlier in this conversation", shortening.summary)))
        for exchange, response in self._earlier:
            if shortening is None or exchange.number >= at:
                messages += [UserMessage(said(exchange, response.told)), *self._replies(exchange, response)]
            elif exchange.number >= shortening.start:
                messages += self._briefly(exchange, response, shortening.result_room)
        return messages

    def _size_of_new(self, told: Told) -> int:
        return estimate_tokens(said(self._exchange, told))

    def _in_force(self, new: Shortening | None) -> tuple[int, Shortening | None]:
        """The latest shortening, with the number of the message at which it was made."""
        if new:
            return self._exchange.number, new
        made = [(exchange.number, response.told.shortening) for exchange, response in self._earlier]
        return next((pair for pair in reversed(made) if pair[1]), (0, None))

    def _briefly(self, exchange: Exchange, response: Response, result_room: int) -> list[Message]:
        rounds = [_clipped(one, result_room) for one in response.rounds]
        brief = replace(response, rounds=rounds, answer=window.clip(response.answer, 2 * result_room))
        return [UserMessage(window.clip(said(exchange, Told()), 2 * result_room)), *self._replies(exchange, brief)]

    def _news(self, situation: dict[str, str], new: Shortening | None) -> Told:
        at, shortening = self._in_force(new)
        known: dict[str, str] = {}
        for exchange, response in self._earlier:
            if exchange.number >= at:
                known |= response.told.digests
        parts = situation | (self._recalled(shortening) if shortening else {})
        changed = {title: text for title, text in parts.items() if known.get(title, _digest("")) != _digest(text)}
        news = joined(*(section(title, text or GONE) for title, text in changed.items()))
        return Told(news=news, digests={title: _digest(text) for title, text in changed.items()}, shortening=new)

    def _shortened(self) -> Shortening:
        """The last exchange always stays, since "that" is most often about it."""
        room = int(self._room * FOR_RECENT)
        result_room = max(room // 3, 40)
        start = len(self._earlier) - 1
        room -= sum(map(window.size, self._briefly(*self._earlier[start], result_room)))
        while start and (size := sum(map(window.size, self._briefly(*self._earlier[start - 1], result_room)))) <= room:
            start, room = start - 1, room - size
        summary = _summary(self._earlier[:start], int(self._room * FOR_SUMMARY))
        return Shortening(summary=summary, start=self._earlier[start][0].number, result_room=result_room)

    def _recalled(self, shortening: Shortening) -> dict[str, str]:
        """Those of the messages that the summary had no room for which share the rarest words with the new one."""
        words = {exchange.number: {*search_words(_line(exchange, response))} for exchange, response in self._earlier}
        wanted = {*search_words(self._exchange.message)}
        holders = {word: sum(word in own for own in words.values()) for word in wanted}
        rare = {word for word, count in holders.items() if 0 < count <= MOST_RECALLED}
        lines = {
            exchange.number: line
            for exchange, response in self._earlier
            if exchange.number < shortening.start and (line := _line(exchange, response)) not in shortening.summary
        }
        scores = {number: sum(1 / holders[word] for word in rare & words[number]) for number in lines}
        best = sorted(filter(scores.__getitem__, scores), key=lambda number: (-scores[number], -number))
        return {f"Message {number}, from earlier": lines[number] for number in sorted(best[:MOST_RECALLED])}


def said(exchange: Exchange, told: Told) -> str:
    attached = f"\n(Attached with it: {clipped_line(', '.join(exchange.attached), 300)})" if exchange.attached else ""
    return joined(told.news, section(f"Message {exchange.number}", exchange.message + attached))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _clipped(one: Round, room: int) -> Round:
    calls = [
        call if call.result is None else replace(call, result=window.clip(call.result, room)) for call in one.calls
    ]
    return replace(one, calls=calls, native=None)


def _summary(earlier: Earlier, room: int) -> str:
    """Decisions first, then work, then what the user stated, then answers, which can be looked up again."""

    def rank(pair: tuple[Exchange, Response]) -> tuple[int, int]:
        exchange, response = pair
        if any(action.act == Act.REMEMBER for action in response.actions):
            return 0, -exchange.number
        if response.work:
            return 1, -exchange.number
        is_a_statement = not response.looks and statements_in(exchange.message)
        return 2 if is_a_statement else 3, -exchange.number

    kept = {}
    for exchange, response in sorted(earlier, key=rank):
        line = _line(exchange, response)
        if (size := estimate_tokens(line)) <= room:
            kept[exchange.number], room = line, room - size
    left_out = [f"({len(earlier) - len(kept)} more messages are left out.)"] if len(kept) < len(earlier) else []
    return "\n".join([*(kept[number] for number in sorted(kept)), *left_out])


def _line(exchange: Exchange, response: Response) -> str:
    decided = [f"Decided: {action.text}" for action in response.actions if action.act == Act.REMEMBER]
    if decided and not response.work:
        return f"{exchange.number}. {' '.join(decided)}"
    answer = clipped_line(response.answer, 240 if response.looks else 100)
    flagged = "(It had flags.)" if response.flags else ""
    after = joined(*decided, answer, flagged, clipped_line(exchange.outcome, 100), by=" ")
    return f"{exchange.number}. User: {clipped_line(exchange.message, 240)} You: {after}"
