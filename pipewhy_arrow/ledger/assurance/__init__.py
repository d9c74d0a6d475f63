"""How far the lineage can be trusted, for ``lineage validate``, ``coverage`` and ``attest``, and ``impact``.

- ``constraints``: the rules. ``claims``: assertions as the rules read them. ``validation``: apply them.
- ``coverage``: how much of what scans saw has lineage.
- ``attestations``: what a steward vouches for. ``impact_statement``: the record of a proposed change.
"""
