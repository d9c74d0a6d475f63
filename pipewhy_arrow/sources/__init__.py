"""Read users' tables as Arrow streams. Nothing here writes to a source.

``config.sources`` calls it for a scan or a diff, and ``init`` to look at what it found.

- ``listing``: ``open_source``, from a uri to its datasets. Each kind of source is named there.
- ``dataset``: ``SourceDataset``, which every reader lists, and ``SourceOptions``, which it takes.
- ``files``, ``databases`` and ``lakes``: the readers. ``spark``: a DataFrame, hashed on its executors.
- ``duckdb_engine``: DuckDB's settings, and its results as Arrow. ``ctrl_c``: stop a query at Ctrl-C.
"""
