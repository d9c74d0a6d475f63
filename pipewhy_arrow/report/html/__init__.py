"""The report: one HTML file that works offline. ``pipewhy report`` calls it, with a bundle's tables.

- ``page``: the report of ``why``. ``results``: those of ``explain`` and ``preview``.
- ``document``: one whole file, from the templates, styles and scripts in ``assets``.
- ``graph``, ``rows`` and ``history``: the data of the picture, of the changed rows, and of the scans
  and incidents.
- ``charts``: an unusual load's statistic over recent scans.
- ``edit``: the changed words of an edit to SQL.
- ``words``: the name of each role, and the wording of row counts.
"""
