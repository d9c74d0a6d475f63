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
        self._snapshots: dict[int, Snapshot] = {}
        self._nodes: Nodes | None = None
        self._last_read: dict[str, tuple[int, int]] = {}

    def __call__(self, name: str) -> Mapping[str, str]:
        with self._store.read() as reader:
            if self._nodes is None:
                self._nodes, latest = Nodes(reader.ledger()), reader.latest_snapshot()
                rows = latest.by_dataset if latest else {}
                self._last_read = {self._nodes.name(id_): (id_, row["read_in"]) for id_, row in rows.items()}
            artifact_id, number = self._last_read.get(name, (0, 0))
            if not number:
                return {}
            if number not in self._snapshots:
                self._snapshots[number] = reader.snapshot(number)
        observed = self._snapshots[number].observations
        own = observed.batch.filter(observed.columns["parent_id"] == artifact_id)
        own = own.filter(own["data_type"].is_valid())
        names = self._nodes.names(own["artifact_id"].to_numpy()).to_pylist()
        return dict(zip(names, own["data_type"].to_pylist(), strict=True))
