"""Parse, compare and trace SQL. It is the only package that imports sqlglot, and does so lazily.

``formats``, ``importers``, ``scan`` and ``findings`` call it.

- ``parser``: ``Parser``, the cached way in. ``script``: the records that it returns.
- ``statements`` and ``inputs``: what SQL reads and writes. ``columns``: the same for each column.
  ``repairs`` and ``plain_forms`` bring other systems' statements to them. ``variables`` and
  ``search_path``: what a script's statements leave for the next.
- ``canonical``, ``words`` and ``template``: digests of parsed SQL, of its words and of Jinja.
  ``record`` makes a ``Logic`` of plain SQL.
- ``compare``: whether logic was edited. ``column_edits`` and ``layout``: which columns, and the diff.
- ``compose`` puts queries together, and ``provenance`` makes one list the rows behind each of its own.
"""
