"""Put a bundle together in memory: the whole result, less what was not asked for or may not be shown."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Final

import numpy as np

from pipewhy_arrow.bundles.crossing.findings import uncrossed
from pipewhy_arrow.bundles.digests import with_digests
from pipewhy_arrow.bundles.editing import Tables
from pipewhy_arrow.bundles.manifests import described, new_manifest, team_name
from pipewhy_arrow.bundles.narrowing import NO_REGISTRY, left_out, narrowed, narrowing_notes, selected
from pipewhy_arrow.bundles.tables import stored_tables
from pipewhy_arrow.bundles.values import NO_VALUES, without_labels, without_literals, without_values
from pipewhy_arrow.bundles.withholding import (
    Restrictions,
    restrictions_of,
    tombstoned,
    withheld,
    withheld_metadata,
)
from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.formats.package.manifest import PackageKind
from pipewhy_arrow.formats.package.read import Package
from pipewhy_arrow.history.declarations import with_declarations
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.ledger.edges import owners
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.arguments import as_texts, named_code, require_type
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.ledger_codes import Classification
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, noted, read_metadata
from pipewhy_arrow.schema.tables.bundles import BUNDLE_TABLES
from pipewhy_arrow.schema.tables.findings import FINDINGS
from pipewhy_arrow.schema.text import counted
from pipewhy_arrow.store.artifacts import KINDS
from pipewhy_arrow.store.store import Store

_GUESSABLE: Final = Limitation(
    LimitationCode.FINGERPRINTS_GUESSABLE,
    "A dataset's digest lets a reader confirm a guess at all of its rows, which is easy for a single number.",
)
_OTHER_TEAMS: Final = Limitation(
    LimitationCode.OTHER_TEAMS_LEFT_OUT,
    "A changed source was followed into another team's bundle. What was found there is left out, so the "
    "source is shown as the entry point.",
)
_ONE_NODE: Final = Limitation(
    LimitationCode.ONE_NODE,
    "The latest `why` was about one node, so the findings may lack other changes, which the other tables "
    "still show. For the whole answer, run `pipewhy why` with no node, and export again.",
)
_ABOUT_TABLES: Final[dict[str, tuple[str, ...]]] = {
    LimitationCode.NO_VALUES: ("findings", "nodes", "observations", "incident_events", "snapshots"),
    LimitationCode.OTHER_TEAMS_LEFT_OUT: ("findings",),
}
"""The tables that a limitation of the bundle bears on, where that is not all of them."""


@dataclass(frozen=True)
class Request:
    """``redaction`` is how far the reader is cleared. With no ``select``, every dataset is in."""

    select: Sequence[str] = ()
    redaction: str = "public"
    values: bool = False
    sketches: bool = False
    team: str | None = None


def gather(root: Path, request: Request, why: Callable[[], object]) -> Package:
    """The latest ``why`` and its evidence. The manifest lists no files yet, and no export is recorded.

    Raises ``InvalidInputError`` for a bad request, and ``NotFoundError`` with no scan or if a selector
    takes nothing.
    """
    team, selectors = team_name(root, request.team), as_texts("select", request.select)
    level = named_code("redaction", request.redaction, Classification)
    require_type("values", request.values, bool)
    require_type("sketches", request.sketches, bool)
    _refresh_result(root, why)
    config = load_config(root)
    with Store(root).read_at_length() as reader:
        result, namespace, nodes = reader.latest_result(), reader.namespace, Nodes(reader.ledger())
        assert result is not None
        tables, last = stored_tables(reader, result, nodes), reader.entries()[-1].number
        key = reader.digest_key()
    foreign = len(tables["findings"]) - tables["findings"]["team"].null_count
    tables["findings"] = uncrossed(tables["findings"])

    ledger = with_declarations(nodes.ledger, config, time.time_ns())
    kept = selected(tables, owners(ledger), selectors) if selectors else np.ones(len(nodes.kinds), np.bool_)
    rules = restrictions_of(
        ledger, level, kept, [source.prefix for source in config.sources if source.prefix]
    )
    datasets, entry_points = left_out(tables["findings"], kept)
    tables = _for_reader(tables, kept, rules, request.values, key)
    tables |= _artifacts(root, request, kept, rules)
    any_sensitive = bool((rules.sensitive & kept).any())
    counts = {
        "datasets": datasets,
        "entry_points": entry_points,
        "classified_datasets": int((rules.classified & kept & (nodes.parent_ids == NULL_ID)).sum()),
        "tombstoned_assertions": int(tombstoned(tables["assertions"]).sum()),
        "findings_of_other_teams": foreign,
    }
    context: dict[str, Any] = {
        "result_id": result.result_id,
        "before_snapshot": result.before_snapshot,
        "after_snapshot": result.after_snapshot,
        "last_snapshot": last,
        "selection": rules.datasets.context(list(selectors)),
        "redaction": level.lower(),
        "values": request.values,
        "sketches": request.sketches,
        "left_out": counts,
    }
    notes = [
        *(narrowing_notes(datasets, entry_points) if not kept.all() else []),
        *_withheld_notes(counts, level, any_sensitive),
        *[NO_VALUES] * (not request.values),
        *[_OTHER_TEAMS] * bool(foreign),
    ]
    tables = {
        name: noted(batch, *(note for note in notes if name in _ABOUT_TABLES.get(note.code, [name])))
        for name, batch in tables.items()
    }
    notes = [
        *read_metadata(tables["sketches"].schema).limitations,
        *notes,
        *[NO_REGISTRY] * (not kept.all()),
        *[_older(result.after_snapshot)] * (result.after_snapshot != last),
        *[_ONE_NODE] * bool(read_metadata(tables["findings"].schema).context.get("node")),
        *[_GUESSABLE] * (not request.values or any_sensitive),
    ]
    manifest = new_manifest(PackageKind.BUNDLE, namespace, team, context, notes)
    return Package(manifest, described(manifest, tables))


def _for_reader(tables: Tables, kept: Mask, rules: Restrictions, values: bool, key: bytes) -> Tables:
    """Rows go last, because the steps before find a node's row by its ID."""
    no_values = rules.sensitive | ~kept | (not values)
    if no_values.any() or not values:
        datasets = no_values & kept & np.asarray(tables["nodes"]["parent_id"].is_null())
        tables = with_digests(without_values(tables, no_values, rules.owners), no_values, datasets, key)
    tables["findings"] = without_literals(
        tables["findings"], tables["nodes"], rules.classified | (not values)
    )
    if not values:
        tables["snapshots"] = without_labels(tables["snapshots"])
    tables = withheld(tables, rules)
    return tables if kept.all() else narrowed(tables, kept)


def _artifacts(root: Path, request: Request, kept: Mask, rules: Restrictions) -> Tables:
    """Each kind of stored artifact leaves only if asked for, and never for a sensitive dataset."""
    allowed, tables = np.flatnonzero(kept & ~rules.sensitive).tolist(), {}
    for kind in KINDS:
        if kind.shared_as and getattr(request, kind.leaves_with):
            read = import_module(f"{__package__}.{kind.shared_as}").shared_table
            tables[kind.shared_as] = withheld_metadata(read(root, allowed), rules)
        elif kind.shared_as:
            tables[kind.shared_as] = BUNDLE_TABLES[kind.shared_as].empty()
    return tables


def _withheld_notes(counts: dict[str, int], level: Classification, any_sensitive: bool) -> list[Limitation]:
    notes = []
    if count := counts["classified_datasets"]:
        message = (
            f"Of {counted(count, 'dataset')} classified above {level.lower()}, and of all downstream, values "
            "and sketches are withheld. So is the text that the classification names."
        )
        notes.append(Limitation(LimitationCode.WITHHELD, message))
    elif any_sensitive:
        message = f"Values and sketches are withheld downstream of what is classified above {level.lower()}."
        notes.append(Limitation(LimitationCode.WITHHELD, message))
    if count := counts["tombstoned_assertions"]:
        notes.append(
            Limitation(
                LimitationCode.WITHHELD, f"The text of {counted(count, 'tombstoned assertion')} is withheld."
            )
        )
    return notes


def _older(after: int) -> Limitation:
    return Limitation(
        LimitationCode.OLDER_RESULT, f"The latest `why` is of scan {after}, which is not the last scan."
    )


def _refresh_result(root: Path, why: Callable[[], object]) -> None:
    """Run ``why``, recording no incident, if it has never run or a scan has overtaken it.

    A result for which the user chose an earlier scan stays until the next scan.
    """
    with Store(root).read() as reader:
        last, result = History(reader, Ledger()).last, reader.latest_result()
        if result:
            context = read_metadata(reader.files.read(result.digests[FINDINGS.kind]).schema).context
            if context.get("last_snapshot", result.after_snapshot) == last.number:
                return
    why()
