"""Check a store, for ``pipewhy verify``.

- ``faults``: ``Fault``, the checks of the catalog, and what each fault means to a user.
- ``tables``: ``TableChecks``, which checks the stored tables against their schemas and each other.
"""
