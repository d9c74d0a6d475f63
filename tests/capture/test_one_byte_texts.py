import pyarrow as pa
import pytest

from pipewhy_arrow.capture.cells import hash_cells


@pytest.mark.parametrize("kind", [pa.string(), pa.large_binary()])
def test_a_column_of_single_bytes_hashes_as_they_do_among_longer_values(kind):
    values = [bytes([n % (128 if kind == pa.string() else 256)]) for n in range(600)]
    alone, among = (
        hash_cells(pa.array(each, pa.binary()).cast(kind)[3:]) for each in (values, [*values, b"ab"])
    )
    assert alone.tolist() == among[:-1].tolist()
