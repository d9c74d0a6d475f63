"""What leaves a workspace, and what comes in from another: bundles, archives, and following other teams.

``export``, ``import``, ``report``, ``incidents archive``, ``lineage export``, ``sql --from`` and the
``--against`` of ``why`` and ``diff`` call it. ``formats.package`` reads and writes the folders.

- ``gather``: a bundle in memory. It takes ``tables`` from the store and ``sketches`` if asked, and then
  leaves out ``values``, swaps fingerprints for ``digests``, applies ``withholding`` for classifications,
  and ``narrowing`` for a selection. ``editing`` has their common tools.
- ``manifests``: what a folder says about itself.
- ``consistency``: whether a folder's tables agree with each other.
- ``archived`` and ``precedence``: what restoring an archive takes, and which of two histories is ahead.
- ``collection`` and ``views``: many folders as one, and as DuckDB views.
- ``crossing`` and ``diff_against``: ``why --against`` and ``diff --against``.
- ``registries``: a folder's incident registry, for a program with no workspace.
"""
