"""Read a dbt project's files, without running dbt. ``scan``, ``importers`` and ``init`` call it.

- ``artifacts``: decode ``manifest.json``, ``catalog.json`` and ``run_results.json``.
- ``manifest``: the models and their edges. ``materialization`` and ``logic``: each one's code, macros and
  config.
- ``keys``: the keys that tests and contracts declare.
- ``profile``: where the project keeps its manifest and its DuckDB files.
"""
