"""From a source's section of the config to what its reader is told."""

from collections.abc import Callable, Mapping
from dataclasses import fields

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.sources.options import SourceOptions, TextOptions
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.config.sections import SourceSection
from pipewhy_arrow.workspace.config.variables import expand

LastTypes = Callable[[str], Mapping[str, str]]
"""The type of each column that a dataset had at its last read, by its full name."""


def source_options(section: SourceSection, last_types: LastTypes) -> SourceOptions:
    return SourceOptions(
        include=section.include,
        exclude=section.exclude,
        timeout=section.timeout,
        driver=section.driver,
        endpoint=section.endpoint and expand(section.endpoint),
        options={name: expand(value) for name, value in section.options.items()},
        text=TextOptions(**{field.name: getattr(section, field.name) for field in fields(TextOptions)}),
        last_types=lambda name: last_types(f"{section.prefix}.{name}" if section.prefix else name),
    )


class StoredTypes:
    """``LastTypes`` from a store, which is read only if a source asks."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._types: dict[int, dict[int, dict[str, str]]] = {}
        self._nodes: Nodes | None = None
        self._last_read: dict[str, tuple[int, int]] = {}

    def __call__(self, name: str) -> Mapping[str, str]:
        if self._nodes is None:
            with self._store.read() as reader:
                self._nodes, latest = Nodes(reader.ledger()), reader.last_sound_snapshot()
                rows = latest.by_dataset if latest else {}
                self._last_read = {self._nodes.name(id_): (id_, row["read_in"]) for id_, row in rows.items()}
        artifact_id, number = self._last_read.get(name, (0, 0))
        if number and number not in self._types:
            with self._store.read() as reader:
                self._types[number] = _types_by_dataset(reader.snapshot(number), self._nodes)
        return self._types[number].get(artifact_id, {}) if number else {}


def _types_by_dataset(snapshot: Snapshot, nodes: Nodes) -> dict[int, dict[str, str]]:
    batch = snapshot.observations.batch
    typed = batch.filter(batch["data_type"].is_valid())
    names = nodes.names(typed["artifact_id"].to_numpy()).to_pylist()
    found: dict[int, dict[str, str]] = {}
    for parent, name, kind in zip(
        typed["parent_id"].to_pylist(), names, typed["data_type"].to_pylist(), strict=True
    ):
        found.setdefault(parent, {})[name] = kind
    return found
