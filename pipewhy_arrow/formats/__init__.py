"""Read and write the files that PipeWhy exchanges with other tools. Nothing here touches the store.

``importers``, ``scan``, ``bundles`` and the commands call it. Readers mask secrets as they read.

- ``dbt``, ``sql_files`` and ``views``: a project, as a ``ledger.payload.Payload``.
- ``openlineage`` and ``prov``: events and documents. ``profiles``: what ``lineage export`` writes.
- ``package``: the files of a bundle or an archive.
- ``paths`` finds files, ``sniff`` tells their format, and ``expansion`` their size in memory.
- ``references``: the names in SQL, as references that the ledger can resolve.
"""
