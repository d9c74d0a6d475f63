"""``pipewhy import``: take in a bundle, or restore an archive.

Before an archive is taken, every registry is replayed, and the incidents must follow from their events.

An archive holds no scans. In a new store, the next scan has nothing to compare with, and an earlier
incident gains no ``RESTORED`` event. In an older copy of the store, the next scan is compared with the
copy's last, so ``why`` shows again what the lost scans saw. An entry point that they recorded keeps its
incident, and is not counted again. The partitions of lost scans get new IDs, and so new episodes.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.archived import erasures_beyond, replayed, restore_nodes
from pipewhy_arrow.bundles.consistency import check_package
from pipewhy_arrow.bundles.manifests import files_answer
from pipewhy_arrow.bundles.precedence import Standing, archived_history, compare_histories, has_history
from pipewhy_arrow.formats.package.manifest import PackageKind
from pipewhy_arrow.formats.package.read import Package, read_package
from pipewhy_arrow.history.imported import keep, kept_manifest
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.ledger_exchange import ERASURES
from pipewhy_arrow.schema.tables.workspace import SNAPSHOTS
from pipewhy_arrow.schema.text import counted, listing
from pipewhy_arrow.store.reader import LOST_SCANS, Reader
from pipewhy_arrow.store.registries import policy_name
from pipewhy_arrow.store.store import STORE_NAME, Store
from pipewhy_arrow.store.writer import Writer

_INSTEAD: Final = f"To restore it instead, move {STORE_NAME} away and import it again before any scan."
_KEPT_APART: Final = Limitation(
    LimitationCode.KEPT_APART,
    f"This workspace has a history of its own, so these incidents can only be read. {_INSTEAD}",
)
_SCANS_LOST: Final = Limitation(
    LimitationCode.SCANS_LOST,
    "Scans that this store lacks are not restored, and nothing can be compared with them. "
    "Nor is their lineage: a scan reads what is configured, and the rest has to be stated again.",
)


@dataclass(frozen=True)
class _Plan:
    """What to say, and the change to the store, if there is one."""

    done: str
    change: Callable[[Writer], None] | None = None
    notes: tuple[Limitation, ...] = ()


def import_package(root: Path, folder: Path) -> Answer:
    """Check all of the folder, and then take it in one transaction. A refusal leaves no trace."""
    package, store = read_package(folder), Store(root)
    check_package(folder, package)
    with store.read() as reader:
        plan = _plan(reader, folder, package)
    if plan.change:
        with store.edit() as writer:
            # Another command may have written since.
            plan = _plan(writer, folder, package)
            if plan.change:
                plan.change(writer)
    return files_answer(folder, package.manifest, plan.done, *plan.notes)


def _plan(reader: Reader, folder: Path, package: Package) -> _Plan:
    manifest = package.manifest
    if manifest.kind is PackageKind.BUNDLE:
        return _apart(reader, package)
    if manifest.namespace != reader.namespace and has_history(reader):
        return _apart(reader, package, _KEPT_APART)
    standing = compare_histories(archived_history(reader), package.tables)
    if standing.diverged:
        raise InvalidInputError(
            f"{folder} and this workspace were one, but now differ in their {listing(standing.diverged)}. "
            "Nothing was imported.",
            f"Read it with `pipewhy sql --from`. {_INSTEAD}",
        )
    if not standing.behind and manifest.namespace == reader.namespace:
        return _Plan("This workspace already has all that the archive holds.")
    done = f"Restored the archive, with {counted(package.tables['incidents'].num_rows, 'incident')}."
    notes = (_SCANS_LOST,) if "scans" in standing.behind else ()
    return _Plan(done, partial(_restore, package, standing), notes)


def _apart(reader: Reader, package: Package, *notes: Limitation) -> _Plan:
    new, old = package.manifest, kept_manifest(reader, package.manifest)
    what = f"{new.kind.value} of {new.team}"
    if old and old.created_at == new.created_at:
        return _Plan(f"The {what} is imported already.", None, notes)
    if old and old.created_at > new.created_at:
        return _Plan(f"Not imported: a newer {what} is here, and stays.", None, notes)
    done = f"Imported the {what}{', in place of an older one' if old else ''}."
    return _Plan(done, partial(keep, package=package), notes)


def _restore(package: Package, standing: Standing, writer: Writer) -> None:
    """Take each part of which the archive has more. The parts only grow, so the rest still fits."""
    tables = package.tables
    writer.adopt(package.manifest.namespace)
    draft = Draft(writer.ledger())
    if erasures := erasures_beyond(tables, draft.table(ERASURES)):
        draft.erase(erasures)
    restore_nodes(draft, tables)
    writer.add_ledger(draft, time.time_ns())

    for registry_id in standing.registries:
        registry = replayed(tables, registry_id)
        if registry_id not in writer.registries().values():
            writer.add_registry(registry_id, policy_name(registry.policy))
        writer.replace_tables(registry_id, [registry.episodes, registry.events, registry.keys])
    if "incidents" in standing.behind:
        log = writer.incident_log()
        events, episodes = (
            max(own, tables[name], key=len)
            for name, own in (("incident_events", log.events), ("incident_episodes", log.episodes))
        )
        writer.keep_incident_log(IncidentLog(events, episodes))
    if "scans" in standing.behind:
        lost, scans = writer.lost_scans(), tables["snapshots"]
        known = pa.array(
            [*(entry.number for entry in writer.entries()), *lost["snapshot"].to_pylist()], pa.int64()
        )
        lost = pa.concat_batches([lost, scans.filter(pc.invert(pc.is_in(scans["snapshot"], known)))])
        writer.replace_tables(LOST_SCANS, [SNAPSHOTS.batch({name: lost[name] for name in lost.schema.names})])
