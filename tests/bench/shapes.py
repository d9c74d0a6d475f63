"""Tables of awkward shapes, as Parquet. They are generated on first use, and are the same every time."""

import subprocess
import sys

from tests.bench.measure import DATA

SHAPES = {"wide": "1,000 columns", "text": "long text", "nested": "nested data"}


def shape(name):
    """The path of one of ``SHAPES``."""
    path = DATA / "shapes" / f"{name}.parquet"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # In a process of its own, because a child's peak memory starts from that of its parent.
        partial = path.with_suffix(".partial")
        subprocess.run([sys.executable, "-m", "tests.bench.shapes", name, partial], check=True)
        partial.rename(path)
    return path


def write(name, path):
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    random = np.random.default_rng(0)
    words = pa.array([random.bytes(size).hex() + " " for size in random.integers(1, 5, 5000)])

    def lists(lengths, items):
        return pa.ListArray.from_arrays(np.concatenate([[0], lengths.cumsum()]), items(lengths.sum()))

    def some_words(count, choices=5000):
        return words.take(random.integers(0, choices, count))

    def wide(ids):
        kinds = [
            lambda count: random.integers(0, 1000, count),
            lambda count: random.normal(size=count),
            lambda count: pa.array(
                random.integers(0, 2**31, count, np.int32), mask=random.random(count) < 0.1
            ),
            lambda count: some_words(count, 50),
            lambda count: random.random(count) < 0.5,
        ]
        return {f"c{number}": kinds[number % len(kinds)](len(ids)) for number in range(1, 1000)}

    def text(ids):
        """Values of 1 to 10 KB, and one in 10,000 of 3 MB."""
        lengths = np.where(ids % 10_000 == 5000, 500_000, random.integers(170, 1700, len(ids)))
        return {"body": pc.binary_join(lists(lengths, some_words), "")}

    def nested(ids):
        def points(count):
            return pa.StructArray.from_arrays([random.random(count), some_words(count)], ["at", "label"])

        tags = lists(random.integers(0, 4, len(ids)), lambda count: random.integers(0, 10**6, count))
        sizes = np.diff(tags.offsets)
        names = words.take(np.arange(sizes.sum()) - np.repeat(tags.offsets[:-1], sizes))
        return {
            "numbers": lists(
                random.integers(0, 16, len(ids)), lambda count: random.integers(0, 10**4, count)
            ),
            "point": points(len(ids)),
            "path": lists(random.integers(0, 5, len(ids)), points),
            "tags": pa.MapArray.from_arrays(tags.offsets, names, tags.values),
        }

    # Two row groups or more, so that the peer can use both cores.
    make, group_rows, groups = {
        "wide": (wide, 32_768, 2),
        "text": (text, 35_000, 2),
        "nested": (nested, 125_000, 12),
    }[name]
    writer = None
    for group in range(groups):
        ids = np.arange(group * group_rows, (group + 1) * group_rows)
        table = pa.table({"id": ids, **make(ids)})
        writer = writer or pq.ParquetWriter(path, table.schema)
        writer.write_table(table)
    writer.close()


if __name__ == "__main__":
    write(*sys.argv[1:])
