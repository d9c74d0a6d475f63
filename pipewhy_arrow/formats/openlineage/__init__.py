"""Read OpenLineage events into rows, for ``importers.openlineage``.

- ``files``: split a file into events. ``events``: ``EventReader``, which reads them.
- ``facets``: what facets say, and those kept whole. ``mappings``: the two lineage facets.
- ``shapes``: the JSON types that are decoded.
"""
