"""Take out of a bundle what classifications and tombstones hide, and the names of unselected datasets."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.editing import (
    WITHHELD,
    Mentions,
    Tables,
    column,
    replaced,
    reworded,
    with_columns,
    with_items,
)
from pipewhy_arrow.bundles.values import renamed_parts
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.ledger.edges import owners
from pipewhy_arrow.ledger.exchange.extract import without
from pipewhy_arrow.ledger.governance.disposition import own_names
from pipewhy_arrow.ledger.governance.in_force import redaction_rules
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.codes import NULL_ID, AssertionState, NodeKind
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.ledger_codes import Classification, Disclosive
from pipewhy_arrow.schema.tables.ledger import NODES

_UNTOLD: Final = "it involves a dataset that this bundle does not name"


@dataclass(frozen=True, eq=False)
class Secrets:
    """What a reader may not see. The arrays are by artifact ID, and a part goes with its dataset."""

    owners: Positions
    hidden: dict[Disclosive, Mask]
    unnamed: Mask
    """Its name is hidden, or it is not selected."""
    datasets: Mentions
    anything: Mentions
    """Finds hidden columns too."""

    @property
    def classified(self) -> Mask:
        return np.asarray(np.logical_or.reduce(list(self.hidden.values())))


def secrets_of(ledger: Ledger, level: Classification, kept: Mask, prefixes: Collection[str]) -> Secrets:
    """A rule about one of two stitched datasets is about both."""
    owner, rules = owners(ledger), redaction_rules(ledger, level)
    hidden = {part: np.isin(owner, owner[rules[part]]) for part in Disclosive}
    is_part, unnamed = ledger.column(NODES, "parent_id") != NULL_ID, hidden[Disclosive.NAMES] | ~kept
    datasets = own_names(ledger, unnamed & ~is_part, prefixes)
    parts = own_names(ledger, hidden[Disclosive.COLUMNS] & is_part, prefixes)
    return Secrets(owner, hidden, unnamed, Mentions(datasets), Mentions(datasets | parts))


def withheld(tables: Tables, secrets: Secrets) -> Tables:
    """Hidden text becomes null or, where a column has no nulls, ``withheld_`` and the artifact's ID."""
    stand_ins = pc.binary_join_element_wise(WITHHELD, tables["nodes"]["artifact_id"].cast(TEXT), "_")
    incidents, events, scans = tables["incidents"], tables["incident_events"], tables["snapshots"]
    ids, prints = column(incidents, "artifact_id"), tables["fingerprints"]
    # The type of a struct names its fields.
    untyped = secrets.hidden[Disclosive.COLUMNS].take(column(prints, "artifact_id"))
    changed = {
        "fingerprints": with_columns(prints, data_type=without(prints["data_type"], untyped)),
        "findings": _findings(tables, secrets, stand_ins),
        "nodes": _nodes(tables["nodes"], secrets),
        "assertions": _assertions(tables["assertions"], secrets),
        "observations": _observations(tables["observations"], secrets),
        "evidence": _evidence(tables["evidence"], tables["assertions"], secrets),
        "checks": _checks(tables["checks"], secrets),
        "incidents": with_columns(
            incidents, dataset=replaced(incidents["dataset"], secrets.unnamed.take(ids), stand_ins.take(ids))
        ),
        "incident_events": with_columns(events, note=_discreet(events["note"], secrets)),
        "snapshots": with_columns(scans, label=_discreet(scans["label"], secrets)),
    }
    tables = tables | changed
    if secrets.classified.any() or tombstoned(tables["assertions"]).any():
        # This list repeats the checks with their rules, columns and producers.
        tables = {
            name: reworded(batch, lambda context: {k: v for k, v in context.items() if k != "checks"})
            for name, batch in tables.items()
        }
    return {name: discreet_metadata(batch, secrets) for name, batch in tables.items()}


def discreet_metadata(batch: pa.RecordBatch, secrets: Secrets) -> pa.RecordBatch:
    return reworded(batch, secrets.anything.context, secrets.anything.limitation)


def tombstoned(assertions: pa.RecordBatch) -> Mask:
    return np.asarray(pc.equal(assertions["state"], AssertionState.TOMBSTONED.name))


def _discreet(texts: pa.Array, secrets: Secrets, gone: Mask | bool = False) -> pa.Array:
    return without(texts, secrets.anything(texts) | gone)


def _either_end(edges: pa.RecordBatch, hidden: Mask) -> Mask:
    return np.asarray(hidden.take(column(edges, "source_id")) | hidden.take(column(edges, "target_id")))


def _findings(tables: Tables, secrets: Secrets, stand_ins: pa.Array) -> pa.RecordBatch:
    findings, nodes, assertions = tables["findings"], tables["nodes"], tables["assertions"]
    ids = column(findings, "artifact_id")
    hidden = {part: mask.take(ids) for part, mask in secrets.hidden.items()}
    # A model's SQL is the logic of every assertion into it.
    silent = _either_end(assertions, secrets.hidden[Disclosive.LOGIC]) | tombstoned(assertions)
    no_logic = np.isin(secrets.owners.take(ids), secrets.owners.take(column(assertions, "target_id")[silent]))

    unnamed = np.flatnonzero(secrets.unnamed & np.asarray(nodes["parent_id"].is_null()))
    inputs = findings["changed_inputs"].flatten()
    found = pc.index_in(inputs, nodes["name"].take(unnamed))
    inputs = replaced(inputs, np.asarray(found.is_valid()), stand_ins.take(unnamed).take(found))

    detail, is_error = findings["detail"], np.asarray(findings["first_seen_snapshot"].is_null())
    telling = secrets.datasets(detail) | (is_error & secrets.anything(detail))
    return with_columns(
        findings,
        **{
            name: replaced(findings[name], secrets.unnamed.take(ids), stand_ins.take(ids))
            for name in ("dataset", "short_name")
        },
        **{
            name: renamed_parts(
                findings, name, nodes, NodeKind.COLUMN, secrets.owners, hidden[Disclosive.COLUMNS], stand_ins
            )
            for name in ("columns", "changed_columns", "key")
        },
        changed_inputs=with_items(findings["changed_inputs"], inputs),
        detail=replaced(detail, telling, _UNTOLD),
        next_step=without(findings["next_step"], secrets.datasets(findings["next_step"])),
        logic_diff=_discreet(findings["logic_diff"], secrets, hidden[Disclosive.LOGIC] | no_logic),
        owner=_discreet(findings["owner"], secrets, hidden[Disclosive.AGENTS]),
    )


def _nodes(nodes: pa.RecordBatch, secrets: Secrets) -> pa.RecordBatch:
    is_column = np.asarray(pc.equal(nodes["kind"], NodeKind.COLUMN.name.lower()))
    is_dataset = np.asarray(nodes["parent_id"].is_null())
    own = (is_dataset & secrets.unnamed) | (is_column & secrets.hidden[Disclosive.COLUMNS])
    return with_columns(
        nodes,
        namespace=without(nodes["namespace"], secrets.unnamed),
        name=without(nodes["name"], own),
        master_id=without(nodes["master_id"], own | secrets.unnamed),
    )


def _assertions(assertions: pa.RecordBatch, secrets: Secrets) -> pa.RecordBatch:
    buried = tombstoned(assertions)
    parts = {
        "namespace": secrets.unnamed,
        "name": secrets.unnamed,
        "column": secrets.hidden[Disclosive.COLUMNS],
    }
    texts = {
        f"{end}_{part}": without(
            assertions[f"{end}_{part}"], hidden.take(column(assertions, f"{end}_id")) | buried
        )
        for end in ("source", "target")
        for part, hidden in parts.items()
    }
    return with_columns(assertions, **texts)


def _observations(seen: pa.RecordBatch, secrets: Secrets) -> pa.RecordBatch:
    ids = column(seen, "artifact_id")
    return with_columns(
        seen,
        dataset=without(seen["dataset"], secrets.unnamed.take(ids)),
        column_name=without(seen["column_name"], secrets.hidden[Disclosive.COLUMNS].take(ids)),
        data_type=without(seen["data_type"], secrets.hidden[Disclosive.COLUMNS].take(ids)),
        error=replaced(seen["error"], secrets.anything(seen["error"]), _UNTOLD),
        version=_discreet(seen["version"], secrets, secrets.unnamed.take(ids)),
    )


def _evidence(evidence: pa.RecordBatch, assertions: pa.RecordBatch, secrets: Secrets) -> pa.RecordBatch:
    """A piece of evidence has the ID of its assertion."""
    ids, doubts = column(evidence, "evidence_id"), evidence["diagnostics"].flatten()
    buried = tombstoned(assertions).take(ids)
    no_agents = _either_end(assertions, secrets.hidden[Disclosive.AGENTS]).take(ids)
    return with_columns(
        evidence,
        producer=_discreet(evidence["producer"], secrets, no_agents | buried),
        diagnostics=with_items(evidence["diagnostics"], replaced(doubts, secrets.anything(doubts), WITHHELD)),
    )


def _checks(checks: pa.RecordBatch, secrets: Secrets) -> pa.RecordBatch:
    no_logic = _either_end(checks, secrets.hidden[Disclosive.LOGIC])
    return with_columns(checks, rule=_discreet(checks["rule"], secrets, no_logic))
