"""Work out what a change to the models would do to the data of the last scan. Nothing is recorded.

``pipewhy preview`` calls it.

- ``proposal``: the working copy's models, paired with those of the scan.
- ``effects``: what the proposal does to each dataset, from upstream down. ``runs`` runs the old and the
  new SQL, and ``noise`` takes out what ties, chance and floats would add to their difference.
  ``patch`` holds a large result as the few rows in which it differs from its stored table.
  ``case`` finds the names that change only in case, and ``rendered`` the values that dbt's run wrote.
- ``built``: the same, for a proposal that has been built somewhere else.
- ``answer``: hands the two states to the classifier, and gives the ``findings``.
"""
