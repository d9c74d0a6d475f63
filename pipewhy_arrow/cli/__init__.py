"""The ``pipewhy`` command: parse the arguments, call one method of ``Workspace``, and print its answer.

Only ``__main__`` calls it. Nothing but click is imported until a command runs, so that help is quick.

- ``main``: the list of all commands, and the first ones that a user meets.
- ``diff``, ``explain``, ``preview``, ``incidents``, ``sharing``, ``maintenance``, ``lineage`` and
  ``lineage_*``: the other commands.
- ``root``: the group above them, which reports errors and handles Ctrl-C.
- ``options``: ``@answers``, which gives a command the shared options. ``output`` writes the answer, and
  ``progress`` draws a scan's bar.
"""
