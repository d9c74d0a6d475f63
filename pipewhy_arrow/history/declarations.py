"""Bring the config's ``[governance]`` into the ledger."""

from typing import Any

import msgspec

from pipewhy_arrow.config.sections import Config, Section
from pipewhy_arrow.config.values import retention_seconds
from pipewhy_arrow.ledger.governance.declarations import check_prefixes, restate
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.tables.ledger import LEDGER_TABLES
from pipewhy_arrow.schema.tables.ledger_governance import DECLARATIONS
from pipewhy_arrow.schema.times import as_microseconds


def record_declarations(draft: Draft, config: Config, at_ns: int) -> None:
    """Add a revision for each declaration that is new, changed or gone."""
    for kind, spec in DECLARATIONS.items():
        sections = getattr(config.governance, f"{kind}s")
        restate(draft, spec, [declared_row(spec, section) for section in sections], at_ns)
    check_prefixes(draft, [section.name for section in config.governance.namespaces])


def with_declarations(ledger: Ledger, config: Config, at_ns: int) -> Ledger:
    """The ledger as the next scan or edit will leave its declarations. Its position stays as it is."""
    draft = Draft(ledger)
    record_declarations(draft, config, at_ns)
    if draft.position == ledger.position:
        return ledger
    return Ledger(ledger.position, {spec.kind: draft.table(spec) for spec in LEDGER_TABLES})


def declared_row(spec: TableSpec, section: Section) -> dict[str, Any]:
    """A checked section as a row of its table."""
    coded = {column.name for column in spec.columns if column.codes}
    row: dict[str, Any] = {}
    for key, value in msgspec.structs.asdict(section).items():
        if isinstance(value, tuple):
            row[key] = [item.upper() if key in coded else item for item in dict.fromkeys(value)]
        else:
            row[key] = value.upper() if key in coded else value
    if "retention" in row:
        row["retention_seconds"] = retention_seconds(row.pop("retention"))
    if "until" in row:
        row["until"] = as_microseconds("until", row["until"])
    if "redact" in row:
        row["disclosive"] = list(dict.fromkeys(row["redact"] + row["disclosive"]))
    return row
