"""Tables that Python hands to a scan, as one more source."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, runtime_checkable

from pipewhy_arrow.capture.captured import CapturedTable, CaptureSettings
from pipewhy_arrow.capture.sketch import Sketch
from pipewhy_arrow.capture.stream import TableStream, stream_of
from pipewhy_arrow.schema.arguments import require_text
from pipewhy_arrow.schema.errors import InvalidTypeError, ReadError
from pipewhy_arrow.sources.dataset import SourceDataset


@runtime_checkable
class SelfCapturing(Protocol):
    """A table that is fingerprinted where its rows are, such as on a cluster."""

    def pipewhy_capture(self, settings: CaptureSettings, sketch: bool) -> tuple[CapturedTable, Sketch | None]:
        """Its fingerprints and, if asked, its sketch. It raises what ``fingerprint`` does."""


@dataclass(frozen=True)
class GivenDataset(SourceDataset):
    """With a ``capturer``, its rows never come to this process."""

    capturer: SelfCapturing | None = None


def given_datasets(tables: Mapping[str, object]) -> list[GivenDataset]:
    """Check the names and the kinds of object, and read nothing yet."""
    if not isinstance(tables, Mapping):
        raise InvalidTypeError(
            f"tables is a {type(tables).__name__}.", 'Name each table: tables={"orders": frame}.'
        )
    for name, data in tables.items():
        require_text("A table's name", name)
        if not (isinstance(data, SelfCapturing) or hasattr(data, "__arrow_c_stream__")):
            raise InvalidTypeError(
                f"The table {name!r} is a {type(data).__name__}, which is not an Arrow table.",
                "Pass a pyarrow Table, a Polars or pandas DataFrame, or another with __arrow_c_stream__.",
            )
    return [
        GivenDataset(
            name, "python", partial(_open, data), capturer=data if isinstance(data, SelfCapturing) else None
        )
        for name, data in sorted(tables.items())
    ]


def _open(data: object) -> TableStream:
    """Each stream starts only in its turn, since a connection may allow one at a time."""
    # Polars hands over the addresses of such values, which stay the same when the values change.
    if type(data).__module__.startswith("polars") and "Object" in map(str, getattr(data, "dtypes", ())):
        raise ReadError("It has a column of Python objects.", "Give that column a Polars type, or drop it.")
    if type(data).__module__.startswith("pandas") and hasattr(data, "columns"):
        # An index with no name is only left over from a filter or a sort.
        frame: Any = data
        data = frame if any(frame.index.names) else frame.reset_index(drop=True)
    try:
        return stream_of(data)
    except InvalidTypeError as error:
        raise ReadError(error.message, "Give each column values of one type.") from error
    except Exception as error:  # The table's own library runs here, and raises what it likes.
        raise ReadError(f"This {type(data).__name__} cannot be turned into Arrow: {error}") from error
