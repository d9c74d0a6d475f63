"""The sections and keys of ``pipewhy.toml``."""

from typing import Annotated, Final, Literal

import msgspec

CONFIG_NAME: Final = "pipewhy.toml"

Retain = Literal["auto", "fingerprint", "sketch", "rows"]
Profile = Literal["strict", "logical"]
Expect = Literal["same", "append", "any"]
Tolerance = Annotated[float, msgspec.Meta(ge=0, lt=1)]
Count = Annotated[int, msgspec.Meta(ge=1)]
Granularity = Literal["dataset", "column", "partition"]
Part = Literal["names", "columns", "logic", "agents"]
Scope = Literal["artifact", "finding", "layer", "bundle"]
RETAIN_ROWS: Final = 10_000_000
_NOT_EMPTY: Final = msgspec.Meta(min_length=1)
Some = Annotated[tuple[str, ...], _NOT_EMPTY]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config. An unknown key is an error."""


class WorkspaceSection(Section, frozen=True):
    profile: Profile = "strict"
    retain: Retain = "auto"
    retain_rows: Annotated[int, msgspec.Meta(ge=0)] = RETAIN_ROWS
    mode: Literal["unordered", "ordered"] = "unordered"
    ignore_columns: tuple[str, ...] = ()
    float_tolerance: Tolerance | None = None


class SourceSection(Section, frozen=True):
    """``uri`` is kept as written, so that the value of a ``${VAR}`` is never stored."""

    uri: str
    prefix: str | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    timeout: Annotated[int, msgspec.Meta(ge=1)] = 30
    driver: str | None = None
    endpoint: str | None = None
    options: dict[str, str] = {}
    catalog: str | None = None
    dbt_project: str | None = None
    dbt_target: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    skip: Annotated[int, msgspec.Meta(ge=0)] | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    types: dict[str, str] = {}


class LineageSection(Section, frozen=True):
    dbt: tuple[str, ...] = ()
    sql: tuple[str, ...] = ()
    openlineage: tuple[str, ...] = ()
    dialect: str = "duckdb"


class DatasetSection(Section, frozen=True):
    """Settings for the datasets that a name or a glob selects. None leaves a setting as it is."""

    key: tuple[str, ...] | None = None
    partition_by: str | None = None
    open_partitions: Annotated[int, msgspec.Meta(ge=0)] | None = None
    expect: Expect | None = None
    float_tolerance: Tolerance | None = None
    retain: Retain | None = None
    mode: Literal["unordered", "ordered"] | None = None
    ignore_columns: tuple[str, ...] | None = None


class EdgeSection(Section, frozen=True):
    source: str
    target: str
    relation: Literal["copy", "transform", "derived"] = "derived"
    rule: str | None = None
    key: str | None = None
    amount: str | None = None
    profile: Profile | None = None


class IncidentsSection(Section, frozen=True):
    """With no ``recurrence_window`` nothing is recorded, since no length suits every pipeline."""

    recurrence_window: str | None = None
    clock_domain: str = "utc"


class ReplaySection(Section, frozen=True):
    """The limits are for each query. ``timeout`` is in seconds."""

    enabled: bool = True
    timeout: Count = 120
    memory: str = "2GB"


class NotifySection(Section, frozen=True):
    """The ``webhook`` is a secret, and is never shown or stored."""

    webhook: str | None = None
    values: bool = False


class GcSection(Section, frozen=True):
    """With none of these, ``gc`` keeps every snapshot and its rows."""

    keep_last: Count | None = None
    keep_within: str | None = None
    keep_rows: Count | str | None = None


class PerimeterSection(Section, frozen=True):
    name: str
    subjects: Some = ("*",)
    opaque: tuple[str, ...] = ()
    granularity: Annotated[tuple[Granularity, ...], _NOT_EMPTY] = ("dataset", "column")
    world: Literal["open", "closed"] = "open"
    manual_steps: tuple[str, ...] = ()


class StewardSection(Section, frozen=True):
    name: str
    subjects: Some = ("*",)
    escalation: str | None = None


class ProducerSection(Section, frozen=True):
    name: str
    schema: str


class NamespaceSection(Section, frozen=True):
    name: str
    authority: str
    prefixes: tuple[str, ...] = ()
    schemas: tuple[str, ...] = ()


class ObligationSection(Section, frozen=True):
    name: str
    retention: str
    subjects: Some = ("*",)
    jurisdiction: str | None = None
    form: Literal["graph", "narrative", "both", "unknown"] = "unknown"
    relies_on: Some = ("UNKNOWN",)
    sufficiency: Literal["sufficient", "partial", "insufficient", "unknown"] = "unknown"
    purpose: str | None = None


class ClassificationSection(Section, frozen=True):
    name: str
    level: Literal["public", "internal", "confidential", "restricted"]
    subjects: Some = ("*",)
    redact: tuple[Part, ...] = ("names", "columns", "logic", "agents")
    disclosive: tuple[Part, ...] = ()
    scope: Scope = "artifact"
    enforcer: str = "UNKNOWN"


class ExceptionSection(Section, frozen=True):
    name: str
    condition: str
    until: str
    subjects: Some = ("*",)
    scope: Scope = "artifact"


class RiskSection(Section, frozen=True):
    name: str
    subjects: Some
    until: str


class GovernanceSection(Section, frozen=True):
    """The keys of each declaration are the columns of its table in the ledger."""

    perimeters: tuple[PerimeterSection, ...] = ()
    stewards: tuple[StewardSection, ...] = ()
    producers: tuple[ProducerSection, ...] = ()
    namespaces: tuple[NamespaceSection, ...] = ()
    obligations: tuple[ObligationSection, ...] = ()
    classifications: tuple[ClassificationSection, ...] = ()
    exceptions: tuple[ExceptionSection, ...] = ()
    risks: tuple[RiskSection, ...] = ()


class Config(Section, frozen=True):
    workspace: WorkspaceSection = WorkspaceSection()
    sources: tuple[SourceSection, ...] = ()
    lineage: LineageSection = LineageSection()
    datasets: dict[str, DatasetSection] = {}
    edges: tuple[EdgeSection, ...] = ()
    incidents: IncidentsSection = IncidentsSection()
    replay: ReplaySection = ReplaySection()
    notify: NotifySection = NotifySection()
    gc: GcSection = GcSection()
    governance: GovernanceSection = GovernanceSection()
