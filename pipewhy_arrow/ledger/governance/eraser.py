"""Recognise erased text by its salted digest, and put a stand-in in its place."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

STAND_IN: Final = re.compile(r"redacted_[0-9a-f]{8}", re.IGNORECASE)


@dataclass(frozen=True)
class Erasure:
    """One erased text. Unless ``whole``, it is also found as a word or phrase of a longer one.

    With an ``artifact_id``, it is erased only where it names a column of that dataset.
    """

    salt: str
    digest: str
    length: int
    whole: bool
    artifact_id: int | None = None

    @classmethod
    def of(cls, text: str, whole: bool = False) -> "Erasure":
        salt = secrets.token_hex(16)
        return cls(salt, _digest(salt, text.lower()), len(text), whole)

    def apply(self, text: str) -> str:
        if self.whole or len(text) <= self.length:
            return self._stand_in(text) if len(text) == self.length and self._is(text) else text
        parts, done = [], 0
        for found in re.finditer(rf"(?s)(?<!\w)(?=(.{{{self.length}}})(?!\w))", text):
            if found.start() >= done and self._is(found[1]):
                parts += [text[done : found.start()], self._stand_in(found[1])]
                done = found.end(1)
        return "".join([*parts, text[done:]])

    def _is(self, text: str) -> bool:
        return _digest(self.salt, text.lower()) == self.digest

    def _stand_in(self, spelling: str) -> str:
        """A plain SQL identifier. Spellings that differ only in case get stand-ins that do too."""
        name = f"redacted_{self.digest[:8]}"
        for case in (str.lower, str.upper, str.capitalize):
            if case(spelling) == spelling:
                return case(name)
        bits = int(_digest(self.salt, spelling), 16)
        return "".join(sign.upper() if bits >> place & 1 else sign for place, sign in enumerate(name))


class Eraser:
    """Applies erasures in the order in which they were made. It is false if there are none.

    An erasure that holds in one dataset counts only ``within`` that dataset.

    >>> erase = Eraser([Erasure.of("salary")])
    >>> STAND_IN.sub("*", erase("SELECT Salary, salary_band FROM pay"))
    'SELECT *, salary_band FROM pay'
    """

    def __init__(self, erasures: Sequence[Erasure] = ()) -> None:
        self._erasures = [each for each in erasures if each.artifact_id is None]
        self._scoped = [each for each in erasures if each.artifact_id is not None]
        self._seen: dict[str, str] = {}

    @classmethod
    def from_table(cls, table: pa.RecordBatch) -> "Eraser":
        rows = table.select([field.name for field in fields(Erasure)]).to_pylist()
        return cls([Erasure(**row) for row in rows])

    def __bool__(self) -> bool:
        return bool(self._erasures)

    def __call__(self, text: str) -> str:
        if not self._erasures:
            return text
        if text not in self._seen:
            clean = text
            for erasure in self._erasures:
                clean = erasure.apply(clean)
            self._seen[text] = clean
        return self._seen[text]

    @property
    def scopes(self) -> list[int]:
        """The datasets that have erasures of their own."""
        return sorted({each.artifact_id for each in self._scoped if each.artifact_id is not None})

    def within(self, dataset_id: int) -> "Eraser":
        """The eraser of one dataset's column names."""
        return Eraser([replace(e, artifact_id=None) for e in self._scoped if e.artifact_id == dataset_id])

    def new(self, text: str, whole: bool) -> Erasure:
        """An erasure of ``text``. One that some dataset has erased already keeps its stand-in."""
        earlier = next((each for each in self._scoped if each.apply(text) != text), None)
        return replace(earlier, whole=whole, artifact_id=None) if earlier else Erasure.of(text, whole)

    def originals(self, texts: pa.Array) -> dict[str, str]:
        """Of these texts, those that are erased whole, by their stand-ins."""
        lengths = pa.array([each.length for each in self._erasures], pa.int32())
        near = texts.filter(pc.is_in(pc.utf8_length(texts), lengths)).to_pylist()
        return {self(text): text for text in near if self(text) != text}

    def array(self, texts: pa.Array) -> pa.Array:
        """Each distinct text is looked at once."""
        if not self._erasures:
            return texts
        distinct = pc.unique(texts).drop_null()
        clean = pa.array([self(text) for text in distinct.to_pylist()], texts.type)
        return clean.take(pc.index_in(texts, distinct))


def _digest(salt: str, text: str) -> str:
    return hashlib.sha256((salt + text).encode(errors="surrogatepass")).hexdigest()
