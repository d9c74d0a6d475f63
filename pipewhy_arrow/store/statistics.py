"""The stored statistics: a table for each scan, named by its number, and one of the nominal times.

They name no snapshot's file and no rows, so they outlive both under ``gc``.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Final

import pyarrow as pa

from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.tables.baselines import NOMINAL_TIMES
from pipewhy_arrow.store.reader import Reader

if TYPE_CHECKING:
    from pipewhy_arrow.store.writer import Writer

MEASURED: Final = "statistics"
NOMINAL: Final = "statistics: nominal times"
MOST_SCANS: Final = 400
"""How many scans back a baseline looks."""


def statistics_files(reader: Reader) -> dict[int, str]:
    """The digest of each scan's table, oldest first."""
    return dict(sorted((int(scan), digest) for scan, digest in reader.live_files(MEASURED).items()))


def nominal_times(reader: Reader) -> dict[int, int]:
    """In microseconds, by scan. A damaged file counts as none."""
    with suppress(DamageError):
        for table in reader.live_tables(NOMINAL).values():
            times = table["nominal_time"].cast(pa.int64())
            return dict(zip(table["snapshot"].to_pylist(), times.to_pylist(), strict=True))
    return {}


def keep_nominal_time(writer: "Writer", scan: int, microseconds: int) -> None:
    times = nominal_times(writer) | {scan: microseconds}
    writer.replace_tables(
        NOMINAL, [NOMINAL_TIMES.batch({"snapshot": list(times), "nominal_time": list(times.values())})]
    )


def drop_statistics(writer: "Writer", damaged: Collection[tuple[str, str]] = ()) -> None:
    """Those that are damaged, and those of deleted scans that no baseline looks back to."""
    kept = {entry.number for entry in writer.entries()}
    old = [n for n in statistics_files(writer) if n not in kept and n <= max(kept, default=0) - MOST_SCANS]
    writer.catalog.executemany(
        "DELETE FROM live_tables WHERE owner = ? AND kind = ?",
        [*damaged, *((MEASURED, str(scan)) for scan in old)],
    )
