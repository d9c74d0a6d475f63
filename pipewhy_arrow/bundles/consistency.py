"""Do the tables of a bundle or an archive agree with each other? A digest only shows that they arrived."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.archived import KIND_NAMES, replayed, restore_nodes
from pipewhy_arrow.capture.snapshot import ROW_BITS
from pipewhy_arrow.formats.package.manifest import ASK_AGAIN, MANIFEST_NAME, PackageKind
from pipewhy_arrow.formats.package.read import Package
from pipewhy_arrow.incidents.keys import artifacts_of, group_head, json_items
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.incidents.saved import listed_registries
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.kernels.traverse import build_csr
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NULL_ID, Explanation, IncidentAction, IncidentState, NodeKind, Role
from pipewhy_arrow.schema.declare import NODE_COLUMNS
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.store.registries import REGISTRY_TABLES, policy_name

_MAX_ERASED: Final = 1 << 30
_ROW_COLUMNS: Final = {
    "comparison_index": "comparison",
    "candidate_index": "candidates",
    "check_index": "checks",
    "window_index": "observation_windows",
}
"""The columns that give a row of another table."""


def check_package(folder: Path, package: Package) -> None:
    """Raises ``FormatError``, with the file's name, for the first table that does not fit the others."""
    check = _Check(folder, package)
    check.references()
    check.codes()
    _check_manifest(folder, package)
    episodes = check.registries()
    if package.manifest.kind is PackageKind.BUNDLE:
        check.graph()
    else:
        nodes = check.identities()
        check.log(episodes)
        check.summary(nodes)


def _check_manifest(folder: Path, package: Package) -> None:
    """No digest covers the manifest, but two tables that have one repeat its context and limitations."""
    manifest = package.manifest
    contexts, notes = (
        table.filter(pc.equal(table["kind"], manifest.kind.value)).to_pylist()
        for table in (package.tables["context"], package.tables["limitations"])
    )
    agrees = {
        "context": [msgspec.json.decode(row["context"]) for row in contexts] == [manifest.context],
        "limitations": tuple(Limitation(row["code"], row["message"]) for row in notes)
        == manifest.limitations,
    }
    for entry in manifest.files:
        if not agrees.get(entry.table, True):
            raise FormatError(
                f"{folder / MANIFEST_NAME} is damaged: it does not agree with {entry.file}.", ASK_AGAIN
            )


class _Check:
    def __init__(self, folder: Path, package: Package) -> None:
        self._tables, self._namespace = package.tables, package.manifest.namespace
        self._paths = {entry.table: folder / entry.file for entry in package.manifest.files}

    def references(self) -> None:
        for name, column in (("nodes", "artifact_id"), ("snapshots", "snapshot")):
            self._ascending(name, column)
        scans = self._values("snapshots", "snapshot")
        self._refuse("snapshots", (scans < 1) | (scans >> ROW_BITS - 1 > 0), "a number that no scan can have")
        for name, table in self._tables.items():
            for column in table.schema.names:
                if column in NODE_COLUMNS:
                    self._among(name, column, "nodes", "artifact_id")
                elif column in _ROW_COLUMNS:
                    rows, target = self._values(name, column), _ROW_COLUMNS[column]
                    beyond = (rows >= len(self._tables[target])) & (rows != NULL_ID)
                    self._refuse(name, beyond, f"a {column} that is no row of {self._paths[target].name}")
        for name in ("incident_events", "incident_episodes"):
            self._among(name, "incident_id", "incidents", "incident_id")
        with self._blaming("context"):
            for text in self._tables["context"]["context"].to_pylist():
                msgspec.json.decode(text, type=dict[str, Any])

    def codes(self) -> None:
        self._coded("nodes", "kind", KIND_NAMES)
        self._coded("incidents", "state", IncidentState)
        self._coded("incident_events", "action", IncidentAction)
        for name in {"incidents", "incident_events", "findings"} & self._tables.keys():
            self._coded(name, "role", Role)
            self._coded(name, "explanations", Explanation)

    def registries(self) -> dict[str, Ids]:
        """Replay each. Returns the artifact of each of its episodes, by its ID."""
        names = [spec.kind for spec in REGISTRY_TABLES]
        policies: dict[str, str] | None = None
        for name in names:
            with self._blaming(name):
                own = {id_: each.policy for id_, each in listed_registries(self._tables[name]).items()}
                if policies not in (None, own) or len(set(own.values())) < len(own):
                    raise InvalidInputError("It lists other registries than it should.")
            policies = own
            self._listed(name, list(own))
        artifacts = {}
        for registry_id, policy in (policies or {}).items():
            with self._blaming(*names):
                registry = replayed(self._tables, registry_id)
                if (registry.registry_id, policy_name(registry.policy)) != (registry_id, policy):
                    raise InvalidInputError("A registry is listed under another's ID or policy.")
            groups = registry.keys["key"].take(registry.episodes["group_key_id"])
            head = f"{group_head(registry.policy)}{json_items(self._namespace)},"
            self._refuse(
                "registry_episodes", pc.invert(pc.starts_with(groups, head)), "another workspace's key"
            )
            artifacts[registry_id] = artifacts_of(groups)
            unknown = ~np.isin(artifacts[registry_id], self._values("nodes", "artifact_id"))
            self._refuse("registry_episodes", unknown, f"an artifact that {self._paths['nodes'].name} lacks")
        return artifacts

    def graph(self) -> None:
        """The index must be the one that the edges give."""
        self._ascending("csr_offsets", "artifact_id")
        ids, edges = self._values("csr_offsets", "artifact_id"), self._values("edges", "edge_id")
        self._same("csr_offsets", "artifact_id", np.append(ids[ids != NULL_ID], np.uint64(NULL_ID)))
        self._same("csr_offsets", "position", np.arange(len(ids)))
        self._same("csr_edges", "slot", np.arange(len(edges)))
        repeated = np.ones(len(edges), np.bool_)
        repeated[np.unique(edges, return_index=True)[1]] = False
        self._refuse("edges", repeated, "the edge_id of an earlier row")
        for direction, column in (("forward", "source_id"), ("reverse", "target_id")):
            ends = self._values("edges", column)
            self._refuse("edges", ~np.isin(ends, ids[:-1]), f"a {column} that is not in the graph")
            offsets, rows = build_csr(np.searchsorted(ids, ends), len(ids) - 1)
            self._same("csr_offsets", f"{direction}_offset", offsets)
            self._same("csr_edges", f"{direction}_edge_index", rows)
        self._among("checks", "edge_id", "edges", "edge_id")

    def identities(self) -> Nodes:
        """The nodes that restoring the archive would give."""
        for name in ("bindings", "incident_events", "incident_episodes"):
            self._refuse(name, self._values(name, "artifact_id") == NULL_ID, "no artifact")
        nodes = self._tables["nodes"]
        self._same("nodes", "artifact_id", np.arange(len(nodes)))
        named = pc.is_in(nodes["artifact_id"], self._tables["bindings"]["artifact_id"])
        is_partition = pc.equal(nodes["kind"], KIND_NAMES[NodeKind.PARTITION])
        self._refuse(
            "nodes", pc.equal(named, is_partition), f"a node that {self._paths['bindings'].name} misnames"
        )
        lengths = self._values("erasures", "length")
        self._refuse("erasures", (lengths < 0) | (lengths > _MAX_ERASED), "a length that no text has")
        draft = Draft(Ledger())
        restore_nodes(draft, self._tables)
        restored = Nodes(draft)
        names = restored.names(self._values("nodes", "artifact_id"))
        differs = pc.not_equal(names, nodes["name"]).fill_null(False)
        self._refuse("nodes", differs, f"another name than {self._paths['bindings'].name} gives")
        return restored

    def log(self, episodes: dict[str, Ids]) -> None:
        for name in ("incident_events", "incident_episodes"):
            self._listed(name, list(episodes))
            self._among(name, "snapshot", "snapshots", "snapshot")
        name, events = "incident_events", self._tables["incident_events"]
        seen = np.asarray(pc.equal(events["action"], IncidentAction.SEEN.value))
        by_scan = seen | np.asarray(pc.equal(events["action"], IncidentAction.RESTORED.value))
        for column in ("snapshot", "role"):
            self._refuse(
                name, by_scan != np.asarray(events[column].is_valid()), f"a {column} unfit for its action"
            )
        ids = self._values(name, "incident_id")
        highest = np.append(0, np.maximum.accumulate(ids))[:-1]
        opens = ids > highest
        self._refuse(name, (ids < 1) | (ids > highest + 1), "an incident_id out of turn")
        self._refuse(name, opens & ~seen, "a step before its incident was seen")
        for column in ("artifact_id", "registry_id"):
            first = events[column].filter(opens).take(ids - 1)
            self._refuse(name, pc.not_equal(events[column], first), f"another {column} than its incident")

        name = "incident_episodes"
        linked, artifact_ids = self._values(name, "episode_id"), self._values(name, "artifact_id")
        for registry_id, artifacts in episodes.items():
            own = np.asarray(pc.equal(self._tables[name]["registry_id"], registry_id)) & (linked != NULL_ID)
            found = np.append(artifacts, np.uint64(NULL_ID)).take(np.minimum(linked, len(artifacts)))
            self._refuse(name, own & (found != artifact_ids), "an episode_id that is not its artifact's")

    def summary(self, nodes: Nodes) -> None:
        with self._blaming("incident_events"):
            expected = IncidentLog(self._tables["incident_events"]).summary(nodes, {})
        with self._blaming("incidents"):
            for column in expected.schema.names:
                if not expected[column].equals(self._tables["incidents"][column]):
                    raise InvalidInputError(f"Its {column} is not what the events give.")

    def _values(self, name: str, column: str) -> Any:
        return self._tables[name][column].to_numpy()

    def _ascending(self, name: str, column: str) -> None:
        values = self._values(name, column)
        self._refuse(name, np.append(False, values[1:] <= values[:-1]), f"a {column} out of order")

    def _same(self, name: str, column: str, expected: Any) -> None:
        values = self._values(name, column)
        with self._blaming(name):
            if len(values) != len(expected):
                raise InvalidInputError(f"It has {len(values):,} rows, and should have {len(expected):,}.")
        self._refuse(
            name, values != expected.astype(values.dtype), f"a {column} that the other tables do not give"
        )

    def _among(self, name: str, column: str, target: str, key: str) -> None:
        """A null and NULL_ID refer to nothing."""
        values = self._tables[name][column]
        wrong = np.asarray(values.is_valid()) & ~np.asarray(pc.is_in(values, self._tables[target][key]))
        if values.type == pa.uint64():
            wrong &= values.fill_null(0).to_numpy() != NULL_ID
        self._refuse(name, wrong, f"a value of {column} that {self._paths[target].name} lacks")

    def _listed(self, name: str, registry_ids: list[str]) -> None:
        known = pc.is_in(self._tables[name]["registry_id"], pa.array(registry_ids, pa.string()))
        self._refuse(name, pc.invert(known), "an unknown registry_id")

    def _coded(self, name: str, column: str, codes: Iterable[str]) -> None:
        values = self._tables[name][column]
        given = values.flatten() if pa.types.is_list(values.type) else values.drop_null()
        with self._blaming(name):
            if unknown := set(given.unique().to_pylist()) - set(codes):
                raise InvalidInputError(f"Its {column} has the unknown code {unknown.pop()!r}.")

    def _refuse(self, name: str, wrong: Any, what: str) -> None:
        if (wrong := np.asarray(wrong)).any():
            raise FormatError(f"{self._paths[name]} has {what} in row {wrong.argmax()}.", ASK_AGAIN)

    @contextmanager
    def _blaming(self, *names: str) -> Iterator[None]:
        """Name the file of the first of these tables that an error speaks of, or else of the first."""
        try:
            yield
        except InvalidInputError as error:
            message = error.message
            name = min(names, key=lambda name: (message + name).index(name))
            raise FormatError(f"{self._paths[name]}: {message}", ASK_AGAIN) from error
        except (msgspec.DecodeError, RecursionError, OverflowError) as error:
            raise FormatError(
                f"{self._paths[names[0]]} holds a malformed value: {error}.", ASK_AGAIN
            ) from error
