"""What a source lists, and the options that say how it is read."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.ledger.names import name_pattern
from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.text import quote_path

if TYPE_CHECKING:
    from pipewhy_arrow.logic.routines import Routine


class ReadAgainError(ReadError):
    """A value did not fit the type that its column was opened with. Opened again, it has one that fits."""


class Trait(StrEnum):
    """What a column has shown beyond its type."""

    DAY_FIRST = "day_first"
    MONTH_FIRST = "month_first"
    EXACT = "exact"
    """It is read as floats, but holds decimals, which have no rounding noise to tolerate."""
    PADDED = "padded"
    """Text whose last spaces mean nothing, as in a CHAR."""
    JSON = "json"


@dataclass(frozen=True)
class TextOptions:
    """For CSV and JSON Lines. None leaves a choice to the reader. ``types`` are DuckDB's, by column."""

    encoding: str | None = None
    delimiter: str | None = None
    skip: int | None = None
    decimal: str | None = None
    date_format: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class SourceOptions:
    """``${VARS}`` are already expanded. Values may be secret, so no message repeats one.

    ``last_types`` gives the canonical type of each column that a dataset had at its last read, by
    the name that the source gives it. A ``Trait`` follows its type, as in ``date[day];day_first``. Relative
    paths start at ``root``.
    """

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    timeout: float = 30
    driver: str | None = None
    endpoint: str | None = None
    catalog: str | None = None
    """The name of a database file's catalog, where that is not the file's own."""
    attach: Mapping[str, str] = field(default_factory=dict)
    """The paths of the other database files that its views may read, by catalog."""
    options: Mapping[str, str] = field(default_factory=dict)
    text: TextOptions = field(default_factory=TextOptions)
    last_types: Callable[[str], Mapping[str, str]] = lambda name: {}
    root: Path = Path()

    @property
    def s3_endpoint(self) -> str | None:
        """Some libraries ignore these variables, and would send a private bucket's name to AWS."""
        given = self.endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        return given.rstrip("/") if given else None


def is_wanted(name: str, include: Sequence[str], exclude: Sequence[str]) -> bool:
    """Whether a source with these patterns lists the dataset."""
    included = not include or name_pattern(*include).match(name)
    return bool(included) and not name_pattern(*exclude).match(name)


def may_hold_wanted(namespace: str, include: Sequence[str], exclude: Sequence[str]) -> bool:
    """Whether these patterns ask for tables of a namespace, whatever those are called.

    >>> [may_hold_wanted("lake.hr", [glob], []) for glob in ("shop.*", "hr.pay", "pay")]
    [False, True, True]
    """
    tables = [f"{namespace}.{glob.rpartition('.')[2]}" for glob in include]
    asked = any(is_wanted(table, include, exclude) for table in tables or [f"{namespace}.*"])
    # `hr.old.pay` names a table of a namespace further down.
    parts = [glob.split(".") for glob in include]
    above = [".".join(each[:end]) for each in parts for end in range(1, len(each) - 1)]
    return asked or name_pattern(*above).match(namespace) is not None


@dataclass(frozen=True)
class TablePath:
    """A table or view of a database, by its catalog, schema and name."""

    path: tuple[str, ...]

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def sql_name(self) -> str:
        return quote_path(self.path)


@dataclass(frozen=True)
class Piece:
    """The rows that one file gives its dataset. ``stream`` has the schema of the whole dataset.

    ``digest`` reads all of the file's bytes, and raises ``ReadError`` if it cannot. Two pieces
    with one digest have the same rows, whatever their files are called. ``stream`` may raise it too.
    """

    digest: Callable[[], bytes]
    open: Callable[[], TableStream]
    size: int
    """Of the file, in bytes."""

    @cached_property
    def stream(self) -> TableStream:
        return self.open()


@dataclass(frozen=True)
class SourceDataset:
    """One table or view of a source.

    ``name`` is ``catalog.schema.table``, a file's stem or a folder's name. ``namespace`` is the
    kind of system, such as ``duckdb`` or ``file``. ``open`` raises ``ReadError`` if the table
    cannot be read. ``location`` is the absolute path of a file or folder dataset. A view has its
    live ``definition``, a CREATE VIEW statement in ``dialect``. ``keys`` are the columns of its
    primary key and then of its unique constraints. ``database`` is the file that holds a table.
    """

    name: str
    namespace: str
    open: Callable[[], TableStream]
    location: Path | None = None
    definition: str | None = None
    dialect: str | None = None
    keys: tuple[tuple[str, ...], ...] = ()
    version: str | None = None
    """Names its content in a system that keeps versions. It is the same only if the content is."""
    open_version: Callable[[str], TableStream] | None = None
    """Opens it as it was at an earlier ``version``, or raises ``ReadError`` if that is gone."""
    master_id: str | None = None
    """Its identifier in its system of record, which a rename leaves as it is."""
    field_ids: Mapping[str, str] = field(default_factory=dict)
    """The same for each column, by name."""
    notes: list[Limitation] = field(default_factory=list)
    """A reader adds here what it skipped or could not read exactly. It is looked at after the read."""
    traits: dict[str, Trait] = field(default_factory=dict)
    """A reader fills it in, by column. The next scan gets them with ``last_types``."""
    database: Path | None = None
    urls: tuple[str, ...] = ()
    """Where other tools find it: its own ``s3://bucket/key``, or its server's ``postgres://host:port``."""
    unlisted: str | None = None
    """Set if it stands for the tables of a namespace, as ``lake.hr.*``: why they could not be listed."""
    partitions: tuple[str, ...] = ()
    """The tables that are read as parts of this one, and are not listed."""
    heirs: tuple[str, ...] = ()
    """The tables that inherit from this one. They are listed, and a read of it has their rows too."""
    routines: "Callable[[], Sequence[Routine]] | None" = None
    """Lists the functions and macros that users stored in its database."""
    pieces: Callable[[], Sequence[Piece]] | None = None
    """For local files, an alternative to ``open``: the same rows in the same order, a file at a time."""
