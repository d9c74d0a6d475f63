"""Read a dbt project's files, without running dbt. ``scan``, ``importers`` and ``init`` call it.

- ``artifacts``: decode ``manifest.json``, ``catalog.json`` and ``run_results.json``.
- ``manifest``: the models and their edges. ``materialization`` and ``logic``: each one's code, macros and
  config.
- ``keys``: the keys that tests and contracts declare.
- ``hooks``: which tables its hooks write.
- ``profile``: where the project keeps its manifest and its data. ``inventory``: the tables and files it uses.
- ``targets``: a manifest of one target, under the names of another.
"""
