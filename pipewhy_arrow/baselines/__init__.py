"""The statistics of a change, and whether it is like the earlier ones. It does no I/O.

``history`` measures each change, keeps its figures, and hands the ``Judgement`` to ``findings``.

- ``loads``: the figures of one change, an ``Anomaly`` among them, and the ``Past`` that they are judged by.
- ``change`` measures a row difference, and ``values`` the columns of its added rows.
- ``judge``: the verdict on a load. It asks ``routine`` about the kinds of change, ``usual`` about the
  amounts and values, and ``schedule`` about time.
- ``calendar_columns``: whether a column only spells out the date, so that its turn is no news.
- ``routine.split``: a change's rows, as those that break the routine and the rest.
- ``summary``: what is usual, for ``baseline``.
- ``wording``: an anomaly or a usual range, in words.
"""
