"""Put a bundle together in memory: the whole result, less what was not asked for or may not be shown."""

import time
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.explain.crossed_findings import uncrossed
from pipewhy_arrow.formats.parcel.manifest import Manifest, ParcelKind
from pipewhy_arrow.formats.parcel.read import Parcel
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.ledger.neighbours import owners
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.arguments import as_texts, named_code, require_type
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.governance_codes import Classification
from pipewhy_arrow.schema.listing import counted
from pipewhy_arrow.schema.metadata import SCHEMA_VERSION, Limitation, Metadata, read_metadata
from pipewhy_arrow.schema.tables.parcels import BUNDLE_TABLES
from pipewhy_arrow.schema.tables.results import context_table, limitations_table
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.config.file import load_config
from pipewhy_arrow.workspace.lineage.declarations import with_declarations
from pipewhy_arrow.workspace.sharing.editing import Tables, noted
from pipewhy_arrow.workspace.sharing.heading import new_manifest, team_name
from pipewhy_arrow.workspace.sharing.latest import refresh_result
from pipewhy_arrow.workspace.sharing.narrowing import (
    NO_REGISTRY,
    left_out,
    narrowed,
    narrowing_notes,
    selected,
)
from pipewhy_arrow.workspace.sharing.request import Request
from pipewhy_arrow.workspace.sharing.values import NO_VALUES, without_values
from pipewhy_arrow.workspace.sharing.whole import whole_tables
from pipewhy_arrow.workspace.sharing.withholding import (
    Secrets,
    discreet_metadata,
    secrets_of,
    tombstoned,
    withheld,
)

_REVEALS_KEYS: Final = Limitation(
    "SKETCHES_REVEAL_KEYS", "A sketch can reveal keys. Give this bundle only to those who may know them."
)
_GUESSABLE: Final = Limitation(
    "FINGERPRINTS_GUESSABLE", "A fingerprint of a few rows lets a reader confirm a guess at their values."
)
_OTHER_TEAMS: Final = Limitation(
    "OTHER_TEAMS_LEFT_OUT",
    "A changed source was followed into another team's bundle. What was found there is left out, so the "
    "source is shown as the entry point.",
)
_ONE_NODE: Final = Limitation(
    "ONE_NODE",
    "The latest `why` was about one node, so the findings may lack other changes, which the other tables "
    "still show. For the whole answer, run `pipewhy why` with no node, and export again.",
)
_ABOUT_TABLES: Final = {
    "NO_VALUES": ("findings", "nodes", "observations", "incident_events"),
    "OTHER_TEAMS_LEFT_OUT": ("findings",),
}
"""The tables that a limitation of the bundle bears on, where that is not all of them."""


def gather(root: Path, request: Request) -> Parcel:
    """The latest ``why`` and its evidence. The manifest lists no files yet, and no export is recorded.

    Raises ``InvalidInputError`` for a bad request, and ``NotFoundError`` with no scan or if a selector
    takes nothing.
    """
    team, selectors = team_name(root, request.team), as_texts("select", request.select)
    level = named_code("redaction", request.redaction, Classification)
    require_type("values", request.values, bool)
    require_type("sketches", request.sketches, bool)
    refresh_result(root)
    config = load_config(root)
    with Store(root).read_at_length() as reader:
        result, namespace, nodes = reader.latest_result(), reader.namespace, Nodes(reader.ledger())
        assert result is not None
        tables, last = whole_tables(reader, result, nodes), reader.entries()[-1].number
    foreign = len(tables["findings"]) - tables["findings"]["team"].null_count
    tables["findings"] = uncrossed(tables["findings"])

    ledger = with_declarations(nodes.ledger, config, time.time_ns())
    kept = selected(tables, owners(ledger), selectors) if selectors else np.ones(len(nodes.kinds), np.bool_)
    secrets = secrets_of(ledger, level, kept, [source.prefix for source in config.sources if source.prefix])
    datasets, entry_points = left_out(tables["findings"], kept)
    tables = _less(tables, kept, secrets, request.values)
    none = BUNDLE_TABLES["sketches"].empty()
    tables["sketches"] = _sketches(root, kept, secrets) if request.sketches else none

    counts = {
        "datasets": datasets,
        "entry_points": entry_points,
        "classified_datasets": int((secrets.classified & kept & (nodes.parent_ids == NULL_ID)).sum()),
        "tombstoned_assertions": int(tombstoned(tables["assertions"]).sum()),
        "findings_of_other_teams": foreign,
    }
    context: dict[str, Any] = {
        "result_id": result.result_id,
        "before_snapshot": result.before_snapshot,
        "after_snapshot": result.after_snapshot,
        "last_snapshot": last,
        "selection": secrets.datasets.context(list(selectors)),
        "redaction": level.lower(),
        "values": request.values,
        "sketches": request.sketches,
        "left_out": counts,
    }
    notes = [
        *(narrowing_notes(datasets, entry_points) if not kept.all() else []),
        *_withheld_notes(counts, level),
        *[NO_VALUES] * (not request.values),
        *[_OTHER_TEAMS] * bool(foreign),
    ]
    tables = {
        name: noted(batch, *(note for note in notes if name in _ABOUT_TABLES.get(note.code, [name])))
        for name, batch in tables.items()
    }
    notes = [
        *[_REVEALS_KEYS] * request.sketches,
        *notes,
        *[NO_REGISTRY] * (not kept.all()),
        *[_older(result.after_snapshot)] * (result.after_snapshot != last),
        *[_ONE_NODE] * bool(read_metadata(tables["findings"].schema).context.get("node")),
        *read_metadata(tables["sketches"].schema).limitations,
        *[_GUESSABLE] * (not request.values or bool(counts["classified_datasets"])),
    ]
    return _described(new_manifest(ParcelKind.BUNDLE, namespace, team, context, notes), tables)


def _less(tables: Tables, kept: Mask, secrets: Secrets, values: bool) -> Tables:
    """Rows go last, because the steps before find a node's row by its ID."""
    bare = secrets.classified | ~kept | (not values)
    if bare.any():
        tables = without_values(tables, bare, secrets.owners)
    tables = withheld(tables, secrets)
    return tables if kept.all() else narrowed(tables, kept)


def _sketches(root: Path, kept: Mask, secrets: Secrets) -> pa.RecordBatch:
    from pipewhy_arrow.workspace.sharing.sketches import sketch_table

    sketches = sketch_table(root, np.flatnonzero(kept & ~secrets.classified).tolist())
    return noted(discreet_metadata(sketches, secrets), _REVEALS_KEYS)


def _withheld_notes(counts: dict[str, int], level: Classification) -> list[Limitation]:
    notes = []
    if count := counts["classified_datasets"]:
        message = (
            f"Of {counted(count, 'dataset')} classified above {level.lower()}, values and sketches are "
            "withheld, and so is the text that the classification names."
        )
        notes.append(Limitation("WITHHELD", message))
    if count := counts["tombstoned_assertions"]:
        notes.append(
            Limitation("WITHHELD", f"The text of {counted(count, 'tombstoned assertion')} is withheld.")
        )
    return notes


def _older(after: int) -> Limitation:
    return Limitation("OLDER_RESULT", f"The latest `why` is of scan {after}, which is not the last scan.")


def _described(manifest: Manifest, tables: Tables) -> Parcel:
    """Add ``context`` and ``limitations``, which list the bundle, every other table, and themselves."""
    metadata = [Metadata(ParcelKind.BUNDLE.value, SCHEMA_VERSION, manifest.context, manifest.limitations)]
    listed = tables | {name: BUNDLE_TABLES[name].empty() for name in ("context", "limitations")}
    metadata += [read_metadata(listed[name].schema) for name in BUNDLE_TABLES]
    listed |= {"context": context_table(metadata), "limitations": limitations_table(metadata)}
    return Parcel(manifest, {name: listed[name] for name in BUNDLE_TABLES})
