"""Classify the differences between two states of a pipeline. It does no I/O.

``why`` calls it, with evidence that ``history`` gathered.

- ``state`` and ``pair``: what it takes. Two states, how their IDs map, and the ``Evidence``.
- ``rules``: the ``Facts`` about a change, and the ordered ``RULES`` that give it a role.
- ``classifier``: applies them from upstream down. ``traits`` and ``growth`` work the facts out,
  ``signals`` carries them from column to column, and ``judged`` is the verdict on one dataset.
- ``table``: the ``findings`` table, with its ``scope``, ``wording`` and ``limits``.
- ``replayed``: what replay found of one model, as evidence.
"""
