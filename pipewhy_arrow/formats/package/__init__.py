"""Bundles and archives on disk: a folder of tables, and a manifest with their digests.

``bundles`` and the commands ``export``, ``import`` and ``incidents archive`` call it.

- ``manifest``: ``Manifest``, and the version of the format.
- ``read``: ``read_package``, which checks every file and gives each table today's schema.
- ``write``: ``write_package``, which writes a whole folder or changes nothing.
"""
