"""Take a snapshot, in three steps: ``plan``, ``read``, ``commit``.

``pipewhy scan`` calls the three in that order.

- For the plan: ``keys``, ``given_tables``, and the lineage that is ``declared`` or in ``events``.
  ``live_lineage`` adds what only the sources can tell.
- For reading: ``rescan`` tells what is unchanged, and ``file_states`` sums a folder file by file.
  ``marks`` tells a table's older rows from those added since.
- For the commit: ``ledger_linker`` records table lineage, and ``columns`` column lineage.

``known_lineage`` and ``linker`` stand in front of all lineage, so that a workspace with none loads none.
"""
