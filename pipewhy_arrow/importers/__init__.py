"""Put lineage from other tools into the ledger: one module for each format.

``lineage import``, ``lineage assert``, ``scan`` and ``server`` call it. ``formats`` reads the files, and
this package resolves their names and records what they say.

- ``files``: sort files by format and import them. ``outcome``: the lines of its report.
- ``payload``: record a dbt project, for a scan and for an import alike.
- ``dbt``, ``sql``, ``openlineage``, ``prov`` and ``arrow``: each has ``take``, for files of its format.
- ``statements``: a person's file of statements, for ``lineage assert``.
"""
