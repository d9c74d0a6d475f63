"""Which columns an edit touches, and the edit as a person reads it."""

import difflib
from collections.abc import Mapping, Sequence

from pipewhy_arrow.ledger.payload import Logic
from pipewhy_arrow.logic.compare import governing
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.script import ColumnLineage
from pipewhy_arrow.logic.words import rewritten, words
from pipewhy_arrow.schema.limits import SQL_STATEMENT


def edited_columns(
    before: Sequence[Logic],
    after: Sequence[Logic],
    columns: Sequence[str],
    inputs: Mapping[str, Sequence[str]],
    parser: Parser,
) -> frozenset[str] | None:
    """Those of the live ``columns`` whose own expression, through CTEs and subqueries, differs or is new.

    ``inputs`` maps each input's full name to its columns, in their order. None means that any
    column may be touched: the choice of rows or dbt's config changed, or it cannot be told.
    """
    if _configs(before) != _configs(after):
        return None
    old, new = (_only_lineage(logics, columns, inputs, parser) for logics in (before, after))
    if old is None or new is None or old.rows.form != new.rows.form:
        return None
    edited = set()
    for name, was, now in zip(columns, old.columns, new.columns, strict=True):
        if was is None and now is not None:
            edited.add(name)
        elif was is None or now is None:
            return None
        elif was.form != now.form:
            edited.add(name)
        elif not (was.resolved and now.resolved):
            return None
    return frozenset(edited) if edited or old.order == new.order else None


def _configs(logics: Sequence[Logic]) -> set[str]:
    return {logic.config_digest for logic in logics} - {""}


def _only_lineage(
    logics: Sequence[Logic], columns: Sequence[str], inputs: Mapping[str, Sequence[str]], parser: Parser
) -> ColumnLineage | None:
    deciding = set(governing(logics))
    if len(deciding) != 1:
        return None
    lineage = parser.columns(deciding.pop(), None, columns, inputs)
    return None if lineage.problem else lineage


def sql_diff(before: Sequence[Logic], after: Sequence[Logic]) -> str | None:
    """A unified diff with no header, or None if the text shows no edit.

    Both sides are laid out alike and lose their comments. Where dbt compiled only one side, the
    code is compared as it was written.
    """
    old, new = governing(before), governing(after)
    if not old or not new:
        return None
    compiled = all(logic.sql for logic in old + new)
    if compiled and {logic.sql_digest for logic in old} == {logic.sql_digest for logic in new} != {None}:
        return None
    texts = [
        [((logic.sql or "") if compiled else logic.code, logic.dialect) for logic in side]
        for side in (old, new)
    ]
    if any(len(text) > SQL_STATEMENT.most for side in texts for text, _ in side):
        return None
    lines = _laid_out(*texts) if compiled else []
    if not lines and [words(*text) for text in texts[0]] != [words(*text) for text in texts[1]]:
        first, second = ([line for text in side for line in _bare_lines(*text)] for side in texts)
        lines = _diff(first, second)
    return "\n".join(lines) or None


def _laid_out(old: Sequence[tuple[str, str]], new: Sequence[tuple[str, str]]) -> list[str]:
    from pipewhy_arrow.logic.layout import laid_out

    sides = [[laid_out(*text) for text in sorted(side)] for side in (old, new)]
    if not all(sides[0] + sides[1]):
        return []
    first, second = ([line for lines in side for line in lines] for side in sides)
    # Less its comma, the last column stays the same when another is added after it.
    return _diff(first, second, ignored=",")


def _bare_lines(text: str, dialect: str) -> list[str]:
    bare = rewritten(text, dialect, lambda match: "" if match["comment"] else match[0])
    return [" ".join(line.split()) for line in bare.splitlines() if line.strip()]


def _diff(old: list[str], new: list[str], ignored: str = "") -> list[str]:
    """Two lines are the same if they differ only in an ``ignored`` ending."""
    first, second = ([line.removesuffix(ignored) for line in side] for side in (old, new))
    lines = []
    for hunk in difflib.SequenceMatcher(None, first, second).get_grouped_opcodes(1):
        # Line numbers would be those of a layout that nobody has seen.
        lines.append("@@")
        for kind, old_start, old_end, new_start, new_end in hunk:
            if kind != "equal":
                lines += [f"-{line}" for line in old[old_start:old_end]]
            lines += [f"{' ' if kind == 'equal' else '+'}{line}" for line in new[new_start:new_end]]
    return lines[1:]
