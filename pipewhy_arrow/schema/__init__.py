"""The words that all packages share: tables, codes, limitations and errors. It imports none of them.

Every other package calls it, and ``docs/build_reference.py`` writes the reference from it.

- ``declare``: ``TableSpec``, which builds and checks batches. ``tables`` declares each table once, and
  ``upgrade`` brings one that an earlier release wrote to today's schema.
- ``codes``, ``contract_codes`` and ``ledger_codes``: the enums that tables hold.
- ``metadata``: a table's context and limitations. ``limitation_codes`` says what each limitation means.
- ``result``: ``Answer`` and the base of all results. ``display`` shows one in a notebook.
- ``errors``, ``arguments`` and ``limits``: what is raised, checks on a caller's values, and bounds on input.
- ``secrets``: the one masker of credentials.
- ``text`` and ``times``: names, counts and times as text.
"""
