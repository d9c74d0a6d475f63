"""The types that each dataset's columns had at its last read, which text sources keep to."""

from collections.abc import Mapping
from functools import cached_property

from pipewhy_arrow.capture.snapshot import DatasetRecord, Snapshot
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.sources.dataset import Trait
from pipewhy_arrow.store.store import Store


class StoredTypes:
    """Called with a dataset's full name, it gives the type of each column, and its ``Trait`` after a ``;``.

    Nothing is read until then.
    """

    def __init__(self, history: History) -> None:
        self._history = history
        self._types: dict[int, dict[int, dict[str, str]]] = {}

    def __call__(self, name: str) -> Mapping[str, str]:
        record = self._records.get(name)
        if record is None or not record.read_in:
            return {}
        if record.read_in not in self._types:
            snapshot = self._history.as_scanned(record.read_in)
            self._types[record.read_in] = _types_by_dataset(snapshot, self._nodes)
        return self._types[record.read_in].get(record.artifact_id, {})

    def read_from(self, source_key: str) -> list[str]:
        """The full names of the datasets that earlier scans read from a source."""
        ledger = self._history.ledger
        key = ledger.eraser(source_key)
        return [n for n, each in self._records.items() if each.read_in and ledger.text(each.source_id) == key]

    @cached_property
    def _nodes(self) -> Nodes:
        return Nodes(self._history.ledger)

    @cached_property
    def _records(self) -> dict[str, DatasetRecord]:
        return {self._nodes.name(id_): record for id_, record in self._history.carried_on().records.items()}


def stored_types(store: Store) -> StoredTypes:
    with store.read() as reader:
        return StoredTypes(History(reader))


def _types_by_dataset(snapshot: Snapshot, nodes: Nodes) -> dict[int, dict[str, str]]:
    batch = snapshot.observations.batch
    typed = batch.filter(batch["data_type"].is_valid())
    names = nodes.names(typed["artifact_id"].to_numpy()).to_pylist()
    traits = {
        id_: f";{trait}"
        for trait in (Trait.DAY_FIRST, Trait.MONTH_FIRST)
        for id_ in snapshot.datasets[f"{trait}_ids"].flatten().to_pylist()
    }
    found: dict[int, dict[str, str]] = {}
    columns = (typed[name].to_pylist() for name in ("artifact_id", "parent_id", "data_type"))
    for name, id_, parent, kind in zip(names, *columns, strict=True):
        found.setdefault(parent, {})[name] = kind + traits.get(id_, "")
    return found
