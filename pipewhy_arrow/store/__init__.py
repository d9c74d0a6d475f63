"""Keep a workspace's history: immutable Arrow files, and a SQLite catalog of those that are committed.

``history``, ``scan``, ``bundles`` and the commands call it. What it reads has today's schema, whichever
release wrote it.

- ``store``: ``Store``, the folder. It opens a ``reader`` or a ``writer``, each for one transaction.
- ``files`` and ``catalog``: the two halves on disk. ``layout`` has the catalog's tables and migrations,
  and ``leases`` the locks between processes.
- ``artifacts``: the kinds of thing that a scan keeps of a dataset, such as ``retained`` rows and
  ``sketches``. ``row_files``: how scans share rows on the disk.
- ``scan_cache``: what one read of a dataset leaves for the next.
- ``registries``: the registries of episodes, in pages.
- ``inventory``: what uses each file. ``garbage`` deletes the unused, with ``repack`` for the rows of
  shared files and a ``reserve`` for a full disk. ``damaged`` finds the damaged, and ``verify`` checks all.
- ``statistics``: the figures that baselines rest on. ``permissions``: who may open the store.
"""
