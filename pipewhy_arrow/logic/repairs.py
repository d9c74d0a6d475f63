"""Small changes to SQL's text or tokens, so that sqlglot parses forms that it otherwise refuses."""

import re
from typing import Final

from sqlglot import Dialect, Token, TokenType, exp

from pipewhy_arrow.logic.words import pieces

TSQL: Final = ("tsql", "fabric")

_GO: Final = re.compile(
    r"^[ \t]*(go(?:[ \t]+\d+)?)[ \t\r]*(?:--.*|;[ \t\r]*)?$", re.IGNORECASE | re.MULTILINE
)


def with_semicolons(sql: str, dialect: str) -> str:
    """T-SQL's ``GO`` becomes a semicolon. All else keeps its position."""
    lines = list(_GO.finditer(sql)) if dialect in TSQL else []
    if not lines:
        return sql
    code = {piece.start() for piece in pieces(sql, dialect) if piece["word"]}
    letters = list(sql)
    for line in lines:
        if line.start(1) in code:
            letters[line.start(1) : line.end(1)] = ";".ljust(len(line[1]))
    return "".join(letters)


def repaired(tokens: list[Token], dialect: Dialect) -> list[Token]:
    tokens = _bare_lambdas(tokens)
    outer = _outer(tokens)
    kinds = [tokens[at].token_type for at in outer]
    if TokenType.MERGE in kinds and TokenType.USING in kinds and TokenType.WHEN in kinds:
        return _merge(tokens, outer, kinds)
    if dialect in TSQL and kinds[:2] == [TokenType.DELETE, TokenType.FROM] and TokenType.FROM in kinds[2:]:
        return [tokens[0], *tokens[2:]]
    if kinds[:1] == [TokenType.CREATE] and TokenType.ALIAS in kinds[:-1]:
        start = outer[kinds.index(TokenType.ALIAS)] + 1
        if tokens[start].token_type in (TokenType.PIVOT, TokenType.UNPIVOT):
            return _bracketed(tokens, start, len(tokens))
    if kinds[:1] == [TokenType.SET]:
        return [
            _as(token, TokenType.EQ, "=") if token.token_type is TokenType.COLON_EQ else token
            for token in tokens
        ]
    return tokens


def note_matching(tree: exp.Expr, tokens: list[Token]) -> None:
    """Put back the BY NAME or BY POSITION of each action of a MERGE, which ``repaired`` took out."""
    if isinstance(tree, exp.Merge):
        outer = _outer(tokens)
        thens = [at for at in outer if _starts_action(tokens, at)]
        actions = [when.args["then"] for when in tree.args["whens"].expressions]
        writing = [action for action in actions if isinstance(action, exp.Update | exp.Insert)]
        for at, action in zip(thens, writing, strict=False):
            action.set("by", _matching(tokens, at))


def _starts_action(tokens: list[Token], at: int) -> bool:
    kinds = [token.token_type for token in tokens[at : at + 2]]
    return kinds in ([TokenType.THEN, TokenType.UPDATE], [TokenType.THEN, TokenType.INSERT])


def _matching(tokens: list[Token], then: int) -> str | None:
    found = [token.text.lower() for token in tokens[then + 2 : then + 4]]
    return found[1] if found in (["by", "name"], ["by", "position"]) else None


def _merge(tokens: list[Token], outer: list[int], kinds: list[TokenType]) -> list[Token]:
    """Without BY NAME or BY POSITION, and with brackets around a source that is a join."""
    thens = (at for at in outer if _starts_action(tokens, at) and _matching(tokens, at))
    spare = {at + step for at in thens for step in (2, 3)}
    tokens = [token for at, token in enumerate(tokens) if at not in spare]
    using, when = kinds.index(TokenType.USING), kinds.index(TokenType.WHEN)
    conditions = [outer[at] for at in range(using + 1, when) if kinds[at] in (TokenType.ON, TokenType.USING)]
    if TokenType.JOIN not in kinds[using:when] or not conditions:
        return tokens
    return _bracketed(tokens, outer[using] + 1, conditions[-1])


def _bracketed(tokens: list[Token], start: int, end: int) -> list[Token]:
    opening = _as(tokens[start], TokenType.L_PAREN, "(")
    closing = _as(tokens[min(end, len(tokens) - 1)], TokenType.R_PAREN, ")")
    return [*tokens[:start], opening, *tokens[start:end], closing, *tokens[end:]]


def _as(token: Token, kind: TokenType, text: str) -> Token:
    return Token(kind, text, token.line, token.col, token.start, token.end)


def _outer(tokens: list[Token]) -> list[int]:
    """The positions that are in no brackets."""
    found, depth = [], 0
    for at, token in enumerate(tokens):
        depth -= token.token_type is TokenType.R_PAREN
        found += [] if depth else [at]
        depth += token.token_type is TokenType.L_PAREN
    return found


def _bare_lambdas(tokens: list[Token]) -> list[Token]:
    """In a view DuckDB writes ``f(l, (lambda x: x))``, whose inner brackets sqlglot refuses."""
    opened: list[int] = []
    spare: set[int] = set()
    for at, token in enumerate(tokens):
        if token.token_type is TokenType.L_PAREN:
            opened.append(at)
        elif token.token_type is TokenType.R_PAREN and opened:
            start = opened.pop()
            first = [word.text.lower() for word in tokens[max(start - 1, 0) : start + 3]]
            if first[:3] == [",", "(", "lambda"] and _has_parameters(tokens[start + 2 : at]):
                spare |= {start, at}
    return [token for at, token in enumerate(tokens) if at not in spare]


def _has_parameters(tokens: list[Token]) -> bool:
    """Whether ``x:`` or ``x, i:`` comes first, so that the word before is no column named lambda."""
    return any(token.token_type is TokenType.COLON for token in tokens[1:6:2])
