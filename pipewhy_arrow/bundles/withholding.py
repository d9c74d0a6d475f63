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
from pipewhy_arrow.bundles.values import renamed_parts, without_effects
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.ledger.edges import owners, related
from pipewhy_arrow.ledger.exchange.extract import without
from pipewhy_arrow.ledger.governance.disposition import own_names
from pipewhy_arrow.ledger.governance.in_force import classified_above, redaction_rules
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.codes import NULL_ID, AssertionState, Direction, NodeKind
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.ledger_codes import Classification, Disclosive
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, NODES

_NAMES_HIDDEN: Final = "it involves a dataset that this bundle does not name"


@dataclass(frozen=True, eq=False)
class Restrictions:
    """What a reader may not see. The arrays are by artifact ID, and a part goes with its dataset."""

    owners: Positions
    hidden: dict[Disclosive, Mask]
    unnamed: Mask
    """Its name is hidden, or it is not selected."""
    datasets: Mentions
    anything: Mentions
    """Finds hidden columns too."""
    classified: Mask
    """It is classified above the reader's level."""
    sensitive: Mask
    """It is classified, or made from what is, so its values never leave."""


def sensitive(ledger: Ledger, level: Classification) -> Mask:
    """By artifact ID, the datasets that are classified above ``level`` and all below them, with their parts.

    An edge counts in any state, since rows may have come along one that no longer holds.
    """
    owner, every_edge = owners(ledger), np.ones(len(ledger.table(ASSERTIONS)), np.bool_)
    starts = owner[classified_above(ledger, level)].astype(np.int64)
    return np.asarray(related(ledger, every_edge, starts, Direction.FORWARD).take(owner))


def restrictions_of(
    ledger: Ledger, level: Classification, kept: Mask, prefixes: Collection[str]
) -> Restrictions:
    """A rule about one of two stitched datasets is about both."""
    owner, redacted = owners(ledger), redaction_rules(ledger, level)
    hidden = {part: np.isin(owner, owner[redacted[part]]) for part in Disclosive}
    is_part, unnamed = ledger.column(NODES, "parent_id") != NULL_ID, hidden[Disclosive.NAMES] | ~kept
    datasets = own_names(ledger, unnamed & ~is_part, prefixes)
    parts = own_names(ledger, hidden[Disclosive.COLUMNS] & is_part, prefixes)
    classified = np.isin(owner, owner[classified_above(ledger, level)])
    mentions = Mentions(datasets), Mentions(datasets | parts)
    return Restrictions(owner, hidden, unnamed, *mentions, classified, sensitive(ledger, level))


def withheld(tables: Tables, rules: Restrictions) -> Tables:
    """Hidden text becomes null or, where a column has no nulls, ``withheld_`` and the artifact's ID."""
    stand_ins = pc.binary_join_element_wise(WITHHELD, tables["nodes"]["artifact_id"].cast(TEXT), "_")
    incidents, events, scans = tables["incidents"], tables["incident_events"], tables["snapshots"]
    ids, prints = column(incidents, "artifact_id"), tables["fingerprints"]
    # The type of a struct names its fields.
    untyped = rules.hidden[Disclosive.COLUMNS].take(column(prints, "artifact_id"))
    changed = {
        "fingerprints": with_columns(prints, data_type=without(prints["data_type"], untyped)),
        "findings": _findings(tables, rules, stand_ins),
        "nodes": _nodes(tables["nodes"], rules),
        "assertions": _assertions(tables["assertions"], rules),
        "observations": _observations(tables["observations"], rules),
        "evidence": _evidence(tables["evidence"], tables["assertions"], rules),
        "checks": _checks(tables["checks"], rules),
        "incidents": with_columns(
            incidents, dataset=replaced(incidents["dataset"], rules.unnamed.take(ids), stand_ins.take(ids))
        ),
        "incident_events": with_columns(events, note=_unless_named(events["note"], rules)),
        "snapshots": with_columns(scans, label=_unless_named(scans["label"], rules)),
    }
    tables = tables | changed
    if rules.classified.any() or tombstoned(tables["assertions"]).any():
        # This list repeats the checks with their rules, columns and producers.
        tables = {
            name: reworded(batch, lambda context: {k: v for k, v in context.items() if k != "checks"})
            for name, batch in tables.items()
        }
    return {name: withheld_metadata(batch, rules) for name, batch in tables.items()}


def withheld_metadata(batch: pa.RecordBatch, rules: Restrictions) -> pa.RecordBatch:
    return reworded(batch, rules.anything.context, rules.anything.limitation)


def tombstoned(assertions: pa.RecordBatch) -> Mask:
    return np.asarray(pc.equal(assertions["state"], AssertionState.TOMBSTONED.name))


def _unless_named(texts: pa.Array, rules: Restrictions, gone: Mask | bool = False) -> pa.Array:
    return without(texts, rules.anything(texts) | gone)


def _either_end(edges: pa.RecordBatch, hidden: Mask) -> Mask:
    return np.asarray(hidden.take(column(edges, "source_id")) | hidden.take(column(edges, "target_id")))


def _findings(tables: Tables, rules: Restrictions, stand_ins: pa.Array) -> pa.RecordBatch:
    findings, nodes, assertions = tables["findings"], tables["nodes"], tables["assertions"]
    ids = column(findings, "artifact_id")
    hidden = {part: mask.take(ids) for part, mask in rules.hidden.items()}
    # A model's SQL is the logic of every assertion into it.
    hidden_logic = _either_end(assertions, rules.hidden[Disclosive.LOGIC]) | tombstoned(assertions)
    no_logic = np.isin(
        rules.owners.take(ids), rules.owners.take(column(assertions, "target_id")[hidden_logic])
    )

    unnamed = np.flatnonzero(rules.unnamed & np.asarray(nodes["parent_id"].is_null()))
    inputs = findings["changed_inputs"].flatten()
    found = pc.index_in(inputs, nodes["name"].take(unnamed))
    inputs = replaced(inputs, np.asarray(found.is_valid()), stand_ins.take(unnamed).take(found))

    detail, is_error = findings["detail"], np.asarray(findings["first_seen_snapshot"].is_null())
    names_hidden = rules.datasets(detail) | (is_error & rules.anything(detail))
    return with_columns(
        without_effects(findings, bool(rules.unnamed.any() or rules.hidden[Disclosive.COLUMNS].any())),
        **{
            name: replaced(findings[name], rules.unnamed.take(ids), stand_ins.take(ids))
            for name in ("dataset", "short_name")
        },
        **{
            name: renamed_parts(
                findings, name, nodes, NodeKind.COLUMN, rules.owners, hidden[Disclosive.COLUMNS], stand_ins
            )
            for name in ("columns", "changed_columns", "key")
        },
        changed_inputs=with_items(findings["changed_inputs"], inputs),
        detail=replaced(detail, names_hidden, _NAMES_HIDDEN),
        next_step=without(findings["next_step"], rules.datasets(findings["next_step"])),
        logic_diff=_unless_named(findings["logic_diff"], rules, hidden[Disclosive.LOGIC] | no_logic),
        owner=_unless_named(findings["owner"], rules, hidden[Disclosive.AGENTS]),
    )


def _nodes(nodes: pa.RecordBatch, rules: Restrictions) -> pa.RecordBatch:
    is_column = np.asarray(pc.equal(nodes["kind"], NodeKind.COLUMN.name.lower()))
    is_dataset = np.asarray(nodes["parent_id"].is_null())
    own = (is_dataset & rules.unnamed) | (is_column & rules.hidden[Disclosive.COLUMNS])
    return with_columns(
        nodes,
        namespace=without(nodes["namespace"], rules.unnamed),
        name=without(nodes["name"], own),
        master_id=without(nodes["master_id"], own | rules.unnamed),
    )


def _assertions(assertions: pa.RecordBatch, rules: Restrictions) -> pa.RecordBatch:
    is_tombstoned = tombstoned(assertions)
    parts = {
        "namespace": rules.unnamed,
        "name": rules.unnamed,
        "column": rules.hidden[Disclosive.COLUMNS],
    }
    texts = {
        f"{end}_{part}": without(
            assertions[f"{end}_{part}"], hidden.take(column(assertions, f"{end}_id")) | is_tombstoned
        )
        for end in ("source", "target")
        for part, hidden in parts.items()
    }
    return with_columns(assertions, **texts)


def _observations(seen: pa.RecordBatch, rules: Restrictions) -> pa.RecordBatch:
    ids = column(seen, "artifact_id")
    return with_columns(
        seen,
        dataset=without(seen["dataset"], rules.unnamed.take(ids)),
        column_name=without(seen["column_name"], rules.hidden[Disclosive.COLUMNS].take(ids)),
        data_type=without(seen["data_type"], rules.hidden[Disclosive.COLUMNS].take(ids)),
        error=replaced(seen["error"], rules.anything(seen["error"]), _NAMES_HIDDEN),
        version=_unless_named(seen["version"], rules, rules.unnamed.take(ids)),
    )


def _evidence(evidence: pa.RecordBatch, assertions: pa.RecordBatch, rules: Restrictions) -> pa.RecordBatch:
    """A piece of evidence has the ID of its assertion."""
    ids, diagnostics = column(evidence, "evidence_id"), evidence["diagnostics"].flatten()
    is_tombstoned = tombstoned(assertions).take(ids)
    no_agents = _either_end(assertions, rules.hidden[Disclosive.AGENTS]).take(ids)
    return with_columns(
        evidence,
        producer=_unless_named(evidence["producer"], rules, no_agents | is_tombstoned),
        diagnostics=with_items(
            evidence["diagnostics"], replaced(diagnostics, rules.anything(diagnostics), WITHHELD)
        ),
    )


def _checks(checks: pa.RecordBatch, rules: Restrictions) -> pa.RecordBatch:
    no_logic = _either_end(checks, rules.hidden[Disclosive.LOGIC])
    return with_columns(checks, rule=_unless_named(checks["rule"], rules, no_logic))
