"""Tables that change from scan to scan, and their rows as the store gives them back."""

from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipewhy_arrow import Workspace
from pipewhy_arrow.capture import fingerprint
from pipewhy_arrow.history.rows import retained_sides
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.store import retained, row_files
from pipewhy_arrow.store.store import Store


def start(root, settings="", uri="t.parquet"):
    (root / "pipewhy.toml").write_text(f'[workspace]\n{settings}\n[[sources]]\nuri = "{uri}"\n')
    return Workspace(root)


def scan(root, table):
    pq.write_table(table, root / "t.parquet")
    return Workspace(root).scan()


def noisy(ids, seed=0):
    """Rows that do not compress, so that their bytes show in the store."""
    words = np.random.default_rng([seed, abs(ids[0]), len(ids)]).integers(0, 2**62, (len(ids), 2))
    return pa.table({"id": ids, "uuid": [f"{a:016x}{b:016x}" for a, b in words.tolist()]})


def read_back(root, number):
    """The rows of a workspace's one table at a scan, or None if they are not kept."""
    store = Store(root)
    with store.read() as reader:
        snapshot = History(reader).snapshot(number)
    (id_,) = snapshot.records
    if (sides := retained_sides(store, (snapshot, id_))) is None:
        return None
    (side,) = sides
    batches = [read(side.schema.names) for read in side.reads]
    assert [len(batch) for batch in batches] == list(side.sizes)
    return pa.concat_tables([pa.table(batch) for batch in batches], promote_options="permissive")


def row_bytes(root):
    """The size of the files of retained rows."""
    query = "SELECT sum(bytes) FROM files WHERE digest IN (SELECT digest FROM retained_rows)"
    with Store(root).read() as reader:
        return reader.catalog.execute(query).fetchone()[0]


@contextmanager
def in_miniature(streamed):
    """Limits so low that a table of a few rows is shared, cut into batches and joined like a large one."""
    limits = [(retained, "WORTH_SHARING", 0), (retained, "MOST_FILES", 4)]
    limits += [(module, "BATCH_ROWS", 4) for module in (fingerprint, retained, row_files)]
    if streamed:
        limits += [(retained, "LARGE_BYTES", 100), (row_files, "HELD_BYTES", 0)]
    with ExitStack() as stack:
        for limit in limits:
            stack.enter_context(mock.patch.object(*limit))
        yield
