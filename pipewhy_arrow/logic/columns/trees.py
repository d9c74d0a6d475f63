"""Parse one statement, and make sure that no column was lost on the way."""

from collections.abc import Set

from sqlglot import Dialect, TokenType, exp

from pipewhy_arrow.logic.columns.flow import UnresolvedError
from pipewhy_arrow.logic.columns.functions import is_date_part
from pipewhy_arrow.logic.statements import parse_tokens


def whole_tree(sql: str, dialect: Dialect, columns: Set[str]) -> exp.Expr:
    """The tree of a statement. ``columns`` are the case-folded names that its tables have.

    sqlglot drops a few arguments, and takes others for constants, as the first of ``date_trunc``.
    ``UnresolvedError`` is raised if such an argument could be a column.
    """
    tokens = dialect.tokenize(sql)
    tree, _ = parse_tokens(tokens, sql, dialect)
    if tree is None:
        raise UnresolvedError("could not be parsed")
    identifiers = list(tree.find_all(exp.Identifier))
    kept = {identifier.meta.get("start") for identifier in identifiers}
    names = columns | {identifier.name.casefold() for identifier in identifiers}
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_argument = before.text in ("(", ",") and after.text in (",", ")")
        is_name = token.token_type is not TokenType.STRING and token.text.casefold() in names
        if is_argument and is_name and token.start not in kept and not _is_constant(token.text):
            raise UnresolvedError("passes a column where a constant is expected")
    return tree


def _is_constant(word: str) -> bool:
    return word.isdigit() or word.lower() in ("null", "true", "false") or is_date_part(word)
