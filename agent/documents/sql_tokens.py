"""The tokens of SQL text, with their places. They serve `sql.py` even where the text cannot be parsed."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlglot import tokenizer_core


class TokenKind(Enum):
    WORD = auto()  # a keyword, or a name with no quotes
    QUOTED_NAME = auto()
    STRING = auto()
    NUMBER = auto()
    PARAMETER = auto()
    SIGN = auto()


KINDS = {  # by sqlglot's names for them
    "STRING": TokenKind.STRING,
    "HEREDOC_STRING": TokenKind.STRING,
    "BYTE_STRING": TokenKind.STRING,
    "IDENTIFIER": TokenKind.QUOTED_NAME,
    "NUMBER": TokenKind.NUMBER,
}


@dataclass(frozen=True)
class Token:
    kind: TokenKind
    value: str  # with no quotes and no `$`; empty for a `?`
    start: int
    end: int

    @property
    def is_name(self) -> bool:
        """Whether it could be one. Only the parser can tell a name from a keyword."""
        return self.kind in (TokenKind.WORD, TokenKind.QUOTED_NAME)

    def is_word(self, *words: str) -> bool:
        return self.kind is TokenKind.WORD and self.value.lower() in words

    def is_sign(self, sign: str) -> bool:
        return self.kind is TokenKind.SIGN and self.value == sign


def tokenize(text: str) -> list[Token] | None:
    """None if a string, a quoted name or a comment is never closed."""
    from sqlglot.dialects.duckdb import DuckDB
    from sqlglot.errors import TokenError

    try:
        theirs = DuckDB().tokenize(text)
    except TokenError:
        return None
    found: list[Token] = []
    for token in (_converted(one, text) for one in theirs):
        if found and found[-1].is_sign("$"):
            dollar = found.pop()
            found.append(Token(TokenKind.PARAMETER, token.value, dollar.start, token.end))
        else:
            found.append(token)
    return found


def _converted(token: "tokenizer_core.Token", text: str) -> Token:
    start, end = token.start, token.end + 1
    written = text[start:end]
    if token.token_type.name in KINDS:
        return Token(KINDS[token.token_type.name], token.text, start, end)
    if written == "?":
        return Token(TokenKind.PARAMETER, "", start, end)
    if written[:1].isidentifier():
        return Token(TokenKind.WORD, written, start, end)
    return Token(TokenKind.SIGN, written, start, end)
