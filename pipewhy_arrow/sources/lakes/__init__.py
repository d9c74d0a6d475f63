"""Read tables whose log says which files are current, each at one version.

``sources.listing`` and ``sources.files`` call it.

- ``folders``: recognise such a table, open it, and word its library's errors.
- ``delta`` and ``iceberg``: one format each. Their libraries are extras, and are imported on first use.
"""
