"""The ``pipewhy lineage`` commands, which read and keep the ledger. ``Workspace.lineage_*`` calls them.

- ``assertions``: ``assert``, ``supersede`` and ``retract``.
- ``identity``: ``resolve``, and the commands that say which names are one node.
- ``validate``: that command, and ``waive``.
- ``attest``, ``coverage``, ``declare``, ``dispose`` and ``export``: the command of that name.
"""
