"""From the names that lineage uses to artifacts."""

import fnmatch
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final

import numpy as np

from pipewhy_arrow.ledger.identity.naming import Address, object_address
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.names import NameIndex, endings, shard_name
from pipewhy_arrow.ledger.nodes import Nodes, bind
from pipewhy_arrow.ledger.payload import Payload, Reference
from pipewhy_arrow.schema.codes import BindingScheme, NodeKind
from pipewhy_arrow.schema.ledger_codes import MatchRule, UnresolvedCause
from pipewhy_arrow.schema.tables.ledger import BINDINGS

NO_NAMESPACE: Final = "unresolved"
"""The namespace of a name that came with none, and that no scan has seen."""


@dataclass(frozen=True)
class Scanned:
    """A dataset that a scan has listed. One that is not ``present`` is known from earlier scans."""

    artifact_id: int
    name: str
    namespace: str
    location: Path | None = None
    present: bool = True
    urls: tuple[str, ...] = ()
    gone_in: int = 0
    """The scan that first missed it, if that is known."""
    settled_in: int = 0
    """The last scan before this one in which it had changed or been rebuilt."""


@dataclass(frozen=True)
class Resolution:
    """A reference's artifact. If it is not ``known``, the artifact stands for the name alone.

    ``candidates`` lists the datasets that an ambiguous name could mean.
    """

    artifact_id: int
    namespace: str
    known: bool = True
    candidates: str = ""
    rule: MatchRule = MatchRule.NAME_ENDING
    cause: UnresolvedCause | None = None


class Resolver:
    """Resolves the references of one scan's payloads, in order. It never guesses between two."""

    def __init__(self, draft: Draft, scanned: Sequence[Scanned]) -> None:
        self._draft = draft
        present = {dataset.artifact_id: dataset for dataset in scanned if dataset.present}
        others = Nodes(draft).other_names(canonical_ids(draft))
        # A former name or an alias comes before a table that is gone, so lineage follows a rename.
        aliased = {(id_, name): replace(present[id_], name=name) for id_, _, name in others if id_ in present}
        gone = [dataset for dataset in scanned if not dataset.present]
        self._scanned = [_Group(list(group)) for group in (present.values(), aliased.values(), gone)]
        self._located = {dataset.location: dataset for dataset in scanned if dataset.location}
        self._stored = {
            found.url: dataset
            for dataset in scanned
            for url in dataset.urls
            if (found := object_address(url))
        }
        self._may_be_shards = [dataset for dataset in scanned if dataset.present or dataset.gone_in]
        self._unscanned: dict[int, Scanned] = {}

    def in_full(self, payload: Payload) -> Payload:
        """The payload, with the scanned tables that a search path or a wildcard table stands for."""
        found = {each: self._on_path(each) for each in payload.references() if each.written}
        return self._with_shards(payload.renamed(lambda each: found.get(each, each)) if found else payload)

    def _on_path(self, reference: Reference) -> Reference:
        """The first place that has the table. A file is in no schema, so it goes by the name as written."""
        plain = replace(reference, written="", elsewhere=())
        for group in self._scanned:
            for name in (reference.name, *reference.elsewhere):
                if group.matches(self._draft.eraser(name), reference.exact_case):
                    return replace(plain, name=name)
        written = replace(plain, name=reference.written)
        matches = self._matches(written, None, self._scanned)
        return (
            written if matches and all(each.namespace == "file" or each.urls for each in matches) else plain
        )

    def _with_shards(self, payload: Payload) -> Payload:
        """A shard that was dropped stays an input until its reader is rebuilt, since it may be the cause."""
        sources = dict.fromkeys(edge.source for edge in payload.dependencies)
        shards = {source: found for source in sources if (found := self._shards(source))}
        if not shards:
            return payload
        edges = []
        for edge in payload.dependencies:
            if edge.source not in shards:
                edges.append(edge)
                continue
            readers = self._matches(edge.target, None, self._scanned)
            names = [
                name
                for name, shard in shards[edge.source]
                if edge.target.name not in endings(name)
                and (shard.present or any(0 < each.settled_in < shard.gone_in for each in readers))
            ]
            edges += [replace(edge, source=Reference(name, exact_case=True)) for name in names]
            edges += [] if any(shard.present for _, shard in shards[edge.source]) else [edge]
        models = tuple(model for model in payload.models if model.node not in shards)
        return replace(payload, models=models, dependencies=tuple(dict.fromkeys(edges)))

    def _shards(self, reference: Reference) -> list[tuple[str, Scanned]]:
        """The tables that a name such as ``logs.day_*`` stands for, each with as much of its name."""
        if not reference.name.endswith("*") or reference.location or "://" in reference.name:
            return []
        found = [
            (name, each) for each in self._may_be_shards if (name := shard_name(reference.name, each.name))
        ]
        return [] if any(name == reference.name for name, _ in found) else found

    def resolve(
        self, references: Iterable[Reference], prefix: str | None = None
    ) -> dict[Reference, Resolution]:
        """Resolve one payload's references, and bind their master IDs.

        A dataset is looked for by its location, under ``prefix``, by the ending of a scanned name,
        and then among the nodes of earlier payloads. A name that none of these settle gets a node
        of its own, which a later scan of that very name takes over.
        """
        groups = [*self._scanned, _Group(list(self._unscanned.values()))]
        resolved: dict[Reference, Resolution] = {}
        unknown: dict[Reference, str] = {}
        for reference in dict.fromkeys(references):
            matches = self._matches(reference, prefix, groups) if reference.kind is NodeKind.DATASET else []
            if len(matches) == 1:
                resolved[reference] = Resolution(matches[0].artifact_id, matches[0].namespace)
            else:
                unknown[reference] = " or ".join(sorted(match.name for match in matches))
        for kind in dict.fromkeys(reference.kind for reference in unknown):
            resolved |= self._add({ref: found for ref, found in unknown.items() if ref.kind is kind}, kind)
        self._bind_masters(resolved)
        return resolved

    def _matches(self, reference: Reference, prefix: str | None, groups: Sequence["_Group"]) -> list[Scanned]:
        if reference.location is not None:
            return self._at(reference.location)
        if (stored := object_address(reference.name)) and (found := self._in_store(stored)):
            return found
        for name in [f"{prefix}.{reference.name}", reference.name] if prefix else [reference.name]:
            for group in groups:
                if matches := group.matches(self._draft.eraser(name), reference.exact_case):
                    return matches
        return []

    def _at(self, location: Path) -> list[Scanned]:
        """The dataset that is, or holds, a file or glob; else those that the glob matches."""
        for path in (location, *location.parents):
            if path in self._located:
                return [self._located[path]]
        return [
            dataset
            for path, dataset in self._located.items()
            if fnmatch.fnmatchcase(str(path), str(location))
        ]

    def _in_store(self, address: Address) -> list[Scanned]:
        """As ``_at``, in a bucket."""
        if holder := next(filter(None, map(self._stored.get, address.urls_upward)), None):
            return [holder]
        return [dataset for url, dataset in self._stored.items() if fnmatch.fnmatchcase(url, address.url)]

    def _add(self, unknown: Mapping[Reference, str], kind: NodeKind) -> dict[Reference, Resolution]:
        # Where case does not matter, every spelling of a name is one node.
        spellings: dict[str, str] = {}
        names = [
            ref.name if ref.exact_case else spellings.setdefault(ref.name.casefold(), ref.name)
            for ref in unknown
        ]
        namespaces = [_namespace(reference) for reference in unknown]
        draft = self._draft
        ids = bind(
            draft, kind, BindingScheme.REFERENCED, draft.intern(names), draft.intern(namespaces)
        ).tolist()
        added = {}
        for reference, artifact_id, name, namespace in zip(unknown, ids, names, namespaces, strict=True):
            candidates = unknown[reference]
            added[reference] = Resolution(artifact_id, namespace, kind is not NodeKind.DATASET, candidates)
            if not candidates:
                self._unscanned[artifact_id] = Scanned(artifact_id, draft.eraser(name), namespace)
        return added

    def _bind_masters(self, resolved: Mapping[Reference, Resolution]) -> None:
        masters = [(ref.master, found.artifact_id) for ref, found in resolved.items() if ref.master]
        draft = self._draft
        draft.ensure(
            BINDINGS,
            len(masters),
            artifact_id=np.array([artifact_id for _, artifact_id in masters], np.uint64),
            scheme=BindingScheme.MASTER,
            namespace_id=draft.intern([master.issuer for master, _ in masters]),
            environment_id=draft.intern([master.environment for master, _ in masters]),
            name_id=draft.intern([master.value for master, _ in masters]),
        )


class _Group:
    def __init__(self, datasets: Sequence[Scanned]) -> None:
        self._datasets = datasets
        self._index = NameIndex([dataset.name for dataset in datasets])

    def matches(self, name: str, exact_case: bool) -> list[Scanned]:
        found = (self._datasets[position] for position in self._index.matches(name, exact_case=exact_case))
        return list({dataset.artifact_id: dataset for dataset in found}.values())


def _namespace(reference: Reference) -> str:
    if reference.location is not None:
        return "file"
    return reference.master.issuer if reference.master else NO_NAMESPACE
