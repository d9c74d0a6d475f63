"""Which rows differ between two tables, and what they have in common. It does no I/O.

``history`` calls it with retained rows, and ``report`` to show the result.

- ``row_diff``: the comparison of two ``side``s, laid out by ``table``. ``sketches`` decodes two sketches.
- ``changes``: the summary that the classifier takes. ``tolerance`` sets float noise aside.
- ``patterns``, ``value_patterns``, ``segments``, ``samples`` and ``cell_text``: the differences in words.
"""
