"""Read data files, on a disk or in S3, alone or as the parts of one table.

``sources.listing`` calls it. ``init`` asks it which files are data.

- ``local`` and ``s3``: the datasets at a path. ``folder`` expands a glob and groups files, for both.
- ``listed_files``: Spark's streaming log, and how to tell PipeWhy's own output.
- ``data_file``: which files are data, and the guard around each read. ``union``: several as one table.
- ``parquet``, ``ipc``, ``csv`` with ``csv_header``, and ``json_lines``: one format each.
- For CSV and JSON Lines: ``text_file`` decodes, ``text_types`` parses a value, ``text_table`` types a column.
"""
