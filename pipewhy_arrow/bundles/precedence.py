"""Two copies of one workspace's history: which is ahead, and have they gone separate ways?"""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.archived import (
    Tables,
    archived_bindings,
    erasures_beyond,
    rows_of,
)
from pipewhy_arrow.bundles.editing import with_columns
from pipewhy_arrow.bundles.tables import history_tables
from pipewhy_arrow.bundles.values import without_labels
from pipewhy_arrow.incidents.saved import listed_registries
from pipewhy_arrow.ledger.governance.erased_tables import erase_table
from pipewhy_arrow.ledger.governance.eraser import Eraser
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NodeKind
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.tables.incidents import REGISTRY_EVENTS, REGISTRY_KEYS
from pipewhy_arrow.schema.tables.ledger_exchange import ERASURES
from pipewhy_arrow.store.reader import Reader


@dataclass(frozen=True)
class Standing:
    """The parts in which ours is only ``behind``, and those in which the two contradict each other.

    ``registries`` are the IDs of those of which theirs has more.
    """

    behind: list[str] = field(default_factory=list)
    diverged: list[str] = field(default_factory=list)
    registries: list[str] = field(default_factory=list)

    def note(self, part: str, *, agree: bool = True, more: bool = False) -> None:
        if not agree and part not in self.diverged:
            self.diverged.append(part)
        if more and part not in self.behind:
            self.behind.append(part)

    def note_logs(self, part: str, ours: pa.RecordBatch, theirs: pa.RecordBatch) -> None:
        """Of two tables that only grow, one has to start with the other."""
        common = min(len(ours), len(theirs))
        self.note(part, agree=ours[:common].equals(theirs[:common]), more=len(theirs) > common)


def compare_histories(ours: Tables, theirs: Tables) -> Standing:
    """Both are the tables of a sound archive. Text that either has erased counts as erased in both."""
    standing = Standing()
    standing.note("redactions", more=bool(erasures_beyond(theirs, ours["erasures"])))
    ours, theirs = _erased(ours, theirs), _erased(theirs, ours)
    for name in ("incident_events", "incident_episodes"):
        standing.note_logs("incidents", ours[name], theirs[name])
    _compare_registries(standing, ours, theirs)

    scans = [
        tables["snapshots"].select(["snapshot", "started_at", "finished_at"]) for tables in (ours, theirs)
    ]
    mine, yours = (a.filter(pc.is_in(a["snapshot"], b["snapshot"])) for a, b in (scans, scans[::-1]))
    standing.note("scans", agree=mine.equals(yours), more=len(scans[1]) > len(yours))

    standing.note_logs("names", *(tables["nodes"].select(["kind", "parent_id"]) for tables in (ours, theirs)))
    standing.note_logs("names", _first_names(ours), _first_names(theirs))
    return standing


def _erased(tables: Tables, other: Tables) -> Tables:
    erase = Eraser(erasures_beyond(other, tables["erasures"]))
    events, bindings = (erase_table(tables[name], erase) for name in ("incident_events", "bindings"))
    for dataset_id in erase.scopes:
        nodes, names = tables["nodes"], bindings["name"]
        own = nodes["artifact_id"].filter(pc.equal(nodes["parent_id"], pa.scalar(dataset_id, pa.uint64())))
        names = pc.if_else(
            pc.is_in(bindings["artifact_id"], own), erase.within(dataset_id).array(names), names
        )
        at = bindings.schema.get_field_index("name")
        bindings = bindings.set_column(at, bindings.schema.field(at), names)
    return {**tables, "incident_events": events, "bindings": bindings}


def _first_names(tables: Tables) -> pa.RecordBatch:
    """A node can gain names, but keeps the one with which it was added."""
    _, rows = np.unique(tables["bindings"]["artifact_id"].to_numpy(), return_index=True)
    return tables["bindings"].take(rows)


def _compare_registries(standing: Standing, ours: Tables, theirs: Tables) -> None:
    own = {each.policy: id_ for id_, each in listed_registries(ours[REGISTRY_EVENTS.kind]).items()}
    for registry_id, listed in listed_registries(theirs[REGISTRY_EVENTS.kind]).items():
        found = Standing()
        if own.get(listed.policy) == registry_id:
            # The episodes follow from these two.
            for spec in (REGISTRY_EVENTS, REGISTRY_KEYS):
                found.note_logs("", rows_of(ours, spec, registry_id), rows_of(theirs, spec, registry_id))
        else:
            found.note("", agree=listed.policy not in own and registry_id not in own.values(), more=True)
        standing.note("episodes", agree=not found.diverged, more=bool(found.behind))
        if found.behind:
            standing.registries.append(registry_id)


def has_history(reader: Reader) -> bool:
    """Whether the store has given out any number or ID of its own."""
    return reader.next_scan() > 1 or reader.ledger().position > 0


def archived_history(reader: Reader) -> dict[str, pa.RecordBatch]:
    """The tables of an archive of this store, but for ``context`` and ``limitations``."""
    nodes = Nodes(reader.ledger())
    tables = history_tables(reader, nodes)
    named, scans = tables["nodes"], tables["snapshots"]
    names = pc.if_else(nodes.kinds == NodeKind.PARTITION.value, pa.scalar(None, TEXT), named["name"])
    erasures = nodes.ledger.table(ERASURES)
    return tables | {
        "nodes": with_columns(named, name=names),
        "snapshots": without_labels(pa.concat_batches([scans, reader.lost_scans()]).sort_by("snapshot")),
        "bindings": archived_bindings(nodes),
        "erasures": ERASURES.batch({name: erasures[name] for name in erasures.schema.names}),
    }
