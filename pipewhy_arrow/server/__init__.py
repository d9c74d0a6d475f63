"""Receive OpenLineage events over HTTP, for ``pipewhy serve``.

- ``serve``: check the settings and listen. ``app``: the routes.
- ``inbox``: commit the events, through ``importers.openlineage``.
"""
