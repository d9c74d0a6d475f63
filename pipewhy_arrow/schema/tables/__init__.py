"""Every table, declared once with the meaning of each column.

Whatever builds, reads or verifies a table takes its ``TableSpec`` from here.

- ``capture``: what a scan observed. ``lineage``: the graph, and what is computed on it.
- ``findings``: the answers of ``why`` and ``diff``. ``incidents``: episodes and incidents.
- ``ledger`` and ``ledger_*``: the ledger, by topic. ``records`` has what they are declared with.
- ``workspace`` and ``lineage_commands``: the answers of the other commands.
- ``baselines``: the statistics of each change. ``explain``: the causes of a number.
- ``bundles``: which tables a bundle and an archive hold.
"""
