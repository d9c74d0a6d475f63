"""The size that is foretold of a file, against its size once it is read."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from pipewhy_arrow.formats.expansion import flat_bytes, ipc_bytes, parquet_bytes
from tests.limits.readers import encoded

TEXTS = ["a" * 1000, None, "b" * 3000] * 500
TOTAL = 4000 * 500


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
@pytest.mark.parametrize("writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_ipc(writer, compression):
    batch = pa.record_batch({"a": TEXTS, "b": pa.DictionaryArray.from_arrays([0] * 1500, ["c" * 500_000])})
    sink = pa.BufferOutputStream()
    with writer(sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as file:
        file.write(batch)
        file.write(batch)
    assert ipc_bytes(sink.getvalue()) == pytest.approx(2 * TOTAL + 500_000, rel=0.02)


@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
@pytest.mark.parametrize("values", [["a" * 2000] * 1000, [["a" * 2000] * 10] * 100], ids=["flat", "lists"])
def test_parquet(values, encoding):
    options = {"use_dictionary": False, "column_encoding": encoding} if encoding else {}
    data = pa.py_buffer(encoded(pa.record_batch({"a": values}), ".parquet", compression="zstd", **options))
    assert parquet_bytes(data, TOTAL - 1) >= TOTAL
    assert parquet_bytes(data, 3 * TOTAL) <= 3 * TOTAL


def test_values_that_are_held_by_reference():
    plain = pa.array(TEXTS)
    coded = plain.dictionary_encode()
    forms = [plain, coded, plain.cast(pa.string_view()), pc.run_end_encode(plain)]
    forms += [pa.ListArray.from_arrays(range(1501), coded), pa.StructArray.from_arrays([coded], ["a"])]
    assert [flat_bytes(form[1:]) for form in forms] == [TOTAL - 1000] * len(forms)
    assert [flat_bytes(form[:0]) for form in forms] == [0] * len(forms)
