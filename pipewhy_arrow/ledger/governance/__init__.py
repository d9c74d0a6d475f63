"""Declarations about nodes, and the erasure of what may not be kept.

``history`` records the declarations, exports enforce them, and ``store`` applies the erasures.

- ``declarations``: keep them as revisions. ``in_force``: the levels, stewards and retention that hold.
- ``disposition``: carry out ``lineage dispose``.
- ``eraser``: recognise erased text. ``erased_tables``: take it out of tables beside the ledger.
"""
