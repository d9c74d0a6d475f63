"""Which node a name denotes, and which nodes are one. ``importers``, ``scan`` and the commands call it.

- ``resolve``: names in a scan's lineage. ``references`` and ``lookup``: names that come with no scan.
  ``user_names``: a name that a person typed. ``misses``: those that found nothing.
- ``stitching``: the mapping from each node to the one that stands for it.
- ``masters``, ``conventions``, ``naming`` and ``places``: the evidence on which two nodes are stitched.
- ``report``: what ``lineage identity`` shows.
"""
