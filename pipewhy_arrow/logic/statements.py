"""Split SQL into statements, and say what each one reads and writes.

- ``CREATE TABLE`` or ``VIEW ... AS``, ``SELECT ... INTO`` and ``COPY ... TO`` build that table, view or
  file.
- ``INSERT``, ``REPLACE``, ``MERGE``, ``UPDATE``, ``DELETE`` and ``COPY ... FROM`` build on the table's
  earlier rows, unless the same file first creates or empties it. In T-SQL and MySQL, the target may be the
  alias of a joined table. ``INSERT ALL`` and ``INSERT FIRST`` build each of their tables.
- A rename, a swap or ``EXCHANGE TABLES`` builds the new name from what built the old one.
- A variable, a macro, a temporary table, or a table that the file later drops or renames builds nothing.
  Its inputs and logic go to the tables that use it. A table that uses a variable is not replayed.
- A quoted name with no file extension, such as ``"/BIC/SALES"``, is a table.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from typing import Final

from msgspec.structs import replace
from sqlglot import Dialect, Token, TokenType, exp
from sqlglot.errors import ParseError, TokenError

from pipewhy_arrow.logic import plain_forms
from pipewhy_arrow.logic.canonical import tree_digest
from pipewhy_arrow.logic.inputs import changed_table, find_inputs, is_cte, table_name
from pipewhy_arrow.logic.repairs import TSQL, note_matching, repaired, with_semicolons
from pipewhy_arrow.logic.script import Action, Name, Script, Statement
from pipewhy_arrow.logic.search_path import SearchPath, changed_by
from pipewhy_arrow.logic.variables import Assignment, assignments, sets_variable, variable_read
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
_MOVES_ROWS: Final = re.compile(
    r"""\ (insert|merge|update|delete|truncate|into|exec|execute|call|swap|clone|transfer|infile
    |(create|alter|drop)(\ or\ (replace|alter))?\ (table|(materialized\ )?view))\ (?!on\ |to\ )
    |^drop\ (schema|database)\ .*\ cascade\b|^create\ or\ replace\ (schema|database)\b
    |^alter\ (schema|database)\ .*\ rename\ """,
    re.VERBOSE,
)
_RENAMES_OUT_OF_SCHEMA: Final = ("snowflake", "mysql", "clickhouse")
"""In these, a new name with no schema is in the current schema, and not in the table's own."""
_STEPS_PER_TOKEN: Final = 5
_Effect = tuple[Action, exp.Expr | None]


def parse_script(sql: str, dialect_name: str) -> Script:
    """Parse each statement by itself, so that one that fails does not hide the others."""
    dialect = Dialect.get_or_raise(dialect_name)
    if len(sql) > SQL_TEXT.most:
        return Script((Statement(Action.UNPARSED, 0, len(sql), 1, excess=_excess(SQL_TEXT)),))
    reader = _Reader(dialect, dialect_name)
    sql = with_semicolons(sql, dialect_name)
    statements: list[Statement] = []
    line, counted = 1, 0
    for start, end, tokens in _split(sql, dialect):
        line, counted = line + sql.count("\n", counted, start), start
        statements += reader.read(Statement(Action.UNPARSED, start, end, line), sql, tokens)
    return Script(tuple(statements))


class _Reader:
    """Reads a script's statements in order, and keeps its search path, variables and temporary tables."""

    def __init__(self, dialect: Dialect, dialect_name: str) -> None:
        self._dialect, self._dialect_name = dialect, dialect_name
        self._path = SearchPath()
        self._temporary: set[tuple[str, str | None]] = set()
        self._variables: set[str] = set()

    def read(self, found: Statement, sql: str, tokens: list[Token]) -> list[Statement]:
        """``found`` is the statement as UNPARSED, and ``tokens`` have their positions in ``sql``."""
        dialect, text = self._dialect, found.text(sql)
        sql_words = words(text, self._dialect_name)
        try:
            if path := changed_by(text, self._path, dialect, self._dialect_name):
                self._path = path
                return []
        except ValueError:
            self._path = SearchPath()
            return [found]
        if tokens and sql_words and not sets_variable(sql_words, dialect) and _is_housekeeping(sql_words):
            return []
        found = replace(found, volatile=uses_clock_or_chance(sql_words))
        tree, excess = parse_tokens(tokens, sql, dialect)
        if tokens and not excess and not found.plain:
            plain = plain_forms.of_text(text, dialect) or (
                tree and plain_forms.of_tree(tree, tokens, dialect)
            )
            if plain:
                parts = [replace(found, plain=each, part=at) for at, each in enumerate(plain)]
                return [
                    s for each in parts for s in self.read(each, each.plain, dialect.tokenize(each.plain))
                ]
        if tree is None or isinstance(tree, exp.Command):
            self._variables.update(sql_words[1:2] if sql_words[:1] == ["declare"] else ())
            return [replace(found, excess=excess)]
        if assigned := assignments(tree, dialect):
            return [self._assigning(found, tree, assigned)]
        read = self._read_by([tree])
        effects = _each_effect(found, tree, dialect)
        creates = isinstance(tree, exp.Create | exp.Query)
        described = [self._reading(self._placed(each, creates), read) for each in effects]
        # T-SQL's OUTPUT ... INTO fills a second table, whose lineage is then missing.
        outputs = any(clause.args.get("into") for clause in tree.find_all(exp.Returning))
        return [*described, replace(found, part=1)] if outputs and found not in described else described

    def _assigning(self, found: Statement, tree: exp.Expr, assigned: Sequence[Assignment]) -> Statement:
        values = [each.value for each in assigned if each.value]
        into = [clause.this for clause in tree.find_all(exp.Into)]
        inputs, hidden = find_inputs(tree, into, self._dialect)
        names = tuple(name for each in assigned for name in each.names)
        self._variables.update(names)
        statement = replace(
            found,
            action=Action.ASSIGN,
            digest=tree_digest(tree, self._dialect),
            inputs=tuple(inputs),
            calls=_calls(tree),
            hidden=tuple(hidden),
            assigns=names,
        )
        return self._reading(self._placed(statement, creates=False), self._read_by(values))

    def _placed(self, statement: Statement, creates: bool) -> Statement:
        """With its names looked up on the search path. A temporary table is in no schema."""

        def find(name: Name, creates: bool = False) -> Name:
            return name if name.key in self._temporary else self._path.find(name, creates=creates)

        inputs, target = tuple(map(find, statement.inputs)), statement.target
        if target and statement.temporary:
            self._temporary.add(target.key)
        return replace(statement, inputs=inputs, target=target and find(target, creates))

    def _read_by(self, trees: Sequence[exp.Expr]) -> set[str]:
        nodes = (node for tree in trees for node in tree.walk())
        return set(filter(None, (variable_read(node, self._dialect, self._variables) for node in nodes)))

    def _reading(self, statement: Statement, read: set[str]) -> Statement:
        """A variable that the script has not set may come from any table."""
        is_function = statement.action is Action.DEFINE and self._dialect != "duckdb"
        if not read or statement.action is Action.UNPARSED or is_function:
            return statement
        known = set() if statement.action is Action.DEFINE else read & self._variables
        hidden = (*statement.hidden, *(f"the variable {name}" for name in sorted(read - known)))
        return replace(statement, variables=tuple(sorted(known)), hidden=hidden)


def _is_housekeeping(sql_words: list[str]) -> bool:
    """Whether a statement can be passed over. One that lacks its semicolon may hold the next."""
    if not _MOVES_NO_ROWS.match(" ".join(sql_words[:6])):
        return False
    bare = " ".join(word if word.isidentifier() else "_" for word in sql_words if word not in "(),")
    if sql_words[0] in ("grant", "revoke"):
        # Its privileges are named as statements are.
        bare = re.split(r"(?= (?:on|to|from) )", bare, maxsplit=1)[-1]
    return not _MOVES_ROWS.search(f"{bare} ")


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
        tree = dialect.parser(max_nodes=most_steps(tokens)).parse(repaired(tokens, dialect), sql)[0]
        if tree:
            note_matching(tree, tokens)
        return tree, ""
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


def _effects(tree: exp.Expr, dialect: Dialect) -> list[_Effect]:
    """What a statement does, and to which node. Only DROP and TRUNCATE can have several targets."""
    match tree:
        case exp.Create():
            return [_created(tree)]
        case exp.Insert():
            whole = tree.args.get("overwrite") and not tree.find(exp.Partition)
            return [(Action.REPLACE if whole else Action.MODIFY, tree.this)]
        case exp.Update() | exp.Delete():
            chooses = tree.find(exp.Join) or any(map(tree.args.get, ("where", "using", "limit")))
            action = Action.MODIFY if chooses or isinstance(tree, exp.Update) else Action.CLEAR
            return [(action, next(reversed(changed_table(tree, dialect)), None))]
        case exp.Merge():
            return [(Action.MODIFY, tree.this)]
        case exp.TruncateTable():
            return [(Action.CLEAR, table) for table in tree.expressions]
        case exp.Drop():
            return [(Action.DROP, table) for table in tree.find_all(exp.Table)]
        case exp.Alter():
            return [_altered(tree)]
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


def _altered(tree: exp.Alter) -> _Effect:
    if rename := tree.find(exp.AlterRename):
        return Action.RENAME, rename.this
    if tree.kind == "VIEW" and any(isinstance(action, exp.Query) for action in tree.actions):
        return Action.REPLACE, tree.this
    # Other than in a foreign key or a dropped index, a second table gives or takes rows. So may a partition.
    others = (each for each in tree.find_all(exp.Table) if each is not tree.this)
    moves = any(not each.find_ancestor(exp.Reference, exp.Drop) for each in others)
    if moves or tree.find(exp.DropPartition, exp.ReplacePartition, exp.Delete, exp.Update):
        return Action.UNPARSED, None
    return Action.DECLARE, tree.this


def _each_effect(found: Statement, tree: exp.Expr, dialect: Dialect) -> list[Statement]:
    """Several effects differ only in their target, so the tree is described once."""
    effects = _effects(tree, dialect)
    targets = [_name(node, dialect) for _, node in effects]
    if len(effects) == 1 or not any(targets):
        return [_describe(found, tree, effect, dialect) for effect in effects[:1]]
    named = next(effect for effect, target in zip(effects, targets, strict=True) if target)
    described = _describe(found, tree, named, dialect)
    is_known = described.target is not None
    return [replace(described, target=name) if name and is_known else found for name in targets]


def _describe(found: Statement, tree: exp.Expr, effect: _Effect, dialect: Dialect) -> Statement:
    action, node = effect
    if isinstance(node, exp.Schema | exp.UserDefinedFunction):
        node = node.this
    target = _name(node, dialect)
    # A change inside a CTE has a second target, which a statement cannot record.
    parts = list(tree.walk())
    changes = (part for part in parts if isinstance(part, exp.Insert | exp.Update | exp.Delete))
    nested = any(change is not tree and not change.find_ancestor(exp.Merge) for change in changes)
    # T-SQL can change a table through a CTE.
    through_cte = dialect in TSQL and target and isinstance(node, exp.Table) and is_cte(node, target, dialect)
    if (
        nested
        or (through_cte and action is not Action.REPLACE)
        or (not target and action is not Action.QUERY)
    ):
        return found
    pointers = changed_table(tree, dialect) if isinstance(tree, exp.Update | exp.Delete) else []
    inputs, hidden = find_inputs(tree, [node, *pointers], dialect)
    if action in (Action.CLEAR, Action.DECLARE, Action.DROP):
        inputs = []  # A foreign key or LIKE names a table, and takes no rows from it.
    if isinstance(tree, exp.Copy) and action is Action.MODIFY:
        files = [_name(file, dialect) for file in tree.args.get("files") or []]
        inputs += [file for file in files if file and file.path]
        hidden += [] if all(file and file.path for file in files) else ["copy"]
    keeps_schema = action is Action.RENAME and dialect not in _RENAMES_OUT_OF_SCHEMA
    if keeps_schema and target and inputs and len(target.parts) == 1:
        target = replace(target, parts=inputs[0].parts[:-1] + target.parts)
    return replace(
        found,
        action=action,
        digest=tree_digest(tree, dialect),
        target=target,
        inputs=tuple(inputs),
        calls=_calls(tree),
        hidden=tuple(hidden),
        temporary=any(
            isinstance(part, exp.TemporaryProperty) or part.args.get("temporary") for part in parts
        ),
        volatile=found.volatile
        or any(isinstance(part, exp.TableSample) and not part.args.get("seed") for part in parts),
    )


def _calls(tree: exp.Expr) -> tuple[str, ...]:
    return tuple(sorted({call.name.lower() for call in tree.find_all(exp.Anonymous)}))


def _name(node: exp.Expr | None, dialect: Dialect) -> Name | None:
    if isinstance(node, exp.Table):
        return table_name(node, dialect)
    return Name(path=node.name) if isinstance(node, exp.Literal) and node.is_string and node.name else None
