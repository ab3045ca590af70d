"""A small model answers a question about the code: it picks a definition, and says what that does."""

from agent.coding.context.outline import Survey
from agent.coding.context.relevance import RequestTerms
from agent.coding.context.symbols import bodies, language_of, symbols
from agent.coding.roles.guide import GuideRole
from agent.coding.workspace.source import skim
from agent.executor.prompts import joined
from agent.executor.schemas import closed
from agent.executor.window import clip
from agent.run.values import Value

MOST_FILES = 5
MOST_CHOICES = 8
MOST_OTHERS = 3  # that the answer names, since the pick may be wrong
MOST_READ = 256 * 2**10  # bytes
MOST_LINES = 40  # of a definition
LONGEST_REPLY = 120  # tokens
CANDIDATES: Value[dict[str, str]] = Value("candidates", dict[str, str])


class SmallGuide(GuideRole):
    async def answer(self, project: Survey) -> str:
        turn, question = self.turn, clip(self.turn.task, 200)
        candidates = await turn.record(CANDIDATES, lambda: self._candidates(project.relevant))
        if not candidates:
            return "No definition has a word of the question. Name a function or a file, or use a larger model."
        asked = "\n".join([*candidates, "", question, "Which of these answers that?"])
        choice = await turn.ask_once("choice of a place", asked).reply_as(closed({"place": {"enum": [*candidates]}}))
        code = clip(candidates[choice["place"]], 500)
        conversation = turn.ask_once(
            "answer", f"```\n{code}\n```\n{question}\nAnswer in two sentences, from this code."
        )
        reply = await conversation.reply(max_tokens=LONGEST_REPLY, may_be_cut=True)
        others = ", ".join([f"`{place}`" for place in candidates if place != choice["place"]][:MOST_OTHERS])
        also = f"These also have the question's words: {others}." if others else ""
        return joined(f"A small model picked `{choice['place']}`.", reply.text.strip(), also)

    def _candidates(self, paths: list[str]) -> dict[str, str]:
        """Blocks. The source of the definitions that have most of the question's words, by place and name."""
        terms, scored = RequestTerms.of(self.turn.task), []
        for path in paths[:MOST_FILES]:
            source, language = skim(self.turn.copy.project / path, MOST_READ, self.turn.encoding), language_of(path)
            found = symbols(source, language) if language else []
            for symbol, text in zip(found, bodies(source, found, MOST_LINES), strict=True):
                score = terms.weight_of(symbol.name, f"{path} {text}")
                scored.append((score, f"{path}:{symbol.line} {symbol.name}", text))
        best = sorted(scored, key=lambda entry: -entry[0])[:MOST_CHOICES]
        return {place: text for score, place, text in best if score}
