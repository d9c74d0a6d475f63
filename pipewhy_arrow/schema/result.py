"""What all results share: a RecordBatch, its metadata, and the Arrow PyCapsule interface."""

from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING

import pyarrow as pa

from pipewhy_arrow.schema.metadata import Limitation, Metadata, read_metadata


class ArrowResult:
    """The base of every result. A subclass supplies ``batch``, as a field or a property.

    DuckDB, Polars and pandas take a result directly, without a copy. A notebook shows its first
    rows and its limitations.
    """

    if TYPE_CHECKING:

        @property
        def batch(self) -> pa.RecordBatch: ...

    def __init_subclass__(cls) -> None:
        # @dataclass replaces an inherited __repr__ with one that prints every array, but keeps a class's own.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        from pipewhy_arrow.schema.display import summary

        return f"<{type(self).__name__}: {summary(self.batch, self._verdicts())}>"

    def _repr_html_(self) -> str:
        from pipewhy_arrow.schema.display import html

        return html(self.batch, self._verdicts())

    def _verdicts(self) -> list[str]:
        """The codes that a result holds beside its table, such as a check's status."""
        return [f"{name}={value.name}" for name, value in vars(self).items() if isinstance(value, Enum)]

    @property
    def metadata(self) -> Metadata:
        return read_metadata(self.batch.schema)

    @property
    def limitations(self) -> tuple[Limitation, ...]:
        return self.metadata.limitations

    def __arrow_c_schema__(self) -> object:
        return self.batch.schema.__arrow_c_schema__()

    def __arrow_c_array__(self, requested_schema: object = None) -> object:
        return self.batch.__arrow_c_array__(requested_schema)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.batch.__arrow_c_stream__(requested_schema)


@dataclass(frozen=True, eq=False)
class Result(ArrowResult):
    """A result that is one table."""

    batch: pa.RecordBatch
