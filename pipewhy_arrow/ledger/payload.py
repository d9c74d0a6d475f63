"""What an importer hands to the ledger: lineage as one origin states it, by name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from pipewhy_arrow.schema.codes import CaptureMethod, LogicOrigin, NodeKind, Relation, Unbuilt
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.secrets import is_masked


@dataclass(frozen=True)
class MasterId:
    """An identifier from a system of record. Dev and prod differ by ``environment``."""

    issuer: str
    environment: str
    value: str


@dataclass(frozen=True)
class Reference:
    """A node as a producer spells it.

    ``name`` is dotted and unquoted, and may be only the ending of a scanned name. ``location`` is
    the absolute path or glob where the producer reads files. ``exact_case`` is set where the
    dialect tells ``Orders`` from ``orders``. An EPHEMERAL or EXPOSURE node needs a ``master``.

    A name with a ``namespace`` is whole, and holds only there. ``aliases`` are other (namespace,
    name) pairs of the same dataset. With a ``column``, the reference is to that column of it.

    If a search path gave the start of ``name``, then it was ``written`` without, and may be ``elsewhere``.
    """

    name: str
    kind: NodeKind = NodeKind.DATASET
    master: MasterId | None = None
    location: Path | None = None
    exact_case: bool = False
    namespace: str | None = None
    column: str | None = None
    aliases: tuple[tuple[str, str], ...] = ()
    written: str = ""
    elsewhere: tuple[str, ...] = ()


@dataclass(frozen=True)
class Transform:
    """A named rule between two datasets, with the columns that it relates."""

    rule: str
    key: str | None = None
    amount: str | None = None


@dataclass(frozen=True)
class Dependency:
    """``target`` is made from ``source``."""

    source: Reference
    target: Reference
    relation: Relation = Relation.DERIVED
    transform: Transform | None = None


class Materialization(msgspec.Struct, frozen=True, omit_defaults=True):
    """How dbt makes a table of a model's query."""

    kind: str = "table"
    """It is "table" if it holds just the query's rows, and else "incremental" or "snapshot"."""
    strategy: str = "default"
    unique_key: tuple[str, ...] = ()
    updated_columns: tuple[str, ...] = ()
    """If any, the only columns that a merge updates."""
    kept_columns: tuple[str, ...] = ()
    """The columns that a merge never updates."""
    full_sql: str | None = None
    """An incremental model's SQL on a full refresh, if that is known."""
    meta_columns: tuple[tuple[str, str], ...] = ()
    """A snapshot's own names for dbt's columns."""
    open_ended: bool = True
    """Whether a snapshot's current rows have no end, and not a date far ahead."""
    casts: bool = False
    """Whether the table has types of its own, as under a contract."""
    hooked: bool = False
    """Whether a hook may change its rows."""
    contract: tuple[tuple[str, str], ...] = ()
    """The type that an enforced contract gives each column."""
    functions: str = ""
    """A digest of the project's functions that it calls, if there are any."""
    external: bool = False
    """Whether its rows go to a file, which its view only reads back."""


@dataclass(frozen=True)
class Logic:
    """One version of what builds a dataset, as one origin has it.

    ``code`` is what its author wrote, and ``sql`` is what runs, if known. They differ only in
    dbt. The digests leave out comments and formatting: ``code_digest`` covers all that the author
    controls (in dbt, macros and ephemeral inputs too), ``config_digest`` the settings that shape
    the data (in a SQL file, its search path), and ``sql_digest`` the SQL as the ``parser`` version saw it.

    ``volatile`` logic depends on the clock or on chance. ``stateful`` logic builds on the
    dataset's own earlier rows. ``opaque`` logic may read inputs that the lineage does not list.
    """

    origin: LogicOrigin
    code: str
    sql: str | None
    dialect: str
    parser: str
    code_digest: str
    config_digest: str
    sql_digest: str | None
    volatile: bool = False
    stateful: bool = False
    opaque: bool = False
    materialization: Materialization | None = None

    @property
    def masked(self) -> bool:
        """Whether a credential was taken out of ``sql``, so that it is not quite what ran."""
        return self.sql is not None and is_masked(self.sql, self.dialect)


@dataclass(frozen=True)
class Model:
    """What an origin says of one node.

    A ``source`` (a dbt source or seed) gets its data from outside the pipeline. ``build`` names
    the run that is known to have rebuilt the node, so a new value means a new rebuild.
    ``rendered_anew`` code writes the time or a random value into its SQL, where it looks like a
    constant. A ``hooked`` node runs more SQL after its own, which may change its rows.
    ``unbuilt`` says why the last run, which selected the node, did not rebuild it. An ``audit`` node
    only records tests or runs.
    """

    node: Reference
    logic: Logic | None = None
    source: bool = False
    build: str | None = None
    rendered_anew: bool = False
    hooked: bool = False
    owner: str | None = None
    unbuilt: Unbuilt | None = None
    audit: bool = False
    engine: str | None = None
    engine_version: str | None = None


@dataclass(frozen=True)
class Audit:
    """A table that tests or hooks may write. It becomes a node only if a scan finds it."""

    name: str
    inputs: tuple[Reference, ...] = ()


@dataclass(frozen=True)
class Payload:
    """All the lineage of one origin at one time: what it no longer lists has expired.

    ``origin`` is stable between imports and holds no absolute path, such as
    ``dbt:target/manifest.json``. ``problems`` say what could not be understood. ``schema`` is the
    version of the format that the producer wrote.
    """

    origin: str
    producer: str
    method: CaptureMethod
    models: tuple[Model, ...]
    dependencies: tuple[Dependency, ...]
    problems: tuple[Limitation, ...] = ()
    schema: str | None = None
    audits: tuple[Audit, ...] = ()

    def references(self) -> list[Reference]:
        """Every node that it names: the models, and then both ends of each edge."""
        ends = (end for edge in self.dependencies for end in (edge.source, edge.target))
        return [*(model.node for model in self.models), *ends]

    def renamed(self, rename: Callable[[Reference], Reference]) -> "Payload":
        """The same lineage, with each reference as ``rename`` gives it."""
        edges = (replace(e, source=rename(e.source), target=rename(e.target)) for e in self.dependencies)
        return replace(
            self,
            models=tuple(replace(model, node=rename(model.node)) for model in self.models),
            dependencies=tuple(dict.fromkeys(edges)),
            audits=tuple(replace(each, inputs=tuple(map(rename, each.inputs))) for each in self.audits),
        )
