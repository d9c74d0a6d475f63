"""The tables and views of a SQLite file, all as of one moment."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Final
from urllib.parse import quote_from_bytes

import pyarrow as pa

from pipewhy_arrow.capture.stream import BATCH_ROWS, TableStream
from pipewhy_arrow.capture.types import canonical_type
from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.sources.dataset import SourceDataset, SourceOptions, Trait
from pipewhy_arrow.sources.files.data_file import as_text

_TYPES: Final = {"integer": pa.int64(), "real": pa.float64(), "text": pa.string(), "blob": pa.binary()}
_CLASSES: Final = {canonical_type(kind): name for name, kind in _TYPES.items()}
_DECLARED: Final = {
    "integer": ("INT",),
    "text": ("CHAR", "CLOB", "TEXT"),
    "blob": ("BLOB",),
    "real": ("REAL", "FLOA", "DOUB", "NUMERIC", "DECIMAL"),
}
"""In the order in which SQLite looks for these words in a declared type."""
_COUNTED_AT_ONCE: Final = 300
"""A query can have 2,000 results, and a column takes five."""

_BATCH_CELLS: Final = 250_000
"""Each is a Python object until it is converted."""
_FAILURES: Final = (sqlite3.Error, UnicodeDecodeError)

_STEPS_PER_CHECK: Final = 100_000
_STEPS_PER_BYTE: Final = 10
"""A view that sums or sorts all of a database takes fewer of SQLite's steps than this, by the file's size."""
_ROW_SEEN: Final = "pipewhy_row_seen()"

_RELATIONS: Final = """
    SELECT name, CASE type WHEN 'view' THEN sql END FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'
"""
_KEYS: Final = """
    WITH stored AS (SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0)
    SELECT t.name, '', c.pk, c.name FROM stored t, pragma_table_info(t.name) c WHERE c.pk
    UNION ALL
    SELECT t.name, i.name, c.seqno, c.name
    FROM stored t, pragma_index_list(t.name) i, pragma_index_info(i.name) c WHERE i.origin = 'u'
    ORDER BY 1, 2, 3
"""


@dataclass(frozen=True)
class _Selection:
    """One column of the stream. ``strays_of`` names the column whose odd values it holds."""

    name: str
    sql: str
    type: pa.DataType
    strays_of: str | None = None
    is_decimal: bool = False
    """It is declared as a decimal, which SQLite stores as a float."""


class _Watchdog:
    """Stops a view that gives no row for ``timeout`` seconds, unless it may still be passing over the data.

    SQLite reports steps, but not how far it is. So a view also gets the steps that several passes over
    the whole file would take. A query tells of each row by calling ``_ROW_SEEN``.
    """

    def __init__(self, connection: sqlite3.Connection, timeout: float) -> None:
        self._connection, self._timeout = connection, timeout
        [(size,)] = connection.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        )
        self._free_checks = size * _STEPS_PER_BYTE // _STEPS_PER_CHECK
        self._calls = count()
        connection.create_function(_ROW_SEEN.removesuffix("()"), 0, self._calls.__next__)

    @contextmanager
    def watching(self, name: str) -> Iterator[None]:
        """Raises ``ReadError`` if the view stalls inside the block."""
        seen, since, checks, fired = next(self._calls), time.monotonic(), 0, False

        def is_stalled() -> bool:
            nonlocal seen, since, checks, fired
            before, seen, checks = seen, next(self._calls), checks + 1
            if seen > before + 1:
                since, checks = time.monotonic(), 0
            fired = checks > self._free_checks and time.monotonic() - since > self._timeout
            return fired

        self._connection.set_progress_handler(is_stalled, _STEPS_PER_CHECK)
        try:
            yield
        except sqlite3.OperationalError as error:
            if fired:
                raise ReadError(
                    f"Cannot read {name}: it made no progress in {self._timeout:g} s.",
                    "Raise the source's timeout, or exclude the view.",
                ) from None
            if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
                # Ctrl-C is raised inside the handler, where sqlite3 swallows it.
                raise KeyboardInterrupt from None
            raise
        finally:
            self._connection.set_progress_handler(None, 0)


@contextmanager
def open_sqlite(written: str, options: SourceOptions) -> Iterator[list[SourceDataset]]:
    """Open a database read-only, in one transaction. Its datasets are ``stem.main.table``.

    Entering raises ``ReadError`` if it is damaged, or locked for more than ``options.timeout``.
    """
    path = options.root / written
    with ExitStack() as stack:
        try:
            # Not as_uri(), which makes a host of a Windows share's server, and SQLite refuses hosts.
            uri = f"file:{quote_from_bytes(os.fsencode(path), safe='')}?mode=ro"
            connection = sqlite3.connect(uri, timeout=options.timeout, check_same_thread=False, uri=True)
            stack.enter_context(closing(connection))
            connection.execute("BEGIN")
            watchdog = _Watchdog(connection, options.timeout)
            relations = connection.execute(_RELATIONS).fetchall()
            keys: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
            for table, index, _, column in connection.execute(_KEYS):
                keys[table][index].append(column)
        except _FAILURES as error:
            hint = (
                "Wait for the writer to finish, or raise the source's timeout."
                if "locked" in str(error)
                else "Check that SQLite itself opens it."
            )
            raise ReadError(f"Cannot open {as_text(path.name)}: {error}.", hint) from error
        # Arrow decodes a column at once, and its error does not quote the value.
        connection.text_factory = bytes
        datasets = []
        for table, definition in relations:
            name = f"{options.catalog or as_text(path.stem)}.main.{table}"
            notes, traits = list[Limitation](), dict[str, Trait]()
            datasets.append(
                SourceDataset(
                    name,
                    "sqlite",
                    partial(
                        _open,
                        connection,
                        table,
                        name,
                        options,
                        notes,
                        traits,
                        watchdog if definition else None,
                    ),
                    definition=definition,
                    dialect="sqlite" if definition else None,
                    keys=tuple(map(tuple, keys[table].values())),
                    notes=notes,
                    traits=traits,
                )
            )
        yield datasets


def _quote(name: str) -> str:
    """``name`` as an identifier. In double quotes, SQLite would take an unknown one for text."""
    return "`" + name.replace("`", "``") + "`"


def _select_columns(
    connection: sqlite3.Connection, table: str, last_types: Mapping[str, str], for_each_row: str
) -> list[_Selection]:
    """Give each column one type, and each other storage class in it a column such as ``amount#text``.

    The type is the declared one, else that of the last read, else that of most values. This reads
    the table once, and evaluates ``for_each_row`` as it goes.
    """
    listing = connection.execute("SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1", [table])
    columns = [(name.decode(), declared.decode().upper()) for name, declared in listing]
    selections = []
    for start in range(0, len(columns), _COUNTED_AT_ONCE):
        some = columns[start : start + _COUNTED_AT_ONCE]
        tests = [test for name, _ in some for test in _tests(name)]
        totals = ", ".join(f"count(*) FILTER (WHERE {test})" for test in tests)
        [(*row, _)] = connection.execute(f"SELECT {totals}, count({for_each_row}) FROM {_quote(table)}")
        found = dict(zip(tests, row, strict=True))
        for name, declared in some:
            *counts, long_integers = (found[test] for test in _tests(name))
            held = {storage: count for storage, count in zip(_TYPES, counts, strict=True) if count}
            own = _declared_class(declared) or _CLASSES.get(last_types.get(name, "")) or _usual_class(held)
            column, *strays = _select(name, own, held, long_integers > 0)
            selections += [replace(column, is_decimal=declared.startswith(("DECIMAL", "NUMERIC"))), *strays]
    return sorted(selections, key=lambda selection: selection.strays_of is not None)


def _tests(name: str) -> list[str]:
    return [*(f"typeof({_quote(name)}) = '{storage}'" for storage in _TYPES), _is_long_integer(name)]


def _is_long_integer(name: str) -> str:
    return f"typeof({_quote(name)}) = 'integer' AND {_quote(name)} NOT BETWEEN {-(2**53)} AND {2**53}"


def _declared_class(declared: str) -> str | None:
    return next((name for name, words in _DECLARED.items() if any(w in declared for w in words)), None)


def _usual_class(held: Mapping[str, int]) -> str | None:
    usual = max(held, key=held.__getitem__, default=None)
    return "real" if usual == "integer" and "real" in held else usual


def _select(name: str, own: str | None, held: Mapping[str, int], has_long_integers: bool) -> list[_Selection]:
    column = _quote(name)
    strays = {storage: f"typeof({column}) = '{storage}'" for storage in held if storage != own}
    # SQLite may store 2.0 as 2, so among reals an integer is odd only if a float could round it.
    if own == "real" and strays.pop("integer", "") and has_long_integers:
        strays["integer"] = _is_long_integer(name)
    sql = f"CASE WHEN {' OR '.join(strays.values())} THEN NULL ELSE {column} END" if strays else column
    return [
        _Selection(name, sql, _TYPES[own] if own else pa.null()),
        *(
            _Selection(f"{name}#{storage}", f"CASE WHEN {test} THEN {column} END", _TYPES[storage], name)
            for storage, test in strays.items()
        ),
    ]


def _open(
    connection: sqlite3.Connection,
    table: str,
    name: str,
    options: SourceOptions,
    notes: list[Limitation],
    traits: dict[str, Trait],
    watchdog: _Watchdog | None,
) -> TableStream:
    with _reading(name, watchdog):
        selections = _select_columns(
            connection, table, options.last_types(name), _ROW_SEEN if watchdog else "0"
        )
    traits.update({read.name: Trait.EXACT for read in selections if read.is_decimal})
    notes[:] = [
        Limitation(
            LimitationCode.MIXED_TYPES,
            f"{name}.{read.strays_of} holds values of another type. "
            f"They are NULL there, and are read in the added column {read.name!r}.",
        )
        for read in selections
        if read.strays_of is not None
    ]
    schema = pa.schema([(read.name, read.type) for read in selections])
    return TableStream(schema, [partial(_read, connection, table, name, selections, watchdog)])


def _read(
    connection: sqlite3.Connection,
    table: str,
    name: str,
    selections: Sequence[_Selection],
    watchdog: _Watchdog | None,
) -> Iterator[pa.RecordBatch]:
    # An index that covers the columns would change the order of the rows.
    selected = [*(read.sql for read in selections), *([_ROW_SEEN] if watchdog else [])]
    query = f"SELECT {', '.join(selected)} FROM {_quote(table)} NOT INDEXED"
    with _reading(name, watchdog):
        cursor = connection.execute(query)
    with closing(cursor):
        while True:
            with _reading(name, watchdog):
                rows = cursor.fetchmany(min(BATCH_ROWS, _BATCH_CELLS // len(selections)))
            if not rows:
                return
            columns = map(partial(_array, name), selections, zip(*rows, strict=True))
            yield pa.RecordBatch.from_arrays(list(columns), [read.name for read in selections])


def _array(name: str, read: _Selection, values: Sequence[object]) -> pa.Array:
    try:
        if read.type == pa.string():
            return pa.array(values, pa.large_binary()).cast(pa.large_string())
        return pa.array(values, pa.large_binary() if read.type == pa.binary() else read.type)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        what = "text that is not UTF-8" if read.type == pa.string() else "other values at each read"
        raise ReadError(
            f"Cannot read {name}: the column {read.strays_of or read.name!r} holds {what}.",
            "Exclude it, and scan a view that casts the column to BLOB.",
        ) from None


@contextmanager
def _reading(name: str, watchdog: _Watchdog | None) -> Iterator[None]:
    try:
        with watchdog.watching(name) if watchdog else nullcontext():
            yield
    except _FAILURES as error:
        raise ReadError(f"Cannot read {name}: {error}.", "Check it in SQLite, or exclude it.") from error
