"""What a scan loads, opens and locks, counted and not timed."""

import subprocess
import sys
from contextlib import contextmanager
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.scan import known_lineage
from pipewhy_arrow.sources.files import parquet
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.store import Store
from tests.pipelines import last_snapshot, shop


def folder(root, count):
    (root / "data").mkdir(parents=True)
    for number in range(count):
        pq.write_table(pa.table({"id": [number]}), root / f"data/t{number}.parquet")
    (root / "pipewhy.toml").write_text('[[sources]]\nuri = "data"\n')
    return Workspace(root)


def spy(owner, name):
    return mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


def test_a_scan_without_lineage_loads_none_of_it(tmp_path):
    folder(tmp_path, 1)
    code = "import sys, pipewhy_arrow as p; p.Workspace('.').scan(); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    loaded = [name.removeprefix("pipewhy_arrow.") for name in output.split()]
    assert "sources.files.parquet" in loaded
    assert not [
        name for name in loaded if name.startswith(("lineage", "logic", "ledger.assertions", "sqlglot"))
    ]


def test_leaving_out_the_lineage_steps_changes_nothing(tmp_path):
    def history(root):
        workspace = folder(root, 4)
        workspace.scan()
        (root / "data/t0.parquet").unlink()
        (root / "data/t1.parquet").write_text("broken")
        workspace.scan(select=["t1", "t3"])
        with Store(root).read() as reader:
            last, ledger = last_snapshot(reader), reader.ledger()
        rows = last.observations.batch.drop_columns(["observed_at_ns"]).to_pylist()
        assert [row["observation_id"] - rows[0]["observation_id"] for row in rows] == [0, 1, 2, 3, 4]
        sizes = {spec.kind: ledger.table(spec).num_rows for spec in ledger.filled()}
        return rows, last.datasets.to_pylist(), last.observations.context.source_version, sizes

    with mock.patch.object(known_lineage, "_only_scanned", return_value=False):
        expected = history(tmp_path / "a")
    assert history(tmp_path / "b") == expected


def test_a_rescan_reads_the_ledger_once_and_opens_only_the_changed_file(tmp_path):
    workspace = folder(tmp_path, 12)
    workspace.scan()
    pq.write_table(pa.table({"id": [-1]}), tmp_path / "data/t5.parquet")
    with spy(Reader, "ledger") as ledger, spy(Store, "read") as read, spy(parquet, "open_parquet") as opened:
        assert workspace.scan().metadata.context["changed"] == 1
    assert (ledger.call_count, read.call_count) == (1, 2)
    assert [call.args[0].label for call in opened.call_args_list] == ["t5.parquet"]


@pytest.mark.parametrize(
    ("between", "snapshots", "manual"),
    [
        (Workspace.scan, 2, 0),
        (lambda workspace: workspace.lineage_assert("totals", "counts"), 1, 1),
    ],
)
def test_sql_is_parsed_before_the_lock_and_a_write_in_between_is_kept(tmp_path, between, snapshots, manual):
    pipeline, write, waiting = shop(tmp_path), Store.write, [between]
    parsed_before = []

    @contextmanager
    def late(store, staging):
        if waiting:
            parsed_before.append(parsing.call_count)
            waiting.pop()(pipeline.workspace)
        with write(store, staging) as writer:
            yield writer

    with spy(Parser, "_columns") as parsing, mock.patch.object(Store, "write", late):
        assert pipeline.scan().metadata.context["snapshot"] == snapshots
    assert parsed_before == [3]
    # The view's edge is stated twice: by its file, and by the database.
    assert pipeline.query("SELECT count(*) FROM assertions WHERE level = 'dataset'") == [(4 + manual,)]
