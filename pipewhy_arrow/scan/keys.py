"""Where each dataset's key comes from. docs/fingerprints.md gives the order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final, Literal

from msgspec.structs import replace

from pipewhy_arrow.capture.key_inference import can_identify
from pipewhy_arrow.capture.sketch import CHECKED_ROWS, Repeats
from pipewhy_arrow.capture.types import matching_columns
from pipewhy_arrow.config.dataset_settings import settings_for
from pipewhy_arrow.config.sections import CONFIG_NAME, Config, DatasetSection
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.text import counted

Columns = tuple[str, ...]
Origin = Literal["config", "constraint", "dbt", "inferred"]

_FROM: Final = {"config": f"from {CONFIG_NAME}", "constraint": "a constraint", "dbt": "from dbt"}


@dataclass(frozen=True)
class Key:
    """A key that a dataset may have. A ``binding`` one is used, or refused, whatever the table is like."""

    columns: Columns
    origin: Origin
    binding: bool = False

    def __str__(self) -> str:
        return f"{', '.join(self.columns)} ({_FROM.get(self.origin, self.origin)})"


class KeyPlan:
    """All that is known of keys before a scan reads anything. Mappings are by dataset name."""

    def __init__(
        self,
        config: Config,
        names: NameIndex,
        dbt: Mapping[str, Sequence[Columns]],
        pinned: Mapping[str, Columns],
    ) -> None:
        self._config, self.names, self._dbt, self._pinned = config, names, dbt, pinned
        # With each section's title for its key, the settings say which section has the last word.
        titles = {
            title: DatasetSection((title,)) for title, s in config.datasets.items() if s.key is not None
        }
        self._titles = replace(config, datasets=titles)

    def candidates(self, name: str, constraints: Sequence[Columns]) -> Iterator[Key]:
        """A dataset's possible keys, best first."""
        for title in settings_for(self._titles, name, self.names).capture.key:
            columns = self._config.datasets[title].key or ()
            yield Key(columns, "config", binding=not columns or bool(self.names.matches(title)))
        yield from (Key(columns, "constraint") for columns in constraints)
        yield from (Key(columns, "dbt") for columns in self._dbt.get(name, ()))
        if name in self._pinned:
            yield Key(self._pinned[name], "inferred")


def pinned_keys(history: History, nodes: Nodes) -> dict[str, Columns]:
    """Each dataset's key at its last read. One from the config lasts only as long as the config has it."""
    pinned = {}
    for id_, record in history.carried_on().records.items():
        read = history.as_scanned(record.read_in).record(id_) if record.read_in else record
        if read.key_ids and read.key_origin != "config":
            pinned[nodes.name(id_)] = tuple(nodes.source_names.get(c) or nodes.name(c) for c in read.key_ids)
    return pinned


def choose_key(
    name: str, candidates: Sequence[Key], types: Mapping[str, str]
) -> tuple[Key | None, list[Limitation]]:
    """The first candidate that fits, and a note on each declared one before it.

    ``types`` has the canonical type of each column that is not ignored.
    """
    notes: list[Limitation] = []
    for key in candidates:
        found = [matching_columns(list(types), column) for column in key.columns]
        missing = [column for column, matches in zip(key.columns, found, strict=True) if len(matches) != 1]
        if key.origin == "inferred":
            if not missing and all(can_identify(types[column]) for (column,) in found):
                return key, notes
        elif key.binding or not missing:
            return key, notes
        else:
            message = (
                f"The key {key} was not used for {name}: its column {missing[0]!r} is missing or ignored."
            )
            notes.append(Limitation(LimitationCode.KEY_MISSING, message))
    return None, notes


def uniqueness_notes(name: str, key: Key, repeats: Repeats | None) -> list[Limitation]:
    if repeats is None:
        message = f"{name} has over {CHECKED_ROWS:,} rows, so its key {key} was not checked for repeats."
        return [Limitation(LimitationCode.KEY_UNCHECKED, message)]
    if repeats.keys:
        message = f"The key {key} is not unique in {name}: {counted(repeats.keys, 'value')} repeated."
        return [Limitation(LimitationCode.KEY_NOT_UNIQUE, f"{message} Rows that share a key are not paired.")]
    return []
