"""What all results share: a RecordBatch, its metadata, and the Arrow PyCapsule interface."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from importlib import import_module
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, Metadata, read_metadata, with_metadata

Columns = Mapping[str, npt.NDArray[Any]]

_PRINTED_ROWS = 100
_NOTEBOOK_WIDTH = 110

_Scalar = TypeVar("_Scalar", bound=np.generic)


def read_only(array: npt.NDArray[_Scalar]) -> npt.NDArray[_Scalar]:
    """A view that cannot be made writable again. ``array`` keeps its own flags."""
    return np.asarray(array.data.toreadonly()).view(array.dtype)


def read_only_columns(**columns: npt.NDArray[Any]) -> Columns:
    return MappingProxyType({name: read_only(values) for name, values in columns.items()})


def integer_columns(batch: pa.RecordBatch) -> Columns:
    """The integer columns of ``batch``. A null reads as 0; only a column with nulls is copied."""
    return read_only_columns(
        **{
            name: (values.fill_null(0) if values.null_count else values).to_numpy()
            for name, values in zip(batch.schema.names, batch.columns, strict=True)
            if pa.types.is_integer(values.type)
        }
    )


class ArrowResult:
    """The base of every result. A subclass supplies ``batch``, as a field or a property.

    DuckDB, Polars and pandas 3 take a result through the PyCapsule interface. A notebook shows its first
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


@dataclass(frozen=True, eq=False)
class Answer(Result):
    """A table, and the exit code that the command line gives with it.

    ``print`` and a notebook show what the command does. Of a plain table, they show the first rows.
    """

    exit_code: Outcome = Outcome.CLEAR

    def __str__(self) -> str:
        shown = self if _renderer().reads_as_prose(self.batch) else self.head(_PRINTED_ROWS)
        return str(_renderer().as_text(shown.batch))

    def _repr_html_(self) -> str:
        from pipewhy_arrow.schema.display import with_prose

        table = super()._repr_html_()
        if not _renderer().reads_as_prose(self.batch):
            return table
        return with_prose(_renderer().as_text(self.batch, _NOTEBOOK_WIDTH), table)

    def head(self, rows: int) -> "Answer":
        """The first rows, with all the metadata and a limitation that says how many were cut."""
        if rows >= self.batch.num_rows:
            return self
        metadata = self.metadata
        cut = Limitation(
            LimitationCode.ROWS_LIMITED, f"Only the first {rows:,} of {self.batch.num_rows:,} rows are shown."
        )
        batch: pa.RecordBatch = self.batch.slice(0, rows)
        limitations = [*metadata.limitations, cut]
        return Answer(with_metadata(batch, metadata.kind, metadata.context, limitations), self.exit_code)


def _renderer() -> Any:
    """Every layer makes answers, and one near the top words them, so it is loaded by name when asked."""
    return import_module("pipewhy_arrow.report.render")
