"""Go from a number to the source rows and the edits that moved it, and prove that by replay.

``explain`` calls it, and ``why`` for the effects of an entry point.

- ``number``: what is asked about, and its value in one table.
- ``timeline``: the scans in which it moved.
- ``chain``: the models above it, run as one query with some tables or SQL put back.
- ``changes``: the changed rows of one source, any of which can be put back.
- ``attribution``: the causes of one move, with effects that add up. ``shapley`` shares those out.
- ``reach``: which of a source's rows reach the number. ``wording`` says what they share, and
  ``paths`` how they get there.
- ``makeup``: the rows behind a number that never moved, against those of its neighbours.
- ``effects``: what an entry point did to the numbers at the end of the pipeline.
- ``tables``: the answers, as Arrow.
"""
