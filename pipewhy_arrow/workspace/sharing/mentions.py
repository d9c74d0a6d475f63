"""Find names in free text: messages, contexts, notes and SQL."""

import re
from collections.abc import Collection
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.quoting import spellings

WITHHELD: Final = "withheld"

# RE2 refuses a pattern that outgrows its memory.
_NAMES_AT_ONCE: Final = 500
_OWN_WORDS: Final = frozenset(
    (
        *("algorithm_id", "clock_domain", "clock_domains", "coverage", "kind", "mode", "namespace"),
        *("outcome", "policy", "profile_id", "reason", "registry_id", "relation", "relations"),
        *("schema_id", "scope", "status"),
    )
)
"""The keys of a context whose values are PipeWhy's vocabulary, which a name can equal only by chance."""
_NAMELESS: Final = frozenset(
    (
        *("BETWEEN_SCANS", "EDGES_UNVERIFIED", "EXPECTED_UNVERIFIED", "FINGERPRINTS_PROBABILISTIC"),
        *("LINEAGE_DECLARED", "MASKING", "NOT_RECORDED", "ONE_SNAPSHOT", "ORDER_UNKNOWN"),
        "OTHER_TEAMS_LEFT_OUT",
    )
)
"""The limitations whose message is always the same."""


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
