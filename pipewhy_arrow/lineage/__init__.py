"""The lineage graph and what is computed on it, as arrays. It knows nothing of the ledger or the store.

``findings``, ``incidents``, ``history`` and the public API call it.

- ``graph``: the validated graph, with its ``index`` of edges and each edge's ``evidence``.
- ``candidates``: the artifacts that changed. ``ranking``: which changed first.
- ``impact`` and ``reachable``: what lies downstream or upstream.
- ``copy_check`` and ``transform_check``: whether an edge holds. ``checks``: their outcomes.
  ``cents`` is the one transform rule, and ``retained`` proves rows to be a snapshot's own.
"""

from typing import Final

from pipewhy_arrow.schema.metadata import SCHEMA_VERSION

ANALYSIS_SCHEMA_VERSION: Final = SCHEMA_VERSION
"""The version of the results' columns and codes, which every table names in its metadata."""
