"""The comparable form of a syntax tree.

The tree is digested, not SQL generated from it: a generator may drop what it cannot express,
and an edit there would go unseen.
"""

from sqlglot import Dialect, exp

from pipewhy_arrow.logic.inputs import file_path, folded
from pipewhy_arrow.logic.script import digest


def tree_digest(tree: exp.Expr, dialect: Dialect) -> str:
    """Equal for trees that differ in comments, case, quoting, spare brackets or optional words.

    Brackets around joins are taken out of ``tree`` itself.
    """
    for select in list(tree.find_all(exp.Select)):
        _unbracket_joins(select)
    flat: list[object] = []
    # A stack, since a thousand UNIONs or ORs are a thousand levels deep.
    pending: list[object] = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, exp.Paren):
            pending.append(item.this)
        elif isinstance(item, exp.Identifier):
            flat.append(["name", _spelling(item, dialect)])
        elif isinstance(item, exp.Expr):
            arguments = arguments_of(item)
            flat.append([item.key, list(arguments)])
            pending += arguments.values()
        elif isinstance(item, list):
            flat.append(len(item))
            pending += item
        else:
            flat.append(str(item))
    return digest(flat)


def _unbracket_joins(select: exp.Select) -> None:
    """``FROM (a JOIN b) JOIN c`` loses its brackets, which only some DuckDB releases write in a view."""
    clause = select.args.get("from_")
    while clause is not None:
        source = clause.this
        if joins := source.args.get("joins"):
            source.set("joins", None)
            select.set("joins", [*joins, *(select.args.get("joins") or [])])
        is_bare = isinstance(source, exp.Subquery) and list(arguments_of(source)) == ["this"]
        if not is_bare or not isinstance(source.this, exp.Table | exp.Subquery):
            return
        clause.set("this", source.this)


def _spelling(identifier: exp.Identifier, dialect: Dialect) -> str:
    parent = identifier.parent
    if isinstance(parent, exp.Table) and file_path(parent, dialect) is not None:
        return identifier.name
    name, exact_case = folded(identifier, dialect)
    # An engine that ignores case still names a result's column or field as it is written.
    is_output = identifier.arg_key == "alias" or isinstance(parent, exp.PropertyEQ)
    return name if exact_case or is_output else name.casefold()


def arguments_of(node: exp.Expr) -> dict[str, object]:
    arguments = {
        name: value
        for name, value in sorted(node.args.items())
        if value is not None and value is not False and value != []
    }
    if isinstance(node, exp.Join) and node.kind in ("INNER", "OUTER"):
        del arguments["kind"]
    if isinstance(node, exp.Anonymous):
        arguments["this"] = node.name.lower()
    return arguments
