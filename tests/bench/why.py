"""``why`` over 2,000 models with 40,000 columns, against ``why`` on the demo. Whole processes."""

import tempfile
from pathlib import Path

from tests.bench.measure import BIN, process, race, row
from tests.pipelines import RECORDING, Pipeline

LAYERS, COLUMNS = 20, 20


def layers(root, width, config=RECORDING):
    """``width`` sources of 100 rows, and twenty layers of models that each join two of the layer above."""
    pipeline = Pipeline(root, config)
    values = ", ".join(f"range * {column} AS c{column}" for column in range(1, COLUMNS))
    pipeline.execute(
        ";".join(f"CREATE TABLE t{n} AS SELECT range AS id, {values} FROM range(100)" for n in range(width))
    )
    sums = ", ".join(f"a.c{column} + b.c{column} AS c{column}" for column in range(1, COLUMNS))
    models = {}
    for number in range(width, width + width * LAYERS):
        above = number - width
        beside = above - above % width + (above + 1) % width
        models[f"t{number}"] = f"SELECT a.id, {sums} FROM t{above} AS a JOIN t{beside} AS b ON a.id = b.id"
    pipeline.write(**models)
    return pipeline


def large(root, width=100):
    """Scan the layers before and after one source cell is edited."""
    pipeline = layers(root, width)
    for change in ("SELECT 1", "UPDATE t0 SET c1 = -1 WHERE id = 7"):
        pipeline.execute(change)
        pipeline.build()
        pipeline.scan()
    assert [name for name, role in pipeline.roles().items() if "ENTRY" in role] == ["t0"]


def main():
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as big:
        process(BIN / "pipewhy", "demo", small)
        large(Path(big))
        seconds, _ = race(
            {
                root: lambda root=root: process(BIN / "pipewhy", "why", cwd=root, ok=[1])
                for root in (big, small)
            }
        )
    row("why over 2,000 models", seconds[big], "why on the demo", seconds[small], 5)
