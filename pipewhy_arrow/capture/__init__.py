"""Fingerprint tables, and compare fingerprints. It does no I/O: rows reach it as streams.

``scan`` and ``sources.spark`` capture; ``history``, ``findings``, ``diff`` and ``lineage`` compare.

- ``stream``: ``TableStream``, a table as a source hands it over. ``workers`` reads one on several threads.
- ``fingerprint``: from a stream to the ``CapturedTable`` of ``captured``, by way of ``totals``,
  ``partitions``, and the hashes of ``cells`` and ``by_value``.
- ``types``, ``profiles`` and ``layout``: the names of types, which values are equal, and Arrow's buffers.
- ``sketch``: lists changed rows, and sums them by ``ranges``. ``key_inference``: guess a table's key.
- ``observations``: a capture as a table. ``snapshot``: a whole scan. ``observe``: one with no workspace.
- ``content``, ``compare`` and ``copies``: compare two observations, two captures, and the ends of a copy.
- ``numbers``: the decimal type of numbers that declare no scale.
"""
