"""Read W3C PROV, for ``importers.prov`` and ``lineage validate``. It needs the ``prov`` extra.

- ``read``: a file in any syntax (``turtle`` for PROV-O), as the ``records`` of a document.
- ``derivations``: its edges.
- ``constraints``: check it against PROV-CONSTRAINTS, once ``normal_form`` has normalised it.
"""
