"""What the ledger issues and hands on. ``formats.profiles``, ``bundles`` and the commands call it.

- ``documents``: issue a numbered document with a digest. ``model_documents``: those of each model.
- ``extract``: the part of the ledger that an export may show. ``emission``: the record of an export.
- ``facets``: the OpenLineage facets that it passes on. ``relays``: what other workspaces' payloads said.
"""
