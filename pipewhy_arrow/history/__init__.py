"""Load what the store remembers: a snapshot with its ledger, a pair of them, their rows and the registry.

Commands, ``scan``, ``importers`` and ``bundles`` call it. Nothing above it reads a snapshot from the
store by itself.

- ``snapshots``: ``History``, the one loader. ``scans``: choosing a scan by number, label or time.
- ``pair`` and ``evidence``: two scans, and all that the classifier needs to know about them.
- ``baselines``: a change against its history. ``measures`` gives its figures, and ``statistics`` keeps them.
- ``ledger``: open the ledger to read it, now or as of some time, or to add to it. ``declarations``
  brings the config's into it.
- ``rows``, ``column_types`` and ``diff``: retained rows, their types, and the difference of two tables.
- ``edge_checks``: copy and transform edges, checked against a snapshot.
- ``episodes``, ``incidents`` and ``imported``: the registry, the incidents, and other teams' imports.
- ``views`` and ``lazy_tables``: the store as DuckDB views.
- ``answers``: whether the stored result of ``why`` still answers a question.
- ``retention``: which snapshots and rows ``gc`` may let go.
- ``backlog``: the scans that no ``why`` has examined. ``measuring`` measures their changes.
- ``row_views`` and ``time_travel``: retained rows as views, and one scan's under their own names.
- ``text_forms`` and ``text_numbers``: compare values that one side holds as text.
- ``dbt_homes``: where the tables of dbt's nodes were at a scan.
"""
