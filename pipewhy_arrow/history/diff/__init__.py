"""The rows by which two stored datasets differ, from the best evidence that both kept.

``pipewhy diff``, ``why`` and the report call it.

``compare`` chooses among ``retained`` rows, a table format's ``versions``, and ``sketched`` tables.
``operands`` finds the two sides, and shapes the answer.
``sketch_side`` is one side of a comparison of sketches.
"""
