"""Check a store, for ``pipewhy verify``.

- ``faults``: ``Fault``, the checks of the catalog, and what each fault means to a user.
- ``tables``: ``TableChecks``, which checks the stored tables against their schemas and each other.

It checks the catalog's integrity and checksums, each file's digest and size, each table's schema, and the
references between tables. Retained rows must add up to their scan's row count and fingerprint, a ledger
document's rows must give its digest, and a registry's events must give its episodes. Unused files and the
staging folders of dead commands are not damage.
"""
