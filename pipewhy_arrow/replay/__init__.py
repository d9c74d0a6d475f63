"""Run stored SQL on stored rows, to see whether a model is what its SQL gives.

``why`` and ``check --models`` call it. It never touches a source, and runs only SQL that a scan recorded.

- ``session``: where a command starts.
- ``sandbox``: the locked, in-memory DuckDB in which everything runs.
- ``scans``: one scan's tables and models, as the sandbox takes them.
- ``trial``: run one program, and compare its rows with stored ones. ``rows`` has the arithmetic on
  sets of rows, and ``variation`` what ties, the clock and chance may excuse.
- ``stateful``: incremental models, scripts and dbt snapshots, which build on their own rows.
- ``writes``: a table as it was before a write by hand, which the models below may have read.
- ``checks``: whether one model was reproduced in one scan. ``outcomes`` remembers that.
- ``models``: the answer of ``check --models``.
- ``verdicts``: what that means between two scans, as the classifier takes it. ``reasons`` words
  why there is none.
- ``explain``: from a number to its causes, and from an entry point to its effects.
"""
