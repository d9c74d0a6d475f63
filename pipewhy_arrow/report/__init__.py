"""Render results for people and for programs. It reads no store, and withholds nothing.

The command line and ``pipewhy report`` call it.

- ``render``: any result in any format. ``names`` lists the formats.
- ``formats`` and ``table``: JSON, CSV, Markdown, Arrow, Parquet, and a table for the terminal.
- ``findings``: the answer of ``why`` in words. ``findings_outline`` chooses what it says, and
  ``findings_entry`` what it says of one entry point.
- ``diff``, ``explain``, ``preview``, ``baseline``, ``lists`` and ``commands``: other results, as prose.
- ``html``: the report.
- ``text``: wrapping, and the escaping that keeps users' text as text.
"""
