"""Edit a bundle's tables and metadata, and find names in its text. What is replaced leaves no bytes."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata, with_metadata
from pipewhy_arrow.schema.text import spellings

Tables = dict[str, pa.RecordBatch]
"""By the name of their view."""

WITHHELD: Final = "withheld"

# RE2 refuses a pattern that outgrows its memory.
_NAMES_AT_ONCE: Final = 500
_OWN_WORDS: Final = frozenset(
    (
        *("algorithm_id", "clock_domain", "clock_domains", "coverage", "kind", "mode", "namespace"),
        *("outcome", "policy", "profile_id", "reason", "registry_id", "relation", "relations"),
        *("one_way_ids", "schema_id", "scope", "status"),
    )
)
"""The keys of a context whose values are PipeWhy's vocabulary, which a name can equal only by chance."""
_NAMELESS: Final = (
    LimitationCode.BETWEEN_SCANS,
    LimitationCode.EDGES_UNVERIFIED,
    LimitationCode.EXPECTED_UNVERIFIED,
    LimitationCode.FINGERPRINTS_PROBABILISTIC,
    LimitationCode.LINEAGE_DECLARED,
    LimitationCode.MASKING,
    LimitationCode.NOT_RECORDED,
    LimitationCode.ONE_SNAPSHOT,
    LimitationCode.ORDER_UNKNOWN,
    LimitationCode.OTHER_TEAMS_LEFT_OUT,
)
"""The limitations whose message is always the same."""


def column(batch: pa.RecordBatch, name: str) -> npt.NDArray[Any]:
    return np.asarray(batch[name].to_numpy(zero_copy_only=False))


def with_columns(batch: pa.RecordBatch, **columns: Any) -> pa.RecordBatch:
    arrays = [
        pa.array(columns[field.name], field.type) if field.name in columns else batch[field.name]
        for field in batch.schema
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=batch.schema)


def replaced(values: pa.Array, gone: Mask, stand_in: Any) -> pa.Array:
    """``stand_in`` where ``gone``: an array has one for each row. A null stays null."""
    rows = np.arange(len(values))
    others = stand_in.cast(TEXT) if isinstance(stand_in, pa.Array) else pa.array([stand_in], values.type)
    chosen = np.where(gone, len(values) + np.minimum(rows, len(others) - 1), rows)
    return pa.concat_arrays([values, others]).take(pa.array(chosen, mask=np.asarray(values.is_null())))


def with_items(lists: pa.ListArray, items: pa.Array) -> pa.ListArray:
    """The same lists, with these in place of ``lists.flatten()``."""
    offsets = lists.offsets.to_numpy()
    nulls = lists.is_null() if lists.null_count else None
    return pa.ListArray.from_arrays(offsets - offsets[0], items, mask=nulls)


def reworded(
    batch: pa.RecordBatch,
    context: Callable[[dict[str, Any]], Mapping[str, Any]] = dict,
    limitation: Callable[[Limitation], Limitation | None] = lambda same: same,
) -> pa.RecordBatch:
    """With its context and each limitation passed through these. None drops a limitation."""
    metadata = read_metadata(batch.schema)
    limitations = filter(None, map(limitation, metadata.limitations))
    return with_metadata(batch, metadata.kind, context(metadata.context), limitations)


class Mentions:
    """Finds any of some names as a whole word, in any case, also as SQL and messages quote it."""

    def __init__(self, names: Collection[str]) -> None:
        words = sorted({re.escape(spelling) for name in names for spelling in spellings(name)})
        self._patterns = [
            rf"(?i)(?:^|\W)(?:{'|'.join(words[at : at + _NAMES_AT_ONCE])})(?:\W|$)"
            for at in range(0, len(words), _NAMES_AT_ONCE)
        ]
        self._known: dict[str, bool] = {}

    def __call__(self, texts: pa.Array) -> Mask:
        found = np.zeros(len(texts), np.bool_)
        for pattern in self._patterns:
            found |= np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))
        return found

    def within(self, text: str) -> bool:
        if text not in self._known:
            self._known[text] = bool(self(pa.array([text], TEXT))[0])
        return self._known[text]

    def limitation(self, limitation: Limitation) -> Limitation:
        """A message may tell more of a thing than its name, so all of it goes. The code stays."""
        if limitation.code in _NAMELESS or not self.within(limitation.message):
            return limitation
        return Limitation(
            limitation.code, f"The words of {limitation.code} name something that this bundle does not."
        )

    def context(self, value: Any) -> Any:
        """A copy of a JSON value, with a stand-in for each text that has one of the names."""
        if isinstance(value, dict):
            return {
                key: item if key in _OWN_WORDS and not isinstance(item, dict) else self.context(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.context(item) for item in value]
        return WITHHELD if isinstance(value, str) and not value.isdecimal() and self.within(value) else value
