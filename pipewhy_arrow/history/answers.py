"""Tell that the stored result of ``why`` still answers a question, so that asking again costs nothing.

Only large scans are worth it. The note goes into the parse cache, which the next scan replaces.
"""

from collections.abc import MutableMapping
from typing import Final

from pipewhy_arrow.history.backlog import read_marks
from pipewhy_arrow.history.pair import ScanPair
from pipewhy_arrow.logic.script import digest
from pipewhy_arrow.schema.codes import Level, Outcome
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.findings import FINDINGS
from pipewhy_arrow.store.reader import INCIDENTS, Reader, dropped_keys
from pipewhy_arrow.store.statistics import MEASURED, NOMINAL

_LARGE_ROWS: Final = 1_000_000
_MANY_DATASETS: Final = 500


def remembered_answer(pair: ScanPair, question: object) -> Answer | None:
    """``question`` is all that was asked, the config included, as values that JSON can hold."""
    if not _is_large(pair):
        return None
    with pair.store.read() as reader:
        result = reader.latest_result()
        if result is None or _key(reader, pair, question) not in reader.parse_cache():
            return None
    try:
        batch = pair.store.files.read_batch(result.digests[FINDINGS.kind])
    except DamageError:
        return None
    return Answer(batch, Outcome[read_metadata(batch.schema).context["outcome"]])


def remember_answer(
    reader: Reader, pair: ScanPair, question: object, parsed: MutableMapping[str, bytes]
) -> None:
    """Call it once the result and all else that ``why`` records are written."""
    if _is_large(pair):
        parsed[_key(reader, pair, question)] = b"true"


def _is_large(pair: ScanPair) -> bool:
    seen = pair.after.observations.columns
    counts = seen["row_count"][seen["level"] == Level.DATASET.value]
    return len(counts) >= _MANY_DATASETS or int(counts.sum()) >= _LARGE_ROWS


def _key(reader: Reader, pair: ScanPair, question: object) -> str:
    """Of the question, the result, and everything in the store that the answer rests on."""
    result = reader.latest_result()
    return digest(
        "answer",
        question,
        [pair.before and pair.before.number, pair.after.number, pair.history.ledger.position],
        result and result.digests,
        list(reader.snapshot_files()),
        reader.live_files(INCIDENTS),
        sorted(dropped_keys(reader)),
        read_marks(reader),
        [reader.live_files(owner) for owner in (MEASURED, NOMINAL)],
    )
