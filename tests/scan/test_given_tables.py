import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import PipeWhyError, Workspace
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.sketch import Sketcher
from pipewhy_arrow.capture.stream import stream_of

ROWS = {"id": [1, 2], "name": ["a", "é"]}


def workspace(root, config=""):
    (root / "pipewhy.toml").write_text(config)
    return Workspace(root)


def column(answer, name):
    return {row["dataset"]: row[name] for row in answer.batch.to_pylist()}


class Remote:
    def __init__(self, rows):
        self.table = pa.table(rows)

    def pipewhy_capture(self, settings, sketch):
        sketcher = Sketcher()
        table = fingerprint(stream_of(self.table), settings, on_hashed=[sketcher.add])
        return table, sketcher.result() if sketch else None


@pytest.mark.parametrize("kind", ["polars", "pandas", "reader", "remote"])
def test_a_given_table_is_checked_against_a_file(tmp_path, kind):
    def given(rows):
        if kind in ("polars", "pandas"):
            return {"frame": pytest.importorskip(kind).DataFrame(rows)}
        return {"frame": Remote(rows) if kind == "remote" else pa.table(rows).to_reader()}

    pq.write_table(pa.table(ROWS), tmp_path / "file.parquet")
    edge = '[[edges]]\nsource = "file"\ntarget = "frame"\nrelation = "copy"\n'
    own = workspace(tmp_path, f'[[sources]]\nuri = "file.parquet"\n[datasets.frame]\nkey = ["name"]\n{edge}')
    assert column(own.scan(tables=given(ROWS)), "key") == {"file": ["id"], "frame": ["name"]}
    assert own.check().exit_code == 0
    own.scan(tables=given(ROWS | {"id": [1, 3]}))
    assert own.check().exit_code == 1
    assert column(own.why(), "role")["frame"] == "ENTRY_POINT"
    assert own.diff("frame").exit_code == 1


def test_a_table_that_is_left_out_is_not_removed(tmp_path):
    own, table = workspace(tmp_path), pa.table(ROWS)
    own.scan(tables={"a": table, "b": table})
    own.scan(tables={"a": table})
    assert column(own.why(), "status") == {"a": "SAME", "b": "UNKNOWN"}
    own.scan(tables={"b": table.slice(1)})
    assert column(own.why(), "status") == {"a": "UNKNOWN", "b": "CHANGED"}


def test_queries_on_one_connection_are_read_in_turn(tmp_path):
    connection = duckdb.connect()
    tables = {name: connection.sql(f"FROM range({count})") for name, count in [("a", 3), ("b", 5)]}
    assert column(workspace(tmp_path).scan(tables=tables), "row_count") == {"a": 3, "b": 5}


def test_a_frame_that_arrow_cannot_hold_is_unread(tmp_path):
    frame = pytest.importorskip("pandas").DataFrame({"mixed": [1, "a"]})
    scan = workspace(tmp_path).scan(tables={"bad": frame, "good": pa.table(ROWS)})
    assert column(scan, "state") == {"bad": "ERROR", "good": "COMPLETE"}


def test_a_table_that_captures_itself_says_what_it_cannot_do(tmp_path):
    own = workspace(tmp_path, '[datasets."*"]\nkey = ["absent"]\nretain = "rows"\n')
    scan = own.scan(tables={"far": Remote(ROWS)})
    assert column(scan, "retained") == {"far": "SKETCH"}
    assert {"KEY_MISSING", "ROWS_NOT_KEPT"} <= {note.code for note in scan.limitations}


@pytest.mark.parametrize(
    ("tables", "said"),
    [
        ([1], "Name each table"),
        ({"a": ROWS}, "not an Arrow table"),
        ({1: pa.table(ROWS)}, "name"),
        ({"": pa.table(ROWS)}, "name"),
        ({"file": pa.table(ROWS)}, "Two datasets"),
    ],
)
def test_bad_tables_are_refused(tmp_path, tables, said):
    pq.write_table(pa.table(ROWS), tmp_path / "file.parquet")
    with pytest.raises(PipeWhyError, match=said):
        workspace(tmp_path, '[[sources]]\nuri = "file.parquet"\n').scan(tables=tables)
