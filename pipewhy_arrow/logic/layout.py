"""One layout for SQL that is shown side by side."""

from sqlglot import Dialect, exp

from pipewhy_arrow.logic.statements import most_steps


def laid_out(sql: str, dialect: str) -> list[str]:
    """The lines of ``sql``, less comments and optional words. Empty if it cannot be parsed."""
    try:
        reader = Dialect.get_or_raise(dialect)
        tokens = reader.tokenize(sql)
        trees = [tree for tree in reader.parser(max_nodes=most_steps(tokens)).parse(tokens, sql) if tree]
        for join in (join for tree in trees for join in tree.find_all(exp.Join)):
            if join.kind in ("INNER", "OUTER"):
                join.set("kind", None)
        texts = [tree.sql(dialect, pretty=True, comments=False, normalize=True) for tree in trees]
    except Exception:  # On odd SQL, sqlglot raises built-in errors as well as its own.
        return []
    # Without its comma, the last column stays the same when another is added after it.
    return [line.removesuffix(",") for text in texts for line in text.splitlines()]
