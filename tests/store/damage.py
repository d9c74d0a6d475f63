"""A workspace whose store has every kind of file, and ways to damage one."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq

from pipewhy_arrow import Workspace
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.store.inventory import uses
from pipewhy_arrow.store.store import Store
from tests.pipelines import RECORDING, pipewhy

CONFIG = f"""{RECORDING}
[[sources]]
uri = "data"
[lineage]
sql = ["models/*.sql"]
[datasets.events]
retain = "sketch"
"""


def write(root, name, **columns):
    path = root / "data" / f"{name}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def build(folder):
    """raw -> totals, and a sketched folder. Both change before scans 2 and 3; it has imported a bundle."""
    root, theirs = folder / "ours", folder / "theirs"
    for each in (root, theirs):
        (each / "models").mkdir(parents=True)
        (each / "models/totals.sql").write_text("SELECT sum(amount) AS total FROM raw")
        (each / "pipewhy.toml").write_text(CONFIG)
        write(each, "events/a", id=[1, 2], size=[5, 6])
    for each, amounts in ((theirs, [77]), (root, [10, 20, 30])):
        for amount in amounts:
            write(each, "raw", id=[1, 2], amount=[1, amount])
            write(each, "totals", total=[1 + amount])
            write(each, "events/b", id=[3, 4], size=[7, amount])
            Workspace(each).scan(f"run-{amount}")
            Workspace(each).why()
    assert pipewhy(theirs, "export", folder / "bundle").exit_code == 0
    assert pipewhy(root, "import", folder / "bundle").exit_code == 0
    return root


def copy_of(root, folder):
    return shutil.copytree(root, folder / root.name)


def files_of(root):
    """One file of each kind, by a name for it."""
    store = Store(root)
    with store.read() as reader:
        used = list(uses(reader))
        kept = History(reader).as_scanned(3).records.values()
        (registry,) = reader.registries().values()
        (imported,) = reader.imported()
    rows = next(row.content_key for row in kept if row.key_ids and not row.sketch_key)
    sketch = next(row.sketch_key for row in kept if row.sketch_key)
    wanted = {
        "first scan": ("SNAPSHOT", "1", "artifact_observations"),
        "last scan": ("SNAPSHOT", "3", "snapshot_datasets"),
        "ledger": ("LEDGER", "", "ledger_assertions"),
        "rows": ("ROWS", rows, ""),
        "sketch": ("SKETCH", sketch, ""),
        "result": ("RESULT", "result", "findings"),
        "incidents": ("INCIDENTS", "incidents", "incident_events"),
        "registry": ("INCIDENTS", registry, "registry_events"),
        "import": ("IMPORT", imported, "observations"),
    }
    digests = {
        name: next(use.digest for use in used if (use.part, use.owner, use.kind) == key)
        for name, key in wanted.items()
    }
    digests["cache"] = next(use.digest for use in used if use.part == "CACHE")
    return {name: store.files.path(digest).relative_to(root) for name, digest in digests.items()}


def flip(path, offset=None, mask=1):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if offset is None else offset] ^= mask
    path.write_bytes(data)


def truncate(path):
    path.write_bytes(path.read_bytes()[:100])


def delete(path):
    path.unlink()


def ask(root, *command):
    """A command's exit code, its rows, and all else that it said."""
    result = pipewhy(root, *command, "--format", "json")
    if result.exit_code == 2:
        return 2, None, result.stderr
    answer = json.loads(result.stdout)
    return result.exit_code, answer["rows"], " ".join(x["message"] for x in answer["metadata"]["limitations"])
