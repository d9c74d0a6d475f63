"""Algorithms on bare numpy arrays. They know nothing of Arrow or of PipeWhy, and check no argument.

Any package may call them, and must validate what it passes.

- ``mix`` and ``sequences``: the hash's mixer, and its sums over strings and lists. ``iblt``: the sketch.
- ``ids``: from IDs to positions. ``rows`` and ``multisets``: find, pair and count equal rows and hashes.
- ``traverse`` and ``components``: walks over a graph, and its cycles.
- ``episodes``: cut intervals into episodes. ``wide_integers``: exact arithmetic beyond 64 bits.
- ``lookup``: find hashes among millions of others, without sorting.
"""
