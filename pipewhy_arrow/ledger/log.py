"""The ledger's append-only tables, and the draft in which rows are added."""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from functools import cache, cached_property
from itertools import count as count_from
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Ids, Positions
from pipewhy_arrow.kernels.rows import number_rows
from pipewhy_arrow.ledger.governance.eraser import Eraser, Erasure
from pipewhy_arrow.ledger.growing import GrowingTable
from pipewhy_arrow.ledger.row_index import KEYED_TYPES, Keys, RowIndex, row_keys, text_keys
from pipewhy_arrow.schema.codes import NULL_ID, NodeKind
from pipewhy_arrow.schema.declare import I64, IDS, TEXT, U64, Column, TableSpec
from pipewhy_arrow.schema.errors import RuleError
from pipewhy_arrow.schema.secrets import mask_message
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, BINDINGS, LEDGER_TABLES, NODES, TEXTS
from pipewhy_arrow.schema.tables.ledger_assertions import COLUMN_MAPPINGS
from pipewhy_arrow.schema.tables.ledger_exchange import ERASURES
from pipewhy_arrow.schema.tables.ledger_identity import NODE_DETAILS, RESOLUTIONS
from pipewhy_arrow.schema.tables.records import COMMITS
from pipewhy_arrow.schema.text import code_names

_NULL_ID: Final = pa.scalar(NULL_ID, U64)
_FEW_TEXTS: Final = 8
_MOST_FOUND: Final = 10_000
_FEW_ROWS: Final = 4096
"""So many rows are copied or searched sooner than room or an index is kept for them."""

# Where the ledger spells a column's name: the table, the text, and the node that it names.
_COLUMN_NAMES: Final = (
    (BINDINGS, "name_id", "artifact_id"),
    (RESOLUTIONS, "column_name_id", "artifact_id"),
    (NODE_DETAILS, "name_id", "artifact_id"),
    (ASSERTIONS, "source_column_id", "source_id"),
    (ASSERTIONS, "target_column_id", "target_id"),
    (COLUMN_MAPPINGS, "input_column_id", "source_id"),
    (COLUMN_MAPPINGS, "output_column_id", "target_id"),
)


class Ledger:
    """The ledger as of one position. A row's ID is its row number, so a lookup is a ``take``."""

    def __init__(self, position: int = 0, tables: Mapping[str, pa.RecordBatch] | None = None) -> None:
        self.position = position
        self._tables = dict(tables or {})
        self._found: dict[str, int] = {}
        self._growing: dict[str, GrowingTable] = {}
        self._indexes: dict[tuple[str, ...], RowIndex] | None = None
        """By table and columns. None unless the ledger is kept for further edits: see ``committed``."""

    @cached_property
    def eraser(self) -> Eraser:
        """Turns a text from outside into the form in which the ledger would have it."""
        return Eraser.from_table(self.table(ERASURES))

    def table(self, spec: TableSpec) -> pa.RecordBatch:
        return self._tables[spec.kind] if spec.kind in self._tables else _empty(spec)

    def filled(self) -> list[TableSpec]:
        """The tables that have rows."""
        return [spec for spec in LEDGER_TABLES if spec.kind in self._tables and self.table(spec).num_rows]

    def column(self, spec: TableSpec, name: str) -> Any:
        """One column, as a numpy array."""
        return self.table(spec)[name].to_numpy(zero_copy_only=False)

    def row(self, spec: TableSpec, row_id: int) -> dict[str, Any]:
        return dict(self.table(spec).slice(row_id, 1).to_pylist()[0])

    def read(self, spec: TableSpec, row_ids: Ids | Positions | Sequence[int] | None = None) -> pa.RecordBatch:
        """Rows as their view has them: texts looked up, names for codes, and null for NULL_ID."""
        table = self.table(spec)
        if row_ids is not None:
            table = table.take(np.asarray(row_ids, np.int64))
        return pa.record_batch({c.plain_name or c.name: self.plain(c, table[c.name]) for c in spec.columns})

    def plain(self, column: Column, values: pa.Array) -> pa.Array:
        """One column's values as ``read`` gives them."""
        if column.plain_name and column.type == IDS:
            return pa.ListArray.from_arrays(values.offsets, self.texts(values.values.to_numpy()))
        if column.plain_name:
            return self.texts(values.fill_null(_NULL_ID).to_numpy())
        if column.codes and issubclass(column.codes, IntEnum):
            return code_names(column.codes, values)
        return pc.if_else(pc.equal(values, _NULL_ID), None, values) if column.type == U64 else values

    def position_at(self, microseconds: int) -> int:
        """The last position that had been written by then; 0 if none had."""
        times = self.table(COMMITS)["committed_at"].cast(I64).to_numpy()
        return int(
            np.append(np.uint64(0), self.column(COMMITS, "position"))[
                np.searchsorted(times, microseconds, "right")
            ]
        )

    def text_id(self, text: str) -> int:
        """NULL_ID if the ledger lacks the text."""
        return self._id_of(self.eraser(text)) % 2**64

    def _id_of(self, text: str) -> int:
        """Or -1. Where a text was last found is tried first, since the same few are asked for again."""
        texts, id_ = self.table(TEXTS)["text"], self._found.get(text, -1)
        if not (0 <= id_ < len(texts) and texts[id_].as_py() == text):
            if len(self._found) > _MOST_FOUND:
                self._found.clear()
            indexed, rest = self._indexed_texts([text])
            id_ = next((each for each in indexed.tolist() if texts[each].as_py() == text), -1)
            if id_ < 0 and (place := pc.index(texts[rest:], pa.scalar(text, TEXT)).as_py()) >= 0:
                id_ = rest + place
            self._found[text] = id_
        return int(id_)

    def _indexed_texts(self, texts: Sequence[str | None]) -> tuple[Positions, int]:
        """The IDs that these texts may have by the index, and the first ID that it does not cover."""
        index = self._index(TEXTS, ["text"], lambda rows: text_keys(rows["text"].to_pylist()))
        return index.find(text_keys(texts)) if index else index.rows, len(index)

    def candidates(self, spec: TableSpec, rows: Mapping[str, Any]) -> Positions:
        """The rows of a table that may equal one of these in the given columns, in order."""
        table = self.table(spec)
        names = [name for name in rows if spec.schema.field(name).type in KEYED_TYPES]
        if not names or not table.num_rows:
            return np.arange(table.num_rows)
        wanted = row_keys(pa.record_batch({name: rows[name] for name in names}))
        index = self._index(spec, names, row_keys)
        rest = pc.is_in(row_keys(table.select(names).slice(len(index))), pa.array(wanted))
        unindexed = np.flatnonzero(rest.to_numpy(zero_copy_only=False)) + len(index)
        return np.concatenate([index.find(wanted), unindexed]) if index else unindexed

    def _index(self, spec: TableSpec, names: Sequence[str], keys_of: Keys) -> RowIndex:
        """An index that lacks only a few of the last rows or, if the ledger keeps none, an empty one."""
        if self._indexes is None:
            return RowIndex()
        table, index = self.table(spec), self._indexes.get((spec.kind, *names), RowIndex())
        if table.num_rows - len(index) > _FEW_ROWS:
            index = self._indexes[spec.kind, *names] = index.extended(table.select(names), keys_of)
        return index

    def as_of(self, position: int) -> "Ledger":
        """The ledger as it was at an earlier position."""
        tables = {
            spec.kind: self.table(spec).slice(
                0, int(np.searchsorted(self.column(spec, "position"), position, side="right"))
            )
            for spec in LEDGER_TABLES
            if spec.kind in self._tables
        }
        if self.eraser.scopes and TEXTS.kind in tables:
            # The stand-in for a column's name is a later text than the rows that now have it.
            named = [tables[spec.kind][name] for spec, name, _ in _COLUMN_NAMES if spec.kind in tables]
            last = [pc.max(ids.filter(pc.not_equal(ids, _NULL_ID))).as_py() or 0 for ids in named]
            count = max(tables[TEXTS.kind].num_rows, *(id_ + 1 for id_ in last if id_), 0)
            tables[TEXTS.kind] = self.table(TEXTS).slice(0, count)
        earlier = Ledger(position, tables)
        # An erasure reaches back to every position.
        earlier.eraser = self.eraser
        return earlier

    def texts(self, text_ids: Ids | Sequence[int]) -> pa.StringArray:
        """The text behind each ID; null for NULL_ID."""
        ids = np.asarray(text_ids, np.uint64)
        return self.table(TEXTS)["text"].take(pa.array(ids, mask=ids == NULL_ID))

    def text(self, text_id: int | None) -> str | None:
        return None if text_id in (None, NULL_ID) else str(self.table(TEXTS)["text"][text_id].as_py())


class Draft(Ledger):
    """A ledger to which rows are being added. They all get the next position.

    If none is added, the position stays as it was.
    """

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger.position, ledger._tables)
        self._base, self._found, self._growing = ledger, ledger._found, dict(ledger._growing)
        self._indexes = None if ledger._indexes is None else dict(ledger._indexes)
        self.rewritten: set[TableSpec] = set()
        """The tables in whose earlier rows a column's name was erased."""

    def added(self) -> dict[str, pa.RecordBatch]:
        """The new rows of each table that has any."""
        new = {spec.kind: self.table(spec).slice(self._base.table(spec).num_rows) for spec in self.filled()}
        return {kind: rows for kind, rows in new.items() if rows.num_rows}

    def committed(self) -> Ledger:
        """What the store holds once this draft is committed, for a process that goes on to edit it.

        It indexes what is searched for, which costs more than one search and far less than many.
        """
        ledger = Ledger(self.position, self._tables)
        ledger._found, ledger._growing, ledger._indexes = self._found, self._growing, self._indexes or {}
        return ledger

    def append(self, spec: TableSpec, count: int, **columns: Any) -> Ids:
        """Add ``count`` rows and return their IDs.

        A scalar fills its column. One that is left out has its default, or else null.
        """
        table = self.table(spec)
        ids = np.arange(table.num_rows, table.num_rows + count, dtype=np.uint64)
        if count:
            self.position = self._base.position + 1
            values = {spec.columns[0].name: ids, "position": self.position, **columns}
            values = {c.name: c.fill(count) for c in spec.columns if c.nullable or c.has_default} | values
            rows = spec.batch({name: _filled(spec, name, value, count) for name, value in values.items()})
            self._tables[spec.kind] = self._extended(spec, rows)
        return ids

    def _extended(self, spec: TableSpec, rows: pa.RecordBatch) -> pa.RecordBatch:
        table, growing = self.table(spec), self._growing.get(spec.kind)
        if table.num_rows <= _FEW_ROWS:
            return pa.concat_batches([table.replace_schema_metadata(rows.schema.metadata), rows])
        # Another draft of the same ledger may have taken the room after these rows.
        if growing is None or growing.batch is not table:
            growing = self._growing[spec.kind] = GrowingTable(table)
        growing.extend(rows)
        return growing.batch

    def _replace(self, spec: TableSpec, name: str, values: pa.Array) -> None:
        """Give a column other values, as only an erasure may."""
        table = self.table(spec)
        self._tables[spec.kind] = spec.batch(
            {each: table[each] for each in table.schema.names} | {name: values}
        )
        self._found, self._indexes = {}, None

    def add(self, spec: TableSpec, rows: Sequence[Mapping[str, Any]]) -> Ids:
        """Add rows that have texts under their plain names, and times in microseconds. Secrets are masked.

        A list, a nullable column and one with a default may be left out. Raises ``RuleError`` for any
        other that is, and for an unknown code.
        """
        columns = {}
        for column in spec.columns[1:]:
            if column.name != "position":
                name = column.plain_name or column.name
                blank: Any = () if pa.types.is_list(column.type) else None
                if column.has_default and not column.plain_name:
                    blank = column.default
                columns[column.name] = self._stored(column, [row.get(name, blank) for row in rows])
        return self.append(spec, len(rows), **columns)

    def _stored(self, column: Column, values: Sequence[Any]) -> pa.Array:
        name, is_list = column.plain_name or column.name, pa.types.is_list(column.type)
        may_lack = column.nullable or (column.plain_name and column.has_default and not is_list)
        if not may_lack and any(value is None for value in values):
            raise RuleError("cardinality", f"{name} is missing.", f"Give it: {column.meaning}")
        if column.codes:
            given = {code for value in values for code in (value if is_list else [value]) if code is not None}
            if unknown := given - set(column.codes):
                codes = ", ".join(str(code.value) for code in column.codes)
                raise RuleError("vocabulary", f"{name} cannot be {unknown.pop()!r}.", f"It can be {codes}.")
        if not column.plain_name:
            return pa.array(values, column.type)
        if is_list:
            lists = pa.array(values, pa.list_(TEXT))
            return pa.ListArray.from_arrays(lists.offsets, pa.array(self.intern(masked(lists.values))))
        ids = self.intern(masked(pa.array(values, TEXT)))
        return pa.array(ids, mask=ids == NULL_ID if column.nullable else None)

    def erase(self, erasures: Sequence[Erasure]) -> None:
        """Replace these in every text, of every position, and in all that are added from now on."""
        self.add(ERASURES, [vars(erasure) for erasure in erasures])
        self.eraser = Eraser.from_table(self.table(ERASURES))
        self._replace(TEXTS, "text", Eraser(erasures).array(self.table(TEXTS)["text"]))
        self._erase_column_names()

    def column_name_ids(self, dataset_ids: Ids, name_ids: Ids) -> Ids:
        """The names of columns of these datasets, with a stand-in for each that its dataset has erased."""
        for dataset_id in self.eraser.scopes:
            rows = np.flatnonzero(dataset_ids == dataset_id)
            names = self.eraser.within(dataset_id).array(self.texts(name_ids.take(rows)))
            name_ids = name_ids.copy()
            name_ids[rows] = self.intern(names)
        return name_ids

    def _erase_column_names(self) -> None:
        if not self.eraser.scopes:
            return
        is_column = self.column(NODES, "kind") == NodeKind.COLUMN.value
        dataset_ids = np.where(is_column, self.column(NODES, "parent_id"), np.uint64(NULL_ID))
        for spec, name, node in _COLUMN_NAMES:
            table = self.table(spec)
            ends = self.table(ASSERTIONS).take(table["assertion_id"]) if spec is COLUMN_MAPPINGS else table
            old = table[name].fill_null(_NULL_ID).to_numpy()
            new = self.column_name_ids(dataset_ids.take(ends[node].to_numpy()), old)
            if len(changed := np.flatnonzero(new != old)):
                self._replace(spec, name, pc.if_else(new != old, new, table[name]))
                if changed[0] < self._base.table(spec).num_rows:
                    self.rewritten.add(spec)

    def seal(self, at_ns: int) -> None:
        """Note when this position is written, if anything was added."""
        if self.position > self._base.position:
            self._erase_column_names()
            last = self.table(COMMITS)["committed_at"][-1:].cast(I64).to_pylist()
            self.add(COMMITS, [{"committed_at": max(at_ns // 1000, *last, 0)}])

    def ensure(self, spec: TableSpec, count: int, **columns: Any) -> Ids:
        """The ID of each of these rows, adding those that the table lacks."""
        wanted = {name: _filled(spec, name, value, count) for name, value in columns.items()}
        numbers, new = number_rows([self.column(spec, name) for name in wanted], list(wanted.values()))
        self.append(spec, len(new), **{name: values.take(new) for name, values in wanted.items()})
        return numbers.astype(np.uint64)

    def intern(self, texts: Sequence[str | None] | pa.Array) -> Ids:
        """The ID of each text, less anything erased, adding those that are new; NULL_ID for None."""
        values = texts if isinstance(texts, pa.Array) else pa.array(texts, TEXT)
        if values.null_count == len(values):
            return np.full(len(values), NULL_ID, np.uint64)
        found = self._known(values)
        if self.eraser and found.null_count:
            # What the ledger has is clean already.
            values = pc.coalesce(self.eraser.array(pc.if_else(found.is_null(), values, None)), values)
            found = self._known(values)
        new = pc.unique(values.filter(found.is_null()).drop_null())
        if len(new):
            first = self.table(TEXTS).num_rows
            self.append(TEXTS, len(new), text=new)
            self._found.update(zip(new[:_FEW_TEXTS].to_pylist(), count_from(first), strict=False))
            found = pc.coalesce(found, pc.add(pc.index_in(values, new, skip_nulls=True), first))
        # As uint64, -1 is NULL_ID.
        return np.asarray(found.fill_null(-1).to_numpy().astype(np.int64).view(np.uint64))

    def _known(self, values: pa.Array) -> pa.Array:
        """The ID of each text that the ledger has. Past the index, only texts of equal length are hashed."""
        texts = self.table(TEXTS)["text"]
        if len(values) <= _FEW_TEXTS:
            ids = [-1 if text is None else self._id_of(text) for text in values.to_pylist()]
            return pa.array([None if id_ < 0 else id_ for id_ in ids], I64)
        indexed, rest = np.zeros(0, np.int64), 0
        if self._indexes is not None and len(distinct := pc.unique(values)) <= _FEW_ROWS:
            indexed, rest = self._indexed_texts(distinct.to_pylist())
        lengths = pc.unique(pc.binary_length(values)).drop_null()
        alike = pc.is_in(pc.binary_length(texts[rest:]), lengths).to_numpy(zero_copy_only=False)
        near = pa.array(np.concatenate([indexed, np.flatnonzero(alike) + rest]))
        return near.take(pc.index_in(values, texts.take(near), skip_nulls=True))


def masked(texts: pa.Array, mask: Callable[[str], str] = mask_message) -> pa.Array:
    """The texts without their secrets. Each distinct one is looked at once."""
    distinct = pc.unique(texts).drop_null()
    return pa.array(map(mask, distinct.to_pylist()), TEXT).take(pc.index_in(texts, distinct))


@cache
def _empty(spec: TableSpec) -> pa.RecordBatch:
    return spec.empty()


def _filled(spec: TableSpec, name: str, value: Any, count: int) -> Any:
    if isinstance(value, pa.Array):
        return value
    data_type = spec.schema.field(name).type
    return np.array(np.broadcast_to(np.asarray(value, np.dtype(str(data_type))), count))
