"""Lineage from files of SQL statements."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from pipewhy_arrow.formats.references import reference, shown
from pipewhy_arrow.ledger.payload import Dependency, Model, Payload
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.record import sql_logic
from pipewhy_arrow.logic.script import Action, Name, Statement, digest
from pipewhy_arrow.logic.words import words
from pipewhy_arrow.schema.codes import CaptureMethod, LogicOrigin
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.limits import SQL_TEXT
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.secrets import mask_sql

Key = tuple[str, str | None]


@dataclass
class Build:
    """The statements of one file that make ``target``, and all that they read.

    ``fills`` is unset where the file only declares or empties the table. It ``takes_over``, by a rename,
    tables that this file has not filled.
    """

    target: Name
    statements: set[Statement] = field(default_factory=set)
    inputs: dict[Key, Name] = field(default_factory=dict)
    fills: bool = False
    stateful: bool = False
    takes_over: set[Key] = field(default_factory=set)

    def absorb(self, other: "Build") -> None:
        self.statements |= other.statements
        self.inputs |= other.inputs
        self.stateful |= other.stateful
        self.takes_over |= other.takes_over


def find_builds(statements: Sequence[Statement]) -> list[Build]:
    """One build for each table or file that is still there when the statements have run.

    A variable, a temporary table, or one that is dropped or renamed later on, is never scanned. Its
    statements and inputs go to the builds that read it.
    """
    scratch = _scratch(statements)
    builds: dict[Key, Build] = {}
    variables: dict[str, Build] = {}
    fresh: set[Key] = set()
    for statement in statements:
        key = statement.target.key if statement.target else None
        step = Build(Name(), {statement})
        for variable in filter(None, map(variables.get, statement.variables)):
            step.absorb(variable)
        for name in statement.inputs:
            is_moved = statement.action is Action.RENAME and name.key != key
            passed = builds.pop(name.key, None) if is_moved else builds.get(name.key)
            if passed and passed.fills and name.key != key and (is_moved or name.key in scratch):
                step.absorb(passed)
            else:
                step.inputs[name.key] = name
                step.takes_over |= {name.key} if is_moved else set()
        # An assignment may be skipped, or find no row, so the earlier ones still count.
        for assigned in statement.assigns:
            variables.setdefault(assigned, Build(Name())).absorb(step)
        if statement.target is None or key is None or statement.action is Action.DEFINE:
            continue
        build = builds.setdefault(key, Build(statement.target))
        build.absorb(step)
        reads_itself = build.inputs.pop(key, None) is not None
        if statement.action is Action.RENAME:
            # After a swap, the name that gave it its rows holds other rows.
            build.stateful |= reads_itself or not scratch.issuperset(build.takes_over)
        elif reads_itself or statement.action is Action.MODIFY:
            build.stateful |= key not in fresh
        if statement.action not in (Action.MODIFY, Action.DECLARE):
            fresh.add(key)
        build.fills |= statement.action in (Action.REPLACE, Action.MODIFY, Action.RENAME)
    return [build for key, build in builds.items() if key not in scratch]


def _scratch(statements: Sequence[Statement]) -> set[Key]:
    temporary: set[Key] = set()
    gone: set[Key] = set()
    for statement in statements:
        if statement.target is None:
            continue
        key = statement.target.key
        gone.discard(key)
        if statement.action is Action.DROP:
            gone.add(key)
        elif statement.action is Action.RENAME:
            gone.update(name.key for name in statement.inputs)
        elif statement.temporary:
            temporary.add(key)
    return temporary | gone


@dataclass(frozen=True)
class _File:
    path: Path
    label: str
    sql: str
    statements: Sequence[Statement]

    def text(self, statement: Statement) -> str:
        return statement.text(self.sql)


_Step = tuple[_File, Statement]


def read_sql_files(paths: Iterable[Path], origin: str, dialect: str, parser: Parser, root: Path) -> Payload:
    """Read UTF-8 SQL files as one origin, with one model for each table, view or file that they fill.

    A file that fills nothing and ends in a query builds the dataset named by its stem, or by
    ``folder.stem`` if two such files share a stem. Relative paths, in ``paths`` and in the SQL,
    start at ``root``. A statement that cannot be parsed gives no edge and is listed in
    ``problems``. ``FormatError`` is raised if a file cannot be read.
    """
    files = _name_queries([_read(path, dialect, parser, root) for path in sorted({root / p for p in paths})])
    macros = {
        statement.target.parts[-1].lower(): (file, statement)
        for file in files
        for statement in file.statements
        if statement.action is Action.DEFINE and statement.target and statement.target.parts
    }
    builds: dict[Key, list[tuple[_File, Build]]] = defaultdict(list)
    for file in files:
        for build in find_builds(file.statements):
            builds[build.target.key].append((file, build))
    problems, unparsed_words = _unparsed(files, dialect)
    models, dependencies = [], []
    for parts in builds.values():
        if not any(build.fills for _, build in parts):
            continue
        target = parts[0][1].target
        node = reference(target, root)
        own = [(file, step) for file, build in parts for step in sorted(build.statements, key=_position)]
        called = list(_called(own, macros))
        inputs = [name for _, build in parts for name in build.inputs.values()]
        files_here = [file for file, _ in parts]
        taken = {key for _, build in parts for key in build.takes_over}
        # What another file put in a table goes with it to its new name.
        earlier = (
            build
            for key in sorted(taken, key=str)
            for file, build in builds.get(key, ())
            if file not in files_here
        )
        inputs += [name for build in earlier for name in build.inputs.values()]
        inputs += [name for _, statement in called for name in statement.inputs]
        dependencies += [Dependency(reference(name, root), node) for name in inputs if name.key != target.key]
        hidden = list(_hidden(called + own, macros))
        problems += hidden
        names = {
            node.name.rpartition(".")[2].casefold(),
            *(name for _, step in own for name in step.variables),
        }
        logic = sql_logic(
            LogicOrigin.SQL_FILE,
            ";\n".join(file.text(statement) for file, statement in called + own),
            dialect,
            parser,
            stateful=any(build.stateful for _, build in parts),
            # A statement that was not understood may also write to any table or variable that it names.
            opaque=bool(hidden) or not unparsed_words.isdisjoint(names),
        )
        models.append(Model(node, dataclasses.replace(logic, config_digest=_search_paths(inputs))))
    edges, listed = tuple(dict.fromkeys(dependencies)), tuple(dict.fromkeys(problems))
    return Payload(origin, "sql", CaptureMethod.PARSED, tuple(models), edges, listed)


def _search_paths(inputs: Sequence[Name]) -> str:
    """A digest of where the inputs are looked for, which their statements do not show. Empty if nowhere."""
    paths = {
        tuple(parts[: -len(name.written)] for parts in (name.parts, *name.elsewhere))
        for name in inputs
        if name.written
    }
    return digest(sorted(paths)) if paths else ""


def _position(statement: Statement) -> tuple[int, int]:
    return statement.start, statement.part


def _read(path: Path, dialect: str, parser: Parser, root: Path) -> _File:
    label = shown(path, root)
    try:
        SQL_TEXT.check(path.stat().st_size, f"The SQL file {label}")
        sql = mask_sql(path.read_text(encoding="utf-8-sig"), dialect)
    except OSError as error:
        message = f"The SQL file {label} cannot be read: {error.strerror}."
        raise FormatError(message, "Check `sql` under [lineage] in pipewhy.toml.") from error
    except UnicodeDecodeError as error:
        raise FormatError(f"The SQL file {label} is not UTF-8 text.", "Save it as UTF-8.") from error
    return _File(path, label, sql, parser.parse(sql, dialect).statements)


def _name_queries(files: Sequence[_File]) -> list[_File]:
    """The files, with a target for the last statement of each one that is only a query."""
    queries = {file.path for file in files if _is_query(file.statements)}
    stems = Counter(path.stem.casefold() for path in queries)

    def named(file: _File) -> _File:
        stem = file.path.stem
        target = Name((stem,) if stems[stem.casefold()] == 1 else (file.path.parent.name, stem))
        last = replace(file.statements[-1], action=Action.REPLACE, target=target)
        return _File(file.path, file.label, file.sql, [*file.statements[:-1], last])

    return [named(file) if file.path in queries else file for file in files]


def _is_query(statements: Sequence[Statement]) -> bool:
    actions = [statement.action for statement in statements]
    if actions[-1:] != [Action.QUERY] or Action.UNPARSED in actions:
        return False
    return not any(build.fills for build in find_builds(statements))


def _unparsed(files: Sequence[_File], dialect: str) -> tuple[list[Limitation], set[str]]:
    """A problem for each statement that was not understood, and all the words of those statements."""
    problems, found = [], set[str]()
    for file in files:
        for statement in file.statements:
            if statement.action is Action.UNPARSED:
                text = file.text(statement)
                found.update(word.strip('"`').casefold() for word in words(text, dialect))
                hint = " It holds Jinja: list dbt's manifest under `dbt` instead." if "{{" in text else ""
                cause = f"was not understood as {dialect} SQL, so its lineage is missing.{hint}"
                if statement.excess:
                    cause = f"{statement.excess} Its lineage is missing."
                message = f"The statement at line {statement.line} of {file.label} {cause}"
                problems.append(Limitation(LimitationCode.SQL_UNPARSED, message))
    return problems, found


def _called(steps: Sequence[_Step], macros: Mapping[str, _Step]) -> Iterator[_Step]:
    """The macros that these statements call, directly or not, by name."""
    found: set[str] = set()
    pending = [name for _, statement in steps for name in statement.calls]
    while pending:
        name = pending.pop()
        if name in macros and name not in found:
            found.add(name)
            pending += macros[name][1].calls
    return (macros[name] for name in sorted(found))


def _hidden(steps: Sequence[_Step], macros: Mapping[str, _Step]) -> Iterator[Limitation]:
    for file, statement in steps:
        if functions := ", ".join(name for name in statement.hidden if name not in macros):
            message = f"Line {statement.line} of {file.label} uses {functions}, whose inputs are unknown."
            yield Limitation(LimitationCode.SQL_INPUTS_HIDDEN, message)
