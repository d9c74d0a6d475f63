"""Where an edge came from, and what is missing from that account."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.schema.arguments import (
    as_code,
    as_id,
    as_texts,
    as_tuple,
    as_uint64,
    require_text,
    require_type,
    sorted_unique,
)
from pipewhy_arrow.schema.contract_codes import EvidenceKind
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import ArrowResult
from pipewhy_arrow.schema.tables.lineage import EVIDENCE

_DECLARED: Final = Limitation(
    LimitationCode.EVIDENCE_DECLARED, "Some evidence states intent, not an operation that ran."
)
_REPORTED: Final = Limitation(
    LimitationCode.EVIDENCE_REPORTED, "Observed evidence is taken on its producer's word."
)
_INCOMPLETE: Final = Limitation(
    LimitationCode.EVIDENCE_INCOMPLETE, "Some evidence is incomplete: see its diagnostics."
)
_UNTIMED: Final = Limitation(
    LimitationCode.EVIDENCE_TIME_UNKNOWN, "Some evidence has no time on a known clock."
)


@dataclass(frozen=True)
class Evidence(ArrowResult):
    """The account of one evidence ID. ``source_version`` is that of the declarations, not of the data.

    Complete evidence has a known kind, producer and version, and no ``diagnostics``. Any other has
    at least one. The two times come together or not at all, and a clock needs them. They tell when
    the evidence was captured, never when data was observed.
    """

    evidence_id: int
    kind: EvidenceKind
    producer: str | None
    source_version: str | None
    complete: bool
    diagnostics: tuple[str, ...] = ()
    started_at_ns: int | None = None
    finished_at_ns: int | None = None
    clock_domain: str | None = None

    def __post_init__(self) -> None:
        vars(self).update(
            evidence_id=as_id("evidence_id", self.evidence_id),
            kind=as_code("kind", self.kind, EvidenceKind),
            diagnostics=as_texts("diagnostics", self.diagnostics),
        )
        require_type("complete", self.complete, bool)
        for name in ("producer", "source_version", "clock_domain"):
            if getattr(self, name) is not None:
                require_text(name, getattr(self, name))
        for name in ("started_at_ns", "finished_at_ns"):
            if getattr(self, name) is not None:
                vars(self)[name] = as_uint64(name, getattr(self, name))
        self._check_completeness()
        self._check_window()

    @property
    def timing_known(self) -> bool:
        """Whether there are times, and the clock that they were read from."""
        return self.clock_domain is not None

    @property
    def limitations(self) -> tuple[Limitation, ...]:
        holds = {
            _DECLARED: self.kind is EvidenceKind.DECLARED,
            _REPORTED: self.kind is EvidenceKind.OBSERVED,
            _INCOMPLETE: not self.complete,
            _UNTIMED: not self.timing_known,
        }
        return tuple(limitation for limitation, found in holds.items() if found)

    @cached_property
    def batch(self) -> pa.RecordBatch:
        return evidence_batch([self])

    def to_json(self) -> dict[str, Any]:
        return _row(self) | {
            "evidence_id": str(self.evidence_id),
            "kind": self.kind.name,
            "diagnostics": list(self.diagnostics),
            "started_at_ns": None if self.started_at_ns is None else str(self.started_at_ns),
            "finished_at_ns": None if self.finished_at_ns is None else str(self.finished_at_ns),
        }

    def _check_completeness(self) -> None:
        if not self.complete:
            if not self.diagnostics:
                raise InvalidInputError(
                    "complete is False, but diagnostics is empty.", "Say there what is missing."
                )
            return
        gaps = {
            "kind is UNKNOWN": self.kind is EvidenceKind.UNKNOWN,
            "producer is None": self.producer is None,
            "source_version is None": self.source_version is None,
            "there are diagnostics": bool(self.diagnostics),
        }
        for gap, found in gaps.items():
            if found:
                raise InvalidInputError(
                    f"complete is True, but {gap}.", "Pass complete=False, with diagnostics."
                )

    def _check_window(self) -> None:
        start, finish = self.started_at_ns, self.finished_at_ns
        if start is None and finish is None:
            if self.clock_domain is not None:
                raise InvalidInputError("There is a clock_domain, but no times.", "Give both, or drop it.")
        elif start is None or finish is None:
            raise InvalidInputError(
                "Only one of started_at_ns and finished_at_ns is given.", "Give both or neither."
            )
        elif start > finish:
            raise InvalidInputError(f"started_at_ns is {start}, which is after finished_at_ns, {finish}.")


def evidence_batch(evidence: Evidence | Iterable[Evidence]) -> pa.RecordBatch:
    """The evidence as columns, in the order given. A repeated ID raises ``InvalidInputError``."""
    items = (evidence,) if isinstance(evidence, Evidence) else as_tuple("evidence", evidence)
    for row, item in enumerate(items):
        require_type(f"evidence[{row}]", item, Evidence)
    sorted_unique("evidence", np.array([item.evidence_id for item in items], np.uint64))
    limitations = [limitation for item in items for limitation in item.limitations]
    return EVIDENCE.from_rows([_row(item) for item in items], limitations=limitations)


def _row(evidence: Evidence) -> dict[str, Any]:
    return {column.name: getattr(evidence, column.name) for column in EVIDENCE.columns}
