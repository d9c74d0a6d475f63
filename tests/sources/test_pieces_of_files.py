import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.sources.dataset import SourceOptions, TextOptions
from pipewhy_arrow.sources.files.folder import list_folder
from pipewhy_arrow.sources.files.union import file_dataset
from tests.sources.reading import rows_of


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def dataset(root, **text):
    [group] = list_folder(root)
    return file_dataset(group, SourceOptions(text=TextOptions(**text)))


def digests(root, **text):
    return [piece.digest() for piece in dataset(root, **text).pieces()]


def test_the_pieces_are_the_dataset(tmp_path):
    write(tmp_path / "t/k=1/a.parquet", x=[1])
    write(tmp_path / "t/k=2/a.parquet", y=["b"])
    whole = dataset(tmp_path)
    streams = [piece.stream for piece in whole.pieces()]
    assert [stream.schema.names for stream in streams] == [["x", "y", "k"]] * 2
    rows = [
        row for stream in streams for part in stream.parts for batch in part() for row in batch.to_pylist()
    ]
    assert rows == rows_of(whole) == [{"x": 1, "y": None, "k": 1}, {"x": None, "y": "b", "k": 2}]


def test_a_digest_covers_what_decides_the_rows_and_not_the_name(tmp_path):
    for name, value in (("k=1/a", 1), ("k=1/b", 1), ("k=1/c", 2), ("k=2/a", 1)):
        write(tmp_path / f"t/{name}.parquet", x=[value])
    first, renamed, other_bytes, other_folder = before = digests(tmp_path)
    assert first == renamed
    assert len({first, other_bytes, other_folder}) == 3
    assert not set(before) & set(digests(tmp_path, delimiter=";"))
    write(tmp_path / "t/k=3/a.parquet", x=[3])
    assert digests(tmp_path)[:4] == before
    write(tmp_path / "t/k=3/a.parquet", y=[3])
    assert not set(before) & set(digests(tmp_path))


def test_a_file_that_changed_since_its_listing_has_no_digest(tmp_path):
    write(tmp_path / "t.parquet", x=[1])
    [piece] = dataset(tmp_path).pieces()
    write(tmp_path / "t.parquet", x=[1, 2, 3])
    with pytest.raises(ReadError, match="changed during the scan"):
        piece.digest()
