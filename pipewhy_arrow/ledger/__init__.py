"""The append-only record of nodes, their names, and who asserted which dependency.

``importers`` and ``scan`` add to it, ``history`` loads it, and ``store`` keeps it. It does no I/O.

- ``log``: ``Ledger`` and ``Draft``, which ``growing`` and ``row_index`` keep quick when they are large.
- ``nodes``: kinds and names. ``logic_versions``: each model's SQL.
  ``pins``: the states in which a scan saw an assertion's ends.
- ``statements``: the one way in for assertions, with its ``statement_rules`` and ``shared_rows``.
  ``assertions`` records a ``payload``, ``run_merge`` events, and ``written_statements`` and
  ``corrections`` what people say. ``table_edges`` and ``implied`` derive tables' edges from columns'.
- ``states``, ``details`` and ``edges``: read assertions back.
- ``projection`` and ``influence``: the ledger as a graph. ``trace_rows`` and ``qualifications``: a walk.
  ``collections``: the edges that members give their collection.
- ``names``, ``directory`` and ``selectors``: find nodes by name.
- ``identity``, ``governance``, ``assurance`` and ``exchange`` each describe themselves.
"""
