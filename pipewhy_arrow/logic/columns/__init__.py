"""Follow each column of a query back to the columns that it is made from. Only ``Parser.columns`` calls it.

- ``build``: the way in, for the statements that build a dataset.
- ``queries``, ``select``, ``sources`` and ``values``: a query, one SELECT, its FROM clause and an expression.
- ``scope``: what a name means at one place. ``flow``: what a value depends on. ``functions``: their kinds.
"""
