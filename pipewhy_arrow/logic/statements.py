"""Split SQL into statements, and say what each one reads and writes."""

import logging
import re
from collections.abc import Iterator
from typing import Final

from msgspec.structs import replace
from sqlglot import Dialect, Token, TokenType, exp
from sqlglot.errors import ParseError, TokenError

from pipewhy_arrow.logic.canonical import tree_digest
from pipewhy_arrow.logic.inputs import find_inputs, table_name
from pipewhy_arrow.logic.script import Action, Name, Script, Statement
from pipewhy_arrow.logic.words import uses_clock_or_chance, words
from pipewhy_arrow.schema.limits import SQL_PARSING, SQL_STATEMENT, SQL_TEXT, Limit

# Without a handler, sqlglot's warnings go to stderr, and they quote the SQL.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())

_MOVES_NO_ROWS: Final = re.compile(
    r"""(abort|analyze|attach|begin(\ transaction|$)|checkpoint|comment|commit|describe|detach|end|explain
    |force|grant|install|load(?!\ data)|pragma|reset|revoke|rollback|set|show|start|summarize|vacuum
    |(create|drop|alter)(\ or\ replace)?(\ (unique|persistent|temp|temporary))?
     \ (database|index|extension|role|schema|secret|sequence|type|user)
    |drop\ (macro|function))\b""",
    re.VERBOSE,
)
_BUILDS: Final = re.compile(r" (insert into|merge into|create (or replace )?(table|view)) (?!on |to )")
_STEPS_PER_TOKEN: Final = 5
_Effect = tuple[Action, exp.Expr | None]


def parse_script(sql: str, dialect_name: str) -> Script:
    """Parse each statement by itself, so that one that fails does not hide the others."""
    dialect = Dialect.get_or_raise(dialect_name)
    if len(sql) > SQL_TEXT.most:
        return Script((Statement(Action.UNPARSED, 0, len(sql), 1, excess=_excess(SQL_TEXT)),))
    statements: list[Statement] = []
    scope: tuple[str, ...] = ()
    line, counted = 1, 0
    for start, end, tokens in _split(sql, dialect):
        line, counted = line + sql.count("\n", counted, start), start
        sql_words = words(sql[start:end], dialect_name)
        if tokens and _is_housekeeping(sql_words):
            continue
        found = Statement(Action.UNPARSED, start, end, line, volatile=uses_clock_or_chance(sql_words))
        tree, excess = parse_tokens(tokens, sql, dialect)
        if isinstance(tree, exp.Use):
            # One part could be a catalog or a schema, so names are then left as they are written.
            used = table_name(tree.this, dialect) if isinstance(tree.this, exp.Table) else None
            scope = used.parts if used and len(used.parts) == 2 else ()
        elif tree is None:
            statements.append(replace(found, excess=excess))
        else:
            statements += _each_effect(found, tree, scope, dialect)
    return Script(tuple(statements))


def _is_housekeeping(sql_words: list[str]) -> bool:
    """Whether a statement can be passed over. One that lacks its semicolon may hold the next."""
    if not _MOVES_NO_ROWS.match(" ".join(sql_words[:6])):
        return False
    return not _BUILDS.search(" ".join(word for word in sql_words if word.isidentifier()))


def _split(sql: str, dialect: Dialect) -> Iterator[tuple[int, int, list[Token]]]:
    """The span and tokens of each statement. After an unclosed quote, the rest is one with no tokens."""
    tokenizer = dialect.tokenizer()
    try:
        tokens, complete = tokenizer.tokenize(sql), True
    except TokenError:
        tokens, complete = tokenizer.tokens, False
    pending: list[Token] = []
    done = 0
    for token in tokens:
        if token.token_type is not TokenType.SEMICOLON:
            pending.append(token)
            continue
        if pending:
            yield pending[0].start, pending[-1].end + 1, pending
        pending, done = [], token.end + 1
    if not complete:
        yield pending[0].start if pending else done, len(sql), []
    elif pending:
        yield pending[0].start, pending[-1].end + 1, pending


def parse_tokens(tokens: list[Token], sql: str, dialect: Dialect) -> tuple[exp.Expr | None, str]:
    """The tree of one statement. Where a limit is why there is none, also the statement's ``excess``."""
    if not tokens:
        return None, ""
    if tokens[-1].end - tokens[0].start >= SQL_STATEMENT.most:
        return None, _excess(SQL_STATEMENT)
    try:
        return dialect.parser(max_nodes=most_steps(tokens)).parse(_bare_lambdas(tokens), sql)[0], ""
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            return None, "is nested too deeply. Split it into steps."
        return None, _excess(SQL_PARSING) if str(error).startswith("Maximum number of AST") else ""
    except Exception:  # On odd SQL, sqlglot raises built-in errors as well as its own.
        return None, ""


def most_steps(tokens: list[Token]) -> int:
    """sqlglot tries some forms in two ways, so without a bound its work doubles with each level of them."""
    return _STEPS_PER_TOKEN * len(tokens) + SQL_PARSING.most


def _excess(limit: Limit) -> str:
    return f"{limit.passed}. {limit.advice}"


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


def _effects(tree: exp.Expr) -> list[_Effect]:
    """What a statement does, and to which node. Only DROP and TRUNCATE can have several targets."""
    match tree:
        case exp.Create():
            return [_created(tree)]
        case exp.Insert():
            whole = tree.args.get("overwrite") and not tree.find(exp.Partition)
            return [(Action.REPLACE if whole else Action.MODIFY, tree.this)]
        case exp.Delete() if not any(tree.args.get(part) for part in ("where", "using", "limit")):
            return [(Action.CLEAR, tree.this)]
        case exp.Merge() | exp.Update() | exp.Delete():
            return [(Action.MODIFY, tree.this)]
        case exp.TruncateTable():
            return [(Action.CLEAR, table) for table in tree.expressions]
        case exp.Drop():
            return [(Action.DROP, table) for table in tree.find_all(exp.Table)]
        case exp.Alter():
            rename = tree.find(exp.AlterRename)
            return [(Action.RENAME, rename.this) if rename else (Action.DECLARE, tree.this)]
        case exp.Copy() if tree.args.get("kind"):
            return [(Action.MODIFY, tree.this)]
        case exp.Copy():
            return [(Action.REPLACE, next(iter(tree.args.get("files") or []), None))]
        case exp.Query() | exp.Pivot() | exp.Values():
            into = tree.find(exp.Into)
            return [(Action.REPLACE, into.this) if into else (Action.QUERY, None)]
    return [(Action.UNPARSED, None)]


def _created(tree: exp.Create) -> _Effect:
    if tree.kind in ("MACRO", "FUNCTION"):
        return Action.DEFINE, tree.this
    if tree.kind not in ("TABLE", "VIEW"):
        return Action.UNPARSED, None
    keeps_old = tree.args.get("exists") and tree.kind == "TABLE"
    if tree.expression or tree.args.get("clone"):
        return Action.MODIFY if keeps_old else Action.REPLACE, tree.this
    return Action.DECLARE if keeps_old else Action.CLEAR, tree.this


def _each_effect(
    found: Statement, tree: exp.Expr, scope: tuple[str, ...], dialect: Dialect
) -> list[Statement]:
    """Several effects differ only in their target, so the tree is described once."""
    effects = _effects(tree)
    targets = [_name(node, dialect) for _, node in effects]
    if len(effects) == 1 or not any(targets):
        return [_describe(found, tree, effect, scope, dialect) for effect in effects[:1]]
    named = next(effect for effect, target in zip(effects, targets, strict=True) if target)
    described = _describe(found, tree, named, scope, dialect)
    is_known = described.target is not None
    return [
        replace(described, target=_within(scope, name)) if name and is_known else found for name in targets
    ]


def _describe(
    found: Statement, tree: exp.Expr, effect: _Effect, scope: tuple[str, ...], dialect: Dialect
) -> Statement:
    action, node = effect
    if isinstance(node, exp.Schema | exp.UserDefinedFunction):
        node = node.this
    target = _name(node, dialect)
    # A change inside a CTE has a second target, which a statement cannot record.
    parts = list(tree.walk())
    changes = (part for part in parts if isinstance(part, exp.Insert | exp.Update | exp.Delete))
    nested = any(change is not tree and not change.find_ancestor(exp.Merge) for change in changes)
    if nested or (target is None and action is not Action.QUERY):
        return found
    inputs, hidden = find_inputs(tree, node, dialect)
    if action in (Action.CLEAR, Action.DECLARE, Action.DROP):
        inputs = []  # A foreign key or LIKE names a table, and takes no rows from it.
    if isinstance(tree, exp.Copy) and action is Action.MODIFY:
        files = [_name(file, dialect) for file in tree.args.get("files") or []]
        inputs += [file for file in files if file and file.path]
        hidden += [] if all(file and file.path for file in files) else ["copy"]
    if action is Action.RENAME and target and inputs and len(target.parts) == 1:
        target = replace(target, parts=inputs[0].parts[:-1] + target.parts)
    return replace(
        found,
        action=action,
        digest=tree_digest(tree, dialect),
        target=target and _within(scope, target),
        inputs=tuple(_within(scope, name) for name in inputs),
        calls=tuple(sorted({call.name.lower() for call in parts if isinstance(call, exp.Anonymous)})),
        hidden=tuple(hidden),
        temporary=any(
            isinstance(part, exp.TemporaryProperty) or part.args.get("temporary") for part in parts
        ),
        volatile=found.volatile
        or any(isinstance(part, exp.TableSample) and not part.args.get("seed") for part in parts),
    )


def _name(node: exp.Expr | None, dialect: Dialect) -> Name | None:
    if isinstance(node, exp.Table):
        return table_name(node, dialect)
    return Name(path=node.name) if isinstance(node, exp.Literal) and node.is_string and node.name else None


def _within(scope: tuple[str, ...], name: Name) -> Name:
    return replace(name, parts=scope + name.parts) if len(name.parts) == 1 else name
